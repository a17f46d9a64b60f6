"""The trainer's log of examples: each post's label goes in once, and can be taken out again."""

from collections.abc import Sequence

from pamas.engine.campaigns.sketches import post_keys
from pamas.engine.campaigns.tables import CAMPAIGN_KEY
from pamas.engine.copies.accepted import AcceptedLabels
from pamas.engine.messages import EVERYWHERE, LabelCounts, LabelsChanged, Outbox, Stage
from pamas.engine.trainer import labellers
from pamas.settings import Settings
from pamas.state.examples import (
    EXAMPLES,
    LABELLERS,
    RECEIPTS,
    RECEIPTS_BY_AUTHOR,
    Example,
    Labellers,
    LearnedLabel,
    TrainerState,
)
from pamas.state.posts import pair_key
from pamas.state.store import Transaction
from pamas.state.table import FOREVER
from pamas.state.windows import DAY

# A domain can be on nearly every post, so each partition keeps its own copy.
_ROUTES = {Stage.DECIDE: EVERYWHERE, Stage.CAMPAIGN: CAMPAIGN_KEY}
_READ_AT_ONCE = 1000


class ExampleLog:
    """Also tells authors, items, domains, crowds and copies what the labels say about them."""

    def __init__(
        self, settings: Settings, state: TrainerState, transaction: Transaction, out: Outbox
    ) -> None:
        self._settings = settings
        self._state = state
        self._transaction = transaction
        self._out = out
        self._accepted = AcceptedLabels(settings.learning.trusted_sources, out)

    def take(self, reports: Sequence[LabelsChanged]) -> None:
        known = LABELLERS.get(self._transaction, "") or Labellers()
        receipts = RECEIPTS.load(self._transaction, [report.key for report in reports])
        lessons: dict[tuple[Stage, str], LabelCounts] = {}
        for report in reports:
            old = receipts.pop(report.key, None)
            new = self._choose(report, old, known)
            if new:
                receipts[report.key] = new
                if new is not old:
                    self._file(report.key, new)
                    self._accepted.add(report, new)
            elif old:
                self._unfile(report.key, old, report.at)
            if old and not (new and new.example == old.example):
                self._remove(report.key, old, report.at, lessons)
            if new and not (old and new.example == old.example):
                self._add(report, new, lessons)
        LABELLERS.put(self._transaction, "", known)
        self._send(lessons)

    def remove_source(self, source: str, at: float) -> int:
        """Take out all of a source's examples; return how many there were."""
        lessons: dict[tuple[Stage, str], LabelCounts] = {}
        removed = 0
        for start in range(self._state.oldest, self._state.logged, _READ_AT_ONCE):
            examples = EXAMPLES.load(
                self._transaction, map(str, range(start, start + _READ_AT_ONCE))
            )
            ids = [example.key for example in examples.values()]
            for key, receipt in RECEIPTS.load(self._transaction, ids).items():
                if receipt.source == source:
                    self._unfile(key, receipt, at)
                    self._remove(key, receipt, at, lessons)
                    removed += 1
        self._send(lessons)
        return removed

    def remove_author(self, author: str, at: float) -> None:
        lessons: dict[tuple[Stage, str], LabelCounts] = {}
        keys = RECEIPTS_BY_AUTHOR.ids_under(self._transaction, pair_key(author), "", count=None)
        for key, receipt in RECEIPTS.load(self._transaction, keys).items():
            self._unfile(key, receipt, at)
            self._remove(key, receipt, at, lessons)
        self._send(lessons)
        # The profile is gone, so its lessons could only reach a new one under the same name.
        self._out.lessons[:] = [
            each for each in self._out.lessons if each[:2] != (Stage.AUTHOR, author)
        ]

    def trim(self, at: float) -> None:
        """Drop the oldest examples. Their receipts stay while their posts may get other labels."""
        state, keep = self._state, self._settings.retention.flagged_days * DAY
        numbers = range(state.oldest, state.logged - self._settings.learning.examples)
        examples = EXAMPLES.load(self._transaction, map(str, numbers))
        for number in examples:
            EXAMPLES.delete(self._transaction, number)
        ids = [example.key for example in examples.values()]
        for key, receipt in RECEIPTS.load(self._transaction, ids).items():
            self._file(key, receipt, at + keep)
        state.oldest += len(numbers)

    def _file(self, key: str, receipt: LearnedLabel, expires: float = FOREVER) -> None:
        RECEIPTS.put(self._transaction, key, receipt, expires)
        if author := receipt.subjects[0]:
            RECEIPTS_BY_AUTHOR.put(self._transaction, pair_key(author, key), True, expires)

    def _unfile(self, key: str, receipt: LearnedLabel, at: float) -> None:
        RECEIPTS.delete(self._transaction, key)
        self._accepted.remove(key, at)
        if author := receipt.subjects[0]:
            RECEIPTS_BY_AUTHOR.delete(self._transaction, pair_key(author, key))

    def _choose(
        self, report: LabelsChanged, old: LearnedLabel | None, known: Labellers
    ) -> LearnedLabel | None:
        """The label of this post that is to count from now on."""
        if not report.labels:
            return None
        given = [(label.label == "deceptive", label.source) for label in report.labels]
        old_stands = old is not None and (old.deceptive, old.source) in given
        deceptive, source = given[-1]
        if old and old.deceptive == deceptive:
            return old if old_stands else LearnedLabel(old.example, deceptive, source, old.subjects)
        if labellers.admit(known, report, self._settings.learning.trusted_sources):
            return LearnedLabel(self._state.logged, deceptive, source, report.subjects)
        self._out.counts["example", "held_back"] += 1
        return old if old_stands else None

    def _add(
        self,
        report: LabelsChanged,
        new: LearnedLabel,
        lessons: dict[tuple[Stage, str], LabelCounts],
    ) -> None:
        state = self._state
        if state.logged == state.learned:
            state.waiting_since = report.at
        seen = report.key, report.post, report.snapshot
        example = Example(*seen, new.deceptive, report.share, state.coverage.posts)
        EXAMPLES.put(self._transaction, str(state.logged), example)
        state.logged += 1
        _teach(report.key, new, 1, report.at, lessons)

    def _remove(
        self, key: str, old: LearnedLabel, at: float, lessons: dict[tuple[Stage, str], LabelCounts]
    ) -> None:
        state = self._state
        EXAMPLES.delete(self._transaction, str(old.example))
        if old.example < state.learned:
            state.mark_stale(at)
        self._out.counts["example", "removed"] += 1
        _teach(key, old, -1, at, lessons)

    def _send(self, lessons: dict[tuple[Stage, str], LabelCounts]) -> None:
        self._accepted.finish()
        for (stop, key), lesson in lessons.items():
            if stop is not Stage.CAMPAIGN or self._settings.campaigns.enabled:
                self._out.lessons.append((stop, _ROUTES.get(stop, key), lesson))


def _teach(
    example: str,
    label: LearnedLabel,
    sign: int,
    at: float,
    lessons: dict[tuple[Stage, str], LabelCounts],
) -> None:
    [post] = post_keys([example.partition("\0")[0]])
    author, item, *owners = label.subjects
    learners = [(Stage.AUTHOR, author), (Stage.ITEM, item), (Stage.CAMPAIGN, post)]
    for stop, key in learners + [(Stage.DECIDE, owner) for owner in owners]:
        if key is not None:
            lesson = lessons.get((stop, key)) or lessons.setdefault(
                (stop, key), LabelCounts(at, key, 0, 0)
            )
            lesson.at = at
            lesson.deceptive += sign * label.deceptive
            lesson.truthful += sign * (not label.deceptive)
