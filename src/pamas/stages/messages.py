"""What passes between stages. `at` is the arrival time that intake stamped, in seconds."""

from collections import Counter
from dataclasses import dataclass, field
from enum import StrEnum

from pamas.records import Label, Post, Verdict
from pamas.state.ledger import Example
from pamas.state.profiles import Sighting
from pamas.state.store import Changes
from pamas.state.windows import Stored


class Stop(StrEnum):
    """The stages, in the order in which a post meets them."""

    DEDUPE = "dedupe"
    AUTHOR = "author"
    ITEM = "item"
    TEXT = "text"
    LINK = "link"
    DECIDE = "decide"
    TRAINER = "trainer"


class Timed(Stored):
    at: float


class Arrival(Timed, tag=1):
    post: Post


class Visit(Sighting, tag=2):
    """A post on its way round the profiles, with the keys that it is counted under."""

    at: float
    post_id: str
    author: str | None
    text: str | None
    link: str | None
    domain: str | None
    # The views gathered so far.
    history: bytes = b""


class Labelled(Timed, tag=3):
    label: Label


class Report(Timed, tag=4):
    """A post's label changed. A withdrawal has no example."""

    example: Example | None
    # The post's id, if it had a label before.
    supersedes: str | None


class Release(Timed, tag=5):
    """Tells the trainer to make a version from what it has."""


class Lesson(Timed, tag=6):
    """A change in the label counts of one author, item or domain."""

    key: str
    deceptive: int
    truthful: int


class Switch(Timed, tag=7):
    version: int


Message = Arrival | Visit | Labelled | Report | Release | Lesson | Switch

# Keys that name no partition in particular.
EVERYWHERE = None
TRAINER_KEY = ""


@dataclass
class Outbox:
    """All that a batch produces, apart from its state changes."""

    # Messages with the same key go to the same partition, in order.
    hops: dict[Stop, list[tuple[str | None, Message]]] = field(
        default_factory=lambda: {stop: [] for stop in Stop}
    )
    # These flow against the feed, so the driver chooses when: see `send_lessons`.
    lessons: list[tuple[Stop, str | None, Lesson]] = field(default_factory=list)
    # Each with the arrival time of the event that caused it.
    verdicts: list[tuple[float, Verdict]] = field(default_factory=list)
    model_entries: Changes = field(default_factory=dict)
    # Events by (what, outcome), such as ("post", "duplicate").
    counts: Counter[tuple[str, str]] = field(default_factory=Counter)

    def send_lessons(self) -> None:
        for stop, key, lesson in self.lessons:
            self.hops[stop].append((key, lesson))
        self.lessons = []
