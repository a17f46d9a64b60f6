"""What a model writes down about itself."""

from typing import Literal

from msgspec import Struct, field

_MOST_CHANGES = 200
_MOST_ACTIONS = 50

ChangeKind = Literal["pruned", "added", "tried", "dropped"]
ActionKind = Literal["remembered", "merged", "forgot"]


class Change(Struct, array_like=True):
    """A change to the hierarchy. The score is in nats on held-back labels."""

    labels: int
    kind: ChangeKind
    auditor: str
    score: float
    detail: str


class Action(Struct, array_like=True):
    """What the decision-maker did with its memory about one post."""

    labels: int
    kind: ActionKind
    post_id: str
    detail: str


class Tenure(Struct, array_like=True):
    """How an auditor has fared in the reviews since it last took or lost its seat."""

    reviews: int = 0
    # Reviews in a row that have called for a change.
    streak: int = 0
    seatings: int = 0


class Base(Struct, frozen=True):
    """A model file that the trainer holds in pieces."""

    token: str
    pieces: int


class Origin(Struct, frozen=True):
    """How a version came to be, and what a refit of it starts from."""

    cause: str = "start"
    # In arrival time, and by the length of the trainer's log.
    made_at: float = 0.0
    examples: int = 0
    # How many sources had been revoked by then.
    revocations: int = 0
    # The imported model that it descends from, and ranges of the log that it must not learn.
    base: Base | None = None
    set_aside: tuple[tuple[int, int], ...] = ()


class Journal(Struct):
    labels: int = 0
    labels_at_review: int = 0
    changes: list[Change] = field(default_factory=list)
    actions: list[Action] = field(default_factory=list)
    tenures: dict[str, Tenure] = field(default_factory=dict)
    # The latest post behind each entry of the experience memory.
    remembered: list[str] = field(default_factory=list)
    # The unlabelled posts that were learned beside the labels.
    unlabelled: int = 0

    def trim(self) -> None:
        del self.changes[:-_MOST_CHANGES], self.actions[:-_MOST_ACTIONS]
