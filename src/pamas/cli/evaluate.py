"""`pamas evaluate`."""

from dataclasses import asdict
from enum import StrEnum
from itertools import chain
from pathlib import Path
from typing import Annotated

import typer

from pamas.cli.evaluate_review import (
    LimitOption,
    ReviewOption,
    TaskOption,
    UndatedOption,
    evaluate_review,
)
from pamas.cli.inputs import Inputs
from pamas.cli.options import AsJson, Config, Engagement, FeedFormat
from pamas.cli.terminal import print_json, say, say_images
from pamas.delayed_labels import DEFAULT_DELAY, Row, without_engagement
from pamas.file_images import ImageHasher
from pamas.files import write_bytes
from pamas.settings import load_settings

LabelledFile = Annotated[
    Path, typer.Argument(help="A file of posts with a `label`.", exists=True, dir_okay=False)
]

_TITLES = {"auc": "AUC", "macro_f1": "macro-F1", "brier_score": "Brier score"}


class Unit(StrEnum):
    POST = "post"
    AUTHOR = "author"


def evaluate(
    train: LabelledFile,
    test: Annotated[
        Path | None,
        typer.Argument(
            help="Later ones; by default, the last third of TRAIN.", exists=True, dir_okay=False
        ),
    ] = None,
    delay: Annotated[
        int | None,
        typer.Option(min=0, metavar="N", help="Each label comes N posts late (200 if not given)."),
    ] = None,
    frozen: Annotated[
        bool, typer.Option("--frozen", help="Learn all of TRAIN's labels and none of TEST's.")
    ] = False,
    by: Annotated[Unit, typer.Option(help="Judge each author by their last verdict.")] = Unit.POST,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE", dir_okay=False, help="Write an HTML page too.")
    ] = None,
    base_rate: Annotated[
        float, typer.Option(min=1e-6, max=0.99, help="Your feed's deceptive share, for the report.")
    ] = 0.02,
    review: ReviewOption = None,
    task: TaskOption = None,
    limit: LimitOption = None,
    undated_evidence: UndatedOption = False,
    engagement: Engagement = False,
    as_json: AsJson = False,
    feed_format: FeedFormat = None,
    config: Config = None,
) -> None:
    """Replay TRAIN and then TEST, and measure the verdicts on TEST."""
    from pamas.evaluation.figures import measure
    from pamas.evaluation.report import render
    from pamas.evaluation.run import by_author, evaluate

    if frozen and delay is not None:
        raise typer.BadParameter("give either --delay or --frozen")
    if review and (frozen or delay is not None or report or by is not Unit.POST):
        raise typer.BadParameter("--review takes none of --delay, --frozen, --by and --report")
    if not review and (task or limit or undated_evidence):
        raise typer.BadParameter("--task, --limit and --undated-evidence need --review")
    if not frozen and delay is None:
        delay = DEFAULT_DELAY
    settings = load_settings(config, learning={"frozen": False}, format=feed_format)
    if review:
        if test is None:
            raise typer.BadParameter("--review needs both TRAIN and TEST")
        evaluate_review(
            train, test, settings, review, task, limit, engagement, as_json, undated_evidence
        )
        return
    inputs = Inputs(settings)

    def read(path: Path) -> list[Row]:
        rows = chain.from_iterable(inputs.blocks([path], inputs.reader.read_labelled))
        kept = list(rows if engagement else without_engagement(rows))
        posts = hasher.add_hashes(post for post, _ in kept)
        return [(post, label) for post, (_, label) in zip(posts, kept, strict=True)]

    with ImageHasher(settings) as hasher:
        earlier, later = (read(train), read(test)) if test else _split(read(train))
        run = evaluate(earlier, later, settings, delay)
    say_images(hasher.counts)
    outcomes = by_author(run.outcomes) if by is Unit.AUTHOR else run.outcomes
    figures = asdict(measure(outcomes))
    figures = {f"{by}s": figures.pop("judged")} | figures
    method = "Frozen after train" if frozen else f"Labels {delay} posts late"
    if as_json:
        print_json({"mode": "frozen" if frozen else "delayed", "delay": delay, "by": by} | figures)
    else:
        print(method)
        for name, value in figures.items():
            print(f"  {_TITLES.get(name, name.replace('_', ' ')):18} {_shown(value)}")
    if report:
        write_bytes(report, render(run, outcomes, settings.policy, base_rate, method, by).encode())
        say(f"The report is in {report}.")
    inputs.finish()


def _split(rows: list[Row]) -> tuple[list[Row], list[Row]]:
    middle = 2 * len(rows) // 3
    say(
        f"With no TEST, the file's last {len(rows) - middle:,} posts of {len(rows):,} are measured."
    )
    return rows[:middle], rows[middle:]


def _shown(value: float | None) -> str:
    if value is None:
        return "needs both classes"
    return f"{value:,}" if isinstance(value, int) else f"{value:.3f}"
