"""All that the panel knows about one post."""

import re
import unicodedata
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import NamedTuple

from pamas.records import EvidenceInfo, Post, Technique
from pamas.review.methods.panel.exhibits import Cited, Exhibit, Exhibits

# English words that do not change what is asked.
_FILLER = re.compile(
    r"a|an|the|is|are|was|were|be|been|do|does|did|has|have|had|there|any|of|to|that|this|it|s|"
    r"really|actually|exactly|indeed|please"
)
# Any one of these makes another question, as another number does.
_TELLING = re.compile(r"\d+|not|no|never|who|when|where|why|how")
# The share of their words above which two questions are one.
_ALIKE = 0.8
# Keys of `outages`. The vision model describes the post, and so is no source of evidence.
IMAGE_SEARCH = "vision"
VISION_MODEL = "vision_model"


class Exchange(NamedTuple):
    asker: str
    question: str
    # Empty if no sentence of it was sound.
    answer: str
    citations: list[Cited]


class Memory:
    """The questions and answers that the whole panel shares."""

    def __init__(self) -> None:
        self.exchanges: list[Exchange] = []

    @property
    def citations(self) -> list[Cited]:
        return [cited for each in self.exchanges for cited in each.citations]

    def is_new(self, question: str) -> bool:
        """False for a pass, and for a question that has been answered in much the same words."""
        words = _words(question)
        if words <= {"pass", "none"}:
            return False
        return not any(_are_alike(words, _words(each.question)) for each in self.exchanges)


def _words(question: str) -> set[str]:
    words = re.findall(r"\w+", unicodedata.normalize("NFKC", question).casefold())
    return {re.sub(r"(?<=\w\w[^s])s$", "", word) for word in words if not _FILLER.fullmatch(word)}


def _are_alike(one: set[str], other: set[str]) -> bool:
    if any(map(_TELLING.fullmatch, one ^ other)):
        return False
    return len(one & other) > _ALIKE * len(one | other)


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
