"""How records and columns are encoded, in tables and between workers."""

from collections.abc import Callable, Sequence
from itertools import chain
from typing import Any, Self

import cramjam
import msgspec
import numpy as np
from msgspec import Struct
from msgspec.structs import astuple


class Stored(Struct, array_like=True, gc=False):
    """Base of what is stored or sent by position: append fields with defaults, never reorder."""


class Columns(Stored):
    """Its lists and arrays have an item for each row, and the first field is one of them."""

    def __len__(self) -> int:
        return len(getattr(self, self.__struct_fields__[0]))

    def take(self, rows: Sequence[int]) -> Self:
        """These rows, which must be in order."""
        if len(rows) == len(self):
            return self
        places = np.array(rows, np.intp)

        def part_of(column: Any) -> Any:
            if type(column) is list:
                return [column[row] for row in rows]
            return column.take(places, axis=0) if type(column) is np.ndarray else column

        return type(self)(*map(part_of, astuple(self)))

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        """What is not a column is taken from the first."""
        if len(parts) == 1:
            return parts[0]

        def whole(*pieces: Any) -> Any:
            if type(pieces[0]) is list:
                return list(chain(*pieces))
            return np.concatenate(pieces) if type(pieces[0]) is np.ndarray else pieces[0]

        return cls(*map(whole, *map(astuple, parts)))


def _pack_array(array: np.ndarray) -> tuple[str, tuple[int, ...], bytes]:
    """A column at a time, which compresses best."""
    return array.dtype.str, array.shape, array.tobytes("F")


def _unpack_array(_: type, packed: tuple[str, tuple[int, ...], bytes]) -> np.ndarray:
    kind, shape, data = packed
    return np.frombuffer(data, kind).reshape(shape, order="F").copy()


encode = msgspec.msgpack.Encoder(enc_hook=_pack_array).encode


def decoder(kind: Any) -> Callable[[Any], Any]:
    return msgspec.msgpack.Decoder(kind, dec_hook=_unpack_array).decode


def compress(data: bytes) -> bytes:
    return bytes(cramjam.zstd.compress(data, level=1))


def decompress(data: bytes | memoryview) -> memoryview:
    return memoryview(cramjam.zstd.decompress(data))
