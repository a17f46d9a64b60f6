"""The stages that a message can go to, and what each of them takes."""

from enum import StrEnum

from pamas.engine.messages.campaigns import (
    AuditCrowd,
    CampaignLabelled,
    CrowdGrew,
    Enlisted,
    Left,
    Opined,
    Retell,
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
from pamas.engine.messages.feed import Arrival, Deleted, Edited, Erased, Labelled, Named, Visit
from pamas.engine.messages.learning import Ban, Lesson, Release, Report, Survey, Switch
from pamas.engine.messages.review import (
    Graded,
    Recalled,
    Referred,
    Reviewed,
    Taught,
    Untaught,
    Weighed,
)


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


ForDedupe = Arrival | Named | Erased
AboutAPost = Visit | Labelled | Edited | Deleted | Reviewed | Enlisted | Recheck | AuditCrowd
ForDecide = AboutAPost | Lesson | Switch | Ban | Explain | Weighed | TextChanged | RecheckCopies
ForTrainer = (
    Report | Survey | Release | Erased | Graded | ListSources | Revoke | ModelPiece | Forget
)
ForCampaigns = (
    Visit
    | Lesson
    | CampaignLabelled
    | Retell
    | Opined
    | Left
    | Erased
    | Ban
    | ListCampaigns
    | Accepted
    | CrowdGrew
)
ForReviewer = Referred | Recalled | Taught | Untaught | Erased
Message = ForDedupe | ForCampaigns | ForDecide | ForTrainer
# What flows against the feed.
Feedback = Lesson | Accepted | CrowdGrew

# Keys that name no partition in particular.
EVERYWHERE = None
TRAINER_KEY = ""
