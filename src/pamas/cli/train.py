"""`pamas train` and `train-screen`."""

from itertools import chain, islice
from pathlib import Path
from typing import Annotated, Literal

import typer

from pamas.agents.versions.codec import export_model
from pamas.cli.inputs import Inputs
from pamas.cli.options import Config, Engagement, FeedFormat, Files
from pamas.cli.terminal import BadLines, say, say_images, say_notes
from pamas.errors import PamasError
from pamas.feeds.delayed_labels import DEFAULT_DELAY, with_delayed_labels, without_engagement
from pamas.feeds.files import write_bytes
from pamas.images.on_files import ImageHasher
from pamas.replay import Replay
from pamas.settings import load_settings

_DEFAULT_OUTPUT = Path("model.pamas")


def train(
    files: Files,
    output: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE",
            dir_okay=False,
            help=f"The model file to write; without --state, {_DEFAULT_OUTPUT}.",
        ),
    ] = None,
    state: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Keep the model and all history here, for `score`."),
    ] = None,
    engagement: Engagement = False,
    feed_format: FeedFormat = None,
    config: Config = None,
) -> None:
    """Learn a model from past posts, each with a `label` field or followed by a label event."""
    if output is None and state is None:
        output = _DEFAULT_OUTPUT
        if output.exists():
            raise PamasError(f"{output} exists: to replace it, give --output {output}")
    if output and not output.parent.is_dir():
        raise PamasError(f"cannot write {output}: there is no folder {output.parent}")
    settings = load_settings(config, learning={"frozen": False}, format=feed_format)
    inputs = Inputs(settings)
    rows = chain.from_iterable(inputs.blocks(files, inputs.reader.read_past))
    with ImageHasher(settings) as hasher, Replay(settings, state) as engine:
        events = with_delayed_labels(
            rows if engagement else without_engagement(rows), DEFAULT_DELAY
        )
        blocks = iter(lambda: list(islice(events, 1000)), [])
        engine.resume(blocks, deliver=lambda _: None, prepare=hasher.add_hashes)
        engine.release()
        model = engine.model
    say_images(hasher.counts)
    say_notes(engine.counts)
    if not model.journal.labels:
        raise PamasError('no labels were found: give posts a "label", "deceptive" or "truthful"')
    posts = engine.counts["verdict", "flag"] + engine.counts["verdict", "pass"]
    if not state and engine.counts["label", "deceptive"] >= posts:
        raise PamasError(
            "every post is labelled deceptive, so there is nothing to tell them from: "
            "add a file of ordinary posts from your feed, which need no labels"
        )
    if output:
        write_bytes(output, export_model(model))
    places = " and ".join(str(place) for place in (output, state) if place)
    say(f"The model, learned from {model.journal.labels:,} labels, is in {places}.")
    if not model.decision_maker.cut.is_calibrated:
        say("It is not yet calibrated: that takes 10 labels of each class, or 30 deceptive ones.")
    inputs.finish()


def train_screen(
    file: Annotated[
        Path,
        typer.Argument(help="JSON Lines of posts with a `label`.", exists=True, dir_okay=False),
    ],
    out: Annotated[Path, typer.Option(metavar="FILE", dir_okay=False, help="Where to write it.")],
    task: Annotated[
        Literal["checkworthy", "verifiable"],
        typer.Option(help="The labels are this word, or not_ and this word."),
    ] = "checkworthy",
) -> None:
    """Learn from FILE which posts are worth a review by language models."""
    from pamas.review.inputs import read_examples
    from pamas.review.methods.learned_screen import LearnedScreen

    bad_lines = BadLines()
    examples = read_examples(file, task, bad_lines)
    write_bytes(out, LearnedScreen.train(examples).encode())
    say(f"Learned from {len(examples):,} posts. Name {out} in the setting review.screen_file.")
    bad_lines.finish()
