"""`pamas train`, `train-screen` and `distill`."""

from functools import partial
from itertools import chain, islice
from pathlib import Path
from typing import Annotated, Literal

import typer

from pamas.agents.versions.codec import export_model
from pamas.cli.inputs import Files, Inputs, file_option, input_file, input_files
from pamas.cli.options import Brokers, Config, Engagement, FeedFormat, Folder, option
from pamas.cli.terminal import BadLines, print_table, say, say_images, say_notes
from pamas.errors import PamasError
from pamas.feeds.delayed_labels import DEFAULT_DELAY, with_delayed_labels, without_engagement
from pamas.feeds.files import write_bytes
from pamas.images.on_files import ImageHasher
from pamas.replay import Replay
from pamas.review.student import Form, Recipe
from pamas.settings import load_settings

_DEFAULT_OUTPUT = Path("model.pamas")
EXIT_NOT_PROMOTED = 3

_USUAL = Recipe()


def train(
    files: Files,
    output: Annotated[
        Path | None, file_option(f"The model file to write; without --state, {_DEFAULT_OUTPUT}.")
    ] = None,
    state: Annotated[
        Path | None, option("DIR", "Keep the model and all history here, for `score`.")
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
        kept = rows if engagement else without_engagement(rows)
        events = with_delayed_labels(kept, DEFAULT_DELAY)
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
    file: Annotated[Path, input_file("JSON Lines of posts with a `label`.")],
    out: Annotated[Path, file_option("Where to write it.")],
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


def distill(
    out: Annotated[Path, option("DIR", "The student's folder.", file_okay=False)],
    files: Annotated[
        list[Path] | None,
        input_files(
            "Posts, labels and verdicts, in place of a state; - is standard input.", "[FILE...]"
        ),
    ] = None,
    state: Folder = None,
    form: Annotated[
        Form,
        typer.Option(help="Read the post alone, or also a review's image summary and reasons."),
    ] = "post",
    model: Annotated[str, option("NAME|FOLDER", "The pretrained encoder.")] = _USUAL.model,
    device: Annotated[str, typer.Option(help="auto, cpu, cuda, cuda:1, mps...")] = "auto",
    epochs: Annotated[int, typer.Option(min=1, help="Passes over the posts.")] = _USUAL.epochs,
    min_steps: Annotated[
        int, typer.Option(min=1, help="A small archive gets more passes, up to so many batches.")
    ] = _USUAL.min_steps,
    rate: Annotated[float, typer.Option(help="The peak learning rate.")] = _USUAL.rate,
    post_tokens: Annotated[
        int, typer.Option(min=8, help="How much of a post is read.")
    ] = _USUAL.post_tokens,
    ignore_source: Annotated[
        list[str] | None, option("NAME", "Leave out this source's labels.")
    ] = None,
    feed_format: FeedFormat = None,
    brokers: Brokers = None,
    config: Config = None,
) -> None:
    """Train a small model on past reviews and labels, and promote it if it wins."""
    from pamas.review.distillation import archives, run

    if files and state:
        raise typer.BadParameter("give files or --state, not both")
    if not 0 < rate < 1:
        raise typer.BadParameter("--rate is between 0 and 1")
    settings = load_settings(config, format=feed_format, brokers=brokers)
    inputs, ignored = Inputs(settings), ignore_source or ()
    if files:
        blocks = inputs.blocks(files, partial(archives.read_line, inputs.reader))
        trusted = settings.learning.trusted_sources
        archive = archives.from_lines(chain.from_iterable(blocks), ignored, trusted)
    elif state:
        archive = archives.from_folder(state, ignored)
    else:
        archive = archives.from_kafka(settings, ignored)
    recipe = Recipe(form, model, epochs, min_steps, rate, post_tokens)
    manifest, is_promoted, folder = run.distill(archive, out, recipe, device, say)

    rows = [
        {
            "rival": bout.rival,
            "labels": bout.labels,
            "student's accuracy": round(bout.ours.accuracy, 3),
            "rival's accuracy": round(bout.theirs.accuracy, 3),
            "student's macro-F1": round(bout.ours.macro_f1, 3),
            "rival's macro-F1": round(bout.theirs.macro_f1, 3),
            "won": bout.is_won,
        }
        for bout in manifest.bouts
    ]
    print_table(f"Student {manifest.name} ({manifest.precision}) on held-back human labels", rows)
    if not is_promoted:
        rivals = " or ".join(bout.rival for bout in manifest.bouts if not bout.is_won)
        say(f"Not promoted: it did not beat {rivals}. It is kept aside in {folder}.")
        raise typer.Exit(EXIT_NOT_PROMOTED)
    setting = "review.student_dir" if form == "post" else "review.evidence.student_dir"
    say(f"Promoted. Name {folder} in the setting {setting}, and restart the reviewers.")
    inputs.finish()
