"""What the trainer is told, and what it tells the other stages."""

from pamas.engine.messages.base import Timed
from pamas.records import Label
from pamas.state.examples import Sample
from pamas.state.posts import Subjects


class LabelsChanged(Timed, tag=4):
    """A post's labels changed. These are all that it has now; the last one stands."""

    # The post's id, and which wording of it if it has been edited.
    key: str
    labels: list[Label]
    post: bytes
    snapshot: bytes
    subjects: Subjects
    flagged: bool
    audited: bool
    shown_chance: float
    # How much of one piece of evidence it is, if it was shown only as part of a campaign.
    share: float = 1.0
    # The key of the labelled text that it had been flagged as a copy of.
    copied: str | None = None


class MakeVersion(Timed, tag=5):
    """Tells the trainer to make a version from what it has."""

    # Refit now if anything has been removed.
    urgent: bool = False


class LabelCounts(Timed, tag=6):
    """A change in the label counts of one author, item, domain or post."""

    key: str
    deceptive: int
    truthful: int


class UseVersion(Timed, tag=7):
    version: int


class FeedSample(Timed, tag=8):
    """What some posts were like: how many fell in each bin of log-odds, and a few in full."""

    tally: dict[int, int]
    samples: list[Sample]


class RevokeSource(Timed, tag=9):
    """Tells a partition to withdraw a source's labels and refuse more, or to take them again."""

    source: str
    revoked: bool
    # The post that the withdrawals have got to.
    after: str = ""
