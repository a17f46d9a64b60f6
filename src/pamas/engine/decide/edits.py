"""What an edit or a deletion does to a post, and to its verdict, labels and review."""

import re
from typing import Any

import numpy as np
from msgspec.structs import replace

from pamas.engine.decide.campaigns import leave_campaign
from pamas.engine.decide.copies import set_copy
from pamas.engine.decide.labels import apply_label, report_labels
from pamas.engine.decide.updates import PostUpdates
from pamas.engine.decide.verdicts import record, revise
from pamas.engine.score import ScoreRequest, score_posts
from pamas.records import Account, Edit, Post, Verdict
from pamas.state.compiled import Floats
from pamas.state.encoding import encode
from pamas.state.features.matrix import unpack
from pamas.state.features.measures import MEASURES
from pamas.state.posts import (
    LABELLED_BY,
    TRANSCRIPTS,
    Case,
    Membership,
    Snapshot,
    StoredPost,
    decode_post,
    decode_snapshot,
    pair_key,
)
from pamas.state.profiles import HISTORY
from pamas.state.reading.links import Link
from pamas.state.reading.memo import READINGS
from pamas.state.reading.posts import OTHER_LIMIT, Reading, read_posts

# What a moderator's label was about, and what else is worth a new verdict.
# A link card that the server fetches shows a link that the moderator has already seen.
_SAID = (
    "title",
    "text",
    "urls_by_author",
    "images",
    "rating",
    "attached_by_author",
    "quoted_text",
    "mentions",
)
_EDITABLE = ("title", "text", "urls", "images", "rating", "lang")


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


def apply_deletion(updates: PostUpdates, post_id: str, at: float) -> None:
    if updates.is_erased(post_id, "delete"):
        return
    entry = updates.touch(post_id, at)
    if (case := entry.case) is None:
        entry.early_delete = True
        updates.out.counts["delete", "before_post"] += 1
        return
    updates.out.counts["delete", "repeated" if case.deleted else "applied"] += 1
    was_flagged, case.deleted = case.stands_flagged, True
    if case.referral:
        updates.referrer.recall(post_id, case.referral, at)
        if case.membership and case.membership.is_representative and not case.referral.finding:
            leave_campaign(updates, post_id, at)
    if was_flagged:
        updates.publish(revise(post_id, case, "delete", None, updates.agents), at)


def edited(post: Post, edit: Post) -> Post:
    changes: dict[str, Any] = {n: v for n in _EDITABLE if (v := getattr(edit, n)) is not None}
    for name in ("attached_text", "quoted_text", "mentions"):
        # An empty one removes what was there, and is otherwise no change.
        if (value := getattr(edit, name)) is not None and (value or getattr(post, name)):
            changes[name] = value
    if edit.text not in (None, post.text):
        changes |= {
            "urls": edit.urls,
            "mentions": edit.mentions,
        }  # the old lists were of the old text
    elif post.mentions is None and edit.mentions and _are_written(edit.mentions, post.text):
        del changes["mentions"]  # the post was stored without the list, but said the same
    if edit.attached_text is not None or edit.link_card:
        changes["link_card"] = edit.link_card
    for name in ("fields", "texts"):
        if values := getattr(edit, name):
            changes[name] = (getattr(post, name) or {}) | values
    if profile := {n: v for n in ("name", "bio") if (v := getattr(edit.author, n, None))}:
        changes["author"] = replace(post.author or Account(), **profile)
    return replace(post, **changes)


def _are_written(mentions: tuple[str, ...], text: str | None) -> bool:
    """A text may leave out the server of `ann@social.example`."""
    written = {name.rstrip(".") for name in re.findall(r"@([\w.-]+)", (text or "").casefold())}
    return all(name.casefold().partition("@")[0] in written for name in mentions)


def said_by(post: Post) -> tuple[object, ...]:
    return tuple(getattr(post, name) for name in _SAID)


def says_the_same(one: Post, other: Post) -> bool:
    return said_by(one) == said_by(other)


def history_after_edit(snapshot: Snapshot, before: Post, after: Reading) -> Floats:
    """The author's and item's statistics stay as they were, and nothing is counted again."""
    known = dict(zip(MEASURES, unpack([snapshot.values])[0].tolist(), strict=True))
    if after.post.text != before.text:
        known["text_repeats"] = np.nan
    if after.links[:1] != _first_link(before):
        known["link_repeats"] = np.nan
    return np.array([[known[name] for name in HISTORY]], "<f4")


def _first_link(post: Post) -> list[Link]:
    """To read all of the old wording too would double what a long edit costs."""
    start = Post("", text=(post.text or "")[:OTHER_LIMIT], urls=post.urls and post.urls[:1])
    return read_posts([start])[0].links[:1]
