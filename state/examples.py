"""What the trainer keeps."""

from msgspec import field

from pamas.state.ledger import Subjects
from pamas.state.table import Table, with_trainer
from pamas.state.windows import Stored


class Example(Stored):
    """A labelled post, as it was seen at verdict time."""

    # As in `RECEIPTS`: the post's id, and which wording of it if it has been edited.
    key: str
    post: bytes
    snapshot: bytes
    deceptive: bool
    # How many posts of the feed it stands for.
    weight: float


class Receipt(Stored):
    """Which label of a post was learned, so that it can be unlearned."""

    example: int
    deceptive: bool
    source: str | None
    subjects: Subjects


class Sample(Stored):
    """A post picked at random, labelled or not, to show what the feed is like."""

    at: float
    author: str | None
    created_at: float | None
    post: bytes
    snapshot: bytes


class Coverage(Stored):
    """Posts and labels, both in all and lately."""

    posts: int = 0
    labels: int = 0
    recent_posts: float = 0.0
    recent_labels: float = 0.0

    def add(self, posts: int, labels: int) -> None:
        kept = (1 - 1 / 2000) ** posts
        self.posts, self.recent_posts = self.posts + posts, self.recent_posts * kept + posts
        self.labels, self.recent_labels = self.labels + labels, self.recent_labels * kept + labels

    @property
    def is_most(self) -> bool:
        return 2 * self.labels >= self.posts > 0 and 2 * self.recent_labels >= self.recent_posts


class Source(Stored):
    """The record of one source of labels."""

    learned: int = 0
    held_back: int = 0
    revoked: bool = False
    # Its recent labels on passes and on flags, and how many of each agreed with the verdict.
    seen: list[float] = field(default_factory=lambda: [0.0, 0.0])
    agreed: list[float] = field(default_factory=lambda: [0.0, 0.0])
    # Its learned labels, faded with time up to `last_at`.
    seniority: float = 0.0
    last_at: float = 0.0


class Passes(Stored):
    """Labels of one class on posts that were passed, all faded alike."""

    unaudited: float = 0.0
    # How many unaudited posts the audited ones stand for, and the variance of that estimate.
    implied: float = 0.0
    variance: float = 0.0


class Labellers(Stored):
    sources: dict[str, Source] = field(default_factory=dict)
    # Sources with too few labels to be judged alone are judged together.
    newcomers: Source = field(default_factory=Source)
    # Deceptive labels since the last truthful one.
    deceptive_run: int = 0
    # How many labels may still be learned from sources that are out of step.
    allowance: float = 0.0
    passes: tuple[Passes, Passes] = field(default_factory=lambda: (Passes(), Passes()))


class Grade(Stored):
    """A review beside the human label on its post."""

    # As in `RECEIPTS`.
    key: str
    author: str | None
    source: str | None
    # The fast path's log-odds, and the reviewer's.
    log_odds: float
    evidence: float
    deceptive: bool


class TrainerState(Stored):
    """Examples are numbered as they come; those from `learned` to `logged` await a version."""

    version: int = 0
    released_at: float = 0.0
    oldest: int = 0
    learned: int = 0
    logged: int = 0
    # When the first example that awaits a version came.
    waiting_since: float = 0.0
    # Examples that the model has learned but that no longer stand, and when the first fell.
    stale: int = 0
    stale_since: float = 0.0
    logged_at_refit: int = 0
    revocations: int = 0
    # Posts since the last version, by bin of log-odds; samples in all, and by that version.
    tally: dict[int, int] = field(default_factory=dict)
    samples: int = 0
    samples_taken: int = 0
    coverage: Coverage = field(default_factory=Coverage)
    # How far the surveyed posts' own dates have got.
    feed_clock: float | None = None
    # Reviewers whose record has changed since the last release.
    regraded: list[str] = field(default_factory=list)


TRAINER = Table("R", TrainerState, with_trainer)
LABELLERS = Table("S", Labellers, with_trainer)
EXAMPLES = Table("E", Example, with_trainer)
RECEIPTS = Table("C", Receipt, with_trainer)
RECEIPTS_BY_AUTHOR = Table("X", bool, with_trainer)
SAMPLES = Table("N", Sample, with_trainer)
MODEL_PIECES = Table("M", bytes, with_trainer)
# By reviewer, then by the digest of what was reviewed, oldest first.
GRADES = Table("Z", dict[str, Grade], with_trainer)
