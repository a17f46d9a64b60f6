"""The settings, and how they are read."""

from pamas.settings.loading import Settings, load_settings
from pamas.settings.sections import Cut, Learning, Metrics, Retention, Security, Topics

__all__ = [
    "Cut",
    "Learning",
    "Metrics",
    "Retention",
    "Security",
    "Settings",
    "Topics",
    "load_settings",
]
