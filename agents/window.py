"""The latest labels, with the vote that each auditor gave before it learned them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pamas.agents.calibration import derivatives, newton_step, sigmoid
from pamas.state.compiled import Floats, Ints
from pamas.state.features.catalogue import NUMBERS
from pamas.state.features.matrix import BANDS, UNKNOWN

WINDOW = 1000
_NEWTON_STEPS = 8


class Appraisal(NamedTuple):
    # By auditor, the log-likelihood in nats that the seated auditors lose without it, if it is one
    # of them, or else gain with it.
    worth: Floats
    # By row, the label less the seated auditors' best probability.
    errors: Floats


class Window:
    """Rings of `WINDOW` rows. Each auditor keeps its own column of votes."""

    def __init__(self) -> None:
        self.deceptive = np.zeros(WINDOW)
        self.situations = np.full(WINDOW, -1)
        self.bands = np.zeros((WINDOW, len(NUMBERS)), np.int8)

    @property
    def rarer_class(self) -> int:
        """How many rows it has."""
        return int(np.bincount(self.deceptive[self.situations >= 0].astype(int), minlength=2).min())

    def add(self, rows_before: int, deceptive: Floats, situations: Ints, traits: Ints) -> Ints:
        """Returns the rows that were written."""
        rows = (rows_before + np.arange(len(deceptive))) % WINDOW
        self.deceptive[rows], self.situations[rows] = deceptive, situations
        self.bands[rows] = traits[:, : len(NUMBERS)]
        return rows

    def appraise(self, trails: Sequence[Floats], seated: int) -> Appraisal:
        """Weigh up auditors by their columns of votes, of which the first `seated` have seats."""
        columns = np.nan_to_num(np.column_stack([np.ones(WINDOW), *trails]))
        worth, errors = np.zeros(len(trails)), np.zeros(WINDOW)
        for situation in np.unique(self.situations[self.situations >= 0]):
            rows = self.situations == situation
            part, errors[rows] = _appraise(columns[rows], self.deceptive[rows], 1 + seated)
            worth += part
        return Appraisal(worth, errors)

    def blind_spots(self, errors: Floats) -> dict[str, float]:
        """For each numeric dimension, the nats to be had from errors that gather in its bands."""
        spots = {}
        for name, bands in zip(NUMBERS, self.bands.T, strict=True):
            summed = np.bincount(bands, errors, BANDS + 1)[UNKNOWN + 1 :]
            squared = np.bincount(bands, errors**2, BANDS + 1)[UNKNOWN + 1 :]
            spots[name] = float((summed**2 / (squared + 1)).sum() / 2)
        return spots


def _appraise(columns: Floats, deceptive: Floats, seated: int) -> Appraisal:
    """Fit the seated columns once; the curvature there then tells what each change would do."""
    gains = np.zeros(columns.shape[1])
    for _ in range(_NEWTON_STEPS):
        log_odds = columns @ gains
        slope, curvature = derivatives(columns, log_odds, deceptive)
        slope, curvature = slope - gains, curvature + np.eye(len(gains))
        newton_step(gains[:seated], slope[:seated], curvature[:seated, :seated].copy())

    active = np.flatnonzero(gains)
    inverse = np.linalg.inv(curvature[np.ix_(active, active)])
    worth = np.zeros(len(gains))
    worth[active] = gains[active] ** 2 / (2 * inverse.diagonal())
    overlap = curvature[active, seated:]
    unexplained = curvature.diagonal()[seated:] - (overlap * (inverse @ overlap)).sum(axis=0)
    worth[seated:] = np.maximum(slope[seated:], 0) ** 2 / (2 * unexplained)
    return Appraisal(worth[1:], deceptive - sigmoid(log_odds))
