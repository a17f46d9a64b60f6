"""What passes between stages. A message's tag and the order of its fields are stored formats."""

from collections import Counter
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from pamas.engine.batch import PostBatch
from pamas.engine.campaigns.tables import CAMPAIGN_KEY, Signatures
from pamas.engine.copies.tables import LabelledText
from pamas.errors import PamasError
from pamas.records import (
    AuditorFlag,
    Campaign,
    CampaignLabel,
    Edit,
    Judgement,
    Label,
    Post,
    Verdict,
)
from pamas.review.methods.records import Opinion
from pamas.state.encoding import Stored, decoder
from pamas.state.examples import Sample
from pamas.state.posts import Subjects, Weight
from pamas.state.store import Changes


class Timed(Stored):
    # The arrival time that intake stamped, in seconds.
    at: float


# The feed's events, on their way to dedupe, the profiles and decide.


class NewPost(Timed, tag=1):
    post: Post
    # When the feed took it, by the feed's clock.
    sent: float = 0.0
    edited_at: float | None = None


class Visit(Stored, tag=2):
    """One post, to and from the image service. Format 1 sent it to every stage."""

    time: int | None
    item: str | None
    rating: float | None
    extreme: bool
    length: int | None
    newcomer: bool | None
    author_items: tuple[str, ...]
    at: float
    post_id: str
    author: str | None
    text: str | None = None
    link: str | None = None
    # Fields are sent by position, and format 1 had one here.
    unused: str | None = None
    # The start of its `HISTORY`, as 32-bit floats.
    history: bytes = b""
    sketch: bytes = b""
    image_hashes: tuple[str, ...] = ()
    account_age: float | None = None
    followers: float | None = None
    # Images that are yet to be hashed. The answer `is_fetched`, and keeps only its sketch's side.
    image_references: tuple[str, ...] = ()
    is_fetched: bool = False
    side: int = 0


class Labelled(Timed, tag=3):
    label: Label
    sent: float = float("inf")


class Edited(Timed, tag=14):
    edit: Edit
    sent: float


class Deleted(Timed, tag=15):
    post_id: str


class AliasUpdate(Timed, tag=16):
    """News of an alias: its post, that its post is deleted, or with neither, that it is erased."""

    alias: str
    post_id: str | None
    deleted: bool
    # Whether it is to be kept as long as a flag.
    matters: bool = True


class Erased(Timed, tag=17):
    author: str
    sent: float
    # The post that the removals have got to.
    after: str = ""


# What the trainer is told, and what it tells the other stages.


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


# To and from the campaign stage.


class CampaignLabelled(Timed, tag=40):
    label: CampaignLabel


class Notice(Stored):
    """How a campaign stands."""

    campaign_id: str
    posts: int
    is_suspected: bool
    label: Judgement | None
    log_odds: float
    text: str
    auditor_flags: list[AuditorFlag]


class JoinedCampaign(Timed, tag=41):
    post_id: str
    notice: Notice
    # Whether this is the one post of the campaign that goes for review.
    is_representative: bool


class NotifyMembers(Timed, tag=42):
    campaign_id: str
    # The post that the telling has got to.
    after: str


class CampaignReviewed(Timed, tag=43):
    """What the review of one of its posts adds to a campaign."""

    campaign_id: str
    log_odds: float


class LeftCampaign(Timed, tag=44):
    """A campaign's member has been erased, or deleted while it awaited the campaign's review."""

    post_id: str


class CrowdGrew(Timed, tag=74):
    """A crowd that nobody has labelled has become large."""

    campaign_id: str


class AuditCrowd(Timed, tag=75):
    """Asks that one of a crowd's posts be audited, if none of them has been shown."""

    campaign_id: str
    text: str
    # Those that are yet to be looked at, and the one that is to be shown.
    post_ids: list[str]
    example: str | None = None


# How a label reaches the copies of its post.


class Accepted(Timed, tag=70):
    """The trainer now counts this label on a post, in place of any other; None is no label."""

    # As in `LabelsChanged`.
    key: str
    # The post's text, with that one label.
    text: LabelledText | None
    # The key of the labelled text that the post had been flagged as a copy of.
    copied: str | None = None


class TextChanged(Timed, tag=71):
    """The labels that a text now has."""

    key: str
    text: LabelledText
    # Whether the posts that take their verdict from it may now deserve another.
    affects_copies: bool


class Recheck(Timed, tag=72):
    """Compare this post with the labelled texts again."""

    post_id: str


class RecheckCopies(Timed, tag=73):
    key: str
    # The post that the checks have got to.
    after: str


# To and from the reviewers, and about their findings.


class Finding(Stored):
    """A reviewer's opinion, without its transcript."""

    reviewer: str
    opinion: Opinion
    # The post that the reviewer read. Identical ones share its finding.
    post_id: str


decode_finding = decoder(Finding)


class ReviewRequest(Timed, tag=30):
    """Asks for a review. `brief_of` reads the encoded parts."""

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


class Publish(Timed, tag=83):
    """A verdict for the public topics, in JSON; None if its post has been erased."""

    post_id: str
    verdict: bytes | None
    is_pass: bool = False
    is_audit: bool = False


# What operators ask, and the replies that they get.


class Asked(Timed):
    """From an operator. The reply carries the same token."""

    token: str


class Explain(Asked, tag=10):
    post_id: str


class ListSources(Asked, tag=11):
    pass


class Revoke(Asked, tag=12):
    source: str
    revoked: bool


class ModelPiece(Asked, tag=13):
    """Part of a model file, which takes effect with its last piece."""

    index: int
    pieces: int
    data: bytes
    is_rollback: bool


class Forget(Asked, tag=18):
    authors: list[str]


class ListCampaigns(Asked, tag=45):
    campaign_id: str | None = None
    # Whether to list harmless and cleared crowds too.
    with_crowds: bool = False
    most: int = 50


Command = Explain | ListCampaigns | ListSources | Revoke | ModelPiece | Forget

# JSON data. A command that could not be met has its reason under "error".
Reply = dict[str, Any]


def check_reply(reply: Reply) -> Reply:
    if "error" in reply:
        raise PamasError(reply["error"])
    return reply


# The stages that a message can go to, and what each of them takes.


class Stage(StrEnum):
    """The stages, in the order in which a post meets them."""

    DEDUPE = "dedupe"
    AUTHOR = "author"
    ITEM = "item"
    TEXT = "text"
    LINK = "link"
    SKETCH = "sketch"
    CAMPAIGN = "campaign"
    DECIDE = "decide"
    TRAINER = "trainer"
    # Only on Kafka, and no part of the engine.
    PUBLISH = "publish"


ForDedupe = NewPost | AliasUpdate | Erased
AboutAPost = (
    PostBatch | Labelled | Edited | Deleted | Reviewed | JoinedCampaign | Recheck | AuditCrowd
)
ForDecide = (
    AboutAPost
    | LabelCounts
    | UseVersion
    | RevokeSource
    | Explain
    | ReviewerWeight
    | TextChanged
    | RecheckCopies
)
ForTrainer = (
    LabelsChanged
    | FeedSample
    | MakeVersion
    | Erased
    | ReviewLabelled
    | ListSources
    | Revoke
    | ModelPiece
    | Forget
)
ForCampaigns = (
    Signatures
    | Visit
    | LabelCounts
    | CampaignLabelled
    | NotifyMembers
    | CampaignReviewed
    | LeftCampaign
    | Erased
    | RevokeSource
    | ListCampaigns
    | Accepted
    | CrowdGrew
)
ForReviewer = ReviewRequest | ReviewCancelled | ReviewExample | ReviewExampleRemoved | Erased
Message = ForDedupe | ForCampaigns | ForDecide | ForTrainer | Publish
# Messages for one stage, each with its partition.
Inbox = list[tuple[int, Any]]
# What flows against the feed.
Feedback = LabelCounts | Accepted | CrowdGrew

# Keys that name no partition in particular.
EVERYWHERE = None
TRAINER_KEY = ""


@dataclass
class Outbox:
    """All that a batch produces, apart from its state changes."""

    # Messages with the same key go to the same partition, in order.
    hops: dict[Stage, list[tuple[str | None, Message]]] = field(
        default_factory=lambda: {stage: [] for stage in Stage}
    )
    # These flow against the feed, so the driver chooses when: see `send_feedback`.
    feedback: list[tuple[Stage, str | None, Feedback]] = field(default_factory=list)
    # Each with the arrival time of the event that caused it.
    verdicts: list[tuple[float, Verdict]] = field(default_factory=list)
    # Keyed as hops are. Requests go by their digest, so that identical posts meet.
    for_reviewers: list[tuple[str | None, ForReviewer]] = field(default_factory=list)
    campaigns: list[Campaign] = field(default_factory=list)
    # Only the driver on Kafka passes these on: a file's images are hashed as it is read.
    image_requests: list[Visit] = field(default_factory=list)
    erased_posts: list[str] = field(default_factory=list)
    model_entries: Changes = field(default_factory=dict)
    replies: dict[str, Reply] = field(default_factory=dict)
    # How many have been filed and sent round the profiles.
    new_posts: int = 0
    # Events by (what, outcome), such as ("post", "duplicate").
    counts: Counter[tuple[str, str]] = field(default_factory=Counter)

    def send_posts(self, stage: Stage, batch: PostBatch) -> None:
        """Its rows have keys of their own: see `PostBatch.keys`."""
        if len(batch):
            self.hops[stage].append(("", batch))

    def send_feedback(self) -> None:
        for stage, key, message in self.feedback:
            self.hops[stage].append((key, message))
        self.feedback = []

    def send_command(self, command: Command) -> None:
        if isinstance(command, Explain):
            self.hops[Stage.DECIDE].append((command.post_id, command))
        elif isinstance(command, ListCampaigns):
            self.hops[Stage.CAMPAIGN].append((CAMPAIGN_KEY, command))
        else:
            self.hops[Stage.TRAINER].append((TRAINER_KEY, command))
