"""Output for people. Text from a feed is never allowed to act on the terminal."""

import sys

import typer
from rich.text import Text

from pamas.records import Verdict

EXIT_BAD_LINES = 1
EXIT_FAILED = 2

_STYLES = {"flag": "bold red", "retract": "bold yellow", "pass": "green"}


def printable(text: str) -> str:
    r"""Escape control and direction-changing characters.

    >>> printable("red\x1b[31m")
    'red\\x1b[31m'
    """
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def say(message: str) -> None:
    print(printable(message), file=sys.stderr)


def verdict_line(verdict: Verdict) -> Text:
    author = f" by {verdict['author_id']}" if verdict["author_id"] else ""
    return Text.assemble(
        (f"{verdict['action'].upper():8}", _STYLES[verdict["action"]]),
        f"{verdict['probability']:4.0%}  ",
        (printable(verdict["post_id"]), "bold"),
        printable(f"{author}: {verdict['explanation']}"),
    )


class BadLines:
    """Reports each unreadable line as it is met, and sets the exit status at the end."""

    def __init__(self) -> None:
        self.count = 0

    def __call__(self, problem: str) -> None:
        self.count += 1
        say(problem)

    def finish(self) -> None:
        if self.count:
            say(f"pamas: skipped {self.count:,} unreadable line{'s' * (self.count > 1)}")
            raise typer.Exit(EXIT_BAD_LINES)
