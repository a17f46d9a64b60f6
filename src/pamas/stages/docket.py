"""The cases that one batch touches, and what labels do to them."""

from collections.abc import Sequence

from pamas.agents.hierarchy import Hierarchy
from pamas.records import Label, Verdict
from pamas.settings import Retention
from pamas.stages.messages import TRAINER_KEY, Outbox, Report, Stop
from pamas.stages.verdicts import revised_verdict
from pamas.state.ledger import CASES, EARLY_LABELS, POSTS, Case, Example
from pamas.state.profiles import Labels
from pamas.state.store import Draft
from pamas.state.windows import DAY

_MOST_EARLY_LABELS = 20


class Docket:
    def __init__(
        self, ids: Sequence[str], draft: Draft, out: Outbox, model: Hierarchy, retention: Retention
    ) -> None:
        self.posts = POSTS.load(draft, ids)
        self._cases = CASES.load(draft, ids)
        self._early = EARLY_LABELS.load(draft, ids)
        self._touched: dict[str, float] = {}
        self._draft = draft
        self._out = out
        self._model = model
        self._retention = retention

    def open(self, post_id: str, case: Case, verdict: Verdict | None, at: float) -> None:
        """File a first verdict, then apply the labels that came before it."""
        self._cases[post_id] = case
        self._touched[post_id] = at
        self._out.counts["verdict", "flag" if case.flag else "pass"] += 1
        if verdict is not None:
            self._out.verdicts.append((at, verdict))
        if post_id in self._early:
            EARLY_LABELS.delete(self._draft, post_id)
            for label in self._early.pop(post_id):
                self.label(label, at)

    def label(self, label: Label, at: float) -> None:
        post_id = label.post_id
        case = self._cases.get(post_id)
        if case is None or post_id not in self.posts:
            self._hold(label, at)
            return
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
            verdict = revised_verdict(post_id, case, self._model)
            self._out.verdicts.append((at, verdict))
            self._out.counts["revision", verdict["action"]] += 1

        change = Labels(
            (label.label == "deceptive") - (before == "deceptive"),
            (label.label == "truthful") - (before == "truthful"),
        )
        example = None
        if label.label is not None:
            deceptive = label.label == "deceptive"
            post = self.posts[post_id]
            example = Example(post, case.context, case.votes, deceptive, label.source)
        report = Report(at, post_id, case.subjects, change, example)
        self._out.hops[Stop.TRAINER].append((TRAINER_KEY, report))

    def save(self) -> None:
        """Write the cases back. One that was flagged or labelled is kept longer, with its post."""
        for post_id, at in self._touched.items():
            case = self._cases[post_id]
            days = self._retention.passed_days
            if case.flag or case.label or case.revision:
                days = max(days, self._retention.flagged_days)
                POSTS.put(self._draft, post_id, self.posts[post_id], at + days * DAY)
            CASES.put(self._draft, post_id, case, at + days * DAY)

    def _hold(self, label: Label, at: float) -> None:
        waiting = self._early.setdefault(label.post_id, [])
        waiting.append(label)
        del waiting[:-_MOST_EARLY_LABELS]
        expires = at + self._retention.flagged_days * DAY
        EARLY_LABELS.put(self._draft, label.post_id, waiting, expires)
        self._out.counts["label", "before_post"] += 1
