"""`pamas evaluate`."""

from functools import partial
from itertools import chain
from math import isfinite
from pathlib import Path
from typing import Annotated, Any, Literal

import typer

from pamas.cli.evaluate_review import evaluate_review
from pamas.cli.inputs import Inputs
from pamas.cli.options import AsJson, Config, Engagement, FeedFormat
from pamas.cli.terminal import print_json, say, say_images
from pamas.feeds.delayed_labels import DEFAULT_DELAY, Row, without_engagement
from pamas.feeds.files import write_bytes
from pamas.images.on_files import ImageHasher
from pamas.review.methods.records import Task
from pamas.settings import load_settings
from pamas.settings.review import MethodName

_budget_option = partial(
    typer.Option, rich_help_panel="Moderators who label only what they are shown"
)
LabelledFile = Annotated[
    Path, typer.Argument(help="A file of posts with a `label`.", exists=True, dir_okay=False)
]


def _check_budget(budget: float | None) -> float | None:
    if budget is not None and not (isfinite(budget) and 0 <= budget <= 100):
        raise typer.BadParameter("give the decisions for every 100 posts, from 0 to 100")
    return budget


def _check_share(share: float | None) -> float | None:
    if share is not None and not 0 < share < 1:
        raise typer.BadParameter("give a share above 0 and below 1, such as 0.03 for 3%")
    return share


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
        typer.Option(
            min=0, metavar="N", help="Each label comes N posts late (200; 100 with a budget)."
        ),
    ] = None,
    frozen: Annotated[
        bool, typer.Option("--frozen", help="Learn all of TRAIN's labels and none of TEST's.")
    ] = False,
    by: Annotated[
        Literal["post", "author"], typer.Option(help="Judge each author by their last verdict.")
    ] = "post",
    report: Annotated[
        Path | None, typer.Option(metavar="FILE", dir_okay=False, help="Write an HTML page too.")
    ] = None,
    base_rate: Annotated[
        float, typer.Option(min=1e-6, max=0.99, help="Your feed's deceptive share, for the report.")
    ] = 0.02,
    budget: Annotated[
        float | None,
        _budget_option(
            metavar="N",
            callback=_check_budget,
            help="They decide N posts in every 100 (6 if only another of these options is given).",
        ),
    ] = None,
    first_decisions: Annotated[
        int | None,
        _budget_option(min=0, metavar="N", help="And N more at the start (50 by default)."),
    ] = None,
    removals_only: Annotated[
        bool, _budget_option("--removals-only", help="Only deceptive labels come back.")
    ] = False,
    known_bad: Annotated[
        int | None,
        _budget_option(
            min=0,
            metavar="N",
            help="First send N deceptive posts by other authors, with their labels.",
        ),
    ] = None,
    thin: Annotated[
        float | None,
        _budget_option(
            metavar="SHARE",
            callback=_check_share,
            help="Drop deceptive posts at random until they are this share, such as 0.03.",
        ),
    ] = None,
    seed: Annotated[
        int | None, _budget_option(metavar="N", help="Fixes what --thin and --known-bad draw.")
    ] = None,
    review: Annotated[
        MethodName | None, typer.Option(help="Measure this review method, on your own endpoints.")
    ] = None,
    task: Annotated[
        Task | None, typer.Option(help="What --review asks (disinformation if not given).")
    ] = None,
    limit: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Review only the first N posts of TEST.")
    ] = None,
    undated_evidence: Annotated[
        bool,
        typer.Option(
            "--undated-evidence",
            help="Use evidence even if it, or the post, has no date to compare.",
        ),
    ] = False,
    engagement: Engagement = False,
    as_json: AsJson = False,
    feed_format: FeedFormat = None,
    config: Config = None,
) -> None:
    """Replay TRAIN and then TEST, and measure the verdicts on TEST; with a budget, on both."""
    from pamas.evaluation.moderation import Moderators
    from pamas.evaluation.modes import Sampling, with_every_label, with_moderators
    from pamas.evaluation.report import render
    from pamas.evaluation.summary import as_record, as_text

    staff = _given(
        budget=budget, first_decisions=first_decisions, removals_only=removals_only or None
    )
    sampling = _given(thin=thin, known_bad=known_bad, seed=seed)
    has_budget = bool(staff or sampling)
    if seed is not None and thin is None and not known_bad:
        raise typer.BadParameter("--seed needs --thin or --known-bad")
    if has_budget and (review or frozen or by != "post"):
        named = next(iter(staff | sampling)).replace("_", "-")
        raise typer.BadParameter(f"--{named} takes none of --frozen, --by and --review")
    if frozen and delay is not None:
        raise typer.BadParameter("give either --delay or --frozen")
    if review and (frozen or delay is not None or report or by != "post"):
        raise typer.BadParameter("--review takes none of --delay, --frozen, --by and --report")
    if not review and (task or limit or undated_evidence):
        raise typer.BadParameter("--task, --limit and --undated-evidence need --review")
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
        earlier, later = (read(train), read(test)) if test else ([], read(train))
    say_images(hasher.counts)
    if has_budget:
        moderators = Moderators(**staff, **_given(delay=delay))
        result = with_moderators(earlier, later, settings, moderators, Sampling(**sampling))
    else:
        earlier, later = (earlier, later) if test else _split(later)
        delay = DEFAULT_DELAY if delay is None and not frozen else delay
        result = with_every_label(earlier, later, settings, delay, by)
    if as_json:
        print_json(as_record(result))
    else:
        print(as_text(result))
    if report:
        write_bytes(report, render(result, settings.policy, base_rate).encode())
        say(f"The report is in {report}.")
    inputs.finish()


def _split(rows: list[Row]) -> tuple[list[Row], list[Row]]:
    middle = 2 * len(rows) // 3
    say(
        f"With no TEST, the file's last {len(rows) - middle:,} posts of {len(rows):,} are measured."
    )
    return rows[:middle], rows[middle:]


def _given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}
