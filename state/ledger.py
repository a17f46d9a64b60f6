"""What is kept about each post, and the tables of the stages that posts pass through."""

import msgspec
from msgspec import field

from pamas.records import Label, Post
from pamas.state.profiles import AuthorProfile, DomainProfile, EchoProfile, ItemProfile
from pamas.state.table import Table, everywhere
from pamas.state.windows import Stored

# A post's author, item and first domain: those that its label says something about.
Subjects = tuple[str | None, str | None, str | None]


class Snapshot(Stored):
    """What a first verdict rested on, apart from the post itself."""

    # The numeric dimensions, as `Features.packed` gives them.
    values: bytes
    author_items: tuple[str, ...]
    # The evidence of each auditor that routing woke.
    votes: dict[str, float]


class Revision(Stored):
    """A turn of the verdict, and the label or withdrawal that caused it."""

    number: int
    flagged: bool
    cause: Label


class Case(Stored):
    """A post's first verdict, and what has happened since."""

    subjects: Subjects
    snapshot: bytes
    probability: float
    model_version: int
    calibrated: bool
    # The chance that it had of being shown to a moderator: 1 for a flag.
    shown_chance: float
    audited: bool
    # A flag as it was sent, to be restored if a label that retracted it is withdrawn.
    flag: bytes | None = None
    # The latest label of each source, oldest first. The last one stands.
    labels: list[Label] = field(default_factory=list)
    revisions: list[Revision] = field(default_factory=list)

    @property
    def revision(self) -> int:
        return self.revisions[-1].number if self.revisions else 0

    @property
    def stands_flagged(self) -> bool:
        return self.labels[-1].label == "deceptive" if self.labels else self.flag is not None


class Entry(Stored):
    """All that is known under one post id. Labels may be known before the post."""

    post: bytes | None = None
    case: Case | None = None
    early_labels: list[Label] = field(default_factory=list)


def source_key(source: str, post_id: str = "") -> str:
    """The key in `LABELLED_BY`. Without a post id, the start of all of that source's keys."""
    return f"{len(source)}:{source}{post_id}"


def _post_in(key: str) -> str:
    length, _, rest = key.partition(":")
    return rest[int(length) :]


# Posts and snapshots stay encoded where they are only passed along.
encode = msgspec.msgpack.Encoder().encode
decode_post = msgspec.msgpack.Decoder(Post).decode
decode_snapshot = msgspec.msgpack.Decoder(Snapshot).decode

POSTS = Table("P", Entry)
AUTHORS = Table("A", AuthorProfile)
ITEMS = Table("I", ItemProfile)
TEXTS = Table("T", EchoProfile)
LINKS = Table("L", EchoProfile)
DOMAINS = Table("D", DomainProfile, everywhere)
MODEL_IN_USE = Table("V", int, everywhere)
LABELLED_BY = Table("B", bool, _post_in)
REVOKED = Table("K", bool, everywhere)
