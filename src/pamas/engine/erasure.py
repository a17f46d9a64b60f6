"""Removes an author's posts from one partition."""

from collections.abc import Sequence
from hashlib import blake2b
from math import inf
from zlib import crc32

from pamas.engine.campaigns.tables import CAMPAIGN_KEY
from pamas.engine.copies.tables import COPIES
from pamas.engine.decide.verdicts import revise
from pamas.engine.messages import (
    TRAINER_KEY,
    AliasUpdate,
    Erased,
    LeftCampaign,
    NewPost,
    Outbox,
    Stage,
)
from pamas.records import DAY
from pamas.settings import Retention
from pamas.state.blocks import POSTS, remove_from_blocks
from pamas.state.posts import (
    ERASED,
    GONE,
    LABELLED_BY,
    TRANSCRIPTS,
    WRITTEN_BY,
    decode_post,
    pair_key,
)
from pamas.state.reading.memo import READINGS
from pamas.state.store import Transaction

# Each may be in another block, which has to be written again.
_REMOVED_AT_ONCE = 500
# An entry under this key says that there are erasures to look for.
_ANY = ""


def erase(order: Erased, retention: Retention, transaction: Transaction, out: Outbox) -> None:
    READINGS.forget()
    for key in (_digest(order.author), _ANY):
        ERASED.put(transaction, key, order.sent, order.at + retention.flagged_days * DAY)
    ids = WRITTEN_BY.ids_under(transaction, pair_key(order.author), order.after, _REMOVED_AT_ONCE)
    for post_id in ids:
        WRITTEN_BY.delete(transaction, pair_key(order.author, post_id))
    entries = POSTS.load(transaction, ids)
    remove_from_blocks(entries, transaction)
    for post_id, entry in entries.items():
        POSTS.delete(transaction, post_id)
        GONE.put(transaction, _gone_key(post_id), True, order.at + retention.flagged_days * DAY)
        if entry.case and entry.case.referral:
            TRANSCRIPTS.delete(transaction, post_id)
        if entry.case and entry.case.membership:
            out.hops[Stage.CAMPAIGN].append((CAMPAIGN_KEY, LeftCampaign(order.at, post_id)))
        if entry.case and entry.case.copy:
            COPIES.delete(transaction, entry.case.copy.text + post_id)
        if entry.post and (alias := decode_post(entry.post).alias):
            out.hops[Stage.DEDUPE].append((alias, AliasUpdate(order.at, alias, None, False)))
        for label in entry.labels:
            LABELLED_BY.delete(transaction, pair_key(label.source or "", post_id))
        if entry.case and entry.case.stands_flagged:
            entry.case.deleted = True
            verdict = revise(post_id, entry.case, "erase", None, agents=0)
            out.verdicts.append((order.at, verdict | {"author_id": None}))
            out.counts["revision", "retract"] += 1
        out.erased_posts.append(post_id)
        out.counts["post", "erased"] += 1
    if ids:
        # These follow whatever this partition has sent about the posts, and so undo that too.
        out.hops[Stage.AUTHOR].append((order.author, order))
        out.hops[Stage.CAMPAIGN].append((CAMPAIGN_KEY, order))
        out.hops[Stage.TRAINER].append((TRAINER_KEY, order))
    if len(ids) == _REMOVED_AT_ONCE:
        out.hops[Stage.DEDUPE].append(
            (ids[-1], Erased(order.at, order.author, order.sent, ids[-1]))
        )


def not_erased(arrivals: Sequence[NewPost], transaction: Transaction) -> Sequence[NewPost]:
    """Leave out erased posts that come again, and those that the feed took before the erasure."""
    if ERASED.get(transaction, _ANY) is None:
        return arrivals
    keys = [(_digest(each.post.author_id or ""), _gone_key(each.post.id)) for each in arrivals]
    erased = ERASED.load(transaction, (author for author, _ in keys))
    gone = GONE.load(transaction, (post for _, post in keys))
    return [
        arrival
        for arrival, (author, post) in zip(arrivals, keys, strict=True)
        if post not in gone and arrival.sent >= erased.get(author, -inf)
    ]


def is_gone(post_id: str, transaction: Transaction) -> bool:
    return GONE.get(transaction, _gone_key(post_id)) is not None


def _gone_key(post_id: str) -> str:
    return f"{crc32(post_id.encode())}:{_digest(post_id)}"


def _digest(name: str) -> str:
    return blake2b(name.encode(), digest_size=12).hexdigest()
