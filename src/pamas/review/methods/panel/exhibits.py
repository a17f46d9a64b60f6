"""The documents that one review has retrieved, under the handles that its prompts give them."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from pamas.review.evidence.records import Document, Hit
from pamas.review.methods.panel.quotations import own_words
from pamas.review.methods.panel.shapes import MOST_CITATIONS, Reference

LONGEST_PASSAGE = 500
_SENTENCE = re.compile(r"[^\s.!?。][^.!?。\n]{0,300}")
_WORD = re.compile(r"\w{3,}")


class Exhibit(NamedTuple):
    handle: str
    document: Document
    reliability: float
    # The text, from where it comes nearest to the query.
    passage: str

    @property
    def texts(self) -> list[str | None]:
        return [self.document.text, self.document.title, self.document.rating]


class Cited(NamedTuple):
    """A handle that exists, and its document's own words."""

    handle: str
    quote: str


class Exhibits:
    def __init__(self) -> None:
        # Each as it was first found.
        self.by_handle: dict[str, Exhibit] = {}
        self._handles: dict[tuple[str, str], str] = {}

    def add(self, hits: Iterable[Hit], query: str) -> list[Exhibit]:
        """A document that is found again keeps its handle."""
        added = []
        for document, reliability, *_ in hits:
            key = document.source, document.id
            handle = self._handles.setdefault(key, f"D{len(self._handles) + 1}")
            if handle in self.by_handle:
                # A web search gives another snippet for each query. Quotations need just one.
                document = self.by_handle[handle].document
            added.append(Exhibit(handle, document, reliability, _passage(document.text, query)))
            self.by_handle.setdefault(handle, added[-1])
        return added

    def check(self, references: Sequence[Reference]) -> list[Cited]:
        """Those that quote a retrieved document."""
        kept = []
        for reference in references[:MOST_CITATIONS]:
            exhibit = self.by_handle.get(reference.document.strip(" []()").upper())
            if exhibit and (words := own_words(reference.quote, exhibit.texts)):
                kept.append(Cited(exhibit.handle, words))
        return list(dict.fromkeys(kept))


def _passage(text: str, query: str) -> str:
    if len(text) <= LONGEST_PASSAGE:
        return text
    wanted = set(_WORD.findall(query.lower()))
    nearest = max(
        _SENTENCE.finditer(text),
        key=lambda sentence: len(wanted.intersection(_WORD.findall(sentence[0].lower()))),
        default=None,
    )
    start = nearest.start() if nearest else 0
    return "…" * (start > 0) + text[start : start + LONGEST_PASSAGE + 1]
