"""One kind's ring, and the log in the store from which it is rebuilt."""

from bisect import bisect_left
from collections.abc import Sequence
from itertools import groupby

import numpy as np

from pamas.engine.campaigns import ring
from pamas.engine.campaigns.ring import LIKENESSES, ROW, SLICE, new_ring
from pamas.engine.campaigns.sketches import digests
from pamas.engine.campaigns.tables import CHUNKS, Chunk, Head, RingKind
from pamas.settings import Settings
from pamas.state.compiled import Bools, Ints
from pamas.state.store import Transaction
from pamas.state.windows import DAY, HOUR

# Numbers begin beyond any ring's span, so that an empty pointer leads nowhere.
_FIRST_NUMBER = 1 << 30
_AMENDMENT = np.dtype([(name, ROW[name]) for name in ("number", "crowd", "joined", "label")])
_READ_AT_ONCE = 256
_MOST_BY_ONE = 50
_SMALLEST_SCALED = 10_000


class SimilarityIndex:
    def __init__(
        self, kind: RingKind, settings: Settings, head: Head, transaction: Transaction
    ) -> None:
        self.kind = kind
        window, keep = settings.campaigns.window_hours * HOUR, settings.retention.passed_days * DAY
        likeness, posts = LIKENESSES[kind], settings.campaigns.posts
        span = max(posts // likeness.scale, min(posts, _SMALLEST_SCALED))
        self.ring = new_ring(likeness, span, window, keep)
        self.last = head.posts.get(kind, _FIRST_NUMBER)
        self._salt = int(digests([kind])[0])
        # The key of each chunk, and the last post in the ring when it was written.
        self._chunks: list[tuple[int, str]] = []
        self._new: list[tuple[bytes, bytes]] = []
        self._new_ids: list[str] = []
        self._amended: list[bytes] = []
        self._load(transaction)

    def add(self, rows: np.ndarray, signatures: Ints, post_ids: Sequence[str]) -> Ints:
        """At most `SLICE` posts. Returns the places of all that have thereby joined a crowd."""
        self._number(rows, post_ids)
        joiners = np.empty(min(len(self.ring.rows), SLICE + 128 * len(rows)), np.int64)
        joiners = joiners[: ring.add(self.ring, rows, signatures, self._salt, joiners)]
        self._new.append((rows.tobytes(), signatures.tobytes()))
        self.note_changed(joiners)
        return joiners

    def keep(self, rows: np.ndarray, signatures: Ints, post_ids: Sequence[str]) -> None:
        """Add posts without looking for their crowds."""
        self._number(rows, post_ids)
        ring.restore(self.ring, rows, signatures)
        self._new.append((rows.tobytes(), signatures.tobytes()))

    def places_of(self, keys: Sequence[str]) -> list[int]:
        """By `post_keys`; -1 for a post that is not in the ring."""
        places = np.empty(len(keys), np.int64)
        ring.find(self.ring, np.array(list(map(int, keys)), np.int64), self.last, places)
        found: list[int] = places.tolist()
        return found

    def places_at(self, numbers: Sequence[int] | Ints) -> Ints:
        """The places of those of these posts that are still in the ring."""
        wanted = np.asarray(numbers, np.int64)
        places = wanted % len(self.ring.rows)
        return places.compress(self.ring.rows["number"][places] == wanted)

    def all_places(self, last: int) -> list[int]:
        """A post has a row for each of its links or images. `last` is what `places_of` gave."""
        rows, places = self.ring.rows, [last]
        post, oldest = rows["post"][last], self.last - self.ring.span
        while rows["post"][place := (places[-1] - 1) % len(rows)] == post:
            if not oldest < rows["number"][place] < rows["number"][places[-1]]:
                break
            places.append(place)
        return places

    def ids_at(self, places: Ints, transaction: Transaction) -> list[str]:
        """Few posts' ids are ever wanted, so they are read from the log."""
        numbers, saved = self.ring.rows["number"][places].tolist(), self.last - len(self._new_ids)
        ids = {n: self._new_ids[n - saved - 1] for n in numbers if n > saved}
        for key, some in groupby(sorted(n for n in numbers if n <= saved), self._chunk_of):
            if chunk := CHUNKS.get(transaction, key):
                first = chunk.last - len(chunk.post_ids) + 1
                ids |= {n: chunk.post_ids[n - first] for n in some}
        return [ids[number] for number in numbers if number in ids]

    def members(self, crowd: int, now: int, at: float) -> Ints:
        """The places of a crowd's posts, oldest first, as it stood when post `now` had come."""
        rows = self.ring.rows
        places = np.flatnonzero(rows["crowd"] == crowd)
        places = places[(rows["joined"][places] <= now) & self.is_current(places, now, at)]
        return places.take(np.argsort(rows["number"][places]))

    def by_authors(self, authors: Ints, now: int, at: float) -> Ints:
        """The places of their latest posts. Only the ring of ratings can tell."""
        authors = np.unique(authors)
        found = np.full((len(authors), _MOST_BY_ONE), -1, np.int64)
        ring.written_by(self.ring, authors, self.last, now, found)
        places = found[found >= 0]
        return places.compress(self.is_current(places, now, at))

    def is_current(self, places: Ints, now: int, at: float) -> Bools:
        numbers, arrivals = self.ring.rows["number"][places], self.ring.rows["at"][places]
        is_near = (now - self.ring.span < numbers) & (numbers <= now)
        is_current: Bools = is_near & (arrivals >= at - self.ring.keep)
        return is_current

    def note_changed(self, places: Ints) -> None:
        changed = self.ring.rows.take(places)
        amendments = np.empty(len(changed), _AMENDMENT)
        for name in _AMENDMENT.names or ():
            amendments[name] = changed[name]
        self._amended.append(amendments.tobytes())

    def save(self, head: Head, at: float, transaction: Transaction) -> None:
        amendments = b"".join(self._amended)
        if self._new or amendments:
            rows, signatures = (b"".join(each[part] for each in self._new) for part in (0, 1))
            head.posts[self.kind] = self.last
            head.chunks[self.kind] = count = head.chunks.get(self.kind, 0) + 1
            self._chunks.append((self.last, key := f"{self.kind}{count:015}"))
            chunk = Chunk(self.last, rows, signatures, self._new_ids, amendments)
            CHUNKS.put(transaction, key, chunk, at + self.ring.keep)
        self._new, self._new_ids, self._amended = [], [], []
        outgrown = bisect_left(self._chunks, (self.last - self.ring.span, ""))
        for _, key in self._chunks[:outgrown]:
            CHUNKS.delete(transaction, key)
        del self._chunks[:outgrown]

    def erase(self, authors: Ints, transaction: Transaction) -> None:
        """Blank these authors' posts, here and in the log. All must have been saved."""
        rows = self.ring.rows
        places = np.flatnonzero(np.isin(rows["author"], authors))
        numbers = rows["number"][places].tolist()
        keys = {self._chunk_of(number) for number in numbers if number}
        # The oldest chunk may hold posts that the ring has already let go.
        keys |= {key for _, key in self._chunks[:1]}
        rows[places], self.ring.signatures[places] = np.zeros(1, ROW), 0
        for key, chunk in CHUNKS.load(transaction, sorted(keys)).items():
            saved, signatures = self._unpack(chunk)
            if len(gone := np.flatnonzero(np.isin(saved["author"], authors))):
                expires = saved["at"].max() + self.ring.keep
                saved[gone], signatures[gone] = np.zeros(1, ROW), 0
                for row in gone.tolist():
                    chunk.post_ids[row] = ""
                chunk.rows, chunk.signatures = saved.tobytes(), signatures.tobytes()
                CHUNKS.put(transaction, key, chunk, float(expires))

    def _number(self, rows: np.ndarray, post_ids: Sequence[str]) -> None:
        rows["number"] = np.arange(1, len(rows) + 1) + self.last
        self.last += len(rows)
        self._new_ids += post_ids

    def _chunk_of(self, number: int) -> str:
        return self._chunks[bisect_left(self._chunks, (number, ""))][1]

    def _unpack(self, chunk: Chunk) -> tuple[np.ndarray, Ints]:
        signatures = np.frombuffer(bytearray(chunk.signatures), np.uint8)
        rows = np.frombuffer(bytearray(chunk.rows), ROW)
        return rows, signatures.reshape(len(rows), self.ring.likeness.width)

    def _load(self, transaction: Transaction) -> None:
        keys = [self.kind + each for each in CHUNKS.ids_under(transaction, self.kind, "", None)]
        for start in range(0, len(keys), _READ_AT_ONCE):
            for key, chunk in CHUNKS.load(transaction, keys[start : start + _READ_AT_ONCE]).items():
                self._chunks.append((chunk.last, key))
                rows, signatures = self._unpack(chunk)
                ring.restore(self.ring, rows, signatures)
                amendments = np.frombuffer(chunk.amendments, _AMENDMENT)
                places = amendments["number"] % len(self.ring.rows)
                is_here = self.ring.rows["number"][places] == amendments["number"]
                for name in ("crowd", "joined", "label"):
                    self.ring.rows[name][places[is_here]] = amendments[name][is_here]
