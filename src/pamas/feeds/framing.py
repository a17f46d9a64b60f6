"""Finds the schema id that Confluent's serializers put before a record, or in its headers."""

from collections.abc import Sequence
from typing import NamedTuple
from uuid import UUID

from pamas.errors import BadRecordError

Headers = Sequence[tuple[str, bytes | None]]

_HEADER = "__value_schema_id"
# By the first byte: where the id or the GUID ends.
_PREFIX_BYTES = {0: 5, 1: 17}


class OutageError(Exception):
    """The records may be fine, but what is needed to read them cannot be had just now."""


class Frame(NamedTuple):
    schema: int | UUID
    body: bytes


def frame_of(record: bytes, headers: Headers) -> Frame | None:
    r"""None for a record that names no schema.

    >>> frame_of(b"\0\0\0\0\7{}", ())
    Frame(schema=7, body=b'{}')
    """
    for name, value in reversed(headers):
        if name == _HEADER and value:
            return Frame(_split(value).schema, record)
    return _split(record) if record and record[0] in _PREFIX_BYTES else None


def _split(data: bytes) -> Frame:
    end = _PREFIX_BYTES.get(data[0])
    if end is None or len(data) < end:
        raise BadRecordError("the record's schema id is cut short, or of an unknown kind")
    key = data[1:end]
    return Frame(UUID(bytes=key) if data[0] else int.from_bytes(key), data[end:])
