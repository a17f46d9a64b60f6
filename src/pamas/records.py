"""What comes in and what goes out. A missing field is None: unknown, never zero."""

from typing import Annotated, Literal, NotRequired, TypedDict

from msgspec import Meta, Struct

# Times are in seconds.
HOUR = 3600
DAY = 24 * HOUR

MOST_LINKS = 1000

Id = Annotated[str, Meta(min_length=1, max_length=512)]
Quantity = Annotated[float, Meta(ge=-1e15, le=1e15)]
Links = Annotated[tuple[str, ...], Meta(max_length=MOST_LINKS)]
Text = Annotated[str, Meta(max_length=500_000)]
Lang = Annotated[str, Meta(max_length=100)]
# PDQ hashes, in hexadecimal.
ImageHashes = Annotated[
    tuple[Annotated[str, Meta(pattern=r"\A[0-9a-fA-F]{64}\Z")], ...], Meta(max_length=1000)
]
Cause = Literal["post", "label", "edit", "delete", "erase", "review", "campaign", "copy"]
Action = Literal["flag", "retract", "pass"]
Judgement = Literal["deceptive", "truthful"]


class Record(Struct, frozen=True, omit_defaults=True, gc=False):
    """Base of the input records. Their times are seconds since the epoch."""


class Account(Record, frozen=True):
    created_at: float | None = None
    followers: Quantity | None = None
    following: Quantity | None = None
    posts: Quantity | None = None
    verified: bool | None = None
    # The display name, and what the profile says.
    name: Text | None = None
    bio: Text | None = None


class Engagement(Record, frozen=True):
    likes: Quantity | None = None
    shares: Quantity | None = None
    replies: Quantity | None = None


class LinkCard(Record, frozen=True):
    """What the source's server, not the author, added at the end of `urls` and `attached_text`."""

    url: str | None = None
    text: Text | None = None


class Post(Record, frozen=True, tag="post"):
    """A post or review. It has no label field, so no label can reach its own verdict."""

    id: Id
    author_id: Id | None = None
    item_id: Id | None = None
    created_at: float | None = None
    title: Text | None = None
    text: Text | None = None
    lang: Lang | None = None
    rating: Quantity | None = None
    urls: Links | None = None
    images: Links | None = None
    author: Account | None = None
    engagement: Engagement | None = None
    # The source's own id, where its deletions name the post by that alone.
    alias: Id | None = None
    # The values of the operator's own dimensions: numbers, or the names of categories.
    fields: dict[str, Quantity | Id] | None = None
    image_hashes: ImageHashes | None = None
    # The accounts that the post notifies.
    mentions: Links | None = None
    # Captions, a poll's options and link cards, a line each.
    attached_text: Text | None = None
    # What another post says, which this one quotes.
    quoted_text: Text | None = None
    # The values of the operator's own text dimensions.
    texts: dict[str, Text] | None = None
    link_card: LinkCard | None = None

    @property
    def urls_by_author(self) -> tuple[str, ...] | None:
        if self.urls and self.link_card and self.urls[-1] == self.link_card.url:
            return self.urls[:-1]
        return self.urls

    @property
    def attached_by_author(self) -> str | None:
        fetched = self.link_card.text if self.link_card else None
        return (self.attached_text or "").removesuffix(fetched or "").rstrip() or None


class Label(Record, frozen=True, tag="label"):
    """A moderator's answer; None withdraws the previous one."""

    post_id: Id
    label: Judgement | None
    source: Id | None = None


class CampaignLabel(Record, frozen=True, tag="campaign_label"):
    """A moderator's answer on a whole campaign; None withdraws the previous one."""

    campaign_id: Id
    label: Judgement | None
    source: Id | None = None


class Edit(Record, frozen=True, tag="edit"):
    """A post as it is now. A field that is None has not changed."""

    post: Post
    edited_at: float


class Delete(Record, frozen=True, tag="delete"):
    post_id: Id
    # Whether that is the post's `alias`, not its id.
    by_alias: bool = False


class Erase(Record, frozen=True, tag="erase"):
    """Asks that all that is stored about an author be removed."""

    author_id: Id


Event = Post | Label | CampaignLabel | Edit | Delete | Erase


class CoordinatorSummary(TypedDict):
    coordinator: str
    decision: Judgement | Literal["tied"]
    key_cue: str


class AuditorFlag(TypedDict):
    auditor: str
    flag: str
    values: dict[str, float | list[str]]


class RoutingInfo(TypedDict):
    agents_activated: int
    # Those that had something to see.
    agents_able: int
    agents_total: int
    # Of a review by the hierarchy, against waking every agent.
    tokens_saved_pct: NotRequired[float]


class Citation(TypedDict):
    """A document that was retrieved, and words that are in it."""

    document: str
    source: str
    url: str | None
    publisher: str | None
    title: str | None
    published_at: str | None
    # Of a fact-check.
    rating: str | None
    quote: str


class Technique(TypedDict):
    """A technique of persuasion, and the words of the post that use it."""

    name: str
    quote: str


class EvidenceInfo(TypedDict):
    claim: str | None
    image_summary: str | None
    # Whether the post repeats the claim that the first citation rates false.
    debunked: bool
    citations: list[Citation]
    techniques: list[Technique]
    # Why each source that could not be asked failed.
    outages: dict[str, str]


class ReviewInfo(TypedDict):
    """What a reviewer made of a post."""

    reviewer: str
    # None is an abstention.
    verdict: Judgement | None
    confidence: float
    reason: str | None
    # How far the reviewer's record against human labels lets it count; 0 is not at all.
    weight: float
    rounds: int
    requests: int
    tokens: int
    # The identical post that was reviewed in its place.
    copy_of: str | None
    evidence: NotRequired[EvidenceInfo]


class Verdict(TypedDict):
    """One revision of the decision on a post, as it is written out."""

    id: str
    post_id: str
    author_id: str | None
    revision: int
    cause: Cause
    action: Action
    verdict: Judgement
    probability: float
    confidence: float
    calibrated: bool
    explanation: str
    coordinator_summaries: list[CoordinatorSummary]
    auditor_flags: list[AuditorFlag]
    routing_info: RoutingInfo
    # Whether this pass was drawn for audit, and the chance that the post had of being shown.
    audit: bool
    shown_chance: float
    model_version: int
    review: NotRequired[ReviewInfo]
    campaign_id: NotRequired[str]
    # The labelled post that this one is near-identical to, if the verdict rests on that.
    copy_of: NotRequired[str]


# Stored fits have a term for each, in this order.
Tie = Literal[
    "text", "image", "link", "items", "site", "contact", "profile", "passage", "phrase", "attached"
]


class Campaign(TypedDict):
    """A group of posts, as it now stands. The highest revision replaces the others."""

    campaign_id: str
    revision: int
    # The last two are a moderator's label. One that is `harmless` is not, or no longer, suspected.
    status: Literal["suspected", "harmless", "deceptive", "truthful"]
    probability: float
    ties: list[Tie]
    posts: int
    # By the posts' own times.
    first_at: str | None
    last_at: str | None
    # The ids of a few of its posts.
    examples: list[str]
    explanation: str
    auditor_flags: list[AuditorFlag]
