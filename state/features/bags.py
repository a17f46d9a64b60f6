"""Hashed bags of terms: a whole text, or a list of ids, as one dimension."""

from collections.abc import Collection, Sequence
from itertools import accumulate, chain
from typing import NamedTuple
from zlib import crc32

import numpy as np

from pamas.state.compiled import Floats, Ints, compiled, compiled_in_place
from pamas.state.features.tokens import Texts, Units

SLOT_BITS = 18
SLOTS = 1 << SLOT_BITS
MOST_TOKENS = 4000
_MIX = -7_046_029_254_386_353_131  # 2**64 divided by the golden ratio
_FEWEST_SHARED = 5
_REPEAT_REACH = 8
_NO_PLACES = np.empty(0, np.int64)

# What compiled code needs of a bag.
_Runs = tuple[Ints, Ints, int, int]


class Bag(NamedTuple):
    """A row's terms are the distinct runs of up to `longest` among its first `most_units` units."""

    units: Units
    source: str
    longest: int
    most_units: int

    @property
    def runs(self) -> _Runs:
        return self.units.bounds, self.units.hashes, self.longest, self.most_units

    def unit_weights(self, rows: Ints, weights: Floats, units: Units) -> Floats:
        """For the tokens or keywords of these rows: what each weighs, and its pair with the next.

        In a bag of characters, a token weighs as much as the runs that are centred in it.
        """
        found = np.zeros((2, len(units.hashes)))
        if units is self.units:
            _weigh_units(units.bounds, units.hashes, rows, weights, found)
        else:
            _weigh_runs(self.runs, hash_terms([self], rows), units, rows, weights, found[0])
        return found


class Hashed(NamedTuple):
    """Some bags of some posts: bag `b` of post `i` is `slots[bounds[i, b, 0]:bounds[i, b, 1]]`."""

    bounds: Ints
    slots: Ints

    def likeness(self, others: Ints) -> Floats:
        """Each row's highest cosine with one of these rows. A few terms in common count as none.

        >>> bag = keywords([list("abcdefgh"), list("abcdefxy"), list("abc")])
        >>> hash_terms([bag], np.arange(3)).likeness(np.array([0]))
        array([1.  , 0.75, 0.  ])
        """
        highest = np.zeros(len(self.bounds))
        _likeness(self.bounds, self.slots, others, highest)
        return highest


def hash_terms(bags: Sequence[Bag], rows: Ints) -> Hashed:
    """Of these rows only, since routing leaves most bags of most posts unread."""
    room = sum([x.longest * min(len(x.units.hashes), x.most_units * len(rows)) for x in bags])
    bounds, slots = np.empty((len(rows), len(bags), 2), np.int64), np.empty(room + 1, np.int32)
    count = 0
    for index, bag in enumerate(bags):
        count = _hash_grams(bag.runs, rows, index, bounds, slots, count)
    return Hashed(bounds, slots[:count])


def word_grams(texts: Texts) -> Bag:
    """Words and pairs of words."""
    return Bag(texts.tokens, texts.joined, longest=2, most_units=MOST_TOKENS)


def character_grams(texts: Texts, longest: int = 4) -> Bag:
    units = Units(texts.bounds, texts.folded, _NO_PLACES, _NO_PLACES)
    return Bag(units, texts.joined, longest, most_units=2000)


def keywords(rows: Sequence[Collection[str]]) -> Bag:
    """Exact strings, such as ids or host names.

    >>> len(hash_terms([keywords([["a", "b", "a"], []])], np.arange(2)).slots)
    2
    """
    terms = list(chain.from_iterable(rows))
    bounds = np.fromiter(accumulate(map(len, rows), initial=0), np.int64)
    edges = np.fromiter(accumulate(map(len, terms), initial=0), np.int64)
    hashes = np.fromiter(map(crc32, map(str.encode, terms)), np.int64)
    units = Units(bounds, hashes, edges[:-1], edges[1:])
    return Bag(units, "".join(terms), longest=1, most_units=1000)


@compiled_in_place
def _extended(digest: int, unit: int) -> int:
    return (digest ^ (digest >> 32) ^ unit) * _MIX


@compiled_in_place
def _slot(digest: int) -> int:
    return (digest >> (64 - SLOT_BITS)) & (SLOTS - 1)


@compiled
def _hash_grams(runs: _Runs, rows: Ints, bag: int, bounds: Ints, slots: Ints, count: int) -> int:
    """Adds to the `count` slots that are written, and returns how many are then."""
    texts, hashes, longest, most_units = runs
    # A bit for each slot, so that the whole fits the processor's nearest cache.
    seen = np.zeros(SLOTS // 64, np.int64)
    for index, row in enumerate(rows):
        start, stop = count, min(texts[row + 1], texts[row] + most_units)
        for first in range(texts[row], stop):
            digest = 1
            for unit in range(first, min(first + longest, stop)):
                digest = _extended(digest, hashes[np.uint64(unit)])
                slot = _slot(digest)
                word = seen[np.uint64(slot >> 6)]
                # A repeat is written too, and then written over: a branch would cost more.
                slots[np.uint64(count)] = slot
                count += 1 - (word >> (slot & 63) & 1)
                seen[np.uint64(slot >> 6)] = word | 1 << (slot & 63)
        bounds[index, bag, 0], bounds[index, bag, 1] = start, count
        for term in range(start, count):
            seen[np.uint64(slots[np.uint64(term)] >> 6)] = 0
    return count


@compiled
def strongest_windows(
    tokens: Units, weights: Floats, size: int, fewest: float
) -> tuple[Floats, Floats, Ints]:
    """Scores texts, and runs of their tokens, about as a scorecard would with these word weights.

    By row: the whole text's score; and the best score of a run of `size` tokens, or of twice as
    many, and its span. A text of under `fewest` times `size` has no best run.
    """
    (bounds, hashes, starts, ends), rows = tokens, len(tokens.bounds) - 1
    whole, best, spans = np.zeros(rows), np.full(rows, -np.inf), np.zeros((rows, 2), np.int64)
    sums = np.empty(len(hashes) + 1)
    for row in range(len(best)):
        first, stop = bounds[row], bounds[row + 1]
        sums[first] = 0
        for token in range(first, stop):
            # A bag has each term once, and near repeats are what could inflate a run.
            is_new = True
            for earlier in range(max(first, token - _REPEAT_REACH), token):
                is_new &= hashes[earlier] != hashes[token]
            weight = weights[_slot(_extended(1, hashes[token]))] * is_new
            if token > first and is_new:
                weight += weights[_slot(_extended(_extended(1, hashes[token - 1]), hashes[token]))]
            sums[token + 1] = sums[token] + weight
        whole[row] = sums[stop] / np.sqrt(max(2 * (stop - first), 1))
        if stop == first or stop - first < fewest * size:
            continue
        for length in (min(size, stop - first), min(2 * size, stop - first)):
            for start in range(first, stop - length + 1):
                score = (sums[start + length] - sums[start]) / np.sqrt(2 * length)
                if score > best[row]:
                    best[row] = score
                    spans[row, 0], spans[row, 1] = starts[start], ends[start + length - 1]
    return whole, best, spans


@compiled
def _likeness(bounds: Ints, slots: Ints, others: Ints, highest: Floats) -> None:
    has = np.zeros(SLOTS, np.uint8)
    for other in others:
        theirs = slots[bounds[other, 0, 0] : bounds[other, 0, 1]]
        has[theirs] = 1
        for row in range(len(highest)):
            start, end, shared = bounds[row, 0, 0], bounds[row, 0, 1], 0
            for term in range(start, end):
                shared += has[np.uint32(slots[np.uint64(term)])]
            if shared >= _FEWEST_SHARED:
                highest[row] = max(highest[row], shared / np.sqrt(len(theirs) * (end - start)))
        has[theirs] = 0


@compiled_in_place
def _weigh_units(texts: Ints, hashes: Ints, rows: Ints, weights: Floats, found: Floats) -> None:
    for row in rows:
        stop = min(texts[row + 1], texts[row] + MOST_TOKENS)
        for unit in range(texts[row], stop):
            digest = _extended(1, hashes[unit])
            found[0, unit] = weights[_slot(digest)]
            if unit + 1 < stop:
                found[1, unit] = weights[_slot(_extended(digest, hashes[unit + 1]))]


@compiled_in_place
def _weigh_runs(
    runs: _Runs, terms: Hashed, tokens: Units, rows: Ints, weights: Floats, found: Floats
) -> None:
    """Terms are listed in the order in which they first occur, which tells them from repeats."""
    texts, characters, longest, most_units = runs
    for index, row in enumerate(rows):
        token, last = tokens.bounds[row], tokens.bounds[row + 1] - 1
        term, end = terms.bounds[index, 0]
        stop = min(texts[row + 1], texts[row] + most_units)
        for first in range(texts[row], stop if token <= last else 0):
            while token < last and tokens.ends[token] <= first:
                token += 1
            digest, following = 1, min(token + 1, last)
            for at in range(first, min(first + longest, stop)):
                digest = _extended(digest, characters[at])
                if term < end and terms.slots[term] == _slot(digest):
                    is_centred_later = tokens.starts[following] <= (first + at) // 2
                    found[following if is_centred_later else token] += weights[_slot(digest)]
                    term += 1
