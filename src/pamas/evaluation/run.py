"""Replays labelled posts, and pairs each first verdict with the truth."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

from pamas.agents.hierarchy import Hierarchy
from pamas.errors import PamasError
from pamas.feeds.delayed_labels import DEFAULT_DELAY, Row, with_delayed_labels
from pamas.records import Event, Post, Verdict
from pamas.replay import Replay
from pamas.settings import Settings

SNAPSHOTS = 60


class Outcome(NamedTuple):
    """A test post, its true label, and its first verdict."""

    post: Post
    deceptive: bool
    verdict: Verdict


@dataclass
class Run:
    model: Hierarchy
    outcomes: list[Outcome] = field(default_factory=list)
    # For every post, train's too: whether it is deceptive, and its probability.
    course: list[tuple[bool, float]] = field(default_factory=list)
    # Trust by level and agent, after so many posts.
    trust: dict[int, dict[str, dict[str, float]]] = field(default_factory=dict)


def evaluate(
    train: Sequence[Row], test: Sequence[Row], settings: Settings, delay: int | None
) -> Run:
    """Replay train and then test, with labels `delay` posts late.

    If `delay` is None the run is frozen: all of train's labels are known, and none of test's.
    """
    check_ids(train, test)
    labelled = {post.id: (post, label) for post, label in reversed([*train, *test])}
    wanted = {post.id for post, _ in test}
    batch_size = min(2000, 1 + 2 * len(labelled) // SNAPSHOTS)

    def play(events: Iterable[Event]) -> None:
        remaining = iter(events)
        while batch := list(islice(remaining, batch_size)):
            run.trust[len(run.course)] = engine.model.trust()
            for verdict in engine.run(batch, batch_size):
                if not verdict["revision"]:
                    post, label = labelled[verdict["post_id"]]
                    run.course.append((label == "deceptive", verdict["probability"]))
                    if post.id in wanted:
                        run.outcomes.append(Outcome(post, label == "deceptive", verdict))

    with Replay(settings) as engine:
        run = Run(engine.model)
        if delay is None:
            play(with_delayed_labels(train, DEFAULT_DELAY))
            engine.release()
            play(post for post, _ in test)
        else:
            play(with_delayed_labels([*train, *test], delay))
        run.model = engine.model
    return run


def by_author(outcomes: Sequence[Outcome]) -> list[Outcome]:
    """Each author's last verdict. An author is deceptive if at least half of their posts are."""
    authors: dict[str, list[Outcome]] = defaultdict(list)
    for outcome in outcomes:
        if outcome.post.author_id is not None:
            authors[outcome.post.author_id].append(outcome)
    if not authors:
        raise PamasError("no test post has an author_id, so there are no authors to judge")
    return [
        theirs[-1]._replace(deceptive=2 * sum(each.deceptive for each in theirs) >= len(theirs))
        for theirs in authors.values()
    ]


def check_ids(train: Sequence[Row], test: Sequence[Row]) -> None:
    if not test:
        raise PamasError("the test file has no labelled posts")
    seen = {post.id for post, _ in train}
    for post, _ in test:
        if post.id in seen:
            raise PamasError(
                f'test post "{post.id}" has the id of an earlier post, so it would be skipped as '
                "resent: ids must be unique across both files"
            )
        seen.add(post.id)
