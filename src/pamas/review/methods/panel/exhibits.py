"""The documents that one review has retrieved, their handles in prompts, and what is quoted."""

import re
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from pamas.review.evidence.records import Document, Hit
from pamas.review.methods.panel.shapes import LONGEST_QUOTATION, MOST_CITATIONS, Reference
from pamas.review.methods.quoting import LOOK_ALIKES

LONGEST_PASSAGE = 500
_SENTENCE = re.compile(r"[^\s.!?。][^.!?。\n]{0,300}")
_WORD = re.compile(r"\w{3,}")
_SAME = [*("".join(pair) for pair in LOOK_ALIKES.items()), "'‘’", '"“”']
_CLASSES = {mark: f"[{re.escape(marks)}]" for marks in _SAME for mark in marks}
# Thai, Chinese and Japanese put no space between words.
_LETTER = r"[^\W\u0e00-\u0e7f\u2e80-\u9fff]"
_EDGE = rf"(?:(?<!{_LETTER})|(?!{_LETTER}))"
_WRAPPING = " \"'“”‘’….,;:!?"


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


def own_words(quotation: str, texts: Iterable[str | None]) -> str | None:
    """The quotation as the first text that holds it spells it. Part of a word is not a match.

    >>> own_words("the ⟦OLD⟧ dam.", ["The [old]  dam held."])
    'The [old]  dam'
    >>> own_words("true", ["It is untrue."])
    """
    sources = [text for text in texts if text]
    for reading in _readings(quotation):
        words = ("".join(_CLASSES.get(c, re.escape(c)) for c in word) for word in reading.split())
        pattern = re.compile(_EDGE + r"\s++".join(words) + _EDGE, re.IGNORECASE)
        for text in sources:
            if found := pattern.search(text):
                return found[0]
    return None


def _readings(quotation: str) -> list[str]:
    """As given; less a prompt's escapes and added marks; and less a word that was cut in two."""
    given = quotation[:LONGEST_QUOTATION]
    bare = re.sub(r"\\[nrt]", " ", given).replace('\\"', '"').strip(_WRAPPING)
    readings = [given, bare]
    if len(given) == LONGEST_QUOTATION or given.endswith("…"):
        readings.append(bare.rpartition(" ")[0])
    return [each for each in dict.fromkeys(readings) if re.search(r"\w", each)]
