"""Where posts are stored. Most pass and are never looked at again, and those are kept in blocks.

Under a post's id is the key of its block, or a record of its own: until it has been judged, and
once anything has happened to it.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from hashlib import blake2b
from itertools import accumulate, groupby, repeat
from typing import Any, cast

import numpy as np

from pamas.state.encoding import Columns, compress, decoder, decompress, encode
from pamas.state.posts import Case, Snapshot, StoredPost, Subjects
from pamas.state.store import Transaction
from pamas.state.table import EXPIRY, Table

# More would compress better, and cost more to open for each label.
_MOST_POSTS, _MOST_BYTES = 48, 32_000
_decode_names = decoder(tuple[Subjects, tuple[str, ...], tuple[str, ...]])


class Block(Columns):
    """Judged posts. The columns are the fields of a `Case` and its `Snapshot`."""

    ids: list[str]
    posts: list[bytes]
    # Subjects, the author's items and owners. They stay encoded, since a label needs one row.
    names: list[bytes]
    values: np.ndarray
    # NaN for a voter that was not woken.
    votes: np.ndarray
    probability: np.ndarray
    shown_chance: np.ndarray
    model_versions: list[int]
    calibrated: list[bool]
    voters: tuple[str, ...]

    def snapshot(self, row: int) -> Snapshot:
        votes = zip(self.voters, self.votes[row].tolist(), strict=True)
        woken = {name: vote for name, vote in votes if vote == vote}
        _, author_items, owners = _decode_names(self.names[row])
        return Snapshot(self.values[row].tobytes(), author_items, woken, owners)

    def case(self, row: int) -> Case:
        subjects, *_ = _decode_names(self.names[row])
        seen = subjects, encode(self.snapshot(row)), self.probability.item(row)
        judge = self.model_versions[row], self.calibrated[row]
        return Case(*seen, *judge, self.shown_chance.item(row), False)


class _Blocks(Table[Block]):
    """A key is the block's expiry and a digest, so the oldest come first."""

    def __init__(self, letters: str) -> None:
        super().__init__(letters, Block)
        decode = self._decode
        self._decode = lambda data: decode(decompress(data))

    def encode(self, value: Block, expires: float) -> bytes:
        return EXPIRY.pack(expires) + compress(encode(value))


BLOCKS = _Blocks("Jp")


class _Posts(Table[StoredPost]):
    """Gives a post in a block as if it had a record of its own."""

    def load(self, transaction: Transaction, ids: Iterable[str]) -> dict[str, StoredPost]:
        entries: dict[str, Any] = super().load(transaction, ids)
        if keys := [each.hex() for each in entries.values() if type(each) is bytes]:
            return dict(_opened(entries.items(), BLOCKS.load(transaction, keys)))
        return entries

    def among(self, raw: Mapping[bytes, bytes]) -> Iterator[tuple[str, StoredPost]]:
        return _opened(super().among(raw), dict(BLOCKS.among(raw)))


POSTS = _Posts("P", cast(type[StoredPost], StoredPost | bytes))


def put_in_blocks(passes: Block, expires: float, transaction: Transaction) -> None:
    start, ends = 0, list(accumulate(map(len, passes.posts)))
    while start < len(passes):
        # Only the first post may take a block far past its size.
        stop = min(start + _MOST_POSTS, bisect_right(ends, ends[start] + _MOST_BYTES))
        block, start = passes.take(range(start, stop)), stop
        digest = blake2b(block.ids[0].encode(), digest_size=7).digest()
        key = key_at(expires) + digest
        BLOCKS.put(transaction, key.hex(), block, expires)
        POSTS.write(transaction, block.ids, repeat(EXPIRY.pack(expires) + encode(key)))


def merge_blocks(keys: Sequence[str], transaction: Transaction) -> None:
    """Posts that now have records of their own are left out."""
    blocks, expires = [], 0.0
    for key, value in zip(keys, BLOCKS.read(transaction, keys), strict=True):
        if value:
            block, pointer = BLOCKS.decode(value), encode(bytes.fromhex(key))
            found = enumerate(POSTS.read(transaction, block.ids))
            blocks.append(block.take([n for n, x in found if x and x[EXPIRY.size :] == pointer]))
            expires = max(expires, *EXPIRY.unpack_from(value))
            BLOCKS.delete(transaction, key)
    for _, alike in groupby(blocks, lambda each: (each.voters, each.values.shape[1])):
        put_in_blocks(Block.joined(list(alike)), expires, transaction)


def key_at(expires: float) -> bytes:
    """How the keys of the blocks that expire in that second begin."""
    return int(min(expires, 2**40 - 1)).to_bytes(5)


def remove_from_blocks(entries: Mapping[str, StoredPost], transaction: Transaction) -> None:
    """A block keeps a post even after that has been given a record of its own."""
    leaving: dict[str, set[str]] = defaultdict(set)
    for post_id, entry in entries.items():
        if entry.block:
            leaving[entry.block.hex()].add(post_id)
    for key, value in zip(leaving, BLOCKS.read(transaction, list(leaving)), strict=True):
        if value:
            block = BLOCKS.decode(value)
            if rows := [row for row, each in enumerate(block.ids) if each not in leaving[key]]:
                BLOCKS.put(transaction, key, block.take(rows), *EXPIRY.unpack_from(value))
            else:
                BLOCKS.delete(transaction, key)


def _opened(
    entries: Iterable[tuple[str, StoredPost | bytes]], blocks: Mapping[str, Block]
) -> Iterator[tuple[str, StoredPost]]:
    """A post whose block has expired is left out."""
    for post_id, entry in entries:
        if isinstance(entry, StoredPost):
            yield post_id, entry
        elif block := blocks.get(entry.hex()):
            row = block.ids.index(post_id)
            yield post_id, StoredPost(block.posts[row], block.case(row), block=entry)
