"""The trainer's log of examples: each post's label goes in once, and can be taken out again."""

from collections.abc import Sequence

from pamas.engine.campaigns.sketches import post_keys
from pamas.engine.campaigns.tables import CAMPAIGN_KEY
from pamas.engine.copies.accepted import AcceptedLabels
from pamas.engine.messages import EVERYWHERE, LabelCounts, LabelsChanged, Outbox, Stage
from pamas.engine.trainer import labellers
from pamas.records import DAY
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

# A domain can be on nearly every post, so each partition keeps its own copy.
_ROUTES = {Stage.DECIDE: EVERYWHERE, Stage.CAMPAIGN: CAMPAIGN_KEY}
_READ_AT_ONCE = 1000


class ExampleLog:
    """Also tells authors, items, domains, crowds and copies what the labels say about them."""

    def __init__(
        self, settings: Settings, state: TrainerState, transaction: Transaction, out: Outbox
    ) -> None:
        self._settings, self._state = settings, state
        self._transaction, self._out = transaction, out
        self._accepted = AcceptedLabels(settings.learning.trusted_sources, out)
        # Labels that came or went: the key, the label, 1 or -1, and when.
        self._changes: list[tuple[str, LearnedLabel, int, float]] = []

    def take(self, reports: Sequence[LabelsChanged]) -> None:
        known = labellers.load(self._transaction)
        receipts = RECEIPTS.load(self._transaction, [report.key for report in reports])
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
                self._remove(report.key, old, report.at)
            if new and not (old and new.example == old.example):
                self._add(report, new)
        LABELLERS.put(self._transaction, "", known)
        self._send()

    def remove_source(self, source: str, at: float) -> int:
        """Take out all of a source's examples; return how many there were."""
        for start in range(self._state.oldest, self._state.logged, _READ_AT_ONCE):
            for key, receipt in self._receipts(range(start, start + _READ_AT_ONCE)).items():
                if receipt.source == source:
                    self._unfile(key, receipt, at)
                    self._remove(key, receipt, at)
        removed = len(self._changes)
        self._send()
        return removed

    def remove_author(self, author: str, at: float) -> None:
        keys = RECEIPTS_BY_AUTHOR.ids_under(self._transaction, pair_key(author), "", count=None)
        for key, receipt in RECEIPTS.load(self._transaction, keys).items():
            self._unfile(key, receipt, at)
            self._remove(key, receipt, at)
        self._send()
        # The profile is gone, so its label counts could only reach a new one under the same name.
        self._out.feedback[:] = [x for x in self._out.feedback if x[:2] != (Stage.AUTHOR, author)]

    def trim(self, at: float) -> None:
        """Drop the oldest examples. Their receipts stay while their posts may get other labels."""
        state, keep = self._state, self._settings.retention.flagged_days * DAY
        numbers = range(state.oldest, state.logged - self._settings.learning.examples)
        for key, receipt in self._receipts(numbers).items():
            self._file(key, receipt, at + keep)
        for number in numbers:
            EXAMPLES.delete(self._transaction, str(number))
        state.oldest += len(numbers)

    def _receipts(self, numbers: range) -> dict[str, LearnedLabel]:
        examples = EXAMPLES.load(self._transaction, map(str, numbers))
        return RECEIPTS.load(self._transaction, [example.key for example in examples.values()])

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

    def _add(self, report: LabelsChanged, new: LearnedLabel) -> None:
        state = self._state
        if state.logged == state.learned:
            state.waiting_since = report.at
        seen = report.key, report.post, report.snapshot
        example = Example(*seen, new.deceptive, report.share, state.coverage.posts)
        EXAMPLES.put(self._transaction, str(state.logged), example)
        state.logged += 1
        self._changes.append((report.key, new, 1, report.at))

    def _remove(self, key: str, old: LearnedLabel, at: float) -> None:
        EXAMPLES.delete(self._transaction, str(old.example))
        if old.example < self._state.learned:
            self._state.mark_stale(at)
        self._out.counts["example", "removed"] += 1
        self._changes.append((key, old, -1, at))

    def _send(self) -> None:
        self._accepted.finish()
        totals: dict[tuple[Stage, str], LabelCounts] = {}
        posts = post_keys([key.partition("\0")[0] for key, *_ in self._changes])
        for post, (_, label, sign, at) in zip(posts, self._changes, strict=True):
            author, item, *owners = label.subjects
            crowd = post if self._settings.campaigns.enabled else None
            learners = [(Stage.AUTHOR, author), (Stage.ITEM, item), (Stage.CAMPAIGN, crowd)]
            for stage, key in learners + [(Stage.DECIDE, owner) for owner in owners]:
                if key is not None:
                    counts = totals.setdefault((stage, key), LabelCounts(at, key, 0, 0))
                    counts.at = at
                    counts.deceptive += sign * label.deceptive
                    counts.truthful += sign * (not label.deceptive)
        self._out.feedback += [(to, _ROUTES.get(to, key), x) for (to, key), x in totals.items()]
        self._changes = []
