"""What passes between stages. `at` is the arrival time that intake stamped, in seconds."""

from collections import Counter
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any

from pamas.agents.review.records import Opinion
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
from pamas.state.campaigns.tables import CAMPAIGN_KEY
from pamas.state.examples import Sample
from pamas.state.ledger import Standing, Subjects
from pamas.state.profiles import Sighting
from pamas.state.store import Changes
from pamas.state.windows import Stored


class Stop(StrEnum):
    """The stages, in the order in which a post meets them."""

    DEDUPE = "dedupe"
    AUTHOR = "author"
    ITEM = "item"
    TEXT = "text"
    LINK = "link"
    CAMPAIGN = "campaign"
    DECIDE = "decide"
    TRAINER = "trainer"


class Timed(Stored):
    at: float


class Arrival(Timed, tag=1):
    post: Post
    # When the feed took it, by the feed's clock.
    sent: float = 0.0
    edited_at: float | None = None


class Visit(Sighting, tag=2):
    """A post on its way round the profiles, with the keys that it is counted under."""

    at: float
    post_id: str
    author: str | None
    text: str | None
    link: str | None
    domain: str | None
    # The views gathered so far.
    history: bytes = b""
    # For the campaign stage alone.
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


class Report(Timed, tag=4):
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


class Release(Timed, tag=5):
    """Tells the trainer to make a version from what it has."""

    # Refit now if anything has been removed.
    urgent: bool = False


class Lesson(Timed, tag=6):
    """A change in the label counts of one author, item, domain or post."""

    key: str
    deceptive: int
    truthful: int


class Switch(Timed, tag=7):
    version: int


class Survey(Timed, tag=8):
    """What some posts were like: how many fell in each bin of log-odds, and a few in full."""

    tally: dict[int, int]
    samples: list[Sample]


class Ban(Timed, tag=9):
    """Tells a partition to withdraw a source's labels and refuse more, or to take them again."""

    source: str
    revoked: bool
    # The post that the withdrawals have got to.
    after: str = ""


class Edited(Timed, tag=14):
    edit: Edit
    sent: float


class Deleted(Timed, tag=15):
    post_id: str


class Named(Timed, tag=16):
    """News of an alias: its post, that its post is deleted, or with neither, that it is erased."""

    alias: str
    post_id: str | None
    deleted: bool


class Erased(Timed, tag=17):
    author: str
    sent: float
    # The post that the removals have got to.
    after: str = ""


class Finding(Stored):
    """A reviewer's opinion, without its transcript."""

    reviewer: str
    opinion: Opinion
    # The post that the reviewer read. Identical ones share its finding.
    post_id: str


class Referred(Timed, tag=30):
    """Asks for a review. `briefs.brief_of` reads the encoded parts."""

    post_id: str
    author: str | None
    digest: str
    value: float
    post: bytes
    snapshot: bytes
    backdrop: bytes

    @property
    def is_uncertain(self) -> bool:
        """The others are only compared with the fact-checks, and carry the post alone."""
        return self.value > 0


class Recalled(Timed, tag=31):
    """The post no longer needs the review that was asked for."""

    post_id: str
    digest: str


class Reviewed(Timed, tag=32):
    post_id: str
    digest: str
    finding: Finding
    transcript: bytes | None


class Graded(Timed, tag=33):
    """A reviewed post's labels changed, or a labelled post was reviewed."""

    # As in `Report`.
    key: str
    post_id: str
    digest: str
    log_odds: float
    finding: Finding
    post: bytes
    snapshot: bytes


class Weighed(Timed, tag=34):
    reviewer: str
    standing: Standing


class Taught(Timed, tag=35):
    """A human label for the review method to learn from."""

    key: str
    post_id: str
    author: str | None
    finding: Finding
    deceptive: bool
    post: bytes
    snapshot: bytes
    backdrop: bytes


class Untaught(Timed, tag=36):
    """That label no longer stands."""

    key: str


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


class Enlisted(Timed, tag=41):
    post_id: str
    notice: Notice
    # Whether this is the one post of the campaign that goes for review.
    speaks: bool


class Retell(Timed, tag=42):
    campaign_id: str
    # The post that the telling has got to.
    after: str


class Opined(Timed, tag=43):
    """What the review of one of its posts adds to a campaign."""

    campaign_id: str
    log_odds: float


class Left(Timed, tag=44):
    """A campaign's member has been erased, or deleted while it awaited the campaign's review."""

    post_id: str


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


ForDedupe = Arrival | Named | Erased
AboutAPost = Visit | Labelled | Edited | Deleted | Reviewed | Enlisted
ForDecide = AboutAPost | Lesson | Switch | Ban | Explain | Weighed
ForTrainer = (
    Report | Survey | Release | Erased | Graded | ListSources | Revoke | ModelPiece | Forget
)
ForCampaigns = (
    Visit | Lesson | CampaignLabelled | Retell | Opined | Left | Erased | Ban | ListCampaigns
)
ForReviewer = Referred | Recalled | Taught | Untaught | Erased
Command = Explain | ListCampaigns | ListSources | Revoke | ModelPiece | Forget
Message = ForDedupe | ForCampaigns | ForDecide | ForTrainer

# Keys that name no partition in particular.
EVERYWHERE = None
TRAINER_KEY = ""

# JSON data. A command that could not be met has its reason under "error".
Reply = dict[str, Any]


def check_reply(reply: Reply) -> Reply:
    if "error" in reply:
        raise PamasError(reply["error"])
    return reply


@dataclass
class Outbox:
    """All that a batch produces, apart from its state changes."""

    # Messages with the same key go to the same partition, in order.
    hops: dict[Stop, list[tuple[str | None, Message]]] = field(
        default_factory=lambda: {stop: [] for stop in Stop}
    )
    # These flow against the feed, so the driver chooses when: see `send_lessons`.
    lessons: list[tuple[Stop, str | None, Lesson]] = field(default_factory=list)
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
    # Events by (what, outcome), such as ("post", "duplicate").
    counts: Counter[tuple[str, str]] = field(default_factory=Counter)

    def send_lessons(self) -> None:
        for stop, key, lesson in self.lessons:
            self.hops[stop].append((key, lesson))
        self.lessons = []

    def send_command(self, command: Command) -> None:
        if isinstance(command, Explain):
            self.hops[Stop.DECIDE].append((command.post_id, command))
        elif isinstance(command, ListCampaigns):
            self.hops[Stop.CAMPAIGN].append((CAMPAIGN_KEY, command))
        else:
            self.hops[Stop.TRAINER].append((TRAINER_KEY, command))
