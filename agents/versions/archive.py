"""The versions of a model: now and then a whole one, and between those what changed."""

import weakref
from collections.abc import Mapping
from copy import copy
from typing import Protocol

from pamas.agents.hierarchy import Hierarchy
from pamas.agents.topology import Topology
from pamas.agents.versions.codec import (
    MODEL_FORMAT,
    Header,
    apply_patches,
    decode_header,
    encode_patch,
)
from pamas.errors import PamasError, check_format
from pamas.state.store import Changes

KEY_PREFIX = b"model/"
CHUNK_BYTES = 512 * 1024

# A new chain starts once the patches on the last whole model are this many, or outweigh it.
_LONGEST_CHAIN = 200
_SMALL_CHAIN_BYTES = 2 << 20
_OLDER_KEPT = 12
_MODELS_CACHED = 2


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


class Archive:
    """A mirror of the stored versions: all of the two latest chains, and some older whole models.

    An entry's key is `model/FORMAT/FIRST/VERSION/CHUNK/CHUNKS`, where FIRST is the whole model that
    starts its chain. Version 0 is the untrained `topology` and is never stored. The older models
    are there to roll back to, so only an archive `with_older` holds their contents.
    """

    def __init__(self, topology: Topology, with_older: bool = False) -> None:
        self._topology = topology
        self._with_older = with_older
        self._chunks: dict[int, dict[bytes, bytes]] = {}
        self._first_of: dict[int, int] = {}
        self._oldest_held = 0
        self._cached: dict[int, Hierarchy] = {}

    @property
    def latest(self) -> int:
        return max(self._first_of, default=0)

    def headers(self) -> list[Header]:
        return [decode_header(self._patch(version)) for version in self._held()]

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
        if entries and not self._with_older:
            self._oldest_held = min(sorted(set(self._first_of.values()))[-2:], default=0)
            for version in [each for each in self._chunks if each < self._oldest_held]:
                self._chunks[version] = dict.fromkeys(self._chunks[version], b"")

    def load(self, version: int) -> Hierarchy:
        """That version, or the next that is held if it has been dropped."""
        if version and version not in self._cached:
            version = next(held for held in self._held() if held >= version)
        model = self._cached.pop(version, None)
        # Room is made first, since a model is large.
        spare = self._evict() if len(self._cached) >= _MODELS_CACHED else None
        self._cached[version] = model or self.working_copy(version, spare)
        return self._cached[version]

    def working_copy(self, version: int, spare: Hierarchy | None = None) -> Hierarchy:
        """Patching a `spare` model costs far less than making a new one."""
        if version == 0:
            return Hierarchy(self._topology)
        if version not in self._held():
            raise PamasError(f"there is no model version {version}: see `pamas model list`")
        first = self._first_of[version]
        earlier = [spare, *sorted(self._cached.values(), key=lambda each: -each.version)]
        usable = (each for each in earlier if each and first <= each.version < version)
        before = next(usable, None) if self._is_current(version) else None
        numbers = range(before.version + 1 if before else first, version + 1)
        return apply_patches(before, list(map(self._patch, numbers)), spare)

    def publish(self, model: Hierarchy) -> Changes:
        previous = model.version - 1
        extends = self._can_extend(previous)
        data = encode_patch(model, self.load(previous) if extends else None)
        first = self._first_of[previous] if extends else model.version
        starts = range(0, len(data), CHUNK_BYTES)
        stem = b"%b%d/%012d/%012d" % (KEY_PREFIX, MODEL_FORMAT, first, model.version)
        entries: Changes = {
            b"%b/%04d/%d" % (stem, index, len(starts)): data[start : start + CHUNK_BYTES]
            for index, start in enumerate(starts)
        }
        if not extends:
            dropped = self._outdated(self._first_of.get(previous, 0), model.version)
            entries |= {key: None for version in dropped for key in self._chunks[version]}
        return entries

    def _evict(self) -> Hierarchy | None:
        """Drops the model that was used longest ago, and returns it unless others still hold it."""
        evicted = self._cached.pop(next(iter(self._cached)))
        spare, watched = copy(evicted), weakref.ref(evicted)
        del evicted
        return None if watched() else spare

    def _outdated(self, before: int, now: int) -> set[int]:
        """The versions below `before`, but for whole models whose gaps widen with their age."""
        older = {version for version in self._chunks if version < before}
        kept = sorted(version for version in older if self._first_of.get(version) == version)
        while len(kept) > _OLDER_KEPT:
            ages = [now - version for version in kept]
            del kept[min(range(1, len(kept) - 1), key=lambda i: ages[i - 1] / ages[i + 1])]
        return older.difference(kept)

    def _held(self) -> list[int]:
        return sorted(version for version in self._first_of if version >= self._oldest_held)

    def _can_extend(self, version: int) -> bool:
        if version not in self._first_of or not self._is_current(version):
            return False
        chain = range(self._first_of[version], version + 1)
        whole, *patches = [sum(map(len, self._chunks[each].values())) for each in chain]
        return len(patches) < _LONGEST_CHAIN and sum(patches) < max(whole, _SMALL_CHAIN_BYTES)

    def _is_current(self, version: int) -> bool:
        """Whether it is stored in today's format. Patches hold only within one."""
        return int(next(iter(self._chunks[version])).split(b"/")[1]) == MODEL_FORMAT

    def _patch(self, version: int) -> bytes:
        return b"".join(value for _, value in sorted(self._chunks[version].items()))
