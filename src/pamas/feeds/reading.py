"""One record on its way to events, with a note of where each field came from."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache
from typing import Any

from pamas.feeds.parsing import Fields
from pamas.feeds.paths import ABSENT, find, fold, leaves, steps_of
from pamas.records import Event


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
