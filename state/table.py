"""Typed, expiring tables that share one store, each under its own first byte or two."""

import struct
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import islice, takewhile
from typing import Generic, TypeVar

from pamas.state.encoding import decoder, encode
from pamas.state.store import Store, Transaction

# Covers the layout here and every struct that is stored in a table.
STATE_FORMAT = 2
FORMAT_KEY = b"#format"
FOREVER = float("inf")

# A key is the table's letter, in upper case, and the id. A value is its expiry, then MessagePack.
FIRST_KEY, LAST_KEY = b"A", b"["
EXPIRY = struct.Struct("<d")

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
        self.prefix = letter.encode()
        self._decode: Callable[[bytes | memoryview], V] = decoder(kind)

    def decode(self, value: bytes) -> V:
        return self._decode(value[EXPIRY.size :])

    def encode(self, value: V, expires: float) -> bytes:
        return EXPIRY.pack(expires) + encode(value)

    def read(self, transaction: Transaction, ids: Sequence[str]) -> list[bytes | None]:
        """Their values as they are stored."""
        prefix = self.prefix
        return transaction.read([prefix + key.encode() for key in ids]) if ids else []

    def write(self, transaction: Transaction, ids: Iterable[str], values: Iterable[bytes]) -> None:
        prefix = self.prefix
        transaction.changes.update(zip([prefix + x.encode() for x in ids], values, strict=False))

    def load(self, transaction: Transaction, ids: Iterable[str]) -> dict[str, V]:
        """Those of `ids` that exist, read in one call."""
        distinct = list(dict.fromkeys(ids))
        values, decode, start = self.read(transaction, distinct), self._decode, EXPIRY.size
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
                yield key[len(self.prefix) :].decode(), self.decode(value)

    def entries(self, store: Store) -> Iterator[tuple[str, V, float]]:
        """Each id, value and expiry."""
        for key, value in takewhile(
            lambda x: x[0].startswith(self.prefix), store.scan(self.prefix)
        ):
            [expires] = EXPIRY.unpack_from(value)
            yield key[len(self.prefix) :].decode(), self.decode(value), expires

    def put(self, transaction: Transaction, key: str, value: V, expires: float = FOREVER) -> None:
        transaction.changes[self.prefix + key.encode()] = self.encode(value, expires)

    def delete(self, transaction: Transaction, key: str) -> None:
        transaction.changes[self.prefix + key.encode()] = None
