"""Owns each post: gives its verdict, and meets it with its labels in whatever order they come."""

from collections.abc import Collection, Iterator, Sequence
from itertools import groupby
from typing import cast

from pamas.agents.hierarchy import Hierarchy
from pamas.agents.versions.archive import Models
from pamas.engine.budget.controller import Budget
from pamas.engine.copies.matching import Matcher, store_texts
from pamas.engine.decide.campaigns import apply_notice
from pamas.engine.decide.copies import apply_recheck, prepare_rechecks, rechecks_of
from pamas.engine.decide.crowd_audits import apply_crowd_audit
from pamas.engine.decide.deletions import apply_deletion
from pamas.engine.decide.edits import apply_edit
from pamas.engine.decide.first_verdicts import file_first_verdict
from pamas.engine.decide.labels import apply_label
from pamas.engine.decide.passes import why_passed
from pamas.engine.decide.report import post_report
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
    Visit,
)
from pamas.engine.score import Hearing, Judged, hear
from pamas.records import Label, Verdict
from pamas.settings import Settings
from pamas.state.posts import LABELLED_BY, MODEL_IN_USE, POSTS, REVOKED, STANDINGS, Case, pair_key
from pamas.state.reading.memo import READINGS
from pamas.state.reading.posts import Reading
from pamas.state.reputation import count_labels
from pamas.state.store import Transaction
from pamas.state.windows import DAY

_WITHDRAWN_AT_ONCE = 2000
# Small hearings are joined, to share a batch's fixed cost. Larger ones would only take memory.
_MOST_JOINED = 600

# One partition's way through its inbox. It pauses at each hearing until that has been held.
Sitting = Iterator[Hearing]


class Decide:
    def __init__(
        self, settings: Settings, models: Models, explain_passes: bool, budget: Budget
    ) -> None:
        self._budget = budget
        self._settings = settings
        self._models = models
        self._explain_passes = explain_passes
        self._labels_last = settings.retention.flagged_days * DAY

    def __call__(self, inbox: Sequence[ForDecide], transaction: Transaction, out: Outbox) -> None:
        self.hold([self.sitting(inbox, transaction, out)])

    def hold(self, sittings: Sequence[Sitting]) -> None:
        """Take these to their ends. They may be of other partitions with the same settings."""
        while hearings := [each for sitting in sittings if (each := next(sitting, None))]:
            for joined in _joined(hearings):
                hear(joined, self._settings, self._explain_passes)

    def sitting(self, inbox: Sequence[ForDecide], transaction: Transaction, out: Outbox) -> Sitting:
        # A lesson, a version or a ban takes effect at its place in the inbox, not between batches.
        for is_feed, run in groupby(inbox, lambda message: isinstance(message, AboutAPost)):
            if is_feed:
                yield from self._hear(cast(list[AboutAPost], list(run)), transaction, out)
                continue
            news = list(run)
            if lessons := [message for message in news if type(message) is LabelCounts]:
                keep = self._settings.retention.profile_days * DAY
                counts = [(x.key, x.deceptive, x.truthful, x.at + keep) for x in lessons]
                count_labels(counts, transaction)
            if changes := [message for message in news if type(message) is TextChanged]:
                store_texts(changes, self._labels_last, transaction)
                texts = dict.fromkeys(each.key for each in changes if each.affects_copies)
                yield from self._recheck(texts, "", changes[-1].at, transaction, out)
            for message in news:
                if isinstance(message, UseVersion):
                    MODEL_IN_USE.put(transaction, "", message.version)
                elif isinstance(message, RevokeSource):
                    yield from self._ban(message, transaction, out)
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

    def _hear(
        self, messages: Sequence[AboutAPost], transaction: Transaction, out: Outbox
    ) -> Sitting:
        model = self.model(transaction)

        def judge_again(visit: Visit, reading: Reading, earlier: Case) -> tuple[Case, Verdict]:
            again = Hearing(
                model, [visit], [reading], transaction, self._budget, out.counts, earlier
            )
            hear([again], self._settings, True)
            case, verdict = again.judged[visit.post_id]
            return case, cast(Verdict, verdict)

        ids = [post_id for message in messages for post_id in _post_ids(message)]
        matcher = Matcher(self._labels_last, transaction)
        updates = PostUpdates(
            ids, transaction, out, model, self._settings, self._budget, judge_again, matcher
        )
        visits, posts = [], []
        for message in messages:
            if isinstance(message, Visit):
                if (
                    (entry := updates.entries.get(message.post_id))
                    and entry.post
                    and not entry.case
                ):
                    visits.append(message)
                    posts.append(entry.post)
                else:
                    out.counts["post", "expired"] += 1
        matcher.load(visit.text_keys for visit in visits)
        keys = prepare_rechecks(updates, [x.post_id for x in messages if type(x) is Recheck])
        judged: Judged = {}
        if visits:
            readings = READINGS.read(posts)
            yield (
                hearing := Hearing(model, visits, readings, transaction, self._budget, out.counts)
            )
            judged = hearing.judged
            out.hops[Stage.TRAINER].append((TRAINER_KEY, hearing.feed_sample))
        for message in messages:
            match message:
                case Visit() if message.post_id in judged:
                    file_first_verdict(updates, message, *judged.pop(message.post_id))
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
        updates.close(self._settings.retention)

    def _recheck(
        self, texts: Collection[str], after: str, at: float, transaction: Transaction, out: Outbox
    ) -> Sitting:
        if texts and (rechecks := list(rechecks_of(texts, after, at, transaction, out))):
            yield from self._hear(rechecks, transaction, out)

    def _ban(self, ban: RevokeSource, transaction: Transaction, out: Outbox) -> Sitting:
        if not ban.revoked:
            REVOKED.delete(transaction, ban.source)
            return
        if not ban.after:
            REVOKED.put(transaction, ban.source, True)
        ids = LABELLED_BY.ids_under(
            transaction, pair_key(ban.source), ban.after, _WITHDRAWN_AT_ONCE
        )
        for post_id in ids:
            LABELLED_BY.delete(transaction, pair_key(ban.source, post_id))
        known = POSTS.load(transaction, ids)
        withdrawals = [Labelled(ban.at, Label(each, None, ban.source)) for each in known]
        yield from self._hear(withdrawals, transaction, out)
        if ids:
            # Keyed by one of this partition's posts, it comes back here.
            out.hops[Stage.DECIDE].append(
                (ids[-1], RevokeSource(ban.at, ban.source, True, ids[-1]))
            )


def _joined(hearings: Sequence[Hearing]) -> Iterator[list[Hearing]]:
    group: list[Hearing] = []
    for hearing in hearings:
        size = sum(len(each.visits) for each in (*group, hearing))
        if group and (hearing.model is not group[0].model or size > _MOST_JOINED):
            yield group
            group = []
        group.append(hearing)
    yield group


def _post_ids(message: AboutAPost) -> Sequence[str]:
    if isinstance(message, Labelled):
        return (message.label.post_id,)
    if isinstance(message, AuditCrowd):
        return message.post_ids
    return (message.edit.post.id if isinstance(message, Edited) else message.post_id,)
