"""The questions and answers that the whole panel shares."""

import re
import unicodedata
from typing import NamedTuple

from pamas.review.methods.panel.exhibits import Cited

# English words that do not change what is asked.
_FILLER = re.compile(
    r"a|an|the|is|are|was|were|be|been|do|does|did|has|have|had|there|any|of|to|that|this|it|s|"
    r"really|actually|exactly|indeed|please"
)
# Any one of these makes another question, as another number does.
_TELLING = re.compile(r"\d+|not|no|never|who|when|where|why|how")
# The share of their words above which two questions are one.
_ALIKE = 0.8


class Exchange(NamedTuple):
    asker: str
    question: str
    # Empty if no sentence of it was sound.
    answer: str
    citations: list[Cited]


class Memory:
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
