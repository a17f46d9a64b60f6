"""The figures of a run, and what a number of moderators' decisions buys."""

from collections.abc import Sequence, Set
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from sklearn import metrics

from pamas.evaluation.run import Outcome
from pamas.records import DAY
from pamas.state.compiled import Bools, Floats


class Columns(NamedTuple):
    truth: Bools
    flagged: Bools
    scores: Floats

    @classmethod
    def of(cls, outcomes: Sequence[Outcome]) -> "Columns":
        return cls(
            np.array([outcome.deceptive for outcome in outcomes], bool),
            np.array([outcome.verdict["action"] == "flag" for outcome in outcomes], bool),
            np.array([outcome.verdict["probability"] for outcome in outcomes], float),
        )

    @property
    def has_both_classes(self) -> bool:
        return bool(0 < self.truth.sum() < len(self.truth))


@dataclass(frozen=True)
class Figures:
    """The ranking figures are None unless both classes occur."""

    judged: int
    deceptive: int
    flagged: int
    auc: float | None
    average_precision: float | None
    macro_f1: float
    accuracy: float
    precision: float
    recall: float
    brier_score: float


@dataclass(frozen=True)
class Operating:
    """What a cut would do on a feed with another base rate, if each class scores as it did here."""

    recall: float
    precision: float | None
    flags_per_10_000: float


def measure(outcomes: Sequence[Outcome]) -> Figures:
    truth, flagged, scores = columns = Columns.of(outcomes)
    ranks = columns.has_both_classes
    return Figures(
        judged=len(truth),
        deceptive=int(truth.sum()),
        flagged=int(flagged.sum()),
        auc=float(metrics.roc_auc_score(truth, scores)) if ranks else None,
        average_precision=float(metrics.average_precision_score(truth, scores)) if ranks else None,
        macro_f1=float(metrics.f1_score(truth, flagged, average="macro", zero_division=0)),
        accuracy=float((truth == flagged).mean()),
        precision=float(metrics.precision_score(truth, flagged, zero_division=0)),
        recall=float(metrics.recall_score(truth, flagged, zero_division=0)),
        brier_score=float(((scores - truth) ** 2).mean()),
    )


def at_base_rate(truth: Bools, flagged: Bools, base_rate: float) -> Operating:
    """
    >>> at_base_rate(np.array([True, False, False]), np.array([True, True, False]), 0.2)
    Operating(recall=1.0, precision=0.3333, flags_per_10_000=6000.0)
    """
    recall, false_alarms = float(flagged[truth].mean()), float(flagged[~truth].mean())
    share = base_rate * recall + (1 - base_rate) * false_alarms
    precision = round(base_rate * recall / share, 4) if share else None
    return Operating(recall, precision, round(10_000 * share, 1))


@dataclass(frozen=True)
class Workload:
    """A share is None if there is nothing for it to be a share of."""

    decisions: int
    # None unless the posts are dated, and span a day or more.
    decisions_per_day: float | None
    # The share of deceptive posts that a moderator saw or that stand flagged.
    caught: float | None
    missed: int
    flags: int
    flag_precision: float | None
    # Flags that the moderators did not get to.
    flags_unseen: int


def workload(outcomes: Sequence[Outcome], shown: Set[str], flagged: Set[str]) -> Workload:
    deceptive = {each.post.id for each in outcomes if each.deceptive}
    missed, days = len(deceptive - shown - flagged), _days(outcomes)
    return Workload(
        decisions=len(shown),
        decisions_per_day=len(shown) / days if days >= 1 else None,
        caught=1 - missed / len(deceptive) if deceptive else None,
        missed=missed,
        flags=len(flagged),
        flag_precision=len(deceptive & flagged) / len(flagged) if flagged else None,
        flags_unseen=len(flagged - shown),
    )


def from_first_verdicts(outcomes: Sequence[Outcome], factor: float) -> tuple[set[str], set[str]]:
    """Those shown and those flagged, with `factor` times as many decisions as flags and audits.

    Flags come first, then audits, then other passes; each kind by its score.
    """
    verdicts = sorted(
        (each.verdict for each in outcomes),
        key=lambda x: (x["action"] != "flag", not x["audit"], -x["probability"]),
    )
    queued = sum(each["action"] == "flag" or each["audit"] for each in verdicts)
    taken = verdicts[: round(factor * queued)]
    return {x["post_id"] for x in taken}, {x["post_id"] for x in taken if x["action"] == "flag"}


def _days(outcomes: Sequence[Outcome]) -> float:
    """From the middle nine tenths of the dates, so that a stray one does not stretch it."""
    dates = sorted(x.post.created_at for x in outcomes if x.post.created_at is not None)
    if 2 * len(dates) <= len(outcomes):
        return 0
    margin = len(dates) // 20
    return (dates[-1 - margin] - dates[margin]) / DAY * len(dates) / (len(dates) - 2 * margin)
