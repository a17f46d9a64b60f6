"""The language-model half of AMPEND-LS: personas who question the evidence on a post."""

from pamas.review.methods.panel.personas import ROLES
from pamas.review.methods.panel.rounds import Panel

__all__ = ["ROLES", "Panel"]
