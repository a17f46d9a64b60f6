"""Replays labelled posts, with every label or with those that moderators on a budget give."""

from collections import defaultdict, deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import islice
from typing import NamedTuple

from pamas.agents.hierarchy import Hierarchy
from pamas.errors import PamasError
from pamas.feeds.delayed_labels import DEFAULT_DELAY, Row, with_delayed_labels
from pamas.records import Event, Label, Post, Verdict
from pamas.replay import Replay
from pamas.settings import Settings

SNAPSHOTS = 60
# Moderators look at their queue after every so many posts.
SHIFT = 100
_SOURCE = "moderator"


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


@dataclass(frozen=True)
class Moderators:
    """What they do not use of their budget carries over."""

    # Decisions for each shift, and those that they can give on top at the start.
    budget: float = 6
    first_decisions: int = 50
    # The posts that go by between the end of a shift and its labels.
    delay: int = SHIFT
    removals_only: bool = False


@dataclass
class Moderated:
    run: Run
    # Posts that were put before a moderator, and those that stood flagged until then or the end.
    shown: set[str] = field(default_factory=set)
    flagged: set[str] = field(default_factory=set)


def moderate(
    feed: Sequence[Row], known_bad: Sequence[Row], settings: Settings, moderators: Moderators
) -> Moderated:
    """The engine starts from nothing but `known_bad`, which are sent first with their labels."""
    rows = {post.id: (post, label) for post, label in feed}
    events: list[Event] = [post for post, _ in known_bad]
    events += [Label(post.id, label, _SOURCE) for post, label in known_bad]
    # Each label, with the place in the feed where it is due.
    on_the_way: deque[tuple[int, Label]] = deque()
    allowance: float = moderators.first_decisions
    with Replay(settings) as engine:
        result = Moderated(run := Run(engine.model))
        for number, start in enumerate(range(0, len(feed), SHIFT)):
            if number % (1 + len(feed) // (SHIFT * SNAPSHOTS)) == 0:
                run.trust[start] = engine.model.trust()
            for place, (post, _) in enumerate(feed[start : start + SHIFT], start):
                while on_the_way and on_the_way[0][0] <= place:
                    events.append(on_the_way.popleft()[1])
                events.append(post)
            verdicts = [each for each in engine.run(events) if each["post_id"] in rows]
            events = []
            _record(verdicts, rows, result)
            allowance += moderators.budget
            taken = _queue(verdicts, result.shown)[: int(allowance)]
            allowance -= len(taken)
            result.shown.update(taken)
            due = start + SHIFT + moderators.delay
            on_the_way += [
                (due, Label(post_id, label, _SOURCE))
                for post_id in taken
                if (label := rows[post_id][1]) == "deceptive" or not moderators.removals_only
            ]
        run.model = engine.model
    return result


def _record(verdicts: Iterable[Verdict], rows: dict[str, Row], result: Moderated) -> None:
    for verdict in verdicts:
        post, label = rows[verdict["post_id"]]
        if not verdict["revision"]:
            result.run.outcomes.append(Outcome(post, label == "deceptive", verdict))
            result.run.course.append((label == "deceptive", verdict["probability"]))
        # A post's own label would make every flag right.
        if post.id not in result.shown:
            if verdict["action"] == "flag":
                result.flagged.add(post.id)
            else:
                result.flagged.discard(post.id)


def _queue(verdicts: Iterable[Verdict], shown: set[str]) -> list[str]:
    """A shift's standing flags, likeliest first, and then its audits."""
    latest = {each["post_id"]: each for each in verdicts if each["post_id"] not in shown}.values()
    flags = sorted((x for x in latest if x["action"] == "flag"), key=lambda x: -x["probability"])
    audits = [each for each in latest if each["action"] != "flag" and each["audit"]]
    return [each["post_id"] for each in (*flags, *audits)]
