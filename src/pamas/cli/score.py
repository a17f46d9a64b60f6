"""`pamas score`."""

from pathlib import Path
from typing import Annotated

import typer

from pamas.cli.options import Config, Files
from pamas.cli.terminal import BadLines, say, say_notes, write_verdicts
from pamas.files import read_bytes, read_records
from pamas.parsing import parse_event
from pamas.replay import Replay
from pamas.settings import load_settings


def score(
    files: Files,
    state: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Keep what is counted and learned here, for later runs."),
    ] = None,
    model: Annotated[
        Path | None,
        typer.Option(metavar="FILE", exists=True, dir_okay=False, help="Start from this model."),
    ] = None,
    config: Config = None,
) -> None:
    """Score files of posts and labels: one JSON verdict a line on standard output."""
    if model and state:
        raise typer.BadParameter("to put a model in a state folder, use `pamas model import`")
    bad_lines = BadLines()
    with Replay(load_settings(config), state) as engine:
        if model:
            engine.import_model(read_bytes(model))
        engine.resume(read_records(files, parse_event, bad_lines), write_verdicts)
    flagged, passed = engine.counts["verdict", "flag"], engine.counts["verdict", "pass"]
    say(f"Posts scored: {flagged + passed:,}; flagged: {flagged:,}.")
    say_notes(engine.counts)
    bad_lines.finish()
