"""What the campaign stage searches: for each kind of tie, a ring and its crowds' tallies."""

from collections.abc import Sequence
from math import inf, isnan
from typing import cast

import numpy as np

from pamas.engine.campaigns import ring, tables, weighing
from pamas.engine.campaigns.log import AMENDED, AMENDMENT, MAIN, Chunk, Log, Section
from pamas.engine.campaigns.ring import LIKENESSES, MOST_OF_A_KIND, OFFSETS, ROW, as_signatures
from pamas.engine.campaigns.sketches import digests
from pamas.engine.campaigns.tables import Crowd, Head, Kind, Signatures, as_table
from pamas.engine.campaigns.weighing import TALLIED, TALLY, Rules, Scoring
from pamas.records import DAY, HOUR
from pamas.settings import Settings
from pamas.state.compiled import Bools, Ints
from pamas.state.store import Transaction

# Numbers begin beyond any ring's span, so that an empty pointer leads nowhere.
_FIRST_NUMBER = 1 << 30
_MOST_BY_ONE = 50
_SMALLEST_SCALED = 10_000
# A crowd takes five posts. One that finds no room for its tally is stored in full.
_POSTS_PER_TALLY = 3
_AMENDED = np.concatenate([OFFSETS[x] + np.arange(ROW[x].itemsize) for x in AMENDED])

# Where its post is in the batch, what `weighing.count` left to do, and the joiners' numbers.
Task = tuple[int, int, Ints]


class SimilarityIndex:
    """`feed` is the index of copies, which has nearly every post."""

    def __init__(
        self, kind: str, settings: Settings, last: int, feed: "SimilarityIndex | None"
    ) -> None:
        window, keep = settings.campaigns.window_hours * HOUR, settings.retention.passed_days * DAY
        likeness, posts = LIKENESSES[kind], settings.campaigns.posts
        span = max(posts // likeness.scale, min(posts, _SMALLEST_SCALED))
        self.kind, self.last, self.ring = kind, last, ring.new_ring(likeness, span, window, keep)
        self.rows, self._feed = self.ring.rows, feed
        self.ids = np.empty(len(self.rows), object)
        self._tallies = np.zeros(len(self.rows) // _POSTS_PER_TALLY, TALLY)
        self._rules = Rules(kind == "text", kind in tables.LOOSE_KINDS, kind in tables.DECOY_KINDS)
        self._salt = int(digests([kind])[0])
        # The places and the tallies' slots that have changed since they were logged.
        self._changed: list[tuple[Ints, Ints]] = []

    @property
    def oldest(self) -> int:
        """The number of the oldest post that the next can find."""
        return self.last + 1 - self.ring.span

    def add(self, posts: Signatures, scoring: Scoring, known: Ints) -> tuple[int, list[Task]]:
        """Returns how many crowds got a tally, as those like the `known` do not; and the rest."""
        last, (owners, signatures) = self.last, self._take(posts)
        if not (feed := self._feed):
            ring.keep(self.ring, last, posts.rows, owners, signatures)
            self._changed.append((owners[:0], owners[:0]))
            return 0, []
        joiners, is_new = ring.add(
            self.ring, last, posts.rows, owners, signatures, self._salt, known
        )
        places = joiners % len(self.rows)
        on_feed = self._on_feed(places) if self._rules.is_loose else places
        slots, left = weighing.count(
            self._tallies, self.ring, self._rules, joiners, is_new, scoring, feed.rows, on_feed
        )
        self._changed.append((places, slots))
        tasks = [(task, joiners[start:end]) for task, start, end in left]
        return int(is_new.sum()), [(owners[x[-1] - last - 1], task, x) for task, x in tasks]

    def restore(self, posts: Signatures, section: Section) -> None:
        last, self.last = self.last, section.last
        if self.kind in posts.marks:
            self.last -= int(posts.marks[self.kind].sizes.sum())
            ring.keep(self.ring, self.last, posts.rows, *self._take(posts))
        ring.amend(self.ring, section.amendments.ravel().view(AMENDMENT))
        tallies = section.tallies.ravel().view(TALLY)
        weighing.restore(self._tallies, tallies, self.last - len(self.rows))
        self.last = last

    def label(self, posts: Ints, changes: Sequence[int]) -> list[tuple[int, int]]:
        """Note labels on posts, by their digests. Returns the crowds that each of them is in."""
        found = ring.find(self.ring, posts, False, self.last, self.last, MOST_OF_A_KIND)
        if not len(places := found[found >= 0]):
            return []
        labels, rows = self.rows["label"], np.nonzero(found >= 0)[0].tolist()
        for row, place in zip(rows, places.tolist(), strict=True):
            labels[place] = max(-1, min(1, labels.item(place) + changes[row]))
        self._changed.append((places, places[:0]))
        return [x for x in zip(rows, self.rows["crowd"][places].tolist(), strict=True) if x[1]]

    def changes(self) -> Section | None:
        """Since it was last asked."""
        if not self._changed:
            return None
        (places, slots), self._changed = map(np.concatenate, zip(*self._changed, strict=True)), []
        amendments = as_table(self.rows).take(places, axis=0).T[_AMENDED].T
        return Section(self.last, amendments, as_table(self._tallies.take(slots)))

    def erase(self, authors: Ints) -> None:
        """The links between a crowd's posts are left, so that they still lead to the others."""
        places = np.flatnonzero(np.isin(self.rows["author"], authors))
        blanks = np.zeros(len(places), ROW)
        blanks["previous"] = self.rows["previous"][places]
        self.rows[places], self.ring.signatures[places], self.ids[places] = blanks, 0, None

    def measure(self, numbers: Sequence[int] | Ints, posts: int, latest: int) -> bytes:
        """`Measured`, of a crowd whose latest posts these are."""
        sample, feed = np.asarray(numbers, np.int64), (self._feed or self).rows
        place = self._on_feed(sample[-1:] % len(self.rows))[0] if self._rules.is_loose else -1
        table = weighing.measure(self.ring, self._rules, sample, posts, latest, feed, place)
        return table.tobytes()

    def has_tally(self, name: int, at: float) -> bool:
        tally = self._tallies[self._slot_of(name)]
        return bool(tally["name"] == name and tally["is_tallied"] and self._is_live(tally, at))

    def tallies(self, at: float) -> np.ndarray:
        """Those that are all there is of their crowds."""
        tallies = self._tallies[self._tallies["is_tallied"]]
        return np.compress(self._is_live(tallies, at), tallies)

    def crowd_of(self, name: int, now: int) -> Crowd:
        """As its tally has it, and as the ring was at the post `now`."""
        oldest = now - self.ring.span
        *fields, first, last, _, newest, then, posts = self._tallies[self._slot_of(name)].item()
        crowd = Crowd(cast(Kind, self.kind), **dict(zip(TALLIED, fields, strict=True)))
        crowd.first_time, crowd.last_time = (None, None) if isnan(first) else (first, last)
        crowd.latest = weighing.sample_of(self.rows, newest, oldest).tolist()
        if then <= oldest and not crowd.is_ordinary:
            then, posts = newest, crowd.posts
        crowd.measured = self.measure(weighing.sample_of(self.rows, then, oldest), posts, now)
        return crowd

    def amend_tally(self, name: int, crowd: Crowd) -> None:
        tally = self._tallies[slot := self._slot_of(name)].item()
        self._tallies[slot] = *(getattr(crowd, x) for x in TALLIED), *tally[len(TALLIED) :]
        self._changed.append((np.empty(0, np.int64), np.array([slot])))

    def holds(self, posts: Ints) -> Bools:
        return ring.find(self.ring, posts, False, self.last, self.last, 1)[:, 0] >= 0

    def places_at(self, numbers: Sequence[int] | Ints) -> Ints:
        """The places of those of these posts that are still in the ring."""
        wanted = np.asarray(numbers, np.int64)
        places = wanted % len(self.rows)
        return places.compress(self.rows["number"][places] == wanted)

    def signatures_of(self, crowd: Crowd) -> bytes:
        """Of a few of its posts, by which it can be known again."""
        return self.ring.signatures[self.places_at(crowd.latest[: ring.KNOWN_BY])].tobytes()

    def members(self, name: str, now: int, at: float) -> Ints:
        """The places of a crowd's posts, oldest first, as it stood when post `now` had come."""
        crowd = tables.number_of(name)
        places = np.flatnonzero(self.ring.crowds == crowd & 0xFFFFFFFF)
        rows = self.rows.take(places)
        is_in = (rows["crowd"] == crowd) & (rows["joined"] <= now)
        places = places.compress(is_in & self.is_current(places, now, at))
        return places.take(np.argsort(self.rows["number"][places]))

    def by_authors(self, authors: Ints, now: int, at: float) -> Ints:
        """The places of their latest posts. Only the ring of ratings can tell."""
        found = ring.find(self.ring, np.unique(authors), True, self.last, now, _MOST_BY_ONE)
        places = found[found >= 0]
        return places.compress(self.is_current(places, now, at))

    def is_current(self, places: Ints, now: int, at: float) -> Bools:
        numbers, arrivals = self.rows["number"][places], self.rows["at"][places]
        is_near = (now - self.ring.span < numbers) & (numbers <= now)
        return is_near & (arrivals >= at - self.ring.keep)

    def _slot_of(self, name: int) -> int:
        return weighing.slot_of(self._tallies, name, self.last - len(self.rows))

    def _is_live(self, tallies: np.ndarray, at: float) -> Bools:
        """Whether each one's newest post is in the ring, or would be if it were not erased."""
        arrivals = self.rows["at"][tallies["newest"] % len(self.rows)]
        is_recent = (arrivals >= at - self.ring.keep) | (arrivals == 0)
        return cast(Bools, is_recent & (tallies["newest"] >= self.oldest))

    def _take(self, posts: Signatures) -> tuple[Ints, Ints]:
        """Number this kind's signatures. Returns the place of each one's post, and them."""
        marks = posts.marks[self.kind]
        owners = np.arange(len(posts)).repeat(marks.sizes)
        places = np.arange(self.last + 1, self.last + 1 + len(owners)) % len(self.rows)
        self.ids[places] = np.fromiter(posts.ids, object, len(posts))[owners]
        self.last += len(owners)
        return owners, as_signatures(marks.signatures, self.kind)

    def _on_feed(self, places: Ints) -> Ints:
        feed = self._feed or self
        # A batch may be longer than the span of a small ring.
        whole = feed.ring._replace(span=len(feed.rows))
        return ring.find(whole, self.rows["post"][places], False, feed.last, feed.last, 1).ravel()


class Indexes(dict[str, SimilarityIndex]):
    """By kind, each made when it is first wanted; and their logs."""

    def __init__(self, settings: Settings, head: Head, transaction: Transaction) -> None:
        self._settings, self._first = settings, dict(head.posts)
        self._logs = {name: Log(name) for name in (*LIKENESSES, MAIN)}
        for log in self._logs.values():
            for chunk in log.load(transaction):
                for kind, section in chunk.sections.items():
                    self[kind].restore(chunk.posts, section)

    def __missing__(self, kind: str) -> SimilarityIndex:
        last, feed = self._first.get(kind, _FIRST_NUMBER), None if kind == "copy" else self["copy"]
        return self.setdefault(kind, SimilarityIndex(kind, self._settings, last, feed))

    def save(self, posts: Signatures, head: Head, at: float, transaction: Transaction) -> None:
        """Log the posts that have been added since the last time, and all that has changed."""
        if not (sections := {kind: x for kind, index in self.items() if (x := index.changes())}):
            return
        head.posts |= {kind: each.last for kind, each in sections.items()}
        expires = at + self._settings.retention.passed_days * DAY
        self._logs[MAIN].append(Chunk(posts, sections, expires), head, transaction)
        oldest = {kind: index.oldest for kind, index in self.items()}
        for chunk in self._logs[MAIN].trim(oldest, 2 * self._settings.campaigns.posts, transaction):
            [kind] = chunk.sections
            self._logs[kind].append(chunk, head, transaction)
        for kind in sections:
            self._logs[kind].trim(oldest, inf, transaction)

    def erase(self, authors: Ints, transaction: Transaction) -> None:
        """Blank these authors' posts, here and in the logs. All must have been saved."""
        for index in self.values():
            index.erase(authors)
        for log in self._logs.values():
            log.erase(authors, transaction)
