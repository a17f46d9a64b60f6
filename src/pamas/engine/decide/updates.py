"""The posts that one batch touches: read together, and written back with their expiry."""

from collections.abc import Sequence
from functools import cached_property

from pamas.agents.hierarchy import Hierarchy
from pamas.engine.budget.controller import Budget
from pamas.engine.copies.matching import Matcher
from pamas.engine.copies.tables import COPIES
from pamas.engine.decide.referrals import Referrer
from pamas.engine.erasure import is_gone
from pamas.engine.messages import AliasUpdate, Outbox, Stage
from pamas.records import DAY, Verdict
from pamas.settings import Settings
from pamas.state.blocks import POSTS
from pamas.state.posts import (
    LABELLED_BY,
    REVOKED,
    TRANSCRIPTS,
    WRITTEN_BY,
    StoredPost,
    decode_post,
    pair_key,
)
from pamas.state.store import Transaction


class PostUpdates:
    def __init__(
        self,
        ids: Sequence[str],
        transaction: Transaction,
        out: Outbox,
        model: Hierarchy,
        settings: Settings,
        budget: Budget,
    ) -> None:
        self.entries = POSTS.load(transaction, ids)
        self._touched: dict[str, float] = {}
        self.opened: dict[str, float] = {}
        self._revoked: dict[str, bool] = {}
        self.transaction = transaction
        self.out = out
        self.model = model
        self.agents = model.topology.size
        self.budget = budget
        self.settings = settings
        self.referrer = Referrer(model, settings.review.margin, out)
        self.matcher = Matcher(settings.retention.flagged_days * DAY, transaction)
        self.trusted = settings.learning.trusted_sources

    @cached_property
    def cut(self) -> float:
        return self.model.decision_maker.cut.log_odds(self.settings.policy.cut)

    def touch(self, post_id: str, at: float) -> StoredPost:
        self._touched[post_id] = at
        return self.entries.get(post_id) or self.entries.setdefault(post_id, StoredPost())

    def is_erased(self, post_id: str, kind: str) -> bool:
        if post_id in self.entries or not is_gone(post_id, self.transaction):
            return False
        self.out.counts[kind, "erased"] += 1
        return True

    def is_revoked(self, source: str) -> bool:
        if source not in self._revoked:
            self._revoked[source] = bool(REVOKED.get(self.transaction, source))
        return self._revoked[source]

    def publish(self, verdict: Verdict, at: float) -> None:
        self.out.verdicts.append((at, verdict))
        self.out.counts["revision", verdict["action"]] += 1

    def close(self) -> None:
        """Write the entries back."""
        retention = self.settings.retention
        briefly = retention.passed_days * DAY
        longer = max(briefly, retention.flagged_days * DAY)
        for post_id, at in self._touched.items():
            entry = self.entries[post_id]
            case, labels = entry.case, entry.labels
            matters = entry.matters
            if entry.labels_sent:
                sources = [label.source or "" for label in labels]
                entry.labels_sent = {source: entry.labels_sent[source] for source in sources}
            expires = at + (longer if matters else briefly)
            POSTS.put(self.transaction, post_id, entry, expires)
            if (
                entry.post
                and case
                and not case.deleted
                and (alias := decode_post(entry.post).alias)
            ):
                renewal = AliasUpdate(at, alias, post_id, False, matters)
                self.out.hops[Stage.DEDUPE].append((alias, renewal))
            is_reviewed = case and case.referral and case.referral.finding
            if is_reviewed and (transcript := TRANSCRIPTS.get(self.transaction, post_id)):
                TRANSCRIPTS.put(self.transaction, post_id, transcript, expires)
            # Dedupe has indexed a new post for just as long.
            if case and case.subjects[0] and (matters or self.opened.get(post_id) != at):
                WRITTEN_BY.put(self.transaction, pair_key(case.subjects[0], post_id), True, expires)
            if case and case.copy:
                COPIES.put(self.transaction, case.copy.text + post_id, True, expires)
            for label in labels:
                if label.source:
                    LABELLED_BY.put(
                        self.transaction, pair_key(label.source, post_id), True, expires
                    )
