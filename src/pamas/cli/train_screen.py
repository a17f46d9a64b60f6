"""`pamas train-screen`."""

from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer

from pamas.cli.terminal import BadLines, say
from pamas.feeds.files import write_bytes


class ScreenTask(StrEnum):
    CHECKWORTHY = "checkworthy"
    VERIFIABLE = "verifiable"


def train_screen(
    file: Annotated[
        Path,
        typer.Argument(help="JSON Lines of posts with a `label`.", exists=True, dir_okay=False),
    ],
    out: Annotated[Path, typer.Option(metavar="FILE", dir_okay=False, help="Where to write it.")],
    task: Annotated[
        ScreenTask, typer.Option(help="The labels are this word, or not_ and this word.")
    ] = ScreenTask.CHECKWORTHY,
) -> None:
    """Learn from FILE which posts are worth a review by language models."""
    from pamas.review.inputs import read_examples
    from pamas.review.methods.learned_screen import LearnedScreen

    bad_lines = BadLines()
    examples = read_examples(file, task.value, bad_lines)
    write_bytes(out, LearnedScreen.train(examples).encode())
    say(f"Learned from {len(examples):,} posts. Name {out} in the setting review.screen_file.")
    bad_lines.finish()
