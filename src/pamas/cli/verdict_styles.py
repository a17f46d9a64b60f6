"""The forms in which `pamas watch` prints a verdict."""

import csv
import re
import sys
from collections.abc import Callable, Mapping
from datetime import UTC, datetime
from enum import StrEnum
from functools import partial

import typer
from rich.console import Console

from pamas.cli.terminal import printable, printable_json, say, verdict_line
from pamas.records import Verdict

# Takes a verdict and the time at which it was published.
Printer = Callable[[Verdict, float], None]

_COLUMNS = ["post_id", "author_id", "revision", "cause", "action", "probability"]
_COLUMNS += ["model_version", "explanation", "campaign_id"]
# Where the list separator is a semicolon, a spreadsheet starts a cell after each one too.
_BEFORE_FORMULA = re.compile(r'(^|;)(?=[\s"]*[=+\-@＝＋－＠])')
_DID = re.compile(r"did:[a-z]+:[A-Za-z0-9._:%-]*[A-Za-z0-9._-]")
_URI = re.compile(r"[a-z][a-z0-9+.-]*:\S+")


class Style(StrEnum):
    TEXT = "text"
    JSON = "json"
    CSV = "csv"
    ATPROTO = "atproto"


def printer(style: Style, src: str | None) -> Printer:
    if (style is Style.ATPROTO) != (src is not None):
        raise typer.BadParameter("--as atproto and --src DID go together")
    if src is not None:
        if not _DID.fullmatch(src):
            raise typer.BadParameter("--src takes a DID, such as did:web:labels.example.org")
        return partial(_print_label, src)
    if style is Style.JSON:
        return lambda verdict, _: print(printable_json(verdict), flush=True)
    if style is Style.CSV:
        print(",".join(("published_at", *_COLUMNS)), flush=True)
        return _print_row
    console = Console(soft_wrap=True)
    return lambda verdict, _: console.print(verdict_line(verdict))


def _print_row(verdict: Verdict, published_at: float) -> None:
    fields: Mapping[str, object] = verdict
    cells = [_iso(published_at), *(_harmless(fields.get(name)) for name in _COLUMNS)]
    csv.writer(sys.stdout, quoting=csv.QUOTE_NONNUMERIC, lineterminator="\n").writerow(cells)
    sys.stdout.flush()


def _harmless(cell: object) -> object:
    return _BEFORE_FORMULA.sub(r"\1'", printable(cell)) if isinstance(cell, str) else cell


def _print_label(src: str, verdict: Verdict, published_at: float) -> None:
    if verdict["action"] == "pass":
        return
    if not _URI.fullmatch(verdict["post_id"]):
        say(f"skipped {verdict['id']}: a label needs a post whose id is a URI")
        return
    label = {
        "ver": 1,
        "src": src,
        "uri": verdict["post_id"],
        "val": "deceptive",
        "neg": verdict["action"] == "retract",
        "cts": _iso(published_at),
    }
    print(printable_json(label), flush=True)


def _iso(seconds: float) -> str:
    moment = datetime.fromtimestamp(seconds, UTC)
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z")
