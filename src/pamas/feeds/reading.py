"""One record on its way to events, with the path that each field came from.

Paths are dotted: `user.id`, `links.0.href`, `links.*.href`.
"""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any, Final

from pamas.feeds.parsing import Fields
from pamas.records import Event

ABSENT: Final[Any] = object()


@dataclass(slots=True)
class Reading:
    format: str
    record: Fields
    # The record in the native format, and the path that each of those fields was taken from.
    fields: Fields = field(default_factory=dict)
    origins: dict[str, str] = field(default_factory=dict)
    event: Event | None = None
    # What the record is, if it rightly gives no event.
    skipped: str | None = None
    _consulted: list[str] = field(default_factory=list)

    def get(self, *paths: str) -> Any:
        """The first of these that has a value, or None."""
        self._consulted += paths
        for path in paths:
            if (value := find(self.record, path)) is not None and value is not ABSENT:
                return value
        return None

    def take(self, name: str, *paths: str, via: Callable[[Any], Any] | None = None) -> None:
        """Fill a native field from the first of these that has a value."""
        self._consulted += paths
        for path in paths:
            if (value := find(self.record, path)) is not None and value is not ABSENT:
                self.put(name, via(value) if via else value, path)
                return

    def gather(self, name: str, *paths: str, via: Callable[[Any], Any] | None = None) -> None:
        """Add the distinct texts at all of these to a native field, which is a list of them."""
        for path in paths:
            if (value := self.get(path)) is not None:
                texts = value if type(value) is list else [value]
                self.add(name, list(map(via, texts)) if via else texts, path)

    def add(self, name: str, texts: list[Any], origin: str) -> None:
        before, new = self.fields.get(name, []), [x for x in texts if x and type(x) is str]
        known = set(map(str, before))
        if before:
            origin = f"{self.origins[name]} + {origin}" if new else self.origins[name]
        self.put(name, [*before, *dict.fromkeys(x for x in new if x not in known)], origin)

    def put(self, name: str, value: Any, origin: str) -> None:
        self.origins[name] = origin
        group, _, inner = name.partition(".")
        if not inner:
            self.fields[name] = value
        else:
            others = self.fields.get(group)
            self.fields[group] = (others if type(others) is dict else {}) | {inner: value}

    def unread(self) -> dict[str, Any]:
        """The record's values that nothing looked at, by path."""
        read = tuple(map(_stem, (*self._consulted, *self.origins.values())))
        return {
            path: value
            for path, value in leaves(self.record)
            if not f"{fold(path[:200])}.".startswith(read)
        }


@lru_cache(maxsize=4096)
def _stem(path: str) -> str:
    """The part of a path that comes before any list."""
    steps = [folded for _, folded in steps_of(path)]
    lists = [place for place, step in enumerate(steps) if step == "*" or step.isdecimal()]
    return ".".join(steps[: lists[0] or 1] if lists else steps) + "."


@lru_cache(maxsize=4096)
def fold(name: str) -> str:
    """A column's name, whatever its case and spacing.

    >>> fold(" Author ID "), fold("Author . Created-At")
    ('author_id', 'author.created_at')
    """
    return ".".join(re.sub(r"[\s-]+", "_", part.strip()) for part in name.casefold().split("."))


def find(record: Any, path: str) -> Any:
    """The value, or `ABSENT`. A path with `*` gives a flat list, and null stays null.

    >>> find({"a": [{"b": 1}, {}, {"b": [2]}]}, "a.*.b"), find({"a": [5]}, "a[0]")
    ([1, 2], 5)
    """
    if type(record) is dict and path in record:
        return record[path]
    return _follow(record, steps_of(path))


@lru_cache(maxsize=4096)
def steps_of(path: str) -> tuple[tuple[str, str], ...]:
    """Each step as it is written, and as a column of that name would be read."""
    dotted = re.sub(r"\[(\d+|\*?)\]", lambda index: f".{index[1] or '*'}", path)
    return tuple((step, fold(step)) for step in dotted.split("."))


def leaves(record: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    """Each value that is not an object, with its path.

    >>> list(leaves({"a": {"b": 1}, "c": [2]}))
    [('a.b', 1), ('c', [2])]
    """
    for name, value in record.items():
        if type(value) is dict and value:
            yield from leaves(value, f"{prefix}{name}.")
        else:
            yield prefix + name, value


def _follow(value: Any, steps: tuple[tuple[str, str], ...]) -> Any:
    for place, (step, folded) in enumerate(steps):
        if value is None or value is ABSENT:
            break
        if step == "*" and type(value) in (list, dict):
            found = []
            for each in value.values() if type(value) is dict else value:
                inner = _follow(each, steps[place + 1 :])
                found += inner if type(inner) is list else [inner]
            return [each for each in found if each is not None and each is not ABSENT]
        if type(value) is dict:
            value = value[step] if step in value else value.get(folded, ABSENT)
        elif type(value) is list and step.isdecimal():
            value = value[int(step)] if int(step) < len(value) else None
        else:
            return ABSENT
    return value
