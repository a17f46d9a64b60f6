"""To and from the reviewers, and about their findings."""

from pamas.engine.messages.base import Timed
from pamas.review.methods.records import Opinion
from pamas.state.posts import Weight
from pamas.state.windows import Stored


class Finding(Stored):
    """A reviewer's opinion, without its transcript."""

    reviewer: str
    opinion: Opinion
    # The post that the reviewer read. Identical ones share its finding.
    post_id: str


class ReviewRequest(Timed, tag=30):
    """Asks for a review. `briefs.brief_of` reads the encoded parts."""

    post_id: str
    author: str | None
    digest: str
    value: float
    post: bytes
    snapshot: bytes
    model_context: bytes

    @property
    def is_uncertain(self) -> bool:
        """The others are only compared with the fact-checks, and carry the post alone."""
        return self.value > 0


class ReviewCancelled(Timed, tag=31):
    """The post no longer needs the review that was asked for."""

    post_id: str
    digest: str


class Reviewed(Timed, tag=32):
    post_id: str
    digest: str
    finding: Finding
    transcript: bytes | None


class ReviewLabelled(Timed, tag=33):
    """A reviewed post's labels changed, or a labelled post was reviewed."""

    # As in `LabelsChanged`.
    key: str
    post_id: str
    digest: str
    log_odds: float
    finding: Finding
    post: bytes
    snapshot: bytes


class ReviewerWeight(Timed, tag=34):
    reviewer: str
    standing: Weight


class ReviewExample(Timed, tag=35):
    """A human label for the review method to learn from."""

    key: str
    post_id: str
    author: str | None
    finding: Finding
    deceptive: bool
    post: bytes
    snapshot: bytes
    model_context: bytes


class ReviewExampleRemoved(Timed, tag=36):
    """That label no longer stands."""

    key: str
