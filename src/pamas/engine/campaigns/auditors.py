"""Auditors of crowds, and the labelled crowds that they are fitted to.

Each dimension adds log-odds along a curve: its prior, bent by labels.
"""

from collections.abc import Collection
from typing import get_args

import numpy as np

from pamas.agents.calibration import derivatives
from pamas.engine.campaigns.dimensions import CROWD_NUMBERS
from pamas.engine.campaigns.ring import LIKENESSES, as_signatures, first_alike
from pamas.engine.campaigns.tables import CROWD_EXAMPLES, FIT, LOOSE_KINDS, Crowd, CrowdExample, Fit
from pamas.engine.campaigns.weighing import Scoring, read_curves
from pamas.records import Tie
from pamas.state.compiled import Floats, Ints
from pamas.state.store import Transaction

AUDITORS = {
    "crowd-accounts": ("crowd_young_accounts", "crowd_account_spread", "crowd_followers"),
    "crowd-history": ("crowd_newcomers", "crowd_records"),
    "crowd-timing": ("crowd_posts", "crowd_gap", "crowd_irregularity"),
    "crowd-content": ("crowd_rewording", "crowd_denials", "crowd_extreme_ratings"),
}

KINDS: tuple[str, ...] = get_args(Tie)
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
_KEPT = 1000
# A new fit waits until labels on single posts have added this share of the examples.
_REFIT_SHARE = 0.05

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
    """`bends` is what `_fit_to` gave; without it they have only their priors."""

    def __init__(self, bends: bytes = b"") -> None:
        bases, self._curves = _BASE_LOG_ODDS.astype(float), _PRIORS
        if bends:
            fit = np.frombuffer(bends, "<f8")
            # An earlier release fitted fewer kinds.
            kinds = len(fit) - len(_NUMBERS) * len(_BENDS)
            bases[:kinds] += fit[:kinds]
            self._curves = _PRIORS + fit[kinds:].reshape(len(_NUMBERS), -1) @ _BENDS
        self._bases = dict(zip(KINDS, bases.tolist(), strict=True))

    def scoring(self, kind: str) -> Scoring:
        return self._bases.get(kind, 0.0), self._curves, _SCALES

    def evidence(self, inputs: Floats) -> Floats:
        """Log-odds by dimension; 0 where one is unknown."""
        return read_curves(self._curves, _SCALES, inputs[None]).ravel()

    def log_odds(self, kind: str, inputs: Floats) -> float:
        return float(self._bases[kind] + np.add.reduce(self.evidence(inputs)))


def _fit_to(crowd_examples: Collection[CrowdExample]) -> bytes:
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


class CrowdExamples:
    def __init__(self, transaction: Transaction, is_frozen: bool) -> None:
        saved = CROWD_EXAMPLES.load(
            transaction, CROWD_EXAMPLES.ids_under(transaction, "", "", None)
        )
        self._by_crowd = dict(sorted(saved.items(), key=lambda each: each[1].number))
        self._wholes = {name: each for name, each in self._by_crowd.items() if each.signatures}
        self._fit = FIT.get(transaction, "") or Fit()
        self.auditors = CrowdAuditors(self._fit.bends)
        self._is_frozen = is_frozen
        self._is_due = self._has_unlearned = False

    def note(self, name: str, crowd: Crowd, transaction: Transaction) -> None:
        """A label on the whole says what it was; failing that, most of those on its posts do."""
        old, truth, is_whole = self._by_crowd.get(name), _truth_of(crowd), bool(crowd.labels)
        before = old and (old.deceptive, bool(old.signatures))
        if before == (None if truth is None else (truth, is_whole)):
            return
        if old:
            self._drop(name, transaction)
            self._has_unlearned |= old.deceptive != truth
        self._fit.noted += 1
        if truth is not None:
            inputs = b"" if self._is_frozen else crowd.measurement.inputs.tobytes()
            about = crowd.kind, crowd.side, inputs, truth, crowd.signatures * is_whole
            CROWD_EXAMPLES.put(transaction, name, new := CrowdExample(self._fit.noted, *about))
            self._by_crowd[name] = new
            if is_whole:
                self._wholes[name] = new
        if len(self._by_crowd) > _KEPT:
            # Labels on single posts are many, and must not push out what was cleared as a whole.
            minor = (each for each in self._by_crowd if each not in self._wholes)
            self._drop(next(minor, next(iter(self._by_crowd))), transaction)
        waiting = self._fit.noted - self._fit.fitted
        self._is_due |= is_whole or waiting >= _REFIT_SHARE * len(self._by_crowd)
        FIT.put(transaction, "", self._fit)

    def refit(self, transaction: Transaction) -> bool:
        """If it is due. Returns whether something that they had learned has been taken back."""
        has_unlearned = self._has_unlearned
        if (self._is_due or has_unlearned) and not self._is_frozen:
            self._fit.bends = _fit_to([each for each in self._by_crowd.values() if each.inputs])
            self._fit.fitted, self.auditors = self._fit.noted, CrowdAuditors(self._fit.bends)
            FIT.put(transaction, "", self._fit)
        self._is_due = self._has_unlearned = False
        return has_unlearned

    def known(self, kind: str) -> Ints:
        """The signatures of the crowds that were labelled as a whole."""
        known = [each.signatures for each in self._wholes.values() if each.kind == kind]
        return as_signatures(b"".join(known), kind)

    def like(self, crowd: Crowd, signatures: bytes) -> str | None:
        """The latest of those, if this one is its return."""
        tie, likeness = (crowd.kind, crowd.side), LIKENESSES[crowd.kind]
        known = [(k, x) for k, x in reversed(self._wholes.items()) if (x.kind, x.side) == tie]
        theirs = as_signatures(b"".join(each.signatures for _, each in known), crowd.kind)
        row = first_alike(likeness, theirs, as_signatures(signatures, crowd.kind))
        owners = [name for name, each in known for _ in each.signatures[:: likeness.width]]
        return owners[row] if row >= 0 else None

    def _drop(self, name: str, transaction: Transaction) -> None:
        del self._by_crowd[name]
        self._wholes.pop(name, None)
        CROWD_EXAMPLES.delete(transaction, name)


def _truth_of(crowd: Crowd) -> bool | None:
    if crowd.labels:
        return crowd.label == "deceptive"
    # Posts with a loose tie may have nothing else in common, so theirs say little of the crowd.
    if crowd.kind in LOOSE_KINDS and crowd.revision < 0:
        return None
    return None if crowd.deceptive == crowd.truthful else crowd.deceptive > crowd.truthful
