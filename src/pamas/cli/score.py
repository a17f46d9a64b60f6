"""`pamas score` and `review`."""

from pathlib import Path
from typing import Annotated

import typer

from pamas.cli.inputs import Files, Inputs, file_option, input_files
from pamas.cli.kafka import MetricsPort, ServeShadow, Verbose, serve
from pamas.cli.options import Brokers, Config, FeedFormat, option, switch
from pamas.cli.terminal import say, say_images, say_notes, write_verdicts
from pamas.collector import collecting_seldom
from pamas.feeds.files import read_bytes
from pamas.images.on_files import ImageHasher
from pamas.replay import Replay
from pamas.settings import Settings, load_settings


def score(
    files: Files,
    state: Annotated[
        Path | None, option("DIR", "Keep what is counted and learned here, for later runs.")
    ] = None,
    model: Annotated[Path | None, file_option("Start from this model.", exists=True)] = None,
    flags_only: Annotated[
        bool, switch("--flags-only", "Print only flags and retractions. It is faster.")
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


def review(
    files: Annotated[
        list[Path] | None,
        input_files("Score and review these, without Kafka; - is standard input.", "[FILE...]"),
    ] = None,
    state: Annotated[
        Path | None, option("DIR", "With files: keep the state, queue and budget here.")
    ] = None,
    feed_format: FeedFormat = None,
    brokers: Brokers = None,
    metrics_port: MetricsPort = None,
    verbose: Verbose = False,
    shadow: ServeShadow = False,
    config: Config = None,
) -> None:
    """Review posts with language models, evidence or a student. Start more to share the load."""
    if state and not files:
        raise typer.BadParameter("--state goes with files; on Kafka a reviewer keeps no folder")
    flags = {"format": feed_format, "metrics": {"port": metrics_port}, "shadow": shadow or None}
    settings = load_settings(config, brokers=brokers, **flags)
    if files:
        _review_files(settings, files, state)
    else:
        from pamas.stream.services.reviewer import run_reviewer

        serve(run_reviewer(settings), verbose)


def _review_files(settings: Settings, files: list[Path], state: Path | None) -> None:
    from pamas.review.methods.methods import open_reviewing_method
    from pamas.review.on_files import review_events

    inputs = Inputs(settings)
    with ImageHasher(settings) as hasher, Replay(settings, state) as engine:
        blocks = inputs.blocks(files, inputs.reader.read_json)
        method = open_reviewing_method(settings)
        done = review_events(engine, method, blocks, write_verdicts, prepare=hasher.add_hashes)
    counts = engine.counts
    checked = counts["review", "to_check"]
    say(
        f"Posts scored: {counts['verdict', 'flag'] + counts['verdict', 'pass']:,}; "
        f"uncertain: {counts['review', 'requested']:,}; "
        + (f"only checked: {checked:,}; " if checked else "")
        + f"verdicts turned by a review: {counts['review', 'turned']:,}."
    )
    if done:
        outcomes = (f"{name.replace('_', ' ')} {count:,}" for name, count in sorted(done.items()))
        say(f"Review: {'; '.join(outcomes)}.")
    if done["waiting"]:
        later = "The next run" if state else "With --state, the next run"
        say(f"Posts wait while the budget is spent or the server fails. {later} takes them up.")
    say_images(hasher.counts)
    say_notes(counts)
    inputs.finish()
