"""Turns the bytes of one record into an event, or says why it cannot."""

from codecs import BOM_UTF8
from datetime import UTC, datetime
from typing import Any, TypeVar

import msgspec
import orjson

from pamas.errors import BadRecordError
from pamas.records import Event, Judgement, Label, Post

MAX_RECORD_BYTES = 1_000_000

_POST_CONTENT = frozenset(Post.__struct_fields__) - {"id", "created_at"}
_UNSUPPORTED = {"edited_at": "edits", "delete": "deletions", "erase": "erasures"}
_YEAR_5000 = 1e11

Fields = dict[str, Any]
E = TypeVar("E", Post, Label)


def parse_event(record: bytes) -> Event:
    """Read a post or a label, whichever the record is.

    >>> parse_event(b'{"id": 7, "rating": "5", "label": "deceptive"}').id
    '7'
    """
    fields = _fields(record)
    # A label may have an id of its own, and a comment may name its parent as post_id.
    names_a_post = "post_id" in fields
    if names_a_post and (
        "id" not in fields or ("label" in fields and _POST_CONTENT.isdisjoint(fields))
    ):
        return _label(fields)
    return _post(fields)


def parse_label(record: bytes) -> Label:
    """Read a record that must be a label."""
    return _label(_fields(record))


def parse_labelled_post(record: bytes) -> tuple[Post, Judgement]:
    """Read a post together with the answer in its `label` field, for evaluation."""
    fields = _fields(record)
    post = _post(fields)
    label = _label({"post_id": post.id, "label": fields.get("label")}).label
    if label is None:
        raise BadRecordError('the post has no label: expected "deceptive" or "truthful"')
    return post, label


def _fields(record: bytes) -> Fields:
    if len(record) > MAX_RECORD_BYTES:
        raise BadRecordError(f"the record is longer than the limit of {MAX_RECORD_BYTES:,} bytes")
    try:
        fields = orjson.loads(record.removeprefix(BOM_UTF8))
    except orjson.JSONDecodeError as error:
        raise BadRecordError(f"not UTF-8 JSON: {error.msg} at column {error.colno}") from None
    if not isinstance(fields, dict):
        raise BadRecordError('expected one JSON object, such as {"id": "p1"}')
    return fields


def _post(fields: Fields) -> Post:
    for name, events in _UNSUPPORTED.items():
        if fields.get(name):
            raise BadRecordError(f"{events} (`{name}`) are not supported yet")
    _tidy_ids(fields, "id", "author_id", "item_id")
    _tidy_time(fields, "created_at")
    if isinstance(account := fields.get("author"), dict):
        _tidy_time(account, "author.created_at")
    if fields.get("rating") == "":
        fields["rating"] = None
    return _convert(fields, Post)


def _label(fields: Fields) -> Label:
    _tidy_ids(fields, "post_id", "source")
    if (label := fields.get("label")) is not None:
        fields["label"] = str(label).strip().lower()
        if fields["label"] not in ("deceptive", "truthful"):
            raise BadRecordError(f'label is {_quote(label)}: expected "deceptive" or "truthful"')
    return _convert(fields, Label)


def _convert(fields: Fields, kind: type[E]) -> E:
    fields.pop("type", None)  # the feed's own field, which msgspec would take for its tag
    try:
        return msgspec.convert(fields, kind, strict=False)
    except msgspec.ValidationError as error:
        raise BadRecordError(f"not a valid {kind.__name__.lower()}: {error}") from None


def _tidy_ids(fields: Fields, *names: str) -> None:
    """Numeric ids become text. A blank id is no id, so that such posts never pool."""
    for name in names:
        value = fields.get(name)
        if type(value) is str:
            fields[name] = value.strip() or None
        elif type(value) is int:
            fields[name] = str(value)
        elif type(value) is float and value.is_integer() and abs(value) < 2**53:
            fields[name] = str(int(value))


def _tidy_time(fields: Fields, path: str) -> None:
    value = fields.get("created_at")
    if value is not None:
        try:
            fields["created_at"] = None if value == "" else _seconds(value)
        except (ValueError, TypeError):
            raise BadRecordError(
                f"{path} is {_quote(value)}: expected ISO 8601, such as 2026-03-01T12:00:00Z, "
                "or seconds, milliseconds or microseconds since 1970"
            ) from None


def _seconds(value: Any) -> float:
    """Seconds since the epoch. A time without a zone is UTC.

    >>> _seconds("1970-01-02 00:00"), _seconds(1772366400123), _seconds("1772366400")
    (86400.0, 1772366400.123, 1772366400.0)
    """
    if isinstance(value, str):
        value = value.strip()
        is_epoch = len(value) > 8 and value.replace(".", "", 1).isdigit()
        if not is_epoch:
            moment = datetime.fromisoformat(value)
            return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
    if not isinstance(value, bool):
        for per_second in (1, 1e3, 1e6):
            if abs(seconds := float(value) / per_second) < _YEAR_5000:
                return seconds
    raise ValueError(value)


def _quote(value: object) -> str:
    return orjson.dumps(value if isinstance(value, int | float) else str(value)[:60]).decode()
