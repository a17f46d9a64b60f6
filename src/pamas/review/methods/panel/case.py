"""All that the panel knows about one post: documents, quotations from them, and answers."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import zip_longest
from typing import NamedTuple

from pamas.records import EvidenceInfo, Post, Technique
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
# English words that do not change what is asked.
_FILLER = re.compile(
    r"a|an|the|is|are|was|were|be|been|do|does|did|has|have|had|there|any|of|to|that|this|it|s|"
    r"really|actually|exactly|indeed|please"
)
# Any one of these makes another question, as another number does.
_TELLING = re.compile(r"\d+|not|no|never|who|when|where|why|how")
# The share of their words above which two questions are one.
_ALIKE = 0.8
# A key of `outages`. The vision model describes the post, and so is no source of evidence.
VISION_MODEL = "vision_model"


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
