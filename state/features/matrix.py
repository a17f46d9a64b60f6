"""The dimensions of a batch of posts, handed out a few at a time."""

from collections.abc import Sequence
from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from pamas.state.compiled import Bools, Floats, Ints
from pamas.state.features.bags import Hashed, hash_terms
from pamas.state.features.contents import Contents
from pamas.state.features.measures import MEASURES, NUMBER_COLUMNS
from pamas.state.features.scales import COLUMN, positions_of
from pamas.state.features.traits import traits_of

_NO_SLOTS = np.empty(0, np.int32)
_UNKNOWN = np.full(len(MEASURES), np.nan, "<f4").tobytes()


class Inputs(NamedTuple):
    """All that an agent is handed: positions, NaN where missing, and the parts of a `Hashed`."""

    numbers: Floats
    bounds: Ints
    slots: Ints


def unpack(packed: Sequence[bytes]) -> Floats:
    """Rows of measures, from their bytes. Dimensions added since are unknown."""
    whole = b"".join([row + _UNKNOWN[len(row) :] for row in packed])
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
        words = self.hashed(("words",), np.arange(len(self)))
        return traits_of(self.positions, words, self.contents)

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
