"""Measures a review method on labelled posts."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from statistics import fmean

import msgspec
from sklearn import metrics

from pamas.errors import PamasError
from pamas.evaluation.review_journal import Journal
from pamas.review.methods.chat import Failure
from pamas.review.methods.records import Brief, Experience, Method, Opinion

# These are the model's own doing. Any other abstention is tried again by the next run.
_FINAL = {None, Failure.CUT_OFF, Failure.INVALID, Failure.REFUSED, Failure.OVERFLOW}
_FINAL |= {Failure.UNCERTAIN, Failure.NO_MATCH, Failure.NO_WORDS}
_OUTAGES_IN_A_ROW = 5


@dataclass(frozen=True)
class ReviewFigures:
    """Accuracy, macro-F1 and recall are of the answered posts; None if there are none."""

    posts: int
    abstentions: int
    accuracy: float | None
    macro_f1: float | None
    recall: float | None
    # An abstention counts as a wrong answer here.
    accuracy_of_all: float
    mean_rounds: float
    requests: int
    tokens: int
    tokens_saved_pct: float | None
    failures: dict[str, int]


class Unlimited:
    async def reserve(self, tokens: int) -> bool:
        return True

    def settle(self, reserved: int, used: int) -> None:
        pass


async def gather_opinions(
    method: Method, briefs: Sequence[Brief], journal: Journal, on_progress: Callable[[int], None]
) -> list[Opinion]:
    """The method learns nothing on the way, so a resumed run gives the same figures."""
    opinions, outages = [], 0
    for brief in briefs:
        if (opinion := journal.get(brief)) is None:
            opinion = await method.review(brief, Experience(), Unlimited())
            outages = 0 if opinion.failure in _FINAL else outages + 1
            if outages == _OUTAGES_IN_A_ROW:
                raise PamasError(
                    f"{outages} reviews in a row failed ({opinion.failure}). Check the server and "
                    "the review settings; the same command then resumes."
                )
            if not outages:
                journal.add(brief, opinion)
        opinions.append(msgspec.structs.replace(opinion, transcript=()))
        on_progress(len(opinions))
    return opinions


def measure_review(opinions: Sequence[Opinion], truths: Sequence[bool]) -> ReviewFigures:
    pairs = [
        (truth, opinion.decision)
        for truth, opinion in zip(truths, opinions, strict=True)
        if opinion.decision is not None
    ]
    right = sum(truth == said for truth, said in pairs)
    found = [said for truth, said in pairs if truth]
    macro_f1 = None
    if pairs:
        macro_f1 = float(metrics.f1_score(*zip(*pairs, strict=True), average="macro"))
    saved = [each.tokens_saved_pct for each in opinions if each.tokens_saved_pct is not None]
    return ReviewFigures(
        posts=len(opinions),
        abstentions=len(opinions) - len(pairs),
        accuracy=right / len(pairs) if pairs else None,
        macro_f1=macro_f1,
        recall=fmean(found) if found else None,
        accuracy_of_all=right / len(opinions),
        mean_rounds=fmean(each.rounds for each in opinions),
        requests=sum(each.requests for each in opinions),
        tokens=sum(each.tokens for each in opinions),
        tokens_saved_pct=fmean(saved) if saved else None,
        failures=dict(Counter(each.failure for each in opinions if each.failure)),
    )
