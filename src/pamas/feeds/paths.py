"""Dotted paths into a record: `user.id`, `links.0.href`, `links.*.href`."""

import re
from collections.abc import Iterator
from functools import lru_cache
from typing import Any, Final

ABSENT: Final[Any] = object()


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
