"""What each numeric dimension suggests before any label, and how long that keeps its say."""

from functools import cache

import numpy as np

from pamas.agents.calibration import PRIOR_LOG_ODDS, logit, sigmoid
from pamas.state.compiled import Bools, Floats, Ints, compiled_in_place
from pamas.state.features.catalogue import NUMBERS
from pamas.state.features.dimension import LabelRecord
from pamas.state.features.scales import values_at

# A prior is a polyline through so many evenly spaced points of its dimension's span.
POINTS = 13

_LEVELS = 8
# The priors' own probability counts for so many labels.
_WORTH = 4
# With so many labels on a pattern, the auditors know it better than the priors do.
_WELL_KNOWN = 20
# A label covers posts that are a little more extreme than its own.
_MARGIN = 0.5
# Earlier labels have no say, or one cleared post would license a flood.
_IS_OF_POST = np.array([not isinstance(each, LabelRecord) for each in NUMBERS.values()])


def prior_curves(shares: Floats | None = None) -> Floats:
    """By dimension and point. `shares` is the feed's histogram of each; what is usual adds 0."""
    if shares is None:
        return _declared()
    usual = (shares @ interpolation(shares.shape[1], POINTS) * _declared()).sum(axis=1)
    curves: Floats = _declared() - usual[:, None]
    return curves


@cache
def interpolation(steps: int, points: int) -> Floats:
    """How much of each point of a polyline goes into its value in the middle of each step."""
    along = (np.arange(steps) + 0.5) / steps * (points - 1)
    parts: Floats = np.maximum(0, 1 - abs(along[:, None] - np.arange(points)))
    return parts


class Fallback:
    """The priors' verdict on extreme posts, which stands until labels have covered their like.

    Labels that never met a flood would otherwise mute or prune the auditors that see one. A post's
    pattern is the dimension whose prior is highest, and the sum of all. These priors are not
    centred on the feed, or one flood would make the next look usual.
    """

    def __init__(self) -> None:
        # Labels by that dimension, by level of the sum, and by class; each counts at lower levels.
        self.covered = np.zeros((len(NUMBERS), _LEVELS, 2))

    def assess(self, positions: Floats) -> Floats:
        """Log-odds by row and dimension."""
        parts = np.zeros(positions.shape)
        _read(_declared(), _IS_OF_POST, positions, parts)
        return parts

    def log_odds(self, parts: Floats) -> Floats:
        """The least that each post may be given: above even odds, or else no bound."""
        floor = np.full(len(parts), -np.inf)
        rows, leading, prior = _extreme(parts, 0.0)
        if not len(rows):
            return floor
        truthful, deceptive = self.covered[leading, _level(prior)].T
        probability = sigmoid(prior) * _WORTH / (_WORTH + np.maximum(truthful - deceptive, 0))
        holds = (probability > 0.5) & (truthful + deceptive < _WELL_KNOWN)
        floor[rows[holds]] = logit(probability[holds])
        return floor

    def learn(self, positions: Floats, deceptive: Floats) -> None:
        rows, leading, prior = _extreme(self.assess(positions), _MARGIN)
        reached = np.arange(_LEVELS) <= _level(prior)[:, None]
        for column, side, levels in zip(leading, deceptive[rows].astype(int), reached, strict=True):
            self.covered[column, :, side] += levels


def _extreme(parts: Floats, margin: float) -> tuple[Ints, Ints, Floats]:
    """The rows that the priors alone find likely, with their leading dimensions and log-odds."""
    prior = PRIOR_LOG_ODDS + parts.sum(axis=1) + margin
    rows = (prior > 0).nonzero()[0]
    return rows, parts[rows].argmax(axis=1), prior[rows]


def _level(log_odds: Floats) -> Ints:
    levels: Ints = np.minimum(log_odds, _LEVELS - 1).astype(int)
    return levels


@cache
def _declared() -> Floats:
    values = values_at(np.linspace(0, 1, POINTS)[:, None])
    curves = np.zeros((len(NUMBERS), POINTS))
    for column, number in enumerate(NUMBERS.values()):
        if number.prior:
            warp = np.log if number.log else np.asarray
            at, log_odds = np.array(number.prior).T
            curves[column] = np.interp(warp(values[:, column]), warp(at), log_odds)
    return curves


@compiled_in_place
def _read(curves: Floats, counts: Bools, positions: Floats, parts: Floats) -> None:
    for row in range(len(parts)):
        for column in range(len(curves)):
            if counts[column] and not np.isnan(positions[row, column]):
                along = positions[row, column] * (POINTS - 1)
                left = min(int(along), POINTS - 2)
                low, high = curves[column, left], curves[column, left + 1]
                parts[row, column] = low + (along - left) * (high - low)
