"""Owns each post: gives its verdict, and meets it with its labels in whatever order they come."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from heapq import merge
from itertools import groupby
from operator import attrgetter
from typing import cast

from pamas.agents.hierarchy import Hierarchy
from pamas.agents.versions.archive import Models
from pamas.engine.batch import PostBatch
from pamas.engine.budget.controller import Budget
from pamas.engine.copies.matching import store_texts
from pamas.engine.decide.campaigns import apply_crowd_audit, apply_notice
from pamas.engine.decide.copies import apply_recheck, prepare_rechecks, rechecks_of
from pamas.engine.decide.edits import apply_deletion, apply_edit
from pamas.engine.decide.first_verdicts import Judged, file_first_verdict, file_passes
from pamas.engine.decide.labels import apply_label
from pamas.engine.decide.report import post_report, why_passed
from pamas.engine.decide.reviews import apply_review
from pamas.engine.decide.updates import PostUpdates
from pamas.engine.messages import (
    TRAINER_KEY,
    AboutAPost,
    AuditCrowd,
    Deleted,
    Edited,
    Explain,
    ForDecide,
    Inbox,
    JoinedCampaign,
    LabelCounts,
    Labelled,
    Outbox,
    Recheck,
    RecheckCopies,
    Reviewed,
    ReviewerWeight,
    RevokeSource,
    Stage,
    TextChanged,
    UseVersion,
)
from pamas.engine.score import ScoreRequest, score_posts
from pamas.records import DAY, Label
from pamas.settings import Settings
from pamas.state.blocks import POSTS
from pamas.state.posts import LABELLED_BY, MODEL_IN_USE, REVOKED, STANDINGS, Case, pair_key
from pamas.state.profiles import AT
from pamas.state.reading.memo import READINGS
from pamas.state.reputation import count_labels
from pamas.state.store import Transaction, Transactions

_WITHDRAWN_AT_ONCE = 2000
# Partitions' posts are scored together, to share a batch's fixed cost. More would only take memory.
_MOST_JOINED = 1500

# One partition's way through its inbox. It pauses at each request until that has been scored.
Requests = Iterator[ScoreRequest]


def decide(
    deciders: Mapping[int, "Decide"],
    settings: Settings,
    explain_passes: bool,
    inbox: Inbox,
    state: Transactions,
    out: Outbox,
) -> None:
    shares = defaultdict[int, list[ForDecide]](list)
    for partition, message in inbox:
        shares[partition].append(message)
    runs = [deciders[number].run(share, state[number], out) for number, share in shares.items()]
    while requests := [request for run in runs if (request := next(run, None))]:
        for joined in _joined(requests):
            scored = score_posts(joined, settings, explain_passes, out.counts)
            out.hops[Stage.TRAINER].append((TRAINER_KEY, scored.feed_sample))


class Decide:
    """One partition's."""

    def __init__(self, settings: Settings, models: Models, budget: Budget) -> None:
        self._budget = budget
        self._settings = settings
        self._models = models
        self._labels_last = settings.retention.flagged_days * DAY

    def run(self, inbox: Sequence[ForDecide], transaction: Transaction, out: Outbox) -> Requests:
        # Counts, versions and revocations take effect at their place in the inbox.
        for is_feed, run in groupby(inbox, lambda message: isinstance(message, AboutAPost)):
            if is_feed:
                yield from self._apply(cast(list[AboutAPost], list(run)), transaction, out)
                continue
            news = list(run)
            if labelled := [message for message in news if type(message) is LabelCounts]:
                keep = self._settings.retention.profile_days * DAY
                counts = [(x.key, x.deceptive, x.truthful, x.at + keep) for x in labelled]
                count_labels(counts, transaction)
            if changes := [message for message in news if type(message) is TextChanged]:
                store_texts(changes, self._labels_last, transaction)
                texts = dict.fromkeys(each.key for each in changes if each.affects_copies)
                yield from self._recheck(texts, "", changes[-1].at, transaction, out)
            for message in news:
                if isinstance(message, UseVersion):
                    MODEL_IN_USE.put(transaction, "", message.version)
                elif isinstance(message, RevokeSource):
                    yield from self._revoke(message, transaction, out)
                elif isinstance(message, RecheckCopies):
                    yield from self._recheck(
                        [message.key], message.after, message.at, transaction, out
                    )
                elif isinstance(message, ReviewerWeight):
                    STANDINGS.put(transaction, message.reviewer, message.standing)
                elif isinstance(message, Explain):
                    out.replies[message.token] = post_report(
                        message.post_id, transaction, self._why_passed
                    )

    def model(self, transaction: Transaction) -> Hierarchy:
        """The version that this partition judges with."""
        return self._models.load(MODEL_IN_USE.get(transaction, "") or 0)

    def _why_passed(self, post: bytes, case: Case) -> str:
        return why_passed(post, case, self._models, self._settings, self._budget)

    def _apply(
        self, messages: Sequence[AboutAPost], transaction: Transaction, out: Outbox
    ) -> Requests:
        batches = [each for each in messages if isinstance(each, PostBatch)]
        others = [each for each in messages if not isinstance(each, PostBatch)]
        mentioned = [post_id for message in others for post_id in _post_ids(message)]
        ids, model = [x for batch in batches for x in batch.ids], self.model(transaction)
        updates = PostUpdates(
            ids + mentioned, transaction, out, model, self._settings, self._budget
        )
        keys = prepare_rechecks(updates, [x.post_id for x in others if type(x) is Recheck])
        waiting = {x: e.post for x, e in updates.entries.items() if e.post and not e.case}
        # A post that was erased and sent again may come twice.
        found = {row: post for row, x in enumerate(ids) if (post := waiting.pop(x, None))}
        out.counts["post", "expired"] += len(ids) - len(found)
        judged: list[Judged] = []
        if found:
            batch = PostBatch.joined(batches).take(list(found))
            seen = list(found.values()), batch.facts[:, AT].tolist(), batch.history
            yield (
                request := ScoreRequest(model, *seen, batch.author_items, transaction, self._budget)
            )
            judged = file_passes(updates, batch, request, set(mentioned))
        for message in _in_order(judged, others) if others else judged:
            match message:
                case Judged():
                    file_first_verdict(updates, message)
                case Labelled():
                    apply_label(updates, message.label, message.at, message.sent)
                case Edited():
                    apply_edit(updates, message.edit, message.at, message.sent)
                case Deleted():
                    apply_deletion(updates, message.post_id, message.at)
                case Reviewed():
                    apply_review(updates, message)
                case JoinedCampaign():
                    apply_notice(updates, message)
                case Recheck():
                    apply_recheck(updates, message, keys)
                case AuditCrowd():
                    apply_crowd_audit(updates, message)
        updates.close()
        READINGS.release([*found.values(), *keys])

    def _recheck(
        self, texts: Collection[str], after: str, at: float, transaction: Transaction, out: Outbox
    ) -> Requests:
        if texts and (rechecks := list(rechecks_of(texts, after, at, transaction, out))):
            yield from self._apply(rechecks, transaction, out)

    def _revoke(self, order: RevokeSource, transaction: Transaction, out: Outbox) -> Requests:
        if not order.revoked:
            REVOKED.delete(transaction, order.source)
            return
        if not order.after:
            REVOKED.put(transaction, order.source, True)
        ids = LABELLED_BY.ids_under(
            transaction, pair_key(order.source), order.after, _WITHDRAWN_AT_ONCE
        )
        for post_id in ids:
            LABELLED_BY.delete(transaction, pair_key(order.source, post_id))
        known = POSTS.load(transaction, ids)
        withdrawals = [Labelled(order.at, Label(each, None, order.source)) for each in known]
        yield from self._apply(withdrawals, transaction, out)
        if ids:
            # Keyed by one of this partition's posts, it comes back here.
            out.hops[Stage.DECIDE].append(
                (ids[-1], RevokeSource(order.at, order.source, True, ids[-1]))
            )


def _in_order(
    judged: Sequence[Judged], others: Sequence[AboutAPost]
) -> Iterator[Judged | AboutAPost]:
    """By arrival. Posts that took other ways may be out of order, but none follows its news."""
    waiting = {each.post_id: each for each in judged}
    for message in merge(judged, others, key=attrgetter("at")):
        if isinstance(message, Judged):
            yield from [message] if waiting.pop(message.post_id, None) else []
            continue
        if isinstance(message, JoinedCampaign | AuditCrowd | Recheck):
            yield from [waiting.pop(each) for each in _post_ids(message) if each in waiting]
        yield message


def _joined(requests: Sequence[ScoreRequest]) -> Iterator[list[ScoreRequest]]:
    group, size = list[ScoreRequest](), 0
    for request in requests:
        if group and (request.model is not group[0].model or size >= _MOST_JOINED):
            yield group
            group, size = [], 0
        group.append(request)
        size += len(request.posts)
    yield group


def _post_ids(message: AboutAPost) -> Sequence[str]:
    if isinstance(message, PostBatch):
        return message.ids
    if isinstance(message, Labelled):
        return (message.label.post_id,)
    if isinstance(message, AuditCrowd):
        return message.post_ids
    return (message.edit.post.id if isinstance(message, Edited) else message.post_id,)
