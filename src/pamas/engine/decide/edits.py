"""What an edit does to a post's verdict, labels and review."""

from pamas.engine.decide.copies import set_copy
from pamas.engine.decide.edited_posts import edited, history_after_edit, says_the_same
from pamas.engine.decide.labels import apply_label, report_labels
from pamas.engine.decide.updates import PostUpdates
from pamas.engine.decide.verdicts import record, revise
from pamas.engine.score import ScoreRequest, score_posts
from pamas.records import Edit, Post, Verdict
from pamas.state.posts import (
    LABELLED_BY,
    TRANSCRIPTS,
    Case,
    Membership,
    StoredPost,
    decode_post,
    decode_snapshot,
    encode,
    pair_key,
)
from pamas.state.reading.memo import READINGS


def apply_edit(updates: PostUpdates, edit: Edit, at: float, sent: float) -> None:
    if updates.is_erased(edit.post.id, "edit"):
        return
    entry, counts = updates.touch(edit.post.id, at), updates.out.counts
    if (old := entry.case) is None or entry.post is None:
        both = [each for each in (entry.early_edit, edit) if each]
        first, *_, last = sorted(both * 2, key=lambda each: each.edited_at)
        entry.early_edit = Edit(edited(first.post, last.post), last.edited_at)
        entry.reworded_sent = max(entry.reworded_sent, sent)
        counts["edit", "before_post"] += 1
        return
    before = decode_post(entry.post)
    after, is_stale = edited(before, edit.post), edit.edited_at < entry.edited_at
    entry.edited_at = max(entry.edited_at, edit.edited_at)
    if is_stale or old.deleted or after == before:
        counts["edit", "ignored"] += 1
        return
    counts["edit", "scored"] += 1
    is_reworded = not says_the_same(before, after)
    early = [x for x in old.labels if is_reworded and entry.labels_sent[x.source or ""] > sent]
    if early:  # these overtook the edit, and are about its wording
        rest = [label for label in old.labels if label not in early]
        report_labels(updates, after.id, entry.post, old, rest, at)
    case, verdict = _judge_again(updates, old, before, encode(after), at)
    entry.post, entry.case, case.revisions = encode(after), case, old.history
    # Rewording does not take a post out of a campaign, but does end its being cleared with one.
    case.membership = old.membership
    if is_reworded and old.membership and old.membership.flagged is False:
        case.membership = Membership(old.membership.campaign_id)
    case.copy, case.cites = old.copy, old.cites
    if is_reworded:
        set_copy(updates, after.id, case, updates.matcher.copy_for(entry.post, at, old.copy))
    if old.referral:
        updates.referrer.recall(after.id, old.referral, at)
        if is_reworded or not case.referral:
            TRANSCRIPTS.delete(updates.transaction, after.id)
    _refer_edited(updates, entry, case, old, at)
    if not is_reworded:
        case.labels, case.wording = old.labels, old.wording
    else:
        case.wording, entry.reworded_sent = old.wording + 1, sent
        for label in old.labels:
            LABELLED_BY.delete(updates.transaction, pair_key(label.source or "", after.id))
    if (case.campaign_verdict or case.deciding_copy) and not case.labels:
        if case.stands_flagged or old.stands_flagged:
            updates.publish(revise(after.id, case, "edit", None, updates.agents), at)
    elif not case.labels:
        if old.stands_flagged and not case.flag:
            verdict["action"] = "retract"
        updates.publish(record(verdict, case, "edit", None), at)
    for label in early:
        apply_label(updates, label, at, entry.labels_sent[label.source or ""])


def _judge_again(
    updates: PostUpdates, old: Case, before: Post, after: bytes, at: float
) -> tuple[Case, Verdict]:
    snapshot = decode_snapshot(old.snapshot)
    history = history_after_edit(snapshot, before, *READINGS.read([after]))
    seen = [after], [at], history, [snapshot.author_items]
    request = ScoreRequest(updates.model, *seen, updates.transaction, updates.budget, old)
    scored = score_posts([request], updates.settings, True, updates.out.counts)
    return scored.case(0), scored.verdicts[0]


def _refer_edited(
    updates: PostUpdates, entry: StoredPost, case: Case, old: Case, at: float
) -> None:
    """An edit neither loses a campaign its review, nor gets it another."""
    if (membership := case.membership) and old.referral and old.referral.finding:
        membership.is_representative = False
    if membership and membership.is_representative:
        case.referral = None
        updates.referrer.refer_at_once(entry, case, updates.cut, at)
    elif not (
        (case.campaign_verdict or case.copy) and case.referral and case.referral.is_uncertain
    ):
        updates.referrer.refer(entry, at)
