"""Notices a text, an author or an id that a feed keeps under another name."""

from collections.abc import Iterable, Mapping, Sequence
from functools import lru_cache
from typing import Any

import orjson

from pamas.errors import BadRecordError

_POSTS = ("post", "review", "comment", "message", "tweet", "status", "article")
_PEOPLE = ("author", "user", "account", "reviewer", "poster", "sender", "customer", "member")
# Names without case or punctuation, the likeliest first.
_NAMES = {
    "id": ["id", "uuid", *(f"{post}id" for post in _POSTS), "guid", "uri"],
    "text": [
        *(post + part for post in ("", "full", *_POSTS) for part in ("text", "body", "content")),
        *("message", "review", "comment", "tweet", "selftext", "caption", "msg"),
    ],
    "author_id": [
        *(f"{who}{part}" for part in ("id", "", "name", "handle") for who in _PEOPLE),
        *("screenname", "createdby", "postedby", "uid"),
    ],
}
_RANKS = {field: {name: rank for rank, name in enumerate(n)} for field, n in _NAMES.items()}


class UnreadFieldError(BadRecordError):
    """The fault is in the settings, so the feed's other records are likely to share it."""


def check(
    field: str, unread: Mapping[str, Any], ignored: Iterable[str], missing: Sequence[str]
) -> None:
    """Refuse a post that lacks `field` if one of its `unread` values seems to be that field.

    The other `missing` fields are named too, so that one edit of the settings is enough.
    """
    if path := _likeliest(field, unread, ignored):
        paths = {name: each for name in missing if (each := _likeliest(name, unread, ignored))}
        others = " and ".join(f"{name} = {each}" for name, each in paths.items() if name != field)
        opt_out = "" if field == "id" else f" (or, if it is something else, ignore = [{path}])"
        raise UnreadFieldError(
            f"the post has no {field}, and its field {path} is not read: "
            f"in pamas.toml, under [fields], add {field} = {path}{opt_out}"
            + (f"; likewise {others}" if others else "")
        )


def _likeliest(field: str, unread: Mapping[str, Any], ignored: Iterable[str]) -> str | None:
    """The path, quoted. An id cannot be done without, so it is never ignored."""
    kinds = (str,) if field == "text" else (str, int)
    ranked = [
        (rank, path)
        for path, value in unread.items()
        if type(value) in kinds
        and value != ""
        and (rank := likeness(field, path[-200:])) is not None
        if field == "id"
        or not any(each == "*" or f"{path}.".startswith(f"{each}.") for each in ignored)
    ]
    return orjson.dumps(min(ranked)[1][:200]).decode() if ranked else None


@lru_cache(maxsize=1024)
def likeness(field: str, path: str) -> tuple[int, int] | None:
    """Lower is likelier; None is no likeness.

    >>> likeness("author_id", "meta.User.ID"), likeness("author_id", "user_agent")
    ((2, 1), None)
    """
    steps = ["".join(filter(str.isalnum, step.casefold())) for step in path.split(".")]
    for name in ("".join(steps[-2:]), steps[-1]):
        # The id of something inside a post is not the post's id.
        if name in _RANKS[field] and (field != "id" or steps[-2:-1] in ([], ["data"], ["payload"])):
            return len(steps) - 1, _RANKS[field][name]
    return None


def check_not_a_collection(record: Mapping[str, Any]) -> None:
    for name, value in record.items():
        if type(value) is list and value and type(value[0]) is dict and "id" in value[0]:
            key = orjson.dumps(name[:200]).decode()
            raise BadRecordError(
                f"the record has no id, but holds a list under {key}: "
                f"if those are the posts, take them out with jq -c '.{key}[]'"
            )
