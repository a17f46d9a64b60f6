"""`pamas review`."""

from pathlib import Path
from typing import Annotated

import typer

from pamas.cli.inputs import Inputs
from pamas.cli.options import Brokers, Config, FeedFormat, input_files
from pamas.cli.serving import MetricsPort, ServeShadow, Verbose, serve
from pamas.cli.terminal import say, say_images, say_notes, write_verdicts
from pamas.images.on_files import ImageHasher
from pamas.replay import Replay
from pamas.settings import Settings, load_settings


def review(
    files: Annotated[
        list[Path] | None,
        input_files("Score and review these, without Kafka; - is standard input.", "[FILE...]"),
    ] = None,
    state: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="With files: keep the state, queue and budget here."),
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
    metrics = {"port": metrics_port}
    settings = load_settings(
        config, format=feed_format, brokers=brokers, metrics=metrics, shadow=shadow or None
    )
    if files:
        _review_files(settings, files, state)
    else:
        from pamas.stream.services.reviewer import run_reviewer

        serve(run_reviewer(settings), verbose)


def _review_files(settings: Settings, files: list[Path], state: Path | None) -> None:
    from pamas.review.on_files import review_events
    from pamas.review.service.screen import open_reviewing_method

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
