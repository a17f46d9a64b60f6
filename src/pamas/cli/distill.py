"""`pamas distill`."""

from functools import partial
from itertools import chain
from pathlib import Path
from typing import Annotated

import typer

from pamas.cli.inputs import Inputs
from pamas.cli.options import Brokers, Config, FeedFormat, Folder, input_files
from pamas.cli.terminal import print_table, say
from pamas.review.student import Form, Recipe
from pamas.settings import load_settings

EXIT_NOT_PROMOTED = 3

_USUAL = Recipe()


def distill(
    out: Annotated[
        Path, typer.Option(metavar="DIR", file_okay=False, help="The student's folder.")
    ],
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
    model: Annotated[
        str, typer.Option(metavar="NAME|FOLDER", help="The pretrained encoder.")
    ] = _USUAL.model,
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
        list[str] | None, typer.Option(metavar="NAME", help="Leave out this source's labels.")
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
