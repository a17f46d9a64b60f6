"""`pamas score`."""

from pathlib import Path
from typing import Annotated

import typer

from pamas.cli.inputs import Inputs
from pamas.cli.options import Config, FeedFormat, Files
from pamas.cli.terminal import say, say_images, say_notes, write_verdicts
from pamas.collector import collecting_seldom
from pamas.feeds.files import read_bytes
from pamas.images.on_files import ImageHasher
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
    flags_only: Annotated[
        bool, typer.Option("--flags-only", help="Print only flags and retractions. It is faster.")
    ] = False,
    feed_format: FeedFormat = None,
    config: Config = None,
) -> None:
    """Score files of posts and labels: one JSON verdict a line on standard output."""
    if model and state:
        raise typer.BadParameter("to put a model in a state folder, use `pamas model import`")
    settings = load_settings(config, format=feed_format)
    inputs = Inputs(settings)
    with (
        collecting_seldom(),
        ImageHasher(settings) as hasher,
        Replay(settings, state, flags_only) as engine,
    ):
        if model:
            engine.import_model(read_bytes(model))
        blocks = inputs.blocks(files, inputs.reader.read_json)
        engine.resume(blocks, write_verdicts, hasher.add_hashes)
        is_calibrated = engine.model.decision_maker.cut.is_calibrated
    flagged, passed = engine.counts["verdict", "flag"], engine.counts["verdict", "pass"]
    say(f"Posts scored: {flagged + passed:,}; flagged: {flagged:,}.")
    if flagged + passed and not is_calibrated:
        say(
            "Too few labels are learned, so these verdicts are only a ranking. A post's own "
            "`label` is not read here: `pamas train` learns from it, for --model."
        )
    if found := engine.counts["campaign", "suspected"]:
        hint = f"; `pamas campaigns --state {state}` lists them" if state else ""
        say(f"Campaigns suspected: {found:,}{hint}.")
    say_images(hasher.counts)
    say_notes(engine.counts)
    inputs.finish()
