"""How a sample of a feed is read."""

from collections import Counter
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Any, NamedTuple, TypedDict

import msgspec

from pamas.errors import BadRecordError
from pamas.feeds.coverage import idle_auditors
from pamas.feeds.framing import Headers
from pamas.feeds.parsing import name_of
from pamas.feeds.paths import leaves
from pamas.feeds.reader import Reader
from pamas.feeds.reading import Reading
from pamas.records import Edit, Event, Post
from pamas.settings import Settings

SAMPLE_RECORDS = 1000


class Sample(NamedTuple):
    place: str
    record: bytes | BadRecordError | None
    # None for a record of a file.
    headers: Headers | None = None


class ReadField(TypedDict):
    field: str
    source: str | None
    value: Any


class Shown(TypedDict):
    place: str
    format: str
    event: str
    fields: list[ReadField]
    ignored: list[str]


class Preview(TypedDict):
    sampled: int
    events: dict[str, int]
    skipped: dict[str, int]
    refused: int
    records: list[Shown]
    problems: list[dict[str, str]]
    idle_auditors: dict[str, list[str]]
    warnings: list[str]


def preview_of(
    samples: Iterable[Sample], settings: Settings, is_label: bool, most_shown: int
) -> Preview:
    """Every sample is counted, and the first few that give an event or a fault are shown."""
    reader, sampled = Reader(settings), 0
    events, skipped = Counter[str](), Counter[str]()
    posts: list[Post] = []
    shown: list[Shown] = []
    causes: dict[str, str] = {}
    refused = 0
    for sample in samples:
        sampled += 1
        try:
            readings = _read(reader, sample, is_label)
        except BadRecordError as error:
            refused += 1
            causes.setdefault(str(error), sample.place)
            continue
        for reading in readings:
            if (event := reading.event) is None:
                skipped[str(reading.skipped)[:40]] += 1
                continue
            events[_kind(event)] += 1
            if isinstance(event, Post | Edit):
                posts.append(event.post if isinstance(event, Edit) else event)
            if len(shown) < most_shown:
                shown.append(_show(sample.place, reading, event))
    return Preview(
        sampled=sampled,
        events=dict(events),
        skipped=dict(skipped),
        refused=refused,
        records=shown,
        problems=[{"place": at, "cause": cause} for cause, at in causes.items()][:most_shown],
        idle_auditors=idle_auditors(settings.topology.auditors, posts) if posts else {},
        warnings=reader.warnings(is_over=True),
    )


def _read(reader: Reader, sample: Sample, is_label: bool) -> list[Reading]:
    _, record, headers = sample
    if isinstance(record, BadRecordError):
        raise record
    if record is None:
        return [Reading("none", {}, skipped="tombstone")]
    return reader.explain(record if headers is None else reader.unframed(record, headers), is_label)


def _show(place: str, reading: Reading, event: Event) -> Shown:
    values = msgspec.to_builtins(event)
    values = values.pop("post", {}) | values
    del values["type"]
    return Shown(
        place=place,
        format=str(reading.format),
        event=_kind(event),
        fields=[
            ReadField(field=name, source=reading.origins.get(name), value=_plain(name, value))
            for name, value in leaves(values)
            if value != {}
        ],
        ignored=list(reading.unread()),
    )


def _kind(event: Event) -> str:
    return name_of(type(event))


def _plain(name: str, value: Any) -> Any:
    if name in ("created_at", "edited_at", "author.created_at"):
        try:
            return datetime.fromtimestamp(value, UTC).isoformat().replace("+00:00", "Z")
        except (ValueError, OverflowError, OSError):
            pass
    return value
