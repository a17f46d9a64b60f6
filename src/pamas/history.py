"""Turns past, labelled posts into the events that a live feed would have brought."""

from collections import deque
from collections.abc import Iterable, Iterator
from typing import TypeVar

from msgspec.structs import replace

from pamas.records import Event, Judgement, Label, Post

DEFAULT_DELAY = 200

Row = tuple[Post, Judgement]
# Any event, and the label that it carries if it is a labelled post.
PastEvent = tuple[Event, Judgement | None]

R = TypeVar("R", Row, PastEvent)


def with_delayed_labels(rows: Iterable[PastEvent], delay: int) -> Iterator[Event]:
    """Each event, and a post's label once `delay` more have gone by; the rest at the end."""
    pending: deque[Label | None] = deque()
    for event, label in rows:
        yield event
        pending.append(Label(event.id, label) if label and isinstance(event, Post) else None)
        if len(pending) > delay and (due := pending.popleft()):
            yield due
    yield from filter(None, pending)


def without_engagement(rows: Iterable[R]) -> Iterator[R]:
    """An export's likes and shares were counted long after the moment of the verdict."""
    for event, label in rows:
        yield replace(event, engagement=None) if isinstance(event, Post) else event, label
