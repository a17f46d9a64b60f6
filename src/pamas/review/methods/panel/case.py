"""All that the panel knows about one post."""

from dataclasses import dataclass, field
from itertools import zip_longest

from pamas.records import EvidenceInfo, Post, Technique
from pamas.review.methods.panel.exhibits import Cited, Exhibit, Exhibits
from pamas.review.methods.panel.memory import Memory

# Keys of `outages`. The vision model describes the post, and so is no source of evidence.
IMAGE_SEARCH = "vision"
VISION_MODEL = "vision_model"


@dataclass
class Case:
    post: Post
    claim: str | None = None
    image_summary: str | None = None
    exhibits: Exhibits = field(default_factory=Exhibits)
    # What the search for the claim itself found.
    on_the_claim: list[Exhibit] = field(default_factory=list)
    memory: Memory = field(default_factory=Memory)
    techniques: list[Technique] = field(default_factory=list)
    # Of the final verdict.
    citations: list[Cited] = field(default_factory=list)
    outages: dict[str, str] = field(default_factory=dict)

    @property
    def has_failed_source(self) -> bool:
        return bool(self.outages.keys() - {VISION_MODEL})

    def foremost(self) -> list[Exhibit]:
        """Every document: in turn those on the claim and those cited, then the most reliable."""
        every = self.exhibits.by_handle
        cited = [every[each.handle] for each in self.memory.citations]
        rest = sorted(every.values(), key=lambda each: -each.reliability)
        return in_turn(in_turn(self.on_the_claim, cited) + rest)

    def info(self) -> EvidenceInfo:
        every = self.exhibits.by_handle
        return {
            "claim": self.claim,
            "image_summary": self.image_summary,
            "debunked": False,
            "citations": [every[handle].document.cited(words) for handle, words in self.citations],
            "techniques": self.techniques,
            "outages": self.outages,
        }


def in_turn(*rankings: list[Exhibit]) -> list[Exhibit]:
    """The first of each ranking, then the second of each, with no document twice."""
    merged: dict[str, Exhibit] = {}
    for row in zip_longest(*rankings):
        for exhibit in filter(None, row):
            merged.setdefault(exhibit.handle, exhibit)
    return list(merged.values())
