"""How a sample of a feed is read, and which auditors would have nothing to see in it."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime
from typing import Any, NamedTuple, TypedDict

import msgspec
from msgspec.structs import asdict

from pamas.errors import BadRecordError
from pamas.feeds.framing import Headers
from pamas.feeds.parsing import name_of
from pamas.feeds.reader import Reader
from pamas.feeds.reading import Reading, leaves
from pamas.records import Edit, Event, Post
from pamas.settings import Settings
from pamas.state.reading.posts import read_posts

SAMPLE_RECORDS = 1000

_READERS = {
    "author_id": "author_posts author_labels",
    "author_id created_at": "posts_1h posts_24h posts_30d gap habitual_posts_1h",
    "author_id rating": "author_mean_rating author_rating_variance author_extreme_share",
    "author_id text": "author_length_variance",
    "author_id item_id": "author_items item_new_authors",
    "item_id": "item_posts item_labels",
    "item_id rating": "item_mean_rating rating_deviation",
    "item_id created_at": "item_burst",
    "rating": "rating",
    "rating text": "sentiment_mismatch",
    "text": "words characters length sentiment emotional_intensity shouting readability "
    "specificity hedging first_person solicitation text_repeats links disguised_letters "
    "repeated_phrases mentioned_accounts contact_details",
    "attached_text": "attached_words",
    "quoted_text": "quoted_words",
    "author.name": "name_words",
    "author.bio": "bio_words",
    "title": "title_words title_characters title_shouting",
    "urls": "domains link_text link_repeats domain_labels",
    "author.created_at created_at": "account_age",
    "author.followers": "followers",
    "author.followers author.following": "follower_ratio",
    "author.posts": "account_posts",
    "author.verified": "verified",
    "engagement": "engagement",
    "engagement.likes engagement.shares": "shares_per_like",
}
NEEDS = {name: needs.split() for needs, names in _READERS.items() for name in names.split()}


class Sample(NamedTuple):
    place: str
    record: bytes | BadRecordError | None
    # None for a record of a file.
    headers: Headers | None = None


class Shown(TypedDict):
    place: str
    format: str
    event: str
    # Each has the `field`, its `source` and its `value`.
    fields: list[dict[str, Any]]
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
            events[name_of(type(event))] += 1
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
        event=name_of(type(event)),
        fields=[
            {"field": name, "source": reading.origins.get(name), "value": _plain(name, value)}
            for name, value in leaves(values)
            if value != {}
        ],
        ignored=list(reading.unread()),
    )


def _plain(name: str, value: Any) -> Any:
    if name in ("created_at", "edited_at", "author.created_at"):
        with suppress(ValueError, OverflowError, OSError):
            return datetime.fromtimestamp(value, UTC).isoformat().replace("+00:00", "Z")
    return value


def idle_auditors(
    auditors: Mapping[str, Sequence[str]], posts: Iterable[Post]
) -> dict[str, list[str]]:
    """Each that would abstain on all these posts, with the fewest fields that would wake it."""
    given = {_given(post) for post in posts} or {frozenset[str]()}
    idle = {}
    for auditor, dimensions in auditors.items():
        wants = [
            [field for field in NEEDS.get(name, [f"fields.{name}"]) if field not in fields]
            for name in dimensions
            for fields in sorted(given, key=sorted)
        ]
        if all(wants):
            idle[auditor] = min(wants, key=len)
    return idle


def _given(post: Post) -> frozenset[str]:
    names = {name for name in Post.__struct_fields__ if getattr(post, name) not in (None, "", ())}
    for group in ("author", "engagement"):
        inner = getattr(post, group)
        known = [n for n, x in asdict(inner).items() if x is not None] if inner else []
        names = names | {f"{group}.{name}" for name in known} if known else names - {group}
    names |= {f"fields.{name}" for name in (*(post.fields or ()), *(post.texts or ()))}
    return frozenset(names | {"urls"} if read_posts([post])[0].owners else names)
