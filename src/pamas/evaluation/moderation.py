"""Replays a feed whose moderators label only what they are shown, as far as their budget goes."""

from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

from pamas.evaluation.run import SNAPSHOTS, Outcome, Run
from pamas.feeds.delayed_labels import Row
from pamas.records import Event, Label, Verdict
from pamas.replay import Replay
from pamas.settings import Settings

# Moderators look at their queue after every so many posts.
SHIFT = 100
_SOURCE = "moderator"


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
