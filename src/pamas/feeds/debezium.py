"""Unwraps Debezium's change events, and Kafka Connect's schema-and-payload records."""

from typing import Any, NamedTuple

from pamas.errors import BadRecordError
from pamas.feeds.parsing import Fields, load
from pamas.feeds.reading import find
from pamas.spelling import quote

MARKS = frozenset({"op", "payload"})
# Stands for a large PostgreSQL value that an update left as it was.
_UNCHANGED = "__debezium_unavailable_value"
_NO_ROW = {"t": "truncation", "m": "message"}


class Change(NamedTuple):
    operation: str
    row: Fields
    time: Any

    @property
    def skipped(self) -> str | None:
        return _NO_ROW.get(self.operation)


def without_schema(record: Fields) -> Fields | None:
    """None for a wrapped tombstone."""
    if record.keys() == {"schema", "payload"} and isinstance(record["payload"], dict | None):
        return record["payload"]
    return record


def recognises(record: Fields) -> bool:
    has_rows = "after" in record or "before" in record or "source" in record
    return "op" in record and has_rows and "id" not in record


def change_in(record: Fields) -> Change:
    operation = record.get("op")
    if operation not in ("c", "r", "u", "d", *_NO_ROW):
        raise BadRecordError(f"Debezium's op is {quote(operation)}: expected c, r, u or d")
    if operation in _NO_ROW:
        return Change(operation, {}, None)
    side = "before" if operation == "d" else "after"
    row = record.get(side)
    if type(row) is str:  # as MongoDB's connector sends it
        row = load(row.encode())
    if type(row) is not dict:
        raise BadRecordError(f"the Debezium event has no row under `{side}`")
    time = record.get("ts_ms") or find(record, "source.ts_ms")
    if operation == "u" and (type(time) not in (int, str) or not time):
        raise BadRecordError("the Debezium update has no `ts_ms`")
    return Change(operation, {k: None if v == _UNCHANGED else v for k, v in row.items()}, time)
