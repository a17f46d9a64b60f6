"""What a number of moderators' decisions buys."""

from collections.abc import Sequence, Set
from dataclasses import dataclass

from pamas.evaluation.run import Outcome
from pamas.state.windows import DAY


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
