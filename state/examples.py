"""What the trainer keeps."""

from collections.abc import Sequence

import numpy as np
from msgspec import field

from pamas.state.encoding import Stored
from pamas.state.features.contents import Contents
from pamas.state.features.matrix import Features, unpack
from pamas.state.posts import Subjects, decode_snapshot
from pamas.state.reading.memo import READINGS
from pamas.state.table import Table, with_trainer

_RECENT_POSTS, _RECENT_LABELS = 2000, 300
# Once this share of posts is labelled both ways, the labels are a fair picture of the feed.
_ENOUGH_LABELLED = 0.4
# Moderators are taken to answer both ways as their truthful labels rise through these shares: of
# the recent labels, and of the very latest, so that a change of habit is soon noticed.
_RECENT_TRUTHFUL, _LATEST_TRUTHFUL, _LATEST_LABELS = (0.15, 0.35), (0.05, 0.15), 12
# Bounds on the unlabelled posts for each deceptive label. Removals alone say nothing of how common
# deception is, and a small team on a large feed finds little of what there is.
_FEWEST_FOR_EACH, _MOST_FOR_EACH = 10, 100


class Example(Stored):
    """A labelled post, as it was seen at verdict time."""

    # As in `RECEIPTS`: the post's id, and which wording of it if it has been edited.
    key: str
    post: bytes
    snapshot: bytes
    deceptive: bool
    weight: float
    # How many posts the feed had brought by the version before it; 0 in format 1.
    posts: int = 0

    @property
    def share(self) -> float:
        """How much of one piece of evidence it is. Format 1 also has weights of 0 and above 1."""
        return min(self.weight, 1) or 1


class LearnedLabel(Stored):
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
    # Whether it was flagged or audited.
    shown: bool = False


def features_of(stored: Sequence[Example | Sample]) -> Features:
    """As they were at verdict time."""
    snapshots = [decode_snapshot(each.snapshot) for each in stored]
    pairs = zip(READINGS.read([each.post for each in stored]), snapshots, strict=True)
    readings = [reading.narrowed(x.passage) if x.passage else reading for reading, x in pairs]
    items, owners = [x.author_items for x in snapshots], [x.owners for x in snapshots]
    contents = Contents(readings, items, owners)
    return Features(contents, unpack([snapshot.values for snapshot in snapshots]))


class Coverage(Stored):
    """Posts and labels: in all, among the latest posts, and during the latest labels."""

    posts: int = 0
    labels: int = 0
    recent_posts: float = 0.0
    recent_labels: float = 0.0
    posts_lately: float = 0.0
    labels_lately: float = 0.0
    deceptive_lately: float = 0.0
    truthful: int = 0
    latest_truthful_share: float = 1.0
    # When the last label came. Posts alone say nothing new of the moderators' habits.
    was_most_labelled: bool = False

    def add(self, reached: int, labels: int, deceptive: int) -> None:
        """`reached` is how many posts there have been in all."""
        posts = max(reached - self.posts, 0)
        kept = (1 - 1 / _RECENT_POSTS) ** posts
        self.posts, self.recent_posts = self.posts + posts, self.recent_posts * kept + posts
        self.labels, self.recent_labels = self.labels + labels, self.recent_labels * kept + labels
        self.truthful += labels - deceptive
        kept = (1 - 1 / _RECENT_LABELS) ** labels
        self.posts_lately = self.posts_lately * kept + posts
        self.labels_lately = self.labels_lately * kept + labels
        self.deceptive_lately = self.deceptive_lately * kept + deceptive
        if labels:
            change = 1 - deceptive / labels - self.latest_truthful_share
            self.latest_truthful_share += change * (1 - (1 - 1 / _LATEST_LABELS) ** labels)
            is_most = 2 * self.labels >= self.posts and 2 * self.recent_labels >= self.recent_posts
            self.was_most_labelled = is_most

    @property
    def is_of_format_1(self) -> bool:
        """That did not count labels by class, so they must be counted again."""
        return self.labels > 0 and not self.labels_lately

    @property
    def has_both_classes(self) -> bool:
        return 10 * self.truthful >= self.labels

    @property
    def two_sided(self) -> float:
        """From 0 if only removals are reported, to 1. Where most is labelled, runs are natural."""
        if not self.labels_lately or (self.was_most_labelled and self.has_both_classes):
            return 1.0
        truthful = 1 - self.deceptive_lately / self.labels_lately
        recently = np.interp(truthful, _RECENT_TRUTHFUL, (0, 1))
        return float(min(recently, np.interp(self.latest_truthful_share, _LATEST_TRUTHFUL, (0, 1))))

    def unlabelled(self, labels: int) -> float:
        """How many posts are to be taken for truthful beside so many of the latest labels."""
        if not self.labels_lately:
            return 0.0
        labelled = self.two_sided * self.labels_lately / max(self.posts_lately, 1)
        fairness = labelled / _ENOUGH_LABELLED
        posts = (self.posts_lately - self.labels_lately) * max(0, 1 - fairness**3)
        fewest = (1 - self.two_sided) * _FEWEST_FOR_EACH * self.deceptive_lately
        posts = min(max(posts, fewest), _MOST_FOR_EACH * max(self.deceptive_lately, 1))
        return posts * labels / self.labels_lately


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


class Labellers(Stored):
    sources: dict[str, Source] = field(default_factory=dict)
    # Sources with too few labels to be judged alone are judged together.
    newcomers: Source = field(default_factory=Source)
    # Fields are stored by position, and format 1 had one here.
    unused: int = 0
    # How many labels may still be learned from sources that are out of step.
    allowance: float = 0.0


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
    # Fields are stored by position, and format 1 had one here.
    unused: float | None = None
    # Reviewers whose record has changed since the last release.
    regraded: list[str] = field(default_factory=list)
    # How far the samples and the log had got when the model was last fitted anew.
    samples_at_fit: int = 0
    logged_at_fit: int = 0
    # How many unlabelled posts that fit had.
    unlabelled_at_fit: int = 0

    @property
    def posts(self) -> int:
        return self.coverage.posts + sum(self.tally.values())

    def mark_stale(self, at: float) -> None:
        self.stale_since = self.stale_since if self.stale else at
        self.stale += 1


TRAINER = Table("R", TrainerState, with_trainer)
LABELLERS = Table("S", Labellers, with_trainer)
EXAMPLES = Table("E", Example, with_trainer)
RECEIPTS = Table("C", LearnedLabel, with_trainer)
RECEIPTS_BY_AUTHOR = Table("X", bool, with_trainer)
SAMPLES = Table("N", Sample, with_trainer)
RESERVOIR = Table("O", Sample, with_trainer)
MODEL_PIECES = Table("M", bytes, with_trainer)
# By reviewer, then by the digest of what was reviewed, oldest first.
GRADES = Table("Z", dict[str, Grade], with_trainer)
