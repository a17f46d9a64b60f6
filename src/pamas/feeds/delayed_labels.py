"""Turns past, labelled posts into the events that a live feed would have brought."""

from collections import OrderedDict
from collections.abc import Iterable, Iterator
from typing import TypeVar

from msgspec.structs import replace

from pamas.records import Edit, Event, Judgement, Label, Post

DEFAULT_DELAY = 200

Row = tuple[Post, Judgement]
# Any event, and the label that it carries if it is a labelled post.
PastEvent = tuple[Event, Judgement | None]

R = TypeVar("R", Row, PastEvent)


def with_delayed_labels(rows: Iterable[PastEvent], delay: int) -> Iterator[Event]:
    """Each event, and a post's label once `delay` more have gone by; the rest at the end."""
    pending: OrderedDict[str, tuple[int, Label]] = OrderedDict()
    for place, (event, label) in enumerate(rows):
        if isinstance(event, Label):
            # A correction must come after the label that it corrects.
            if event.post_id in pending:
                yield pending.pop(event.post_id)[1]
        elif label and isinstance(event, Post | Edit):
            post_id = (event.post if isinstance(event, Edit) else event).id
            pending[post_id] = pending.get(post_id, (place,))[0], Label(post_id, label)
        yield event
        while pending and next(iter(pending.values()))[0] + delay <= place:
            yield pending.popitem(last=False)[1][1]
    yield from (label for _, label in pending.values())


def without_engagement(rows: Iterable[R]) -> Iterator[R]:
    """An export's likes and shares were counted long after the moment of the verdict."""
    for event, label in rows:
        if isinstance(event, Edit):
            yield replace(event, post=replace(event.post, engagement=None)), label
        else:
            yield replace(event, engagement=None) if isinstance(event, Post) else event, label
