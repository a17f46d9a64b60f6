"""Hashed bags of terms: a whole text, or a list of ids, as one dimension."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from zlib import crc32

import numpy as np

from pamas.state.compiled import Floats, Ints, compiled
from pamas.state.tokens import DIGIT, LETTER, Texts, Units

SLOT_BITS = 18
SLOTS = 1 << SLOT_BITS
_MIX = -7_046_029_254_386_353_131  # 2**64 divided by the golden ratio
_LONGEST_QUOTE = 60


@dataclass(frozen=True)
class Bag:
    """The distinct terms of each row: row `i` owns `slots[bounds[i]:bounds[i + 1]]`."""

    bounds: Ints
    slots: Ints
    spans: Ints
    source: str

    def strongest(self, rows: Ints, weights: Floats, sign: int, count: int) -> list[list[str]]:
        """Quote, for each row, up to `count` separate terms whose weights lean most to `sign`."""
        chosen = np.zeros((len(rows), count, 2), np.int64)
        _choose(self.bounds, self.slots, self.spans, rows, weights, sign, chosen)
        starts, ends = chosen.reshape(-1, 2).T
        ends = np.minimum(ends, starts + _LONGEST_QUOTE)
        spans = map(slice, starts.tolist(), ends.tolist())
        quotes = map(str.strip, map(self.source.__getitem__, spans))
        return [
            list(dict.fromkeys(filter(None, row))) for row in zip(*[quotes] * count, strict=True)
        ]


def word_grams(texts: Texts) -> Bag:
    """Words and pairs of words."""
    return _bag(texts.tokens, texts.joined, longest=2, most_units=4000)


def character_grams(texts: Texts) -> Bag:
    """Runs of 1 to 4 characters. Each is quoted as the whole words that it touches."""
    return _runs(texts, texts.classes, longest=4)


def address_grams(addresses: Texts) -> Bag:
    """Runs of 1 to 5 characters. Each is quoted as the whole address that it is in."""
    return _runs(addresses, np.minimum(addresses.classes, LETTER), longest=5)


def keywords(rows: Sequence[Sequence[str]]) -> Bag:
    """Exact strings, such as ids or host names.

    >>> np.diff(keywords([["a", "b", "a"], []]).bounds)
    array([2, 0])
    """
    terms = [term for row in rows for term in row]
    bounds = np.array(list(accumulate(map(len, rows), initial=0)), np.int64)
    edges = np.array(list(accumulate(map(len, terms), initial=0)), np.int64)
    hashes = np.array([crc32(term.encode()) for term in terms], np.int64)
    units = Units(bounds, hashes, edges[:-1], edges[1:])
    return _bag(units, "".join(terms), longest=1, most_units=1000)


def _runs(texts: Texts, classes: Ints, longest: int) -> Bag:
    bounds, hashes, starts, ends = texts.characters
    starts, ends = starts.copy(), ends.copy()
    _widen_to_words(bounds, classes, starts, ends)
    return _bag(Units(bounds, hashes, starts, ends), texts.joined, longest, most_units=2000)


def _bag(units: Units, source: str, longest: int, most_units: int) -> Bag:
    room = longest * min(len(units.hashes), most_units * (len(units.bounds) - 1))
    bounds = np.zeros_like(units.bounds)
    slots, spans = np.empty(room, np.int32), np.empty((room, 2), np.int32)
    _hash_grams(*units, longest, most_units, np.zeros(SLOTS, np.uint8), bounds, slots, spans)
    return Bag(bounds, slots[: bounds[-1]], spans, source)


@compiled
def _hash_grams(
    rows: Ints,
    hashes: Ints,
    starts: Ints,
    ends: Ints,
    longest: int,
    most_units: int,
    seen: Ints,
    bounds: Ints,
    slots: Ints,
    spans: Ints,
) -> None:
    count = 0
    for row in range(len(rows) - 1):
        stop = min(rows[row + 1], rows[row] + most_units)
        for first in range(rows[row], stop):
            digest = 1
            for last in range(first, min(first + longest, stop)):
                digest = (digest ^ (digest >> 32) ^ hashes[last]) * _MIX
                slot = (digest >> (64 - SLOT_BITS)) & (SLOTS - 1)
                if not seen[slot]:
                    seen[slot] = 1
                    slots[count], spans[count, 0], spans[count, 1] = slot, starts[first], ends[last]
                    count += 1
        bounds[row + 1] = count
        for term in range(bounds[row], count):
            seen[slots[term]] = 0


@compiled
def _widen_to_words(bounds: Ints, classes: Ints, starts: Ints, ends: Ints) -> None:
    for row in range(len(bounds) - 1):
        for at in range(bounds[row] + 1, bounds[row + 1]):
            if LETTER <= classes[at] <= DIGIT and LETTER <= classes[at - 1] <= DIGIT:
                starts[at] = starts[at - 1]
        for at in range(bounds[row + 1] - 1, bounds[row], -1):
            if LETTER <= classes[at] <= DIGIT and LETTER <= classes[at - 1] <= DIGIT:
                ends[at - 1] = ends[at]


@compiled
def _choose(
    bounds: Ints, slots: Ints, spans: Ints, rows: Ints, weights: Floats, sign: int, chosen: Ints
) -> None:
    for index in range(len(rows)):
        for rank in range(chosen.shape[1]):
            best = 0.0
            for term in range(bounds[rows[index]], bounds[rows[index] + 1]):
                if sign * weights[slots[term]] > best:
                    start, end = spans[term, 0], spans[term, 1]
                    separate = True
                    for earlier in range(rank):
                        if start < chosen[index, earlier, 1] and chosen[index, earlier, 0] < end:
                            separate = False
                    if separate:
                        best = sign * weights[slots[term]]
                        chosen[index, rank, 0], chosen[index, rank, 1] = start, end
