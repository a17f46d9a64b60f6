"""The stages that a message can go to, and what each of them takes."""

from enum import StrEnum

from pamas.engine.messages.campaigns import (
    AuditCrowd,
    CampaignLabelled,
    CampaignReviewed,
    CrowdGrew,
    JoinedCampaign,
    LeftCampaign,
    NotifyMembers,
)
from pamas.engine.messages.commands import (
    Explain,
    Forget,
    ListCampaigns,
    ListSources,
    ModelPiece,
    Revoke,
)
from pamas.engine.messages.copies import Accepted, Recheck, RecheckCopies, TextChanged
from pamas.engine.messages.feed import (
    AliasUpdate,
    Arrival,
    Deleted,
    Edited,
    Erased,
    Labelled,
    Visit,
)
from pamas.engine.messages.learning import (
    FeedSample,
    LabelCounts,
    LabelsChanged,
    MakeVersion,
    RevokeSource,
    UseVersion,
)
from pamas.engine.messages.review import (
    ReviewCancelled,
    Reviewed,
    ReviewerWeight,
    ReviewExample,
    ReviewExampleRemoved,
    ReviewLabelled,
    ReviewRequest,
)


class Stage(StrEnum):
    """The stages, in the order in which a post meets them."""

    DEDUPE = "dedupe"
    AUTHOR = "author"
    ITEM = "item"
    TEXT = "text"
    LINK = "link"
    CAMPAIGN = "campaign"
    DECIDE = "decide"
    TRAINER = "trainer"


ForDedupe = Arrival | AliasUpdate | Erased
AboutAPost = Visit | Labelled | Edited | Deleted | Reviewed | JoinedCampaign | Recheck | AuditCrowd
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
    Visit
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
Message = ForDedupe | ForCampaigns | ForDecide | ForTrainer
# What flows against the feed.
Feedback = LabelCounts | Accepted | CrowdGrew

# Keys that name no partition in particular.
EVERYWHERE = None
TRAINER_KEY = ""
