"""A small table that is held in memory, and says what must be saved."""

from collections.abc import Iterator, Mapping, MutableMapping
from typing import TypeVar

import msgspec

from pamas.state.store import Changes

V = TypeVar("V")


class MemoryTable(MutableMapping[str, V]):
    """What comes and goes between two saves is never written.

    >>> table = MemoryTable(b"n/", int, {b"n/old": b"\\x01"})
    >>> table["brief"] = table["new"] = 2
    >>> del table["brief"], table["old"]
    >>> table.take_changes()
    {b'n/new': b'\\x02', b'n/old': None}
    """

    def __init__(self, prefix: bytes, kind: type[V], saved: Mapping[bytes, bytes]) -> None:
        decode = msgspec.msgpack.Decoder(kind).decode
        self._prefix = prefix
        self._values = {
            key.removeprefix(prefix).decode(): decode(value)
            for key, value in saved.items()
            if key.startswith(prefix)
        }
        # Each changed key, and whether a value is saved under it.
        self._changed: dict[str, bool] = {}

    def __getitem__(self, key: str) -> V:
        return self._values[key]

    def __setitem__(self, key: str, value: V) -> None:
        self._changed.setdefault(key, key in self._values)
        self._values[key] = value

    def __delitem__(self, key: str) -> None:
        del self._values[key]
        self._changed.setdefault(key, True)

    def __iter__(self) -> Iterator[str]:
        return iter(self._values)

    def __len__(self) -> int:
        return len(self._values)

    def take_changes(self) -> Changes:
        changed, self._changed = self._changed, {}
        return {
            self._prefix + key.encode(): msgspec.msgpack.encode(self[key]) if key in self else None
            for key, is_saved in changed.items()
            if is_saved or key in self
        }
