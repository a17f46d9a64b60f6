"""To and from the campaign stage."""

from pamas.engine.messages.base import Timed
from pamas.records import AuditorFlag, CampaignLabel, Judgement
from pamas.state.windows import Stored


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
