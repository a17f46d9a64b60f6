"""The log in the store from which the rings are rebuilt: one compressed chunk for each batch.

A post is logged once, whatever its ties. A rare kind of tie reaches further back than the others,
so what is left of it in an old chunk moves to a log of its own.
"""

from collections.abc import Iterator, Mapping

import numpy as np

from pamas.engine.campaigns.ring import ROW
from pamas.engine.campaigns.sketches import digests
from pamas.engine.campaigns.tables import CHUNKS, FirstChunk, Head, Marks, Signatures
from pamas.state.compiled import Ints
from pamas.state.encoding import Stored, compress, decoder, decompress, encode
from pamas.state.store import Transaction
from pamas.state.table import EXPIRY

MAIN = "all"
# What can change in a row. Format 1 had all but the last.
AMENDED = "number", "crowd", "joined", "label", "previous"
AMENDMENT = np.dtype([(name, ROW[name]) for name in AMENDED])


class Section(Stored):
    """What a batch did to one ring, besides adding its posts."""

    # The number of the ring's last post, after it.
    last: int
    # Each `as_table`.
    amendments: np.ndarray
    tallies: np.ndarray


class Chunk(Stored):
    posts: Signatures
    sections: dict[str, Section]
    expires: float

    def only(self, kind: str) -> "Chunk":
        marks = {name: each for name, each in self.posts.marks.items() if name == kind}
        rows = np.flatnonzero(marks[kind].sizes).tolist() if marks else []
        posts = Signatures(self.posts.ids, self.posts.table, marks).take(rows)
        return Chunk(posts, {kind: self.sections[kind]}, self.expires)


_decode = decoder(Chunk)


class Log:
    """`name` is `MAIN`, or the one kind that it holds."""

    def __init__(self, name: str) -> None:
        self._name = name
        # For each post, and each chunk without one: the chunk's number, and the post's author.
        self._numbers, self._authors = bytearray(), bytearray()
        # By kind, the last post of the oldest chunk, once that has been read.
        self._oldest: dict[str, int] = {}

    def load(self, transaction: Transaction) -> Iterator[Chunk]:
        for number in map(int, CHUNKS.ids_under(transaction, self._name, "", None)):
            if chunk := self._read(number, transaction):
                self._note(number, chunk)
                yield chunk

    def append(self, chunk: Chunk, head: Head, transaction: Transaction) -> None:
        head.chunks[self._name] = number = head.chunks.get(self._name, 0) + 1
        self._write(number, chunk, transaction)
        self._note(number, chunk)

    def trim(self, oldest: Mapping[str, int], most: float, transaction: Transaction) -> list[Chunk]:
        """Drop the chunks that end before each kind's `oldest` post, and those beyond `most` posts.

        Returns what the rings still need of them, a kind at a time.
        """
        needed: list[Chunk] = []
        while self._numbers:
            is_full = len(self._numbers) // 8 > most
            if not is_full and any(last >= oldest[kind] for kind, last in self._oldest.items()):
                break
            number = int.from_bytes(self._numbers[:8], "little")
            if chunk := self._read(number, transaction):
                self._oldest = {kind: each.last for kind, each in chunk.sections.items()}
                kinds = [kind for kind, last in self._oldest.items() if last >= oldest[kind]]
                if kinds and not is_full:
                    break
                needed += map(chunk.only, kinds)
                CHUNKS.delete(transaction, self._key(number))
            end = 8 * int(np.frombuffer(self._numbers, "<i8").searchsorted(number, "right"))
            del self._numbers[:end], self._authors[:end]
            self._oldest = {}
        return needed

    def erase(self, authors: Ints, transaction: Transaction) -> None:
        is_theirs = np.isin(np.frombuffer(self._authors, "<i8"), authors)
        for number in np.unique(np.frombuffer(self._numbers, "<i8")[is_theirs]).tolist():
            if chunk := self._read(number, transaction):
                chunk.posts.blank(np.isin(chunk.posts.rows["author"], authors))
                self._write(number, chunk, transaction)

    def _note(self, number: int, chunk: Chunk) -> None:
        self._authors += (authors := chunk.posts.rows["author"].tobytes() or bytes(8))
        self._numbers += number.to_bytes(8, "little") * (len(authors) // 8)

    def _key(self, number: int) -> str:
        return f"{self._name}{number:015}"

    def _write(self, number: int, chunk: Chunk, transaction: Transaction) -> None:
        # These follow from the ids, and the rings have taken them by now.
        chunk.posts.rows["post"] = 0
        CHUNKS.put(transaction, self._key(number), compress(encode(chunk)), chunk.expires)

    def _read(self, number: int, transaction: Transaction) -> Chunk | None:
        """None if it has expired."""
        [value] = CHUNKS.read(transaction, [self._key(number)])
        if not value:
            return None
        if isinstance(stored := CHUNKS.decode(value), FirstChunk):
            return _converted(stored, self._name, *EXPIRY.unpack_from(value))
        chunk: Chunk = _decode(decompress(stored))
        chunk.posts.rows["post"] = digests(chunk.posts.ids) * (chunk.posts.rows["author"] != 0)
        return chunk


def _converted(chunk: FirstChunk, kind: str, expires: float) -> Chunk:
    def widened(data: bytes, record: np.dtype, added: int) -> np.ndarray:
        table = np.frombuffer(data, np.uint8).reshape(-1, record.itemsize - added)
        return np.pad(table, ((0, 0), (0, added)))

    marks = {kind: Marks(b"\1" * len(chunk.post_ids), chunk.signatures)}
    posts = Signatures(chunk.post_ids, widened(chunk.rows, ROW, 6), marks)
    posts.rows["is_low"], posts.rows["has_items"] = posts.rows["side"], posts.rows["is_signed"]
    amendments = widened(chunk.amendments, AMENDMENT, 4)
    return Chunk(posts, {kind: Section(chunk.last, amendments, amendments[:0])}, expires)
