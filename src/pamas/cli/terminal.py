"""Output for people. Text from a feed is never allowed to act on the terminal."""

import json
import sys
from collections import Counter
from collections.abc import Mapping, Sequence
from contextlib import AbstractContextManager
from typing import Literal

import orjson
import typer
from numba.core.event import Event, Listener, install_listener
from rich.console import Console
from rich.table import Table
from rich.text import Text

from pamas.records import Campaign, Verdict

EXIT_BAD_LINES = 1
EXIT_FAILED = 2

_BAD_LINES_SHOWN = 20
_SHOWN_CHARACTERS = 200

_NOTES = {
    ("budget", "flag_withheld"): "Posts above the model's cut that the budget had no room for",
    ("budget", "undated"): "Posts outside the budget, since no date had been seen to give a day",
    ("event", "already_done"): "Events skipped because the last run on this state began with them",
    ("post", "duplicate"): "Posts skipped because their ids were seen before",
    ("post", "future_dated"): "Posts scored as undated because they are dated in the future",
    ("label", "before_post"): "Labels held for a post not yet seen",
    ("label", "from_revoked_source"): "Labels refused because their source is revoked",
    ("campaign_label", "unknown_campaign"): "Labels skipped because their campaign is unknown",
    ("example", "held_back"): "Labels not learned because their source is out of step with others",
}
_STYLES = {"flag": "bold red", "retract": "bold yellow", "pass": "green"}
_STATUSES = {"suspected": "bold yellow", "deceptive": "bold red"}


def printable(text: str) -> str:
    r"""Escape control and direction-changing characters.

    >>> printable("red\x1b[31m")
    'red\\x1b[31m'
    """
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in text)


def excerpt(value: object) -> object:
    is_long = isinstance(value, str) and len(value) > _SHOWN_CHARACTERS
    return f"{str(value)[:_SHOWN_CHARACTERS]}…" if is_long else value


def say(message: str) -> None:
    print(printable(message), file=sys.stderr)


def say_notes(counts: Counter[tuple[str, str]]) -> None:
    """Say what became of the input that was not simply scored or learned."""
    for kind, note in _NOTES.items():
        if counts[kind]:
            say(f"{note}: {counts[kind]:,}.")


def say_images(counts: Counter[str]) -> None:
    if counts:
        skipped = {cause: count for cause, count in counts.most_common() if cause != "hashed"}
        causes = "; ".join(f"{cause.replace('_', ' ')} {n:,}" for cause, n in skipped.items())
        totals = f"Images hashed: {counts['hashed']:,}; skipped: {sum(skipped.values()):,}"
        say(f"{totals} ({causes})." if causes else f"{totals}.")


def print_json(data: object) -> None:
    print(orjson.dumps(data).decode())


def printable_json(data: object) -> str:
    r"""JSON itself escapes only some of the characters that a terminal acts on.

    >>> print(printable_json(["é"]), printable_json(["\x9b2J"]))
    ["é"] ["\u009b2J"]
    """
    text = orjson.dumps(data).decode()
    return text if text.isprintable() else json.dumps(data, separators=(",", ":"))


def write_verdicts(verdicts: list[Verdict]) -> None:
    lines = [orjson.dumps(verdict, option=orjson.OPT_APPEND_NEWLINE) for verdict in verdicts]
    sys.stdout.buffer.write(b"".join(lines))
    sys.stdout.buffer.flush()


def print_table(title: str, rows: Sequence[Mapping[str, object]], if_empty: str = "none") -> None:
    """A column for each key; one whose first key is blank needs no headings."""
    console = Console(highlight=False)
    console.print(Text.assemble((title, "bold"), "" if rows else f": {if_empty}"))
    if rows:
        table = Table(box=None, show_header="" not in rows[0], header_style="dim")
        for name, value in rows[0].items():
            is_figure = type(value) in (int, float) and "" not in rows[0]
            side: Literal["left", "right"] = "right" if is_figure else "left"
            table.add_column(name.replace("_", " "), overflow="fold", justify=side)
        for row in rows:
            table.add_row(*(Text(printable(_cell(value))) for value in row.values()))
        console.print(table)
    console.print()


def print_fields(title: str, fields: Mapping[str, object]) -> None:
    print_table(title, [{"": name, "value": value} for name, value in fields.items()])


def _cell(value: object) -> str:
    match value:
        case None:
            return "-"
        case bool():
            return "yes" if value else "no"
        case float():
            return f"{value:.12g}"
        case list() | tuple():
            return ", ".join(map(_cell, value))
        case dict():
            return ", ".join(f"{name} {_cell(each)}" for name, each in value.items())
    return str(value)


def verdict_line(verdict: Verdict) -> Text:
    author = f" by {verdict['author_id']}" if verdict["author_id"] else ""
    return Text.assemble(
        (f"{verdict['action'].upper():8}", _STYLES[verdict["action"]]),
        f"{verdict['probability']:4.0%}  ",
        (printable(verdict["post_id"]), "bold"),
        printable(f"{author}: {verdict['explanation']}"),
    )


def campaign_item(campaign: Campaign) -> Text:
    status, first, last = campaign["status"], campaign["first_at"], campaign["last_at"]
    return Text.assemble(
        (f"{status.upper():10}", _STATUSES.get(status, "green")),
        f"{campaign['probability']:4.0%}  ",
        (campaign["campaign_id"], "bold"),
        f"  {first} to {last}" if first else "",
        f"\n  {printable(campaign['explanation'])}",
    )


class BadLines:
    """Reports the first unreadable lines as they are met, and sets the exit status at the end."""

    def __init__(self) -> None:
        self.count = 0

    def __call__(self, problem: str) -> None:
        self.count += 1
        if self.count <= _BAD_LINES_SHOWN:
            say(problem)
        elif self.count == _BAD_LINES_SHOWN + 1:
            say("Further unreadable lines are only counted.")

    def finish(self) -> None:
        if self.count:
            say(f"pamas: skipped {self.count:,} unreadable line{'s' * (self.count > 1)}")
            raise typer.Exit(EXIT_BAD_LINES)


class _Notice(Listener):
    """Tells a person at a terminal why a first run is slow."""

    def __init__(self) -> None:
        # Anywhere else, standard error may be a log of JSON lines.
        self._is_due = sys.stderr.isatty()

    def on_start(self, event: Event) -> None:
        if self._is_due:
            self._is_due = False
            say("Compiling the engine, which can take half a minute. Later runs reuse it.")

    def on_end(self, event: Event) -> None:
        pass


def notice_of_compiling() -> AbstractContextManager[object]:
    """Numba sends this event only for code that its cache lacks."""
    listening: AbstractContextManager[object] = install_listener("numba:compile", _Notice())
    return listening
