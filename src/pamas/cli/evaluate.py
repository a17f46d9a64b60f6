"""`pamas evaluate`."""

import asyncio
from dataclasses import asdict
from functools import partial
from itertools import chain
from math import isfinite
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from msgspec.structs import replace

from pamas.cli.inputs import Inputs, file_option, input_file
from pamas.cli.options import AsJson, Config, Engagement, FeedFormat, option, switch
from pamas.cli.terminal import BadLines, print_json, say, say_images
from pamas.errors import PamasError
from pamas.feeds.delayed_labels import DEFAULT_DELAY, Row, without_engagement
from pamas.feeds.files import write_bytes
from pamas.images.on_files import ImageHasher
from pamas.review.evidence.records import Hindsight
from pamas.review.methods.records import Brief, Opinion, Task
from pamas.settings import Settings, load_settings
from pamas.settings.review import MethodName

_BUDGET = "Moderators who label only what they are shown"
_budget_option = partial(option, rich_help_panel=_BUDGET)
_PROGRESS_EVERY = 10
_TITLES = {"macro_f1": "macro-F1", "tokens_saved_pct": "tokens saved, %"}


def _check_budget(budget: float | None) -> float | None:
    if budget is not None and not (isfinite(budget) and 0 <= budget <= 100):
        raise typer.BadParameter("give the decisions for every 100 posts, from 0 to 100")
    return budget


def _check_share(share: float | None) -> float | None:
    if share is not None and not 0 < share < 1:
        raise typer.BadParameter("give a share above 0 and below 1, such as 0.03 for 3%")
    return share


def evaluate(
    train: Annotated[Path, input_file("A file of posts with a `label`.")],
    test: Annotated[
        Path | None, input_file("Later ones; by default, the last third of TRAIN.")
    ] = None,
    delay: Annotated[
        int | None, option("N", "Each label comes N posts late (200; 100 with a budget).", min=0)
    ] = None,
    frozen: Annotated[
        bool, switch("--frozen", "Learn all of TRAIN's labels and none of TEST's.")
    ] = False,
    by: Annotated[
        Literal["post", "author"], typer.Option(help="Judge each author by their last verdict.")
    ] = "post",
    report: Annotated[Path | None, file_option("Write an HTML page too.")] = None,
    base_rate: Annotated[
        float, typer.Option(min=1e-6, max=0.99, help="Your feed's deceptive share, for the report.")
    ] = 0.02,
    budget: Annotated[
        float | None,
        _budget_option(
            "N",
            "They decide N posts in every 100 (6 if only another of these options is given).",
            callback=_check_budget,
        ),
    ] = None,
    first_decisions: Annotated[
        int | None, _budget_option("N", "And N more at the start (50 by default).", min=0)
    ] = None,
    removals_only: Annotated[
        bool, switch("--removals-only", "Only deceptive labels come back.", rich_help_panel=_BUDGET)
    ] = False,
    known_bad: Annotated[
        int | None,
        _budget_option(
            "N", "First send N deceptive posts by other authors, with their labels.", min=0
        ),
    ] = None,
    thin: Annotated[
        float | None,
        _budget_option(
            "SHARE",
            "Drop deceptive posts at random until they are this share, such as 0.03.",
            callback=_check_share,
        ),
    ] = None,
    seed: Annotated[
        int | None, _budget_option("N", "Fixes what --thin and --known-bad draw.")
    ] = None,
    review: Annotated[
        MethodName | None, typer.Option(help="Measure this review method, on your own endpoints.")
    ] = None,
    task: Annotated[
        Task | None, typer.Option(help="What --review asks (disinformation if not given).")
    ] = None,
    limit: Annotated[
        int | None, option("N", "Review only the first N posts of TEST.", min=1)
    ] = None,
    undated_evidence: Annotated[
        bool,
        switch(
            "--undated-evidence", "Use evidence even if it, or the post, has no date to compare."
        ),
    ] = False,
    engagement: Engagement = False,
    as_json: AsJson = False,
    feed_format: FeedFormat = None,
    config: Config = None,
) -> None:
    """Replay TRAIN and then TEST, and measure the verdicts on TEST; with a budget, on both."""
    from pamas.evaluation.modes import Sampling, with_every_label, with_moderators
    from pamas.evaluation.report import as_record, as_text, render
    from pamas.evaluation.run import Moderators

    staff = _given(budget=budget, first_decisions=first_decisions)
    staff |= _given(removals_only=removals_only or None)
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
    earlier, later = rows[:middle], rows[middle:]
    say(f"With no TEST, the file's last {len(later):,} posts of {len(rows):,} are measured.")
    return earlier, later


def _given(**options: Any) -> dict[str, Any]:
    return {name: value for name, value in options.items() if value is not None}


def evaluate_review(
    train: Path,
    test: Path,
    settings: Settings,
    name: MethodName,
    task: Task | None = None,
    limit: int | None = None,
    engagement: bool = False,
    as_json: bool = False,
    undated_evidence: bool = False,
) -> None:
    """Only the hierarchy's disinformation task reads `train`, for the fast path's features."""
    from pamas.evaluation.review import Journal, gather_opinions, measure_review
    from pamas.review.inputs import Example, read_examples, replayed_briefs
    from pamas.review.methods.methods import open_method

    asked = task or "disinformation"
    hindsight: Hindsight = "undated" if undated_evidence else "none"
    folder = settings.state_dir / "review-evaluations"
    journal = Journal(folder, settings.review, name, asked, [hindsight, repr(settings.images)])
    bad_lines = BadLines()

    def read(path: Path) -> list[Example]:
        rows = read_examples(path, asked, bad_lines, settings)
        return rows if engagement else [(replace(post, engagement=None), yes) for post, yes in rows]

    if not (examples := read(test)[:limit]):
        raise PamasError(f'the test file has no posts labelled for the task "{asked}"')
    posts = [post for post, _ in examples]
    if (name, asked) == ("hierarchy", "disinformation"):
        briefs = replayed_briefs(read(train), posts, settings)
    else:
        briefs = [Brief(post, topology=settings.topology) for post in posts]
    if name == "evidence" and not undated_evidence:
        undated = sum(post.created_at is None for post in posts)
        say(
            "Only evidence that is dated no later than its post is used"
            + (f", so the {undated:,} posts with no time get none" if undated else "")
            + ". --undated-evidence admits the rest, unless it is known to be later."
        )
    if done := sum(journal.get(brief) is not None for brief in briefs):
        say(f"Resuming: {done:,} of {len(briefs):,} posts are in {journal.path}.")

    def on_progress(count: int) -> None:
        if count > done and count % _PROGRESS_EVERY == 0:
            say(f"Reviewed {count:,} of {len(briefs):,} posts.")

    async def run() -> tuple[str, list[Opinion]]:
        async with open_method(settings.review, name, asked, settings.images, hindsight) as method:
            return method.name, await gather_opinions(method, briefs, journal, on_progress)

    reviewer, opinions = asyncio.run(run())
    figures = asdict(measure_review(opinions, [yes for _, yes in examples]))
    if as_json:
        print_json({"review": name, "task": asked, "reviewer": reviewer} | figures)
    else:
        print(reviewer)
        failures = {f"failed: {kind}": count for kind, count in figures.pop("failures").items()}
        for key, value in (figures | failures).items():
            if value is not None:
                shown = f"{value:,}" if isinstance(value, int) else f"{value:.3f}"
                print(f"  {_TITLES.get(key, key.replace('_', ' ')):22} {shown}")
    bad_lines.finish()
