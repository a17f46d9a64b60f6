"""Measures a student, and what it would replace, on held-back human labels."""

from collections.abc import Sequence

import numpy as np
from sklearn.metrics import accuracy_score, f1_score

from pamas.errors import PamasError
from pamas.review.distillation.examples import Example, Split
from pamas.review.student.manifest import Bout, Score
from pamas.review.student.reading import Form
from pamas.review.student.serving import Student

FEWEST_HELD_BACK = 30
FEWEST_OF_A_CLASS = 5

_CALIBRATIONS = np.geomspace(0.05, 20, 241)


def check_enough(examples: Split, form: Form) -> None:
    truth = [each.deceptive for each in examples.held_back]
    if not _is_enough(truth):
        which = "that have a review's justification" if form == "paper" else "with words"
        raise PamasError(
            f"too few human labels to test a student: {sum(truth)} deceptive and "
            f"{len(truth) - sum(truth)} truthful are held back, and it takes {FEWEST_HELD_BACK}, "
            f"with {FEWEST_OF_A_CLASS} of each. One text in ten is held back, so label about "
            f"{10 * FEWEST_HELD_BACK} different posts {which}"
        )
    if len({each.deceptive for each in examples.taught}) < 2:
        raise PamasError("a student needs both deceptive and truthful posts to learn from")


def answers_of(student: Student, examples: Sequence[Example]) -> list[float]:
    return [student.log_odds(*each.inputs) for each in examples]


def score(truth: Sequence[bool], answers: Sequence[bool]) -> Score:
    macro_f1 = f1_score(truth, answers, average="macro", zero_division=0)
    return Score(float(accuracy_score(truth, answers)), float(macro_f1))


def calibrate(truth: Sequence[bool], log_odds: Sequence[float]) -> float:
    """The factor on the log-odds with the least log loss. It changes no decision.

    Platt's softened targets keep a perfect score from being read as certainty.
    """
    yes, no = sum(truth), len(truth) - sum(truth)
    targets = np.where(truth, (yes + 1) / (yes + 2), 1 / (no + 2))
    scaled = np.outer(_CALIBRATIONS, log_odds)
    return float(_CALIBRATIONS[(np.logaddexp(0, scaled) - targets * scaled).sum(axis=1).argmin()])


def contest(
    answers: Sequence[bool], examples: Split, form: Form, incumbent: Student | None
) -> list[Bout]:
    held_back = examples.held_back
    commoner = 2 * sum(each.deceptive for each in examples.taught) > len(examples.taught)
    rivals: dict[str, Sequence[bool | None]] = {"the commoner class": [commoner] * len(held_back)}
    if form == "paper":
        rivals["the reviews"] = [_outcome_of_review(each, commoner) for each in held_back]
    else:
        rivals["the fast path"] = [each.flagged for each in held_back]
    if incumbent:
        rivals[f"student {incumbent.name}"] = [x > 0 for x in answers_of(incumbent, held_back)]
    bouts = []
    for rival, theirs in rivals.items():
        rows = [row for row, answer in enumerate(theirs) if answer is not None]
        if _is_enough(truth := [held_back[row].deceptive for row in rows]):
            scores = (score(truth, [bool(side[row]) for row in rows]) for side in (answers, theirs))
            bouts.append(Bout(rival, len(rows), *scores))
    return bouts


def _outcome_of_review(example: Example, commoner: bool) -> bool:
    """An uncertain review leaves the fast path's verdict."""
    known = example.review and example.review.deceptive, example.flagged, commoner
    return next(bool(answer) for answer in known if answer is not None)


def _is_enough(truth: Sequence[bool]) -> bool:
    rarer = min(sum(truth), len(truth) - sum(truth))
    return len(truth) >= FEWEST_HELD_BACK and rarer >= FEWEST_OF_A_CLASS
