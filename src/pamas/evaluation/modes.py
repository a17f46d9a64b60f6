"""The two ways to evaluate: with every post labelled, or with moderators on a budget."""

from collections.abc import Sequence, Set
from dataclasses import asdict, dataclass, replace
from math import ceil
from random import Random

from pamas.errors import PamasError
from pamas.evaluation.figures import Workload, from_first_verdicts, workload
from pamas.evaluation.run import (
    SHIFT,
    Moderators,
    Outcome,
    Run,
    by_author,
    check_ids,
    evaluate,
    moderate,
)
from pamas.feeds.delayed_labels import Row
from pamas.settings import Settings

_BUDGETS = {"half": 0.5, "this": 1.0, "double": 2.0}


@dataclass(frozen=True)
class Sampling:
    """How an export is made into a feed."""

    thin: float | None = None
    known_bad: int = 0
    seed: int = 0


@dataclass(frozen=True)
class Evaluation:
    run: Run
    # The run's own outcomes, or one for each author; `unit` says which.
    outcomes: Sequence[Outcome]
    unit: str
    # How it was run, in words and as JSON.
    method: str
    options: dict[str, object]
    # With half this budget, this one and double; and how the other two were found.
    workloads: dict[str, Workload]
    comparison: str
    missed: list[Outcome]


def with_every_label(
    train: Sequence[Row], test: Sequence[Row], settings: Settings, delay: int | None, unit: str
) -> Evaluation:
    """If `delay` is None, the model is frozen after train."""
    run = evaluate(train, test, settings, delay)
    outcomes = by_author(run.outcomes) if unit == "author" else run.outcomes
    seen = {name: from_first_verdicts(outcomes, factor) for name, factor in _BUDGETS.items()}
    return Evaluation(
        run,
        outcomes,
        unit,
        "Frozen after train" if delay is None else f"Labels {delay} posts late",
        {"mode": "frozen" if delay is None else "delayed", "delay": delay, "by": unit},
        {name: workload(outcomes, *each) for name, each in seen.items()},
        "Decisions are flags, then audits, then the highest passes. The model learned from more "
        "labels than these decisions would give: --budget measures it on those alone.",
        _missed(outcomes, seen["this"][0]),
    )


def with_moderators(
    train: Sequence[Row],
    test: Sequence[Row],
    settings: Settings,
    moderators: Moderators,
    sampling: Sampling,
) -> Evaluation:
    """Train and test are one feed, which is measured from its first post."""
    check_ids(train, test)
    distinct: dict[str, Row] = {}
    for row in (*train, *test):
        distinct.setdefault(row[0].id, row)
    rows, random = list(distinct.values()), Random(sampling.seed)
    kept, spare = (rows, []) if sampling.thin is None else thinned(rows, sampling.thin, random)
    feed, known_bad = with_known_bad(kept, spare, sampling.known_bad, random)
    workloads = {}
    for name, factor in _BUDGETS.items():
        staff = replace(moderators, budget=factor * moderators.budget)
        result = moderate(feed, known_bad, _scaled(settings, factor), staff)
        workloads[name] = workload(result.run.outcomes, result.shown, result.flagged)
        if name == "this":
            run, caught = result.run, result.shown | result.flagged
    return Evaluation(
        run,
        run.outcomes,
        "post",
        _method(moderators, sampling),
        {"mode": "budget", "by": "post"} | asdict(moderators) | asdict(sampling),
        workloads,
        "Half and double are runs of their own, with the audit rate or the cut's budget scaled "
        "alike. On a small file, chance can outweigh the difference.",
        _missed(run.outcomes, caught),
    )


def _scaled(settings: Settings, factor: float) -> Settings:
    """More moderators gain nothing unless they are shown more."""
    daily, hourly = settings.cut.decisions_per_day, settings.cut.flags_per_hour
    daily, hourly = daily and ceil(factor * daily), hourly and factor * hourly
    budgets = {"decisions_per_day": daily, "flags_per_hour": hourly}
    cut, rate = settings.cut.model_copy(update=budgets), min(factor * settings.audit_rate, 1)
    return settings.model_copy(update={"cut": cut, "audit_rate": rate})


def _missed(outcomes: Sequence[Outcome], caught: Set[str]) -> list[Outcome]:
    return [each for each in outcomes if each.deceptive and each.post.id not in caught]


def _method(moderators: Moderators, sampling: Sampling) -> str:
    parts = [
        f"Moderators decide up to {moderators.budget:g} posts in every {SHIFT}, and "
        f"{moderators.first_decisions:,} more at the start",
        f"{'only removals' if moderators.removals_only else 'labels'} come back, "
        f"{moderators.delay:,} posts late",
    ]
    if sampling.known_bad:
        parts.append(f"known-bad posts sent first: {sampling.known_bad:,}")
    if sampling.thin:
        parts.append(f"thinned to {100 * sampling.thin:g}% deceptive")
    return "; ".join(parts)


def thinned(rows: Sequence[Row], share: float, random: Random) -> tuple[list[Row], list[Row]]:
    """The rows, in order, with deceptive ones dropped until they are `share`; and those dropped."""
    deceptive = [place for place, (_, label) in enumerate(rows) if label == "deceptive"]
    wanted = round(share / (1 - share) * (len(rows) - len(deceptive)))
    if wanted > len(deceptive):
        raise PamasError(
            f"only {len(deceptive) / len(rows):.1%} of the posts are deceptive, so they cannot be "
            f"thinned to {share:.1%}"
        )
    if not wanted:
        raise PamasError(f"thinned to {share:.1%}, these posts would have no deceptive one")
    dropped = set(random.sample(deceptive, len(deceptive) - wanted))
    kept = [row for place, row in enumerate(rows) if place not in dropped]
    return kept, [rows[place] for place in sorted(dropped)]


def with_known_bad(
    rows: Sequence[Row], spare: Sequence[Row], count: int, random: Random
) -> tuple[list[Row], list[Row]]:
    """A feed, and `count` deceptive posts by authors who are not in it.

    They come from `spare` if they can. Otherwise they leave the feed, with all else by their
    authors, whom a label would give away.
    """
    authors = set(map(_author, rows))
    outside = [row for row in spare if _author(row) not in authors]
    known = random.sample(outside, min(count, len(outside)))
    inside = [row for row in rows if row[1] == "deceptive"]
    known += random.sample(inside, min(count - len(known), len(inside)))
    taken = set(map(_author, known))
    feed = [row for row in rows if _author(row) not in taken]
    if count and not any(label == "deceptive" for _, label in feed):
        raise PamasError(
            f"setting aside {count:,} known-bad posts and their authors leaves no deceptive post "
            "to find: ask for fewer"
        )
    return feed, known


def _author(row: Row) -> str:
    return row[0].author_id or row[0].id
