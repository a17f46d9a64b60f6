"""Errors whose message is meant for the user, not for a traceback."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from difflib import get_close_matches


class PamasError(Exception):
    """Something that the user can fix; the message names the cause."""


class BadRecordError(PamasError):
    """One input record cannot be read. The records around it are unaffected."""


def check_format(what: str, found: int, supported: int) -> None:
    """Refuse stored data that a later release wrote."""
    if found > supported:
        raise PamasError(
            f"{what} has format {found}, but this release reads up to {supported}: upgrade pamas"
        )


def suggestion(name: str, known: Iterable[str]) -> str:
    """A sentence naming the closest known word, or nothing.

    >>> suggestion("post_24h", ["posts_24h", "rating"])
    ' Closest match: "posts_24h".'
    """
    matches = get_close_matches(name, list(known), n=1)
    return f' Closest match: "{matches[0]}".' if matches else ""


@contextmanager
def failing_as(what: str) -> Iterator[None]:
    """Turns the system's refusal into an error that begins with `what`."""
    try:
        yield
    except OSError as error:
        raise PamasError(f"{what}: {error.strerror}") from None


@contextmanager
def needing_extra(extra: str) -> Iterator[None]:
    """Wraps the imports that an optional part of the package needs."""
    try:
        yield
    except ModuleNotFoundError as error:
        raise PamasError(
            f'this needs the "{extra}" extra, and {error.name} is not installed: '
            f"in the checkout, run pip install '.[{extra}]'"
        ) from None
