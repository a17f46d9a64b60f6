"""The posts that one batch touches, and what labels do to them."""

from collections.abc import Sequence

from pamas.records import Label, Verdict
from pamas.settings import Retention
from pamas.stages.messages import TRAINER_KEY, Outbox, Report, Stop
from pamas.stages.verdicts import revised_verdict
from pamas.state.ledger import LABELLED_BY, POSTS, REVOKED, Case, Entry, Revision, source_key
from pamas.state.store import Draft
from pamas.state.windows import DAY

_MOST_LABELS = 20
_MOST_REVISIONS = 20


class Docket:
    def __init__(self, ids: Sequence[str], draft: Draft, out: Outbox, agents: int) -> None:
        self.entries = POSTS.load(draft, ids)
        self._touched: dict[str, float] = {}
        self._revoked: dict[str, bool] = {}
        self._draft = draft
        self._out = out
        self._agents = agents

    def open(self, post_id: str, case: Case, verdict: Verdict | None, at: float) -> None:
        """File a first verdict, then apply the labels that came before it."""
        entry = self.entries[post_id]
        entry.case = case
        self._touched[post_id] = at
        self._out.counts["verdict", "flag" if case.flag else "pass"] += 1
        if case.audited:
            self._out.counts["post", "audited"] += 1
        if verdict is not None:
            self._out.verdicts.append((at, verdict))
        waiting, entry.early_labels = entry.early_labels, []
        for label in waiting:
            self.label(label, at)

    def label(self, label: Label, at: float) -> None:
        post_id, counts = label.post_id, self._out.counts
        if label.label and label.source and self._is_revoked(label.source):
            counts["label", "from_revoked_source"] += 1
            return
        entry = self.entries.get(post_id) or self.entries.setdefault(post_id, Entry())
        if entry.case is None or entry.post is None:
            entry.early_labels = _with(label, entry.early_labels)
            self._touched[post_id] = at
            counts["label", "before_post"] += 1
            return

        case = entry.case
        labels = _with(label, case.labels)
        if labels == case.labels:
            counts["label", "repeated"] += 1
            return
        counts["label", label.label or "withdrawn"] += 1
        if case.flag and label.label and not case.labels:
            counts["flag", "confirmed" if label.label == "deceptive" else "cleared"] += 1
        was_flagged, case.labels = case.stands_flagged, labels
        self._touched[post_id] = at
        if case.stands_flagged != was_flagged:
            self._revise(case, label, at)
        shown = case.flag is not None, case.audited, case.shown_chance
        report = Report(at, post_id, labels, entry.post, case.snapshot, case.subjects, *shown)
        self._out.hops[Stop.TRAINER].append((TRAINER_KEY, report))

    def close(self, retention: Retention) -> None:
        """Write the entries back."""
        briefly = retention.passed_days * DAY
        longer = max(briefly, retention.flagged_days * DAY)
        for post_id, at in self._touched.items():
            entry = self.entries[post_id]
            case = entry.case
            passed = case and not (case.flag or case.audited or case.labels or case.revisions)
            POSTS.put(self._draft, post_id, entry, at + (briefly if passed else longer))
            for label in case.labels if case else entry.early_labels:
                if label.source:
                    key = source_key(label.source, post_id)
                    LABELLED_BY.put(self._draft, key, True, at + longer)

    def _revise(self, case: Case, cause: Label, at: float) -> None:
        case.revisions.append(Revision(case.revision + 1, case.stands_flagged, cause))
        del case.revisions[:-_MOST_REVISIONS]
        verdict = revised_verdict(cause.post_id, case, self._agents)
        self._out.verdicts.append((at, verdict))
        self._out.counts["revision", verdict["action"]] += 1

    def _is_revoked(self, source: str) -> bool:
        if source not in self._revoked:
            self._revoked[source] = bool(REVOKED.get(self._draft, source))
        return self._revoked[source]


def _with(label: Label, labels: list[Label]) -> list[Label]:
    """A withdrawal that names a source takes back that source's label; any other, all."""
    others = [each for each in labels if each.source != label.source]
    return [*others, label][-_MOST_LABELS:] if label.label else others if label.source else []
