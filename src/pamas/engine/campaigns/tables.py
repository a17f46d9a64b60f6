"""What the campaign stage keeps. It is all on one partition, under keys that begin with F."""

from collections.abc import Sequence
from typing import Self, TypeVar, cast

import numpy as np
from msgspec import field

from pamas.engine.campaigns.ring import LIKENESSES, ROW, as_signatures
from pamas.engine.campaigns.weighing import Measured
from pamas.records import Judgement, Tie
from pamas.state.compiled import Bools, Ints
from pamas.state.encoding import Columns, Stored
from pamas.state.table import Table

V = TypeVar("V")

# With the default six partitions, this is not the trainer's.
CAMPAIGN_KEY = "campaigns"

Kind = Tie
# Unrelated posts share these every day, so they tie only those who are new.
LOOSE_KINDS = frozenset[Kind](("site", "contact", "profile", "passage", "phrase", "attached"))
# Posts with the second tie have the first as a matter of course.
IMPLIED_BY: dict[Kind, Kind] = {"site": "link", "passage": "text", "attached": "link"}
# A wave may borrow one of these ties from ordinary people, who then outnumber it.
DECOY_KINDS = LOOSE_KINDS | {"link"}


def name_of(crowd: int) -> str:
    return f"c{crowd:012x}"


def number_of(name: str) -> int:
    return int(name[1:], 16)


def as_table(records: np.ndarray) -> np.ndarray:
    """The bytes of each as a row. Stored a column at a time, most of them compress to nothing."""
    return records.view(np.uint8).reshape(len(records), records.itemsize)


class Marks(Stored):
    """Some posts' signatures of one kind: how many each post has, and all of them in order."""

    counts: bytes
    signatures: bytes

    @classmethod
    def of(cls, kind: str, by_post: Sequence[bytes]) -> Self:
        width = LIKENESSES[kind].width
        return cls(bytes([len(each) // width for each in by_post]), b"".join(by_post))

    @classmethod
    def where(cls, is_signed: Bools, signatures: Ints) -> Self:
        return cls(is_signed.tobytes(), signatures.compress(is_signed, axis=0).tobytes())

    @property
    def sizes(self) -> Ints:
        return np.frombuffer(self.counts, np.uint8)


class Signatures(Columns, tag=82):
    """New posts, as the campaign stage is sent them and logs them."""

    ids: list[str]
    # Their `rows`, `as_table`.
    table: np.ndarray
    marks: dict[str, Marks]

    @property
    def rows(self) -> np.ndarray:
        return self.table.ravel().view(ROW)

    @property
    def at(self) -> float:
        return float(self.rows["at"][0])

    def take(self, rows: Sequence[int]) -> Self:
        if (part := super().take(rows)) is not self:
            is_taken, part.marks = np.zeros(len(self), bool), {}
            is_taken[rows] = True
            for kind, marks in self.marks.items():
                signatures = as_signatures(marks.signatures, kind)[is_taken.repeat(marks.sizes)]
                part.marks[kind] = Marks(marks.sizes[is_taken].tobytes(), signatures.tobytes())
        return part

    def blank(self, is_erased: Bools) -> None:
        """They keep their places, from which the others' numbers follow."""
        self.ids = ["" if gone else x for x, gone in zip(self.ids, is_erased, strict=True)]
        self.table[is_erased] = 0
        for kind, marks in self.marks.items():
            signatures = as_signatures(marks.signatures, kind)
            signatures[is_erased.repeat(marks.sizes)] = 0
            marks.signatures = signatures.tobytes()


class Head(Stored):
    # How many batches have been saved. What is in memory is good only if it has seen as many.
    batches: int = 0
    # By kind, the number of the last post, and of the last chunk.
    posts: dict[str, int] = field(default_factory=dict)
    chunks: dict[str, int] = field(default_factory=dict)
    erased_at: float = float("-inf")
    # Rechecks of possible copies that later posts and labels have yet to pay for.
    rechecks_owed: int = 0
    # Posts that have come, less those that audits of crowds have used up.
    audit_credit: int = 0


class FirstChunk(Stored):
    """What one batch did to one ring, in format 1."""

    last: int
    rows: bytes
    signatures: bytes
    post_ids: list[str]
    amendments: bytes


class Crowd(Stored):
    """Posts that are alike. One that is suspected, or labelled deceptive, is a campaign."""

    kind: Kind
    # As in the ring.
    side: int = 0
    posts: int = 0
    first_time: float | None = None
    last_time: float | None = None
    # The numbers in the ring of its latest posts.
    latest: list[int] = field(default_factory=list)
    # Of a few of its posts, once it has been suspected or labelled.
    signatures: bytes = b""
    # Its size when it is next to be weighed, and when it was last published.
    weigh_at: int = 0
    published_at: int = 0
    revision: int = -1
    # `Measured`, as of the last weighing.
    measured: bytes = b""
    log_odds: float = 0.0
    # How many of `LEVELS` it has reached.
    level: int = 0
    # Labels on its posts, and on the whole by source, of which the last stands.
    deceptive: int = 0
    truthful: int = 0
    labels: list[tuple[str | None, Judgement]] = field(default_factory=list)
    # The key of the post that is out for review, empty once it is back, and the log-odds it added.
    speaker: str | None = None
    review: float = 0.0
    # The campaign that these posts turned out to belong to, and the other kinds that joined this.
    part_of: str | None = None
    also: list[Kind] = field(default_factory=list)
    # Its size when it was last offered for audit, and whether that was taken up.
    offered_at: int = 0
    is_audited: bool = False
    # Whether ordinary people had its tie before any campaign did, or took it up afterwards.
    is_ordinary: bool = False
    is_taken_up: bool = False
    # Whether its tally is what counts its new posts.
    is_tallied: bool = False

    @property
    def measurement(self) -> Measured:
        return Measured(self.measured)

    @property
    def label(self) -> Judgement | None:
        return self.labels[-1][1] if self.labels else None

    @property
    def ties(self) -> list[Kind]:
        kinds = [self.kind, *self.also]
        return [x for x in kinds if x == self.kind or IMPLIED_BY.get(x) not in kinds]

    @property
    def is_commonplace(self) -> bool:
        """Such as a well-known site. It is neither suspected nor asked about."""
        return self.is_ordinary and self.kind in LOOSE_KINDS

    @property
    def is_campaign(self) -> bool:
        return self.label == "deceptive" if self.labels else self.level > 0


class CrowdExample(Stored):
    """A crowd that moderators have labelled, as it was then: one example, whatever its size."""

    number: int
    kind: Kind
    side: int
    inputs: bytes
    deceptive: bool
    # Of a few of its posts, if the whole was labelled, so that it is known when it comes again.
    signatures: bytes


class Fit(Stored):
    bends: bytes = b""
    # How many changes to the examples there have been, and were when it was made.
    noted: int = 0
    fitted: int = 0


def _table(letter: str, kind: type[V]) -> Table[V]:
    return Table(f"F{letter}", kind, lambda _: CAMPAIGN_KEY)


HEAD = _table("h", Head)
CHUNKS = _table("r", cast(type[bytes | FirstChunk], bytes | FirstChunk))
CROWDS = _table("c", Crowd)
# The posts that have been told of their campaign, by it and their id; and by `post_keys`.
MEMBERS = _table("m", bool)
CAMPAIGN_OF = _table("p", str)
CROWD_EXAMPLES = _table("x", CrowdExample)
# The `post_keys` of the latest posts that were chosen as their crowds' examples.
SHOWN = _table("a", list[str])
FIT = _table("f", Fit)
SUSPECTED = _table("u", bool)
LABELLED_CROWDS = _table("s", bool)
# When each author, by a digest of the id, was last erased.
JUST_ERASED = _table("e", float)
