"""What passes between stages. `at` is the arrival time that intake stamped, in seconds."""

from collections import Counter
from dataclasses import dataclass, field
from enum import StrEnum

from pamas.records import Label, Post, Verdict
from pamas.state.ledger import Example, Subjects
from pamas.state.profiles import Context, Labels, Sighting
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


class Visit(Timed, tag=2):
    """A post on its way round the profiles, gathering its context."""

    post_id: str
    subjects: Subjects
    sighting: Sighting
    context: Context


class Labelled(Timed, tag=3):
    label: Label


class Report(Timed, tag=4):
    """A post's label changed. `example` is None for a withdrawal."""

    post_id: str
    subjects: Subjects
    change: Labels
    example: Example | None


class Release(Timed, tag=5):
    """Tells the trainer to make a version from what it has."""


class Lesson(Timed, tag=6):
    """A change in the label counts of one author, item, text, link or domain."""

    key: str
    change: Labels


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
    # Each with the arrival time of the event that caused it.
    verdicts: list[tuple[float, Verdict]] = field(default_factory=list)
    model_entries: Changes = field(default_factory=dict)
    # Events by (what, outcome), such as ("post", "duplicate").
    counts: Counter[tuple[str, str]] = field(default_factory=Counter)
