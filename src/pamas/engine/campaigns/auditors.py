"""Auditors of crowds. Each dimension adds log-odds along a curve: its prior, bent by labels."""

from collections.abc import Collection
from typing import get_args

import numpy as np

from pamas.agents.calibration import derivatives
from pamas.engine.campaigns.dimensions import CROWD_NUMBERS
from pamas.engine.campaigns.tables import CrowdExample, Kind
from pamas.state.compiled import Floats, compiled

AUDITORS = {
    "crowd-accounts": ("crowd_young_accounts", "crowd_account_spread", "crowd_followers"),
    "crowd-history": ("crowd_newcomers", "crowd_records"),
    "crowd-timing": ("crowd_posts", "crowd_gap", "crowd_irregularity"),
    "crowd-content": ("crowd_rewording", "crowd_denials", "crowd_extreme_ratings"),
}
# A crowd is suspected from the first of these log-odds, and its posts are told again at the second.
# One flag stands for many posts, so the bar is a chance of 0.8. It is let off below even odds.
LEVELS, LET_OFF = (1.4, 3.0), 0.0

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
# Labels on a crowd's posts are votes on the crowd. The hierarchy learns from the deceptive ones
# too, and flags by itself what they teach, so those count for less here.
_MOST_FOR, _MOST_AGAINST, _DOUBT = 2.0, 7.0, 4

_NUMBERS = list(CROWD_NUMBERS.values())
_IS_LOG = np.array([each.log for each in _NUMBERS])
_SPANS = np.array([each.span for each in _NUMBERS], float)


def _prior(column: int) -> Floats:
    number = _NUMBERS[column]
    warp = np.log if number.log else np.asarray
    at, log_odds = np.array(number.prior or [(1, 0)], float).T
    low, high = warp(_SPANS[column])
    curve: Floats = np.interp(np.linspace(low, high, _STEPS + 1), warp(at), log_odds)
    return curve


_PRIORS = np.array([_prior(column) for column in range(len(_NUMBERS))])


class CrowdAuditors:
    """`bends` is what `fit_to` gave; without it they have only their priors."""

    def __init__(self, bends: bytes = b"") -> None:
        self._base, self._curves = _BASE_LOG_ODDS.astype(float), _PRIORS
        if bends:
            fit = np.frombuffer(bends, "<f8")
            # An earlier release fitted fewer kinds.
            kinds = len(fit) - len(_NUMBERS) * len(_BENDS)
            self._base[:kinds] += fit[:kinds]
            self._curves = _PRIORS + fit[kinds:].reshape(len(_NUMBERS), -1) @ _BENDS

    def evidence(self, inputs: Floats) -> Floats:
        """Log-odds by dimension; 0 where one is unknown."""
        return _read(self._curves, inputs[None], _IS_LOG, _SPANS).ravel()

    def log_odds(self, kind: Kind, inputs: Floats) -> float:
        return float(self._base[KINDS.index(kind)] + np.add.reduce(self.evidence(inputs)))


def fit_to(crowd_examples: Collection[CrowdExample]) -> bytes:
    """Always from the priors, so a label that is withdrawn leaves no trace."""
    if not crowd_examples:
        return b""
    inputs = np.frombuffer(b"".join(each.inputs for each in crowd_examples))
    inputs = inputs.reshape(len(crowd_examples), -1).copy()
    kinds = np.eye(len(KINDS))[[KINDS.index(each.kind) for each in crowd_examples]]
    truth = np.array([each.deceptive for each in crowd_examples])
    bends = [_read(np.tile(x, (len(_NUMBERS), 1)), inputs, _IS_LOG, _SPANS) for x in _BENDS]
    columns = np.hstack([kinds, np.stack(bends, axis=2).reshape(len(inputs), -1)])
    prior = kinds @ _BASE_LOG_ODDS + _read(_PRIORS, inputs, _IS_LOG, _SPANS).sum(axis=1)
    # Removals alone say nothing of harmless crowds, and would teach that every crowd is a campaign.
    allowed = _DECEPTIVE_FOR_EACH * (~truth).sum() + any(each.signatures for each in crowd_examples)
    weight = np.where(truth, min(1, allowed / max(truth.sum(), 1)), 1)
    fit, ridge = np.zeros(columns.shape[1]), _PRIOR_PRECISION * np.eye(columns.shape[1])
    for _ in range(_NEWTON_STEPS):
        slope, curvature = derivatives(columns, prior + columns @ fit, truth, weight, damped=True)
        fit += np.linalg.solve(curvature + ridge, slope - ridge @ fit)
    return fit.astype("<f8").tobytes()


def evidence_of_labels(deceptive: int, truthful: int) -> float:
    """
    >>> evidence_of_labels(0, 1), evidence_of_labels(0, 36), evidence_of_labels(36, 0)
    (-1.4, -6.3, 1.8)
    """
    return (_MOST_FOR * deceptive - _MOST_AGAINST * truthful) / (deceptive + truthful + _DOUBT)


@compiled
def _read(curves: Floats, inputs: Floats, is_log: Floats, spans: Floats) -> Floats:
    result = np.zeros(inputs.shape)
    for row in range(len(inputs)):
        for column in range(len(curves)):
            if not np.isnan(inputs[row, column]):
                low, high = spans[column]
                value = min(max(inputs[row, column], low), high)
                if is_log[column]:
                    low, high, value = np.log(low), np.log(high), np.log(value)
                along = (value - low) / (high - low) * _STEPS
                left = min(int(along), _STEPS - 1)
                rise = curves[column, left + 1] - curves[column, left]
                result[row, column] = curves[column, left] + (along - left) * rise
    return result
