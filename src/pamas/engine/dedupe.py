"""Drops a resent post before anything counts it; files a new one and sends it on its round."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby

from pamas.engine.batch import PostBatch
from pamas.engine.erasure import erase, not_erased
from pamas.engine.messages import (
    AliasUpdate,
    Deleted,
    Edited,
    Erased,
    Inbox,
    NewPost,
    Outbox,
    Stage,
)
from pamas.records import DAY, Edit
from pamas.settings import Retention, Settings
from pamas.state.blocks import POSTS
from pamas.state.encoding import encode
from pamas.state.posts import ALIASES, WRITTEN_BY, Alias, StoredPost, pair_key
from pamas.state.reading.memo import READINGS
from pamas.state.store import Transaction, Transactions
from pamas.state.table import EXPIRY

_TRUE = encode(True)


def dedupe(settings: Settings, inbox: Inbox, state: Transactions, out: Outbox) -> None:
    keep = settings.retention.passed_days * DAY
    for _, run in groupby(inbox, lambda each: type(each[1]) is Erased):
        offered, others, posts = defaultdict[int, list[NewPost]](list), [], []
        for partition, message in run:
            if type(message) is NewPost:
                offered[partition].append(message)
                posts.append(message)
            else:
                others.append((message, state[partition]))
        filed: dict[int, bytes] = {}
        for partition, some in offered.items():
            filed |= _file(some, keep, state[partition], out)
        if filed:
            # They are counted in the order in which they came, whatever their partitions.
            new = [(post, each.at) for each in posts if (post := filed.get(id(each)))]
            encoded, arrivals = zip(*new, strict=True)
            batch = PostBatch.of(READINGS.read(encoded), arrivals, settings.rating_scale)
            out.send_posts(Stage.AUTHOR, batch)
            out.new_posts += len(batch)
        for message, transaction in others:
            apply = erase if type(message) is Erased else _resolve
            apply(message, settings.retention, transaction, out)


def _file(
    offered: Sequence[NewPost], keep: float, transaction: Transaction, out: Outbox
) -> dict[int, bytes]:
    """Returns the new posts, encoded, by the `id` of their messages."""
    arrivals, filed = not_erased(offered, transaction), {}
    out.counts["post", "erased"] += len(offered) - len(arrivals)
    entries = POSTS.load(transaction, [arrival.post.id for arrival in arrivals])
    records, authored = {}, {}
    for arrival in arrivals:
        post, at = arrival.post, arrival.at
        entry = entries.get(post.id) or entries.setdefault(post.id, StoredPost())
        # An edit of an unknown post stands in for it, if it is whole.
        is_whole = post.author_id is not None or post.created_at is not None
        if arrival.edited_at is not None and (entry.post is not None or not is_whole):
            edited = Edited(at, Edit(post, arrival.edited_at), arrival.sent)
            out.hops[Stage.DECIDE].append((post.id, edited))
        elif entry.post is not None:
            out.counts["post", "duplicate"] += 1
        else:
            entry.post, entry.edited_at = encode(post), arrival.edited_at or 0.0
            records[post.id] = (expiry := EXPIRY.pack(at + keep)) + encode(entry)
            if post.author_id:
                authored[pair_key(post.author_id, post.id)] = expiry + _TRUE
            if post.alias:
                news = AliasUpdate(at, post.alias, post.id, False, matters=False)
                out.hops[Stage.DEDUPE].append((post.alias, news))
            filed[id(arrival)] = entry.post
    POSTS.write(transaction, records, records.values())
    WRITTEN_BY.write(transaction, authored, authored.values())
    return filed


def _resolve(
    news: AliasUpdate, retention: Retention, transaction: Transaction, out: Outbox
) -> None:
    """Pass a deletion on once both it and its post are known, whichever comes first."""
    if news.post_id is None and not news.deleted:
        ALIASES.delete(transaction, news.alias)
        return
    known = ALIASES.get(transaction, news.alias) or Alias(None, False)
    alias = Alias(news.post_id or known.post_id, news.deleted or known.deleted, news.matters)
    if alias.deleted and alias.post_id:
        out.hops[Stage.DECIDE].append((alias.post_id, Deleted(news.at, alias.post_id)))
    days = max(retention.passed_days, retention.flagged_days * news.matters)
    ALIASES.put(transaction, news.alias, alias, news.at + days * DAY)
