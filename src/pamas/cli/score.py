"""`pamas score`."""

import sys
from pathlib import Path
from typing import Annotated

import orjson
import typer

from pamas.cli.options import Config, Files
from pamas.cli.terminal import BadLines, say
from pamas.files import read_records
from pamas.parsing import parse_event
from pamas.records import Verdict
from pamas.replay import Replay
from pamas.settings import load_settings

_NOTES = {
    ("post", "duplicate"): "skipped because their ids were seen before",
    ("post", "future_dated"): "scored as undated because they are dated in the future",
    ("label", "before_post"): "held for a post not yet seen",
}


def score(
    files: Files,
    state: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Keep what is counted and learned here, for later runs."),
    ] = None,
    config: Config = None,
) -> None:
    """Score files of posts and labels: one JSON verdict a line on standard output."""
    bad_lines = BadLines()
    with Replay(load_settings(config), state) as engine:
        for events in read_records(files, parse_event, bad_lines):
            engine.feed(events, _write)
    flagged, passed = engine.counts["verdict", "flag"], engine.counts["verdict", "pass"]
    say(f"Posts scored: {flagged + passed:,}; flagged: {flagged:,}.")
    for (kind, outcome), note in _NOTES.items():
        if count := engine.counts[kind, outcome]:
            say(f"{kind.capitalize()}s {note}: {count:,}.")
    bad_lines.finish()


def _write(verdicts: list[Verdict]) -> None:
    lines = [orjson.dumps(verdict, option=orjson.OPT_APPEND_NEWLINE) for verdict in verdicts]
    sys.stdout.buffer.write(b"".join(lines))
    sys.stdout.buffer.flush()
