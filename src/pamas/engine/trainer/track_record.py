"""Each reviewer's record against human labels, and the weight that it earns."""

from collections.abc import Callable, Collection
from dataclasses import dataclass
from math import log

import numpy as np

from pamas.agents.calibration import derivatives
from pamas.agents.hierarchy import Hierarchy
from pamas.engine.decide.referrals import context_of
from pamas.engine.messages import (
    EVERYWHERE,
    TRAINER_KEY,
    Outbox,
    ReviewerWeight,
    ReviewExample,
    ReviewExampleRemoved,
    ReviewLabelled,
    Stage,
)
from pamas.review.methods.records import Opinion
from pamas.state.examples import GRADES, RECEIPTS, Grade, TrainerState
from pamas.state.posts import Weight
from pamas.state.store import Transaction

# A new reviewer has the benefit of the doubt, which is gone after so many labels.
UNTRIED = Weight(weight=0.5, centre=0.0)
_TRIAL_LABELS = 40
_GRADES_KEPT = 500
# Skill counts only beyond this many standard errors.
_LUCK = 2.5
_NEWTON_STEPS = 12
# On the intercept, the fast path's log-odds and the evidence.
_RIDGE = np.diag([0.05, 0.5, 1.0])


def evidence_of(opinion: Opinion) -> float:
    """Log-odds of deception. Models overstate their confidence, so its range is narrowed."""
    confidence = min(max(opinion.confidence, 0.6), 0.95)
    return log(confidence / (1 - confidence)) * (1 if opinion.decision else -1)


def standing_from(grades: Collection[Grade]) -> Weight:
    """What the evidence adds to the fast path's log-odds, by logistic regression.

    Plain accuracy would reward always giving the commoner answer, or echoing the fast path.
    """
    doubt = max(0.0, 1 - len(grades) / _TRIAL_LABELS)
    truth = np.array([each.deceptive for each in grades], bool)
    if truth.all() or not truth.any():
        return Weight(doubt * UNTRIED.weight, 0.0)
    columns = np.array([(1, each.log_odds, each.evidence) for each in grades])
    centre = (columns[truth, 2].mean() + columns[~truth, 2].mean()) / 2
    columns[:, 1:] -= columns[:, 1:].mean(axis=0)
    fit = np.zeros(3)
    for _ in range(_NEWTON_STEPS):
        slope, curvature = derivatives(columns, columns @ fit, truth)
        variance = np.linalg.inv(curvature + _RIDGE)
        fit += variance @ (slope - _RIDGE @ fit)
    by_luck = _LUCK * np.sqrt(variance[2, 2])
    skill = fit[2] - by_luck**2 / fit[2] if fit[2] > by_luck else 0.0
    return Weight(float(doubt * UNTRIED.weight + (1 - doubt) * skill), float((1 - doubt) * centre))


@dataclass
class TrackRecords:
    state: TrainerState
    transaction: Transaction
    out: Outbox

    def grade(self, news: ReviewLabelled, model: Hierarchy) -> None:
        """Only a label that the trainer took counts, and copies of one text count once."""
        reviewer, receipt = news.finding.reviewer, RECEIPTS.get(self.transaction, news.key)
        grades = GRADES.get(self.transaction, reviewer) or {}
        old = grades.get(news.digest)
        if receipt is None:
            self._withdraw(news.key, news.at)
            if old is None or old.key != news.key:
                return
            del grades[news.digest]
        elif old and old.deceptive == receipt.deceptive:
            if old.key != news.key:
                return
            old.source = receipt.source
        else:
            if old:
                self._withdraw(grades.pop(news.digest).key, news.at)
            author, truth = receipt.subjects[0], receipt.deceptive
            scores = news.log_odds, evidence_of(news.finding.opinion)
            grades[news.digest] = Grade(news.key, author, receipt.source, *scores, truth)
            parts = news.finding, truth, news.post, news.snapshot, context_of(model)
            example = ReviewExample(news.at, news.key, news.post_id, author, *parts)
            self.out.for_reviewers.append((TRAINER_KEY, example))
        self._save(reviewer, dict(list(grades.items())[-_GRADES_KEPT:]))

    def remove_author(self, author: str) -> None:
        self._remove(lambda each: each.author == author)

    def remove_source(self, source: str, at: float) -> None:
        for key in self._remove(lambda each: each.source == source):
            self._withdraw(key, at)
        self.publish(at)

    def publish(self, at: float) -> None:
        for reviewer, grades in GRADES.load(self.transaction, self.state.regraded).items():
            weight = ReviewerWeight(at, reviewer, standing_from(grades.values()))
            self.out.hops[Stage.DECIDE].append((EVERYWHERE, weight))
        self.state.regraded = []

    def _withdraw(self, key: str, at: float) -> None:
        self.out.for_reviewers.append((TRAINER_KEY, ReviewExampleRemoved(at, key)))

    def _remove(self, is_gone: Callable[[Grade], bool]) -> list[str]:
        removed, reviewers = [], GRADES.ids_under(self.transaction, "", "", None)
        for reviewer, grades in GRADES.load(self.transaction, reviewers).items():
            if gone := [digest for digest, each in grades.items() if is_gone(each)]:
                removed += [grades.pop(digest).key for digest in gone]
                self._save(reviewer, grades)
        return removed

    def _save(self, reviewer: str, grades: dict[str, Grade]) -> None:
        GRADES.put(self.transaction, reviewer, grades)
        if reviewer not in self.state.regraded:
            self.state.regraded.append(reviewer)
