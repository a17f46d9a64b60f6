"""Deletes what has expired and, for a partition over its size limit, what is least missed."""

from collections.abc import Iterator, Mapping
from enum import IntEnum
from itertools import compress, islice, takewhile
from math import inf
from typing import Any

from pamas.engine.campaigns.tables import CHUNKS
from pamas.engine.copies.tables import COPIES
from pamas.engine.messages import Outbox
from pamas.records import DAY
from pamas.settings import Retention
from pamas.state.blocks import BLOCKS, POSTS, key_at, merge_blocks, remove_from_blocks
from pamas.state.posts import (
    ALIASES,
    DOMAINS,
    LABELLED_BY,
    TRANSCRIPTS,
    WRITTEN_BY,
    StoredPost,
    post_in,
)
from pamas.state.profiles import AUTHORS, ITEMS, LINKS, TEXTS
from pamas.state.store import Store, Transaction
from pamas.state.table import EXPIRY, FIRST_KEY, LAST_KEY

# Of the limit: what shedding leaves, and what the newest passes and the newest profiles each keep
# ahead of flags, since no post could be judged without them.
_SHED_TO, _RESERVED = 0.8, 0.1
_SAMPLES_IN_LIMIT = 2000
# A light feed makes blocks of a post or two, which hardly compress. They are merged in such sizes.
_SMALL_BYTES, _MERGED_BYTES = 4_000, 32_000
# Of their lifetime, so much may lie between the posts of a merged block.
_MERGED_SPAN = 0.005


class Tier(IntEnum):
    """In the order in which they are shed, each oldest first."""

    PASSES = 0
    PROFILES = 1
    FLAGS = 2
    # Such as the trainer's examples, the marks of erasures, and posts that await their verdicts.
    KEPT = 3


_TIERS = {
    **{table.prefix: Tier.PASSES for table in (BLOCKS, CHUNKS, WRITTEN_BY, TRANSCRIPTS)},
    **{table.prefix: Tier.PROFILES for table in (AUTHORS, ITEMS, TEXTS, LINKS, DOMAINS)},
    **{table.prefix: Tier.FLAGS for table in (LABELLED_BY, COPIES)},
}
# These last as long as their posts.
_FOLLOWERS = WRITTEN_BY.prefix, TRANSCRIPTS.prefix


class Sweeper:
    """Goes through one partition's entries again and again, a slice at a time."""

    def __init__(self, retention: Retention) -> None:
        self.limit = retention.partition_gib * 2**30
        self._passes_last = retention.passed_days * DAY
        self._merged_span = _MERGED_SPAN * self._passes_last
        self._cursor, self._unmerged = FIRST_KEY, b""
        # By tier, the latest expiry that is shed.
        self._horizons = [-inf] * len(Tier)
        # One sample stands for each so many bytes that this sweep, and the last whole one, left.
        self._grain = self._until_sample = self.limit / _SAMPLES_IN_LIMIT
        self._samples: list[tuple[Tier, float]] = []
        self._last_samples: list[tuple[Tier, float]] = []

    def sweep(self, transaction: Transaction, now: float, budget: int, out: Outbox) -> bool:
        """Look at the next `budget` entries. True after the last."""
        entries = takewhile(lambda x: x[0] < LAST_KEY, transaction.store.scan(self._cursor))
        _delete(dict(self._due(islice(entries, budget), transaction, now)), transaction, out)
        self._cursor, _ = next(entries, (FIRST_KEY, b""))
        if is_done := self._cursor == FIRST_KEY:
            self._last_samples, self._samples = self._samples, []
        return is_done

    def merge(self, transaction: Transaction, now: float) -> None:
        """Merge the small blocks of this worker's time, as enough of them gather."""
        latest, stem = now + self._passes_last, BLOCKS.prefix
        start, end = (stem + key_at(latest - ago).hex().encode() for ago in (60, 2))
        keys, size, until = list[str](), 0, inf
        for key, value in transaction.store.scan(self._unmerged or start):
            if key >= end:
                break
            [expires] = EXPIRY.unpack_from(value)
            if size >= _MERGED_BYTES or expires > until:
                merge_blocks(keys if len(keys) > 1 else (), transaction)
                keys, size, until = [], 0, inf
            if not keys:
                self._unmerged = key
            if len(value) < _SMALL_BYTES:
                keys.append(key[len(stem) :].decode())
                size, until = size + len(value), min(until, expires + self._merged_span)
            elif keys:
                # Or a busy feed's blocks would be read again and again behind a few small ones.
                size += _SMALL_BYTES

    def plan(self, size: int) -> bool:
        """Have later sweeps shed enough of what now takes `size` bytes. False if none will go."""
        samples = sorted(self._last_samples)
        per_limit = len(samples) * self.limit / max(size, 1)
        passes, profiles, flags = ([x for x in samples if x[0] is tier] for tier in list(Tier)[:3])
        newest = -max(1, int(_RESERVED * per_limit))
        in_order = passes[:newest] + profiles[:newest] + flags
        shed = in_order[: max(0, round(len(samples) - _SHED_TO * per_limit))]
        for tier, expires in shed:
            self._horizons[tier] = max(self._horizons[tier], expires)
        return bool(shed)

    def reach(self, store: Store, now: float) -> float | None:
        """How many seconds ago the oldest pass that is still kept arrived."""
        for _, _, expires in BLOCKS.entries(store):
            return now - (expires - self._passes_last)
        return None

    def _due(
        self, entries: Iterator[tuple[bytes, bytes]], transaction: Transaction, now: float
    ) -> Iterator[tuple[bytes, bytes]]:
        latest, expiry_of, left = max(now, *self._horizons), EXPIRY.unpack_from, self._until_sample
        for key, value in entries:
            [expires] = expiry_of(value)
            if expires <= latest and key not in transaction.changes:
                if expires <= now or expires <= self._horizons[self._tier(key, value, now)]:
                    # A slice may hold thousands of blocks, and only posts' values are needed.
                    yield key, value if key.startswith(POSTS.prefix) else b""
                    continue
                if key[:1] in _FOLLOWERS and expires <= self._horizons[Tier.FLAGS]:
                    yield key, b""
            left -= len(key) + len(value)
            while left < 0:
                self._samples.append((self._tier(key, value, now), expires))
                left += self._grain
        self._until_sample = left

    def _tier(self, key: bytes, value: bytes, now: float) -> Tier:
        if key.startswith(POSTS.prefix):
            if not isinstance(entry := POSTS.decode(value), StoredPost):
                return Tier.PASSES
            is_awaited = entry.post and not entry.case
            return Tier.KEPT if is_awaited else Tier.FLAGS if entry.matters else Tier.PASSES
        if key.startswith(ALIASES.prefix):
            return Tier.FLAGS if ALIASES.decode(value).matters else Tier.PASSES
        tier = _TIERS.get(key[:2], _TIERS.get(key[:1], Tier.KEPT))
        is_brief = EXPIRY.unpack_from(value)[0] <= now + self._passes_last
        if key.startswith(_FOLLOWERS) and not is_brief:
            return Tier.FLAGS
        # A text or link that one post had lasts only as long as a pass.
        return Tier.PASSES if is_brief and key[:1] in (TEXTS.prefix, LINKS.prefix) else tier


def _delete(due: Mapping[bytes, bytes], transaction: Transaction, out: Outbox) -> None:
    """An erasure goes from author to post to block, so nothing goes before what it leads to."""
    posts: dict[str, Any] = {
        k[1:].decode(): POSTS.decode(v) for k, v in due.items() if k[:1] == POSTS.prefix
    }
    followers = {key: _post_of(key) for key in due if key[:1] in _FOLLOWERS}
    transaction.changes |= {k: None for k in due if k[:1] != POSTS.prefix and k not in followers}
    records = {post_id: each for post_id, each in posts.items() if type(each) is not bytes}
    remove_from_blocks(records, transaction)
    out.counts["label", "never_matched"] += sum(len(x.early_labels) for x in records.values())
    keys = list({each.hex() for each in posts.values() if type(each) is bytes})
    blocks = set(compress(keys, BLOCKS.read(transaction, keys)))
    for post_id, each in posts.items():
        if post_id in records or each.hex() not in blocks:
            POSTS.delete(transaction, post_id)
    found = POSTS.read(transaction, list(followers.values()))
    transaction.changes |= {key: None for key, x in zip(followers, found, strict=True) if not x}


def _post_of(key: bytes) -> str:
    return post_in(key[1:].decode()) if key.startswith(WRITTEN_BY.prefix) else key[1:].decode()
