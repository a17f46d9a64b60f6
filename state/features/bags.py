"""Hashed bags of terms: a whole text, or a list of ids, as one dimension."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from zlib import crc32

import numpy as np

from pamas.state.compiled import Floats, Ints, compiled, compiled_in_place
from pamas.state.features.tokens import Texts, Units

SLOT_BITS = 18
SLOTS = 1 << SLOT_BITS
MOST_TOKENS = 4000
_MIX = -7_046_029_254_386_353_131  # 2**64 divided by the golden ratio
_LENGTH_BITS = 3
_FEWEST_SHARED = 5
_REPEAT_REACH = 8
_NO_PLACES = np.empty(0, np.int64)


@dataclass(frozen=True)
class Bag:
    """The distinct terms of each row: row `i` owns `slots[bounds[i]:bounds[i + 1]]`."""

    bounds: Ints
    slots: Ints
    # Each term's first unit, shifted, and how many more it has.
    origins: Ints
    units: Units
    source: str

    def likeness(self, others: Ints) -> Floats:
        """Each row's highest cosine with one of these rows. A few terms in common count as none.

        >>> keywords([list("abcdefgh"), list("abcdefxy"), list("abc")]).likeness(np.array([0]))
        array([1.  , 0.75, 0.  ])
        """
        highest = np.zeros(len(self.bounds) - 1)
        _likeness(self.bounds, self.slots, others, highest)
        return highest

    def unit_weights(self, rows: Ints, weights: Floats, units: Units) -> Floats:
        """For the tokens or keywords of these rows: what each weighs, and its pair with the next.

        In a bag of characters, a token weighs as much as the runs that are centred in it.
        """
        found, own = np.zeros((2, len(units.hashes))), self.units
        if len(own.starts):
            _weigh_units(own.bounds, own.hashes, rows, weights, found)
        else:
            terms, (tokens, _, starts, ends) = (self.bounds, self.slots, self.origins), units
            _weigh_runs(*terms, own.bounds, tokens, starts, ends, rows, weights, found[0])
        return found


def word_grams(texts: Texts) -> Bag:
    """Words and pairs of words."""
    return _bag(texts.tokens, texts.joined, longest=2, most_units=MOST_TOKENS)


def character_grams(texts: Texts) -> Bag:
    """Runs of 1 to 4 characters."""
    return _runs(texts, longest=4)


def address_grams(addresses: Texts) -> Bag:
    """Runs of 1 to 5 characters."""
    return _runs(addresses, longest=5)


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


def strongest_windows(
    texts: Texts, weights: Floats, size: int, fewest: float
) -> tuple[Floats, Floats, Ints, Ints]:
    """Scores texts, and runs of their tokens, about as a scorecard would with these word weights.

    By row: the whole text's score; the best score of a run of `size` tokens, or of twice as many,
    and its span; and the number of tokens. A text of under `fewest` times `size` has no best run.
    """
    rows = len(texts.bounds) - 1
    whole, best, spans = np.zeros(rows), np.full(rows, -np.inf), np.zeros((rows, 2), np.int64)
    _windows(*texts.tokens, weights, size, fewest, whole, best, spans)
    return whole, best, spans, np.diff(texts.tokens.bounds)


def _runs(texts: Texts, longest: int) -> Bag:
    units = Units(texts.bounds, texts.folded, _NO_PLACES, _NO_PLACES)
    return _bag(units, texts.joined, longest, most_units=2000)


def _bag(units: Units, source: str, longest: int, most_units: int) -> Bag:
    room = longest * min(len(units.hashes), most_units * (len(units.bounds) - 1))
    bounds, (slots, origins) = np.zeros_like(units.bounds), np.empty((2, room + 1), np.int32)
    _hash_grams(units.bounds, units.hashes, longest, most_units, bounds, slots, origins)
    return Bag(bounds, slots[: bounds[-1]], origins, units, source)


@compiled_in_place
def _extended(digest: int, unit: int) -> int:
    return (digest ^ (digest >> 32) ^ unit) * _MIX


@compiled_in_place
def _slot(digest: int) -> int:
    return (digest >> (64 - SLOT_BITS)) & (SLOTS - 1)


@compiled
def _hash_grams(
    rows: Ints,
    hashes: Ints,
    longest: int,
    most_units: int,
    bounds: Ints,
    slots: Ints,
    origins: Ints,
) -> None:
    # A bit for each slot, so that the whole fits the processor's nearest cache.
    seen, count = np.zeros(SLOTS // 64, np.int64), 0
    for row in range(len(rows) - 1):
        stop = min(rows[row + 1], rows[row] + most_units)
        for first in range(rows[row], stop):
            digest, origin = 1, (first - rows[row]) << _LENGTH_BITS
            for more in range(min(longest, stop - first)):
                digest = _extended(digest, hashes[np.uint64(first + more)])
                slot = _slot(digest)
                word = seen[np.uint64(slot >> 6)]
                # A repeat is written too, and then written over: a branch would cost more.
                slots[np.uint64(count)], origins[np.uint64(count)] = slot, origin + more
                count += 1 - (word >> (slot & 63) & 1)
                seen[np.uint64(slot >> 6)] = word | 1 << (slot & 63)
        bounds[row + 1] = count
        for term in range(bounds[row], count):
            seen[np.uint64(slots[term] >> 6)] = 0


@compiled
def _windows(
    bounds: Ints,
    hashes: Ints,
    starts: Ints,
    ends: Ints,
    weights: Floats,
    size: int,
    fewest: float,
    whole: Floats,
    best: Floats,
    spans: Ints,
) -> None:
    sums = np.zeros(len(hashes) + 1)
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


@compiled
def _likeness(bounds: Ints, slots: Ints, others: Ints, highest: Floats) -> None:
    has = np.zeros(SLOTS, np.uint8)
    for other in others:
        theirs = slots[bounds[other] : bounds[other + 1]]
        has[theirs] = 1
        for row in range(len(highest)):
            shared = 0
            for term in range(bounds[row], bounds[row + 1]):
                shared += has[np.uint32(slots[np.uint64(term)])]
            if shared >= _FEWEST_SHARED:
                cosine = shared / np.sqrt(len(theirs) * (bounds[row + 1] - bounds[row]))
                highest[row] = max(highest[row], cosine)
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
    bounds: Ints,
    slots: Ints,
    origins: Ints,
    texts: Ints,
    tokens: Ints,
    starts: Ints,
    ends: Ints,
    rows: Ints,
    weights: Floats,
    found: Floats,
) -> None:
    for row in rows:
        token, last = tokens[row], tokens[row + 1] - 1
        for term in range(bounds[row], bounds[row + 1] if token <= last else 0):
            origin = origins[np.uint64(term)]
            first = texts[row] + (origin >> _LENGTH_BITS)
            while token < last and ends[np.uint64(token)] <= first:
                token += 1
            middle = first + ((origin & (1 << _LENGTH_BITS) - 1) >> 1)
            following = min(token + 1, last)
            owner = following if starts[np.uint64(following)] <= middle else token
            found[np.uint64(owner)] += weights[np.uint32(slots[np.uint64(term)])]
