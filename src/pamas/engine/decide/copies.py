"""What a label on a near-identical post does to a post."""

from collections.abc import Collection, Iterator, Sequence

from pamas.engine.copies.tables import COPIES
from pamas.engine.copies.wording import keys_of
from pamas.engine.decide.updates import PostUpdates
from pamas.engine.decide.verdicts import copy_verdict, revise
from pamas.engine.messages import Outbox, Recheck, RecheckCopies, Stage
from pamas.records import Verdict
from pamas.state.posts import Case, Copy, Revision, StoredPost
from pamas.state.reading.memo import READINGS
from pamas.state.store import Transaction

_RECHECKED_AT_ONCE = 2000


def as_a_copy(
    updates: PostUpdates, post_id: str, case: Case, verdict: Verdict | None
) -> Verdict | None:
    """The first verdict, which is the model's unless the post is a copy of a labelled one."""
    if (copy := case.copy) is None:
        return verdict
    updates.out.counts["copy", "flagged" if copy.flagged else "cleared"] += 1
    if case.audited and not copy.flagged:
        return verdict  # a moderator still sees a sample of the repeats
    case.audited = False
    verdict = copy_verdict(post_id, case, copy, updates.agents)
    case.revisions = [Revision(0, verdict["action"], "post", verdict["probability"], None)]
    case.cites = copy.post_id
    return verdict


def prepare_rechecks(updates: PostUpdates, post_ids: Sequence[str]) -> dict[bytes, bytes]:
    """The keys of these posts, by their encoded form, which an edit in between would change."""
    entries = filter(None, map(updates.entries.get, post_ids))
    posts = [each.post for each in entries if each.post and _is_open(each)]
    if not posts:
        return {}
    keys = dict(zip(posts, keys_of(READINGS.read(posts)), strict=True))
    updates.matcher.load(keys.values())
    return keys


def apply_recheck(updates: PostUpdates, recheck: Recheck, keys: dict[bytes, bytes]) -> None:
    post_id, at = recheck.post_id, recheck.at
    entry = updates.entries.get(post_id)
    if not (entry and entry.post and (case := entry.case) and _is_open(entry)):
        return
    copy = updates.matcher.copy_for(entry.post, at, case.copy, keys.get(entry.post))
    if copy == case.copy:
        return
    updates.touch(post_id, at)
    was_flagged = case.stands_flagged
    set_copy(updates, post_id, case, copy)
    outcome = "undone" if copy is None else "flagged" if copy.flagged else "cleared"
    updates.out.counts["copy", outcome] += 1
    if case.stands_flagged != was_flagged or case.cites_wrongly:
        updates.publish(revise(post_id, case, "copy", None, updates.agents), at)
    if copy and case.referral and case.referral.is_uncertain and not _is_representative(case):
        updates.referrer.recall(post_id, case.referral, at)


def set_copy(updates: PostUpdates, post_id: str, case: Case, copy: Copy | None) -> None:
    """The new one is indexed when the batch's posts are written back."""
    if case.copy:
        COPIES.delete(updates.transaction, case.copy.text + post_id)
    case.copy = copy


def rechecks_of(
    texts: Collection[str], after: str, at: float, transaction: Transaction, out: Outbox
) -> Iterator[Recheck]:
    """For the first few thousand copies of each text. A message asks for the rest."""
    # Each scan reads all of a transaction's changes, and a revocation may call for thousands.
    view = Transaction(transaction.store)
    view.changes = {k: v for k, v in transaction.changes.items() if k.startswith(COPIES.prefix)}
    for text in texts:
        post_ids = COPIES.ids_under(view, text, after, _RECHECKED_AT_ONCE)
        yield from (Recheck(at, post_id) for post_id in post_ids)
        if len(post_ids) == _RECHECKED_AT_ONCE:
            # Keyed by one of this partition's posts, it comes back here.
            last = post_ids[-1]
            out.hops[Stage.DECIDE].append((last, RecheckCopies(at, text, last + "\0")))


def _is_open(entry: StoredPost) -> bool:
    """A post with a label of its own is compared again only if that is withdrawn."""
    return entry.case is not None and not (entry.case.labels or entry.case.deleted)


def _is_representative(case: Case) -> bool:
    return case.membership is not None and case.membership.is_representative
