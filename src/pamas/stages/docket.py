"""The posts that one batch touches, and what labels do to them."""

from collections.abc import Sequence

from pamas.records import Label, Verdict
from pamas.settings import Retention
from pamas.stages.messages import EVERYWHERE, TRAINER_KEY, Lesson, Outbox, Report, Stop
from pamas.stages.verdicts import revised_verdict
from pamas.state.ledger import POSTS, Case, Entry, Example
from pamas.state.store import Draft
from pamas.state.windows import DAY

_MOST_EARLY_LABELS = 20
_LEARNERS = Stop.AUTHOR, Stop.ITEM, Stop.DECIDE


class Docket:
    def __init__(self, ids: Sequence[str], draft: Draft, out: Outbox, agents: int) -> None:
        self.entries = POSTS.load(draft, ids)
        self._touched: dict[str, float] = {}
        self._lessons: dict[tuple[Stop, str], Lesson] = {}
        self._draft = draft
        self._out = out
        self._agents = agents

    def open(self, post_id: str, case: Case, verdict: Verdict | None, at: float) -> None:
        """File a first verdict, then apply the labels that came before it."""
        entry = self.entries[post_id]
        entry.case = case
        self._touched[post_id] = at
        self._out.counts["verdict", "flag" if case.flag else "pass"] += 1
        if verdict is not None:
            self._out.verdicts.append((at, verdict))
        waiting, entry.early_labels = entry.early_labels, ()
        for label in waiting:
            self.label(label, at)

    def label(self, label: Label, at: float) -> None:
        post_id = label.post_id
        entry = self.entries.get(post_id) or self.entries.setdefault(post_id, Entry())
        if entry.case is None or entry.post is None:
            entry.early_labels = (*entry.early_labels, label)[-_MOST_EARLY_LABELS:]
            self._touched[post_id] = at
            self._out.counts["label", "before_post"] += 1
            return
        case = entry.case
        before = case.label.label if case.label else None
        if label.label == before:
            self._out.counts["label", "repeated"] += 1
            return

        was_flagged = case.stands_flagged
        case.label = label if label.label else None
        self._touched[post_id] = at
        self._out.counts["label", label.label or "withdrawn"] += 1
        if case.stands_flagged != was_flagged:
            case.revision += 1
            verdict = revised_verdict(post_id, case, self._agents)
            self._out.verdicts.append((at, verdict))
            self._out.counts["revision", verdict["action"]] += 1

        deceptive, truthful = label.label == "deceptive", label.label == "truthful"
        self._teach(
            case, deceptive - (before == "deceptive"), truthful - (before == "truthful"), at
        )
        example = (
            Example(entry.post, case.snapshot, deceptive, label.source) if label.label else None
        )
        report = Report(at, example, supersedes=post_id if before else None)
        self._out.hops[Stop.TRAINER].append((TRAINER_KEY, report))

    def close(self, retention: Retention) -> None:
        """Write the entries back, and send what their labels teach."""
        briefly = retention.passed_days * DAY
        longer = max(briefly, retention.flagged_days * DAY)
        for post_id, at in self._touched.items():
            entry = self.entries[post_id]
            case = entry.case
            passed = case is not None and not (case.flag or case.label or case.revision)
            POSTS.put(self._draft, post_id, entry, at + (briefly if passed else longer))
        for (stop, key), lesson in self._lessons.items():
            # A domain can be on nearly every post, so each partition keeps its own copy.
            self._out.lessons.append((stop, EVERYWHERE if stop is Stop.DECIDE else key, lesson))

    def _teach(self, case: Case, deceptive: int, truthful: int, at: float) -> None:
        for stop, key in zip(_LEARNERS, (case.author, case.item, case.domain), strict=True):
            if key is None:
                continue
            if lesson := self._lessons.get((stop, key)):
                lesson.at = at
                lesson.deceptive += deceptive
                lesson.truthful += truthful
            else:
                self._lessons[stop, key] = Lesson(at, key, deceptive, truthful)
