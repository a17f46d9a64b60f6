"""`pamas evaluate --review`."""

import asyncio
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING

from msgspec.structs import replace

from pamas.cli.terminal import BadLines, print_json, say
from pamas.errors import PamasError
from pamas.review.evidence.records import Hindsight
from pamas.review.methods.records import Brief, Opinion, Task
from pamas.settings import Settings
from pamas.settings.review import MethodName

if TYPE_CHECKING:
    from pamas.review.inputs import Example

_PROGRESS_EVERY = 10
_TITLES = {"macro_f1": "macro-F1", "tokens_saved_pct": "tokens saved, %"}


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
    from pamas.review.inputs import read_examples, replayed_briefs
    from pamas.review.methods.methods import open_method

    asked = task or "disinformation"
    hindsight: Hindsight = "undated" if undated_evidence else "none"
    folder = settings.state_dir / "review-evaluations"
    journal = Journal(folder, settings.review, name, asked, [hindsight, repr(settings.images)])
    bad_lines = BadLines()

    def read(path: Path) -> "list[Example]":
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
