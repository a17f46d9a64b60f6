"""Turns the bytes of one record into an event, or says why it cannot."""

import re
import unicodedata
from codecs import BOM_UTF8
from datetime import UTC, datetime
from typing import Any, TypeVar

import msgspec
import orjson

from pamas.errors import BadRecordError
from pamas.records import Account, Engagement, Event, Judgement, Label, Post

MAX_RECORD_BYTES = 1_000_000
_DEEPEST = 100
_MOST_LINKS = 1000

_POST_CONTENT = frozenset(Post.__struct_fields__) - {"id", "created_at"}
_UNSUPPORTED = {"edited_at": "edits", "delete": "deletions", "erase": "erasures"}
_YEAR_5000 = 1e11
# Such as 20260301 or 20260301120000, which as counts since 1970 would be other dates.
_DATE_AS_DIGITS = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d(\d{4}|\d{6})?(\.0)?")
_QUOTED_CHARACTERS = 40

Fields = dict[str, Any]
E = TypeVar("E", Post, Label)


class NotAnObjectError(BadRecordError):
    """The record is not a JSON object at all, so it may be part of a file in another format."""


def parse_event(record: bytes) -> Event:
    """Read a post or a label, whichever the record is.

    >>> parse_event(b'{"id": 7, "rating": "5", "label": "deceptive"}').id
    '7'
    """
    return _event(_fields(record))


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


def parse_past_event(record: bytes) -> tuple[Event, Judgement | None]:
    """Read any event and, if it is a post with a `label` field, that answer, for training."""
    fields = _fields(record)
    event = _event(fields)
    if isinstance(event, Label):
        return event, None
    return event, _label({"post_id": event.id, "label": fields.get("label") or None}).label


def _event(fields: Fields) -> Event:
    # A label may have an id of its own, and a comment may name its parent as post_id.
    if "post_id" in fields and (
        "id" not in fields
        or _is_verdict(fields)
        or ("label" in fields and _POST_CONTENT.isdisjoint(fields))
    ):
        return _label(fields)
    return _post(fields)


def _is_verdict(fields: Fields) -> bool:
    return "verdict" in fields and "revision" in fields


def _fields(record: bytes) -> Fields:
    if len(record) > MAX_RECORD_BYTES:
        raise BadRecordError(f"the record is longer than the limit of {MAX_RECORD_BYTES:,} bytes")
    try:
        fields = orjson.loads(record.removeprefix(BOM_UTF8).decode())
    except UnicodeDecodeError as error:
        byte = f"byte {error.start + 1} is {error.object[error.start]:#04x}"
        raise NotAnObjectError(f"not UTF-8 text ({byte}): save it as UTF-8") from None
    except orjson.JSONDecodeError as error:
        rest = error.doc[error.pos :].strip()
        place = f"column {error.colno}" + (f", where it reads {_quote(rest)}" if rest else "")
        raise NotAnObjectError(f"not JSON: {error.msg} at {place}") from None
    if not isinstance(fields, dict):
        raise NotAnObjectError('expected one JSON object, such as {"id": "p1"}')
    if len(record) > 2 * _DEEPEST and record.count(b"{") + record.count(b"[") > _DEEPEST:
        _check_depth(fields)
    return fields


def _check_depth(fields: Fields) -> None:
    level: list[Any] = [fields]
    for _ in range(_DEEPEST):
        inside = (v for each in level for v in (each.values() if type(each) is dict else each))
        level = [value for value in inside if type(value) in (dict, list)]
    if level:
        raise BadRecordError(f"the record is nested deeper than the limit of {_DEEPEST} levels")


def _post(fields: Fields) -> Post:
    for name, events in _UNSUPPORTED.items():
        if fields.get(name):
            raise BadRecordError(f"{events} (`{name}`) are not supported yet")
    _tidy_ids(fields, "id", "author_id", "item_id")
    _tidy_time(fields, "created_at")
    if isinstance(account := fields.get("author"), dict):
        _tidy_time(account, "author.created_at")
        _tidy_numbers(account, Account.__struct_fields__)
    if isinstance(engagement := fields.get("engagement"), dict):
        _tidy_numbers(engagement, Engagement.__struct_fields__)
    _tidy_numbers(fields, ("rating",))
    for name in ("text", "title"):
        if type(text := fields.get(name)) is str:
            if text.count("://") > _MOST_LINKS:
                raise BadRecordError(f"the {name} has more links than the limit of {_MOST_LINKS:,}")
            # An accent may be typed apart from its letter, and is the same text.
            fields[name] = unicodedata.normalize("NFC", text)
    return _convert(fields, Post)


def _label(fields: Fields) -> Label:
    if _is_verdict(fields) and "label" not in fields:
        raise BadRecordError("this is a verdict, which is never learned from: it has no `label`")
    _tidy_ids(fields, "post_id", "source")
    if (label := fields.get("label")) is not None:
        fields["label"] = label.strip().lower() if isinstance(label, str) else label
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


def _tidy_numbers(fields: Fields, names: tuple[str, ...]) -> None:
    """Exports write numbers as text, and leave the unknown ones blank."""
    for name in names:
        if type(value := fields.get(name)) is str:
            fields[name] = value.strip() or None


def _tidy_time(fields: Fields, path: str) -> None:
    value = fields.get("created_at")
    if value is not None:
        try:
            fields["created_at"] = _seconds(value)
        except (ValueError, TypeError):
            raise BadRecordError(
                f"{path} is {_quote(value)}: expected ISO 8601, such as 2026-03-01T12:00:00Z, "
                "or seconds (or milli-, micro- or nanoseconds) since 1970"
            ) from None


def _seconds(value: Any) -> float | None:
    """Seconds since the epoch, or None for a blank. A time without a zone is UTC.

    >>> _seconds("1970-01-02 00:00"), _seconds(1772366400123), _seconds("1772366400")
    (86400.0, 1772366400.123, 1772366400.0)
    """
    if isinstance(value, str):
        value = value.strip()
        if not value:
            return None
        is_epoch = len(value) > 8 and value.replace(".", "", 1).isdigit()
        if not is_epoch:
            moment = datetime.fromisoformat(value.upper().removesuffix(" UTC"))
            return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()
    if type(value) in (str, int, float) and not _DATE_AS_DIGITS.fullmatch(str(value)):
        for per_second in (1, 1e3, 1e6, 1e9):
            if abs(seconds := float(value) / per_second) < _YEAR_5000:
                return seconds
    raise ValueError(value)


def _quote(value: object) -> str:
    if isinstance(value, list | dict):  # which may be nested too deeply to print
        return "an array" if isinstance(value, list) else "an object"
    return orjson.dumps(value[:_QUOTED_CHARACTERS] if isinstance(value, str) else value).decode()
