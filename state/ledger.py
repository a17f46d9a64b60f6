"""What is kept about each post, and the list of all tables."""

import msgspec
from msgspec import field

from pamas.records import Label, Post
from pamas.state.profiles import AuthorProfile, DomainProfile, EchoProfile, ItemProfile
from pamas.state.table import Table
from pamas.state.windows import Stored


class Snapshot(Stored):
    """What a first verdict rested on, apart from the post itself."""

    # The numeric dimensions, as `Features.packed` gives them.
    values: bytes
    author_items: tuple[str, ...]
    # The evidence of each auditor that routing woke.
    votes: dict[str, float]


class Case(Stored):
    """A post's first verdict, and what has happened since."""

    author: str | None
    item: str | None
    domain: str | None
    snapshot: bytes
    probability: float
    model_version: int
    # A flag as it was sent, to be restored if a label that retracted it is withdrawn.
    flag: bytes | None = None
    revision: int = 0
    label: Label | None = None

    @property
    def stands_flagged(self) -> bool:
        return self.label.label == "deceptive" if self.label else self.flag is not None


class Entry(Stored):
    """All that is known under one post id. Labels may be known before the post."""

    post: bytes | None = None
    case: Case | None = None
    early_labels: tuple[Label, ...] = ()


class Example(Stored):
    """A labelled post, as it was seen at verdict time."""

    post: bytes
    snapshot: bytes
    deceptive: bool
    source: str | None


class TrainerState(Stored):
    """Examples are numbered as they come; those from `learned` to `logged` await a version."""

    version: int = 0
    oldest: int = 0
    learned: int = 0
    logged: int = 0
    # When the first example that awaits a version came.
    waiting_since: float = 0.0
    # Posts whose label changed: their examples below this number no longer stand.
    superseded: dict[str, int] = field(default_factory=dict)
    superseded_since: float = 0.0
    logged_at_refit: int = 0


# Posts and snapshots stay encoded where they are only passed along.
encode = msgspec.msgpack.Encoder().encode
decode_post = msgspec.msgpack.Decoder(Post).decode
decode_snapshot = msgspec.msgpack.Decoder(Snapshot).decode

POSTS = Table("P", Entry)
AUTHORS = Table("A", AuthorProfile)
ITEMS = Table("I", ItemProfile)
TEXTS = Table("T", EchoProfile)
LINKS = Table("L", EchoProfile)
DOMAINS = Table("D", DomainProfile)
MODEL_IN_USE = Table("V", int)
EXAMPLES = Table("E", Example)
TRAINER = Table("R", TrainerState)
