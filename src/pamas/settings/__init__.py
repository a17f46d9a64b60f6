"""The settings, and how they are read."""

from pamas.settings.loading import load_settings
from pamas.settings.sections import (
    Campaigns,
    Cut,
    KafkaName,
    Learning,
    Mechanism,
    Metrics,
    OwnDimension,
    Protocol,
    Retention,
    Section,
    Security,
    Settings,
    Topics,
)

__all__ = [
    "Campaigns",
    "Cut",
    "KafkaName",
    "Learning",
    "Mechanism",
    "Metrics",
    "OwnDimension",
    "Protocol",
    "Retention",
    "Section",
    "Security",
    "Settings",
    "Topics",
    "load_settings",
]
