"""Typed, expiring tables that share one store, each under its own first byte or two."""

import struct
from collections.abc import Callable, Iterable, Iterator, Mapping
from itertools import islice, takewhile
from typing import Generic, TypeVar

import msgspec

from pamas.state.store import Store, Transaction

# Covers the layout here and every struct that is stored in a table.
STATE_FORMAT = 2
FOREVER = float("inf")

# A key is the table's letter, in upper case, and the id. A value is its expiry, then MessagePack.
FIRST_KEY, LAST_KEY = b"A", b"["
_EXPIRY = struct.Struct("<d")
_encode = msgspec.msgpack.Encoder().encode

V = TypeVar("V")

# From an entry's id to the key or hash that picks its partition; None if each has a copy.
Route = Callable[[str], str | int | None]
_ROUTES: dict[bytes, Route] = {}


def route_of(key: bytes) -> str | int | None:
    """Tables that share a first letter may each have their own route."""
    return (_ROUTES.get(key[:2]) or _ROUTES[key[:1]])(key[1:].decode())


def everywhere(_: str) -> None:
    return None


def with_trainer(_: str) -> str:
    return ""


class Table(Generic[V]):
    def __init__(self, letter: str, kind: type[V], route: Route = str) -> None:
        _ROUTES[letter.encode()] = route
        self.kind = kind
        self.prefix = letter.encode()
        self._decode = msgspec.msgpack.Decoder(kind).decode

    def load(self, transaction: Transaction, ids: Iterable[str]) -> dict[str, V]:
        """Those of `ids` that exist, read in one call."""
        distinct = list(dict.fromkeys(ids))
        prefix, decode, start = self.prefix, self._decode, _EXPIRY.size
        values = transaction.read([prefix + key.encode() for key in distinct])
        return {key: decode(x[start:]) for key, x in zip(distinct, values, strict=True) if x}

    def get(self, transaction: Transaction, key: str) -> V | None:
        return self.load(transaction, [key]).get(key)

    def ids_under(
        self, transaction: Transaction, prefix: str, after: str, count: int | None
    ) -> list[str]:
        """What follows `prefix` in the first `count` ids that have it, from `after` on."""
        stem = self.prefix + prefix.encode()
        start = stem + after.encode()
        stored = takewhile(
            lambda key: key.startswith(stem), (k for k, _ in transaction.store.scan(start))
        )
        keys = set(islice((key for key in stored if key not in transaction.changes), count))
        keys |= {
            k
            for k, value in transaction.changes.items()
            if value and k >= start and k.startswith(stem)
        }
        return [key[len(stem) :].decode() for key in sorted(keys)[:count]]

    def among(self, raw: Mapping[bytes, bytes]) -> Iterator[tuple[str, V]]:
        """The ids and values of this table among entries of the store."""
        for key, value in raw.items():
            if key.startswith(self.prefix):
                yield key[len(self.prefix) :].decode(), self._decode(value[_EXPIRY.size :])

    def entries(self, store: Store) -> Iterator[tuple[str, V, float]]:
        """Each id, value and expiry."""
        for key, value in takewhile(
            lambda x: x[0].startswith(self.prefix), store.scan(self.prefix)
        ):
            [expires] = _EXPIRY.unpack_from(value)
            yield key[len(self.prefix) :].decode(), self._decode(value[_EXPIRY.size :]), expires

    def put(self, transaction: Transaction, key: str, value: V, expires: float = FOREVER) -> None:
        transaction.changes[self.prefix + key.encode()] = _EXPIRY.pack(expires) + _encode(value)

    def put_all(self, transaction: Transaction, entries: Iterable[tuple[str, V, float]]) -> None:
        """Each id, value and expiry."""
        changes, prefix, pack = transaction.changes, self.prefix, _EXPIRY.pack
        for key, value, expires in entries:
            changes[prefix + key.encode()] = pack(expires) + _encode(value)

    def delete(self, transaction: Transaction, key: str) -> None:
        transaction.changes[self.prefix + key.encode()] = None


def sweep(
    transaction: Transaction, now: float, cursor: bytes, budget: int
) -> tuple[bytes, dict[bytes, bytes]]:
    """Delete what has expired among the `budget` entries from `cursor` on.

    Returns where to go on from, and what was deleted.
    """
    deleted: dict[bytes, bytes] = {}
    entries = transaction.store.scan(max(cursor, FIRST_KEY))
    for key, value in islice(entries, budget):
        if key >= LAST_KEY:
            return b"", deleted
        if _EXPIRY.unpack_from(value)[0] <= now and key not in transaction.changes:
            transaction.changes[key] = None
            deleted[key] = value
    return next(entries, (b"", b""))[0], deleted
