"""Model versions as plain data: now and then a whole model, and between those what changed."""

from collections.abc import Mapping
from typing import Protocol

import msgspec
import numpy as np

from pamas.agents.hierarchy import Hierarchy
from pamas.agents.topology import Topology
from pamas.errors import check_format
from pamas.state.compiled import Floats, Ints
from pamas.state.store import Changes

# Covers this layout, the arrays of a hierarchy, and the spans and hashes that index them.
MODEL_FORMAT = 1
KEY_PREFIX = b"model/"

_CHUNK_BYTES = 512 * 1024
# A new chain starts once the patches on the last whole model are this many, or outweigh it.
_LONGEST_CHAIN = 200
_SMALL_CHAIN_BYTES = 2 << 20
_MODELS_CACHED = 3


class Models(Protocol):
    """Where the trainer leaves versions, and the decide stage finds them."""

    def load(self, version: int) -> Hierarchy:
        """That version, to judge with."""

    def working_copy(self, version: int) -> Hierarchy:
        """That version, to train."""

    def publish(self, model: Hierarchy) -> Changes:
        """Take a new version; return the entries that the driver must store."""


class LatestOnly:
    """For a replay that keeps no state, where each version replaces the last at once."""

    def __init__(self, topology: Topology) -> None:
        self._model = Hierarchy(topology)

    def load(self, version: int) -> Hierarchy:
        return self._model

    working_copy = load

    def publish(self, model: Hierarchy) -> Changes:
        self._model = model
        return {}


class _Patch(msgspec.Struct):
    topology: Topology
    # For each array, where it changed and to what, as little-endian 4- and 8-byte words.
    arrays: dict[str, tuple[bytes, bytes]]


class Archive:
    """The two latest chains of versions, mirrored from wherever their entries are stored.

    An entry's key is `model/FORMAT/FIRST/VERSION/CHUNK/CHUNKS`, where FIRST is the whole model that
    starts its chain. Version 0 is the untrained `topology` and is never stored.
    """

    def __init__(self, topology: Topology) -> None:
        self._topology = topology
        self._chunks: dict[int, dict[bytes, bytes]] = {}
        self._first_of: dict[int, int] = {}
        self._cached: dict[int, Hierarchy] = {}

    @property
    def latest(self) -> int:
        return max(self._first_of, default=0)

    def absorb(self, entries: Mapping[bytes, bytes | None]) -> None:
        for key, value in entries.items():
            check_format("the stored model", int(key.split(b"/")[1]), MODEL_FORMAT)
            first, version, _, count = map(int, key.split(b"/")[2:])
            if value is None:
                self._chunks.pop(version, None)
                self._first_of.pop(version, None)
            else:
                self._chunks.setdefault(version, {})[key] = value
                if len(self._chunks[version]) == count:
                    self._first_of[version] = first

    def load(self, version: int) -> Hierarchy:
        """That version, or the oldest kept if it has been dropped."""
        if version and version not in self._first_of:
            version = min(kept for kept in self._first_of if kept > version)
        model = self._cached.pop(version, None) or self.working_copy(version)
        self._cached[version] = model
        if len(self._cached) > _MODELS_CACHED:
            del self._cached[next(iter(self._cached))]
        return model

    def working_copy(self, version: int) -> Hierarchy:
        if version == 0:
            return Hierarchy(self._topology)
        first = self._first_of[version]
        start = max((v for v in self._cached if first <= v <= version), default=first - 1)
        patches = [self._patch(each) for each in range(start + 1, version + 1)]
        source = self._cached[start] if start >= first else None
        model = Hierarchy(source.topology if source else patches[0].topology, version)
        copied = source.arrays() if source else {}
        for name, array in model.arrays().items():
            array[:] = copied.get(name, 0)
            for patch in patches:
                places, words = patch.arrays[name]
                _words(array)[np.frombuffer(places, "<u4")] = np.frombuffer(words, "<u8")
        return model

    def publish(self, model: Hierarchy) -> Changes:
        previous = model.version - 1
        extends = self._can_extend(previous) and self.load(previous).topology == model.topology
        before = self.load(previous).arrays() if extends else {}
        arrays = {}
        for name, array in model.arrays().items():
            words = _words(array)
            places = np.flatnonzero(words != (_words(before[name]) if extends else 0))
            arrays[name] = places.astype("<u4").tobytes(), words[places].tobytes()
        data = msgspec.msgpack.encode(_Patch(model.topology, arrays))

        first = self._first_of[previous] if extends else model.version
        starts = range(0, len(data), _CHUNK_BYTES)
        stem = b"%b%d/%012d/%012d" % (KEY_PREFIX, MODEL_FORMAT, first, model.version)
        entries: Changes = {
            b"%b/%04d/%d" % (stem, index, len(starts)): data[start : start + _CHUNK_BYTES]
            for index, start in enumerate(starts)
        }
        if not extends:
            oldest_kept = self._first_of.get(previous, 0)
            dropped = [chunks for version, chunks in self._chunks.items() if version < oldest_kept]
            entries |= {key: None for chunks in dropped for key in chunks}
        return entries

    def _can_extend(self, version: int) -> bool:
        if version not in self._first_of:
            return False
        chain = range(self._first_of[version], version + 1)
        whole, *patches = [sum(map(len, self._chunks[each].values())) for each in chain]
        return len(patches) < _LONGEST_CHAIN and sum(patches) < max(whole, _SMALL_CHAIN_BYTES)

    def _patch(self, version: int) -> _Patch:
        data = b"".join(value for _, value in sorted(self._chunks[version].items()))
        return msgspec.msgpack.decode(data, type=_Patch)


def _words(array: Floats) -> Ints:
    return array.reshape(-1).view("<u8")
