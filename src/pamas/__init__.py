"""Flags deceptive posts and reviews, explains why, and learns from moderators' labels."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from pamas.errors import BadRecordError, PamasError
    from pamas.feeds.parsing import parse_event
    from pamas.images.on_files import ImageHasher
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

_HOMES = "errors", "records", "feeds.parsing", "settings", "replay", "images.on_files"


def __getattr__(name: str) -> Any:
    """Each is imported on first use, so that the command line can prepare the process for numpy."""
    if name in __all__:
        for home in _HOMES:
            if found := getattr(import_module(f"pamas.{home}"), name, None):
                return found
    raise AttributeError(f"module 'pamas' has no attribute {name!r}")


def __dir__() -> list[str]:
    return __all__
