"""The dimensions of a batch of posts, handed out a few at a time."""

from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple
from zlib import crc32

import numpy as np

from pamas.state.compiled import Bools, Floats, Ints, compiled_in_place
from pamas.state.features.bags import Hashed, hash_terms
from pamas.state.features.contents import Contents
from pamas.state.features.measures import MEASURES, NUMBER_COLUMNS
from pamas.state.features.scales import COLUMN, positions_of

# Traits let two posts be compared at a glance.
UNKNOWN = 0
# A number's trait is the part of its span that it falls in.
BANDS = 6
_WORD_TRAITS = 20
_ITEM = len(COLUMN) + _WORD_TRAITS
_DOMAIN = _ITEM + 1
TRAITS = _DOMAIN + 1
_LARGEST = np.iinfo(np.int16).max
_NO_SLOTS = np.empty(0, np.int32)
_NO_MEASURES = np.full(len(MEASURES), np.nan, "<f4").tobytes()


class Inputs(NamedTuple):
    """All that an agent is handed: positions, NaN where missing, and the parts of a `Hashed`."""

    numbers: Floats
    bounds: Ints
    slots: Ints


def unpack(packed: Sequence[bytes]) -> Floats:
    """Rows of measures, from their bytes. Dimensions added since are unknown."""
    whole = b"".join([row + _NO_MEASURES[len(row) :] for row in packed])
    return np.frombuffer(whole, "<f4").reshape(-1, len(MEASURES))


class Features:
    def __init__(self, contents: Contents, measures: Floats) -> None:
        self.contents = contents
        self.measures = measures
        self.values = measures[:, NUMBER_COLUMNS]
        self.positions = positions_of(self.values)
        self._has_terms: dict[str, Bools] = {}
        self._hashed: dict[tuple[tuple[str, ...], bytes], Hashed] = {}

    def __len__(self) -> int:
        return len(self.measures)

    @cached_property
    def traits(self) -> Ints:
        """By row: a band for each number, a MinHash of the words, the item and domain."""
        traits, readings = np.zeros((len(self), TRAITS), np.int16), self.contents.readings
        _fill_traits(self.positions, *self.hashed(("words",), np.arange(len(self))), traits)
        traits[:, _ITEM] = [_trait(each.post.item_id) for each in readings]
        traits[:, _DOMAIN] = [_trait(next(iter(each.owners), None)) for each in readings]
        return traits

    def known(self, dimensions: tuple[str, ...]) -> Bools:
        """By dimension and post, whether it is known: the numbers first, then the bags."""
        columns, bags = _numbers_and_bags(dimensions)
        known = np.empty((len(dimensions), len(self)), bool)
        known[: len(columns)] = ~np.isnan(self.positions).T[columns]
        for index, name in enumerate(bags, len(columns)):
            if name not in self._has_terms:
                self._has_terms[name] = self.contents.has_terms(name)
            known[index] = self._has_terms[name]
        return known

    def inputs(self, dimensions: tuple[str, ...], rows: Ints) -> Inputs:
        """These dimensions of these rows: the numbers in the order given, then the bags."""
        columns, bags = _numbers_and_bags(dimensions)
        terms = self.hashed(bags, rows) if bags else (np.empty((0, 0, 2), np.int64), _NO_SLOTS)
        return Inputs(self.positions.take(rows, axis=0).take(columns, axis=1), *terms)

    def hashed(self, bags: tuple[str, ...], rows: Ints) -> Hashed:
        if (key := (bags, rows.tobytes())) not in self._hashed:
            self._hashed[key] = hash_terms(list(map(self.contents.bag, bags)), rows)
        return self._hashed[key]


@lru_cache(maxsize=256)
def _numbers_and_bags(dimensions: tuple[str, ...]) -> tuple[Ints, tuple[str, ...]]:
    columns = np.array([COLUMN[name] for name in dimensions if name in COLUMN], int)
    return columns, tuple(name for name in dimensions if name not in COLUMN)


def _trait(name: str | None) -> int:
    return UNKNOWN if name is None else 1 + crc32(name.encode()) % _LARGEST


@compiled_in_place
def _fill_traits(positions: Floats, bounds: Ints, slots: Ints, traits: Ints) -> None:
    for (row, column), position in np.ndenumerate(positions):
        if not np.isnan(position):
            traits[row, column] = min(int(np.float32(1) + position * np.float32(BANDS)), BANDS)
    # One permutation: each term falls in one bucket, and each bucket keeps its highest.
    for row in range(len(traits)):
        for slot in slots[bounds[row, 0, 0] : bounds[row, 0, 1]]:
            rank, bucket = divmod(np.uint32(slot), np.uint32(_WORD_TRAITS))
            column = positions.shape[1] + bucket
            traits[row, column] = max(traits[row, column], rank + 1)
