"""Auditors of crowds. Each dimension adds log-odds along a curve: its prior, bent by labels."""

from collections.abc import Collection
from typing import get_args

import numpy as np

from pamas.agents.calibration import derivatives
from pamas.engine.campaigns.dimensions import CROWD_NUMBERS
from pamas.engine.campaigns.tables import CrowdExample, Kind
from pamas.engine.campaigns.weighing import Scoring, read_curves
from pamas.state.compiled import Floats

AUDITORS = {
    "crowd-accounts": ("crowd_young_accounts", "crowd_account_spread", "crowd_followers"),
    "crowd-history": ("crowd_newcomers", "crowd_records"),
    "crowd-timing": ("crowd_posts", "crowd_gap", "crowd_irregularity"),
    "crowd-content": ("crowd_rewording", "crowd_denials", "crowd_extreme_ratings"),
}

KINDS: tuple[Kind, ...] = get_args(Kind)
# Many people share one link or site; far fewer, one wording. Colleagues who sign up together name
# one employer in their profiles.
_BASES = {"text": -3, "image": -3, "items": -3, "profile": -4.5}
_BASE_LOG_ODDS = np.array([_BASES.get(kind, -3.5) for kind in KINDS])
_STEPS = 40
# Labels bend each curve at its ends and its middle.
_BENDS = np.maximum(0, 1 - abs(np.linspace(0, 2, _STEPS + 1) - np.arange(3)[:, None]))
_PRIOR_PRECISION = 1.0
_NEWTON_STEPS = 8
# Deceptive examples count, in all, for so many for each truthful one.
_DECEPTIVE_FOR_EACH = 2

_NUMBERS = list(CROWD_NUMBERS.values())
# By dimension, whether its curve runs along a logarithm, and where that begins and ends.
_SCALES = np.array([(x.log, *(np.log(x.span) if x.log else x.span)) for x in _NUMBERS], float)


def _prior(column: int) -> Floats:
    is_log, low, high = _SCALES[column]
    at, log_odds = np.array(_NUMBERS[column].prior or [(1, 0)], float).T
    steps = np.linspace(low, high, _STEPS + 1)
    curve: Floats = np.interp(steps, np.log(at) if is_log else at, log_odds)
    return curve


_PRIORS = np.array([_prior(column) for column in range(len(_NUMBERS))])


class CrowdAuditors:
    """`bends` is what `fit_to` gave; without it they have only their priors."""

    def __init__(self, bends: bytes = b"") -> None:
        bases, self._curves = _BASE_LOG_ODDS.astype(float), _PRIORS
        if bends:
            fit = np.frombuffer(bends, "<f8")
            # An earlier release fitted fewer kinds.
            kinds = len(fit) - len(_NUMBERS) * len(_BENDS)
            bases[:kinds] += fit[:kinds]
            self._curves = _PRIORS + fit[kinds:].reshape(len(_NUMBERS), -1) @ _BENDS
        self._bases: dict[str, float] = dict(zip(KINDS, bases.tolist(), strict=True))

    def scoring(self, kind: str) -> Scoring:
        return self._bases[kind], self._curves, _SCALES

    def evidence(self, inputs: Floats) -> Floats:
        """Log-odds by dimension; 0 where one is unknown."""
        return read_curves(self._curves, _SCALES, inputs[None]).ravel()

    def log_odds(self, kind: Kind, inputs: Floats) -> float:
        return self._bases[kind] + float(np.add.reduce(self.evidence(inputs)))


def fit_to(crowd_examples: Collection[CrowdExample]) -> bytes:
    """Always from the priors, so a label that is withdrawn leaves no trace."""
    if not crowd_examples:
        return b""
    inputs = np.frombuffer(b"".join(each.inputs for each in crowd_examples))
    inputs = inputs.reshape(len(crowd_examples), -1).copy()
    kinds = np.eye(len(KINDS))[[KINDS.index(each.kind) for each in crowd_examples]]
    truth = np.array([each.deceptive for each in crowd_examples])
    bends = [read_curves(np.tile(x, (len(_NUMBERS), 1)), _SCALES, inputs) for x in _BENDS]
    columns = np.hstack([kinds, np.stack(bends, axis=2).reshape(len(inputs), -1)])
    prior = kinds @ _BASE_LOG_ODDS + read_curves(_PRIORS, _SCALES, inputs).sum(axis=1)
    # Removals alone say nothing of harmless crowds, and would teach that every crowd is a campaign.
    allowed = _DECEPTIVE_FOR_EACH * (~truth).sum() + any(each.signatures for each in crowd_examples)
    weight = np.where(truth, min(1, allowed / max(truth.sum(), 1)), 1)
    fit, ridge = np.zeros(columns.shape[1]), _PRIOR_PRECISION * np.eye(columns.shape[1])
    for _ in range(_NEWTON_STEPS):
        slope, curvature = derivatives(columns, prior + columns @ fit, truth, weight, damped=True)
        fit += np.linalg.solve(curvature + ridge, slope - ridge @ fit)
    return fit.astype("<f8").tobytes()
