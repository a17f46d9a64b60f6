"""Keeps the features of stored posts, since each new fit reads much the same ones as the last."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from pamas.state.compiled import Bools, Floats, Ints
from pamas.state.examples import Example, Sample, features_of
from pamas.state.features.bags import Hashed
from pamas.state.features.catalogue import BAGS
from pamas.state.features.contents import Contents
from pamas.state.features.matrix import Features

# Of encoded posts and their snapshots.
_MOST_BYTES = 3 << 20


class FeatureCache:
    def __init__(self) -> None:
        self.clear()

    def clear(self) -> None:
        self._rows: dict[tuple[bytes, bytes], int] = {}
        self._lists: tuple[list[Any], ...] = [], [], []
        self._arrays: Sequence[np.ndarray] = ()
        self._slots: Ints = np.empty(0, np.int32)
        self._size = 0

    def features_of(self, stored: Sequence[Example | Sample]) -> Features:
        keys = [(each.post, each.snapshot) for each in stored]
        if new := {key: x for key, x in zip(keys, stored, strict=True) if key not in self._rows}:
            self._rows |= {key: row for row, key in enumerate(new, len(self._rows))}
            self._size += sum(len(post) + len(snapshot) for post, snapshot in new)
            self._add(features_of(list(new.values())))
        rows = list(map(self._rows.__getitem__, keys))
        contents = Contents(*([each[row] for row in rows] for each in self._lists))
        measures, traits, known, bounds = (each.take(rows, axis=0) for each in self._arrays)
        features = _Cached(contents, measures, traits, known, Hashed(bounds, self._slots))
        if self._size > _MOST_BYTES:
            self.clear()
        return features

    def _add(self, new: Features) -> None:
        contents, (bounds, slots) = new.contents, new.hashed(BAGS, np.arange(len(new)))
        lists = contents.readings, contents.author_items, contents.owners
        for kept, added in zip(self._lists, lists, strict=True):
            kept += added
        arrays = [new.measures, new.traits, new.known(BAGS).T, bounds + len(self._slots)]
        pairs = zip(self._arrays, arrays, strict=False)
        self._arrays = [np.concatenate(pair) for pair in pairs] or arrays
        self._slots = np.concatenate([self._slots, slots])


class _Cached(Features):
    def __init__(
        self, contents: Contents, measures: Floats, traits: Ints, known: Bools, terms: Hashed
    ) -> None:
        super().__init__(contents, measures)
        self.traits, self._terms = traits, terms
        self._has_terms = dict(zip(BAGS, known.T, strict=True))

    def hashed(self, bags: tuple[str, ...], rows: Ints) -> Hashed:
        if not set(bags).issubset(BAGS):
            return super().hashed(bags, rows)
        bounds = self._terms.bounds.take(list(map(BAGS.index, bags)), axis=1).take(rows, axis=0)
        return Hashed(bounds, self._terms.slots)
