"""The language-model half of AMPEND-LS: personas who question the evidence on a post."""

from pamas.agents.review.panel.hearing import Panel
from pamas.agents.review.panel.personas import ROLES

__all__ = ["ROLES", "Panel"]
