"""The dimensions of a batch of posts, handed out a few at a time."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pamas.state.compiled import Bools, Floats, Ints
from pamas.state.features.catalogue import NUMBERS
from pamas.state.features.contents import Contents
from pamas.state.features.measures import MEASURES, NUMBER_COLUMNS
from pamas.state.features.scales import COLUMN, positions_of

_NO_SLOTS = np.empty(0, np.int32)
_UNKNOWN = np.full(len(MEASURES), np.nan, "<f4").tobytes()


class Inputs(NamedTuple):
    """Some dimensions of some posts: all that an agent is handed.

    `numbers` holds positions, NaN where missing. Bag `b` of post `i` is
    `slots[bounds[i, b, 0]:bounds[i, b, 1]]`.
    """

    numbers: Floats
    bounds: Ints
    slots: Ints


def unpack(packed: Sequence[bytes]) -> Floats:
    """The rows of measures that `Features.packed` gave. Dimensions added since are unknown."""
    whole = b"".join([row + _UNKNOWN[len(row) :] for row in packed])
    return np.frombuffer(whole, "<f4").reshape(-1, len(MEASURES))


class Features:
    def __init__(self, contents: Contents, measures: Floats) -> None:
        self.contents = contents
        self.measures = measures
        self.values = measures[:, NUMBER_COLUMNS]
        self.positions = positions_of(self.values)
        self._known: dict[str, Bools] = dict(zip(NUMBERS, ~np.isnan(self.positions.T), strict=True))
        self._any_known: dict[tuple[str, ...], Bools] = {}

    def packed(self) -> list[bytes]:
        rows: list[bytes] = self.measures.view(f"V{4 * len(MEASURES)}").ravel().tolist()
        return rows

    def __len__(self) -> int:
        return len(self.measures)

    def has_any(self, dimensions: tuple[str, ...]) -> Bools:
        """For each post, whether at least one of these dimensions is known."""
        if dimensions not in self._any_known:
            self._any_known[dimensions] = np.logical_or.reduce(list(map(self._knows, dimensions)))
        return self._any_known[dimensions]

    def _knows(self, dimension: str) -> Bools:
        if dimension not in self._known:
            self._known[dimension] = self.contents.has_terms(dimension)
        return self._known[dimension]

    def inputs(self, dimensions: Sequence[str], rows: Ints) -> Inputs:
        """These dimensions of these rows: the numbers in the order given, then the bags."""
        columns = [COLUMN[name] for name in dimensions if name in COLUMN]
        wanted = [self.contents.bag(name) for name in dimensions if name not in COLUMN]
        bounds = np.empty((len(rows), len(wanted), 2), np.int64)
        offset = 0
        for index, bag in enumerate(wanted):
            bounds[:, index, 0] = bag.bounds[rows] + offset
            bounds[:, index, 1] = bag.bounds[rows + 1] + offset
            offset += len(bag.slots)
        each = [bag.slots for bag in wanted] or [_NO_SLOTS]
        slots = np.concatenate(each) if len(each) > 1 else each[0]
        return Inputs(self.positions.take(columns, axis=1).take(rows, axis=0), bounds, slots)
