"""Flags deceptive posts and reviews, explains why, and learns from moderators' labels."""

from pamas.errors import BadRecordError, PamasError
from pamas.file_images import ImageHasher
from pamas.parsing import parse_event
from pamas.records import (
    Account,
    Campaign,
    CampaignLabel,
    Delete,
    Edit,
    Engagement,
    Erase,
    Label,
    Post,
    Verdict,
)
from pamas.replay import Replay
from pamas.settings import Settings, load_settings

__all__ = [
    "Account",
    "BadRecordError",
    "Campaign",
    "CampaignLabel",
    "Delete",
    "Edit",
    "Engagement",
    "Erase",
    "ImageHasher",
    "Label",
    "PamasError",
    "Post",
    "Replay",
    "Settings",
    "Verdict",
    "load_settings",
    "parse_event",
]
