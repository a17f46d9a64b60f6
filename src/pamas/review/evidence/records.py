"""What the sources of evidence give back. All of it is plain data."""

from collections.abc import Sequence
from typing import Literal, NamedTuple, Protocol

from msgspec import Struct

from pamas.records import DAY, Citation, Post
from pamas.spelling import iso_time

# Which documents may be used: all; those not known to be later than the post; or only those that
# are known not to be.
Hindsight = Literal["all", "undated", "none"]


class Document(Struct, frozen=True, omit_defaults=True):
    id: str
    # For a fact-check, the claim that it checked.
    text: str
    title: str | None = None
    url: str | None = None
    publisher: str | None = None
    # Seconds since the epoch.
    published_at: float | None = None
    # A fact-check's verdict, in its publisher's words.
    rating: str | None = None
    # index, searxng, fact_check, wikidata or vision.
    source: str = "index"

    def cited(self, quote: str) -> Citation:
        return {
            "document": self.id,
            "source": self.source,
            "url": self.url,
            "publisher": self.publisher,
            "title": self.title,
            "published_at": None if self.published_at is None else iso_time(self.published_at),
            "rating": self.rating,
            "quote": quote,
        }


class Horizon(NamedTuple):
    """Keeps an evaluation to the evidence that there was when a post was made."""

    posted_at: float | None
    # Whether to use a document when it, or the post, has no date.
    admits_undated: bool = False

    def admits(self, document: Document) -> bool:
        if self.posted_at is None or document.published_at is None:
            return self.admits_undated
        # Midnight stands for a date with no time, which may be any hour of that day.
        is_vague = document.published_at % DAY == 0 and not self.admits_undated
        return document.published_at + DAY * is_vague <= self.posted_at


class Candidate(NamedTuple):
    document: Document
    bm25: float
    cosine: float


class Signals(NamedTuple):
    """Each from 0 to 1."""

    lexical: float
    semantic: float
    credibility: float
    timeliness: float


class Hit(NamedTuple):
    document: Document
    reliability: float
    signals: Signals
    # The part of `semantic` that does not depend on the reranker.
    cosine: float = 0.0


class Evidence(NamedTuple):
    # The most reliable first.
    hits: list[Hit]
    # Why each source that failed did so. With any of these, few hits do not mean "no evidence".
    outages: dict[str, str]


class Sight(Struct, frozen=True):
    """What a reverse image search made of a post's images."""

    labels: tuple[str, ...] = ()
    pages: tuple[Document, ...] = ()


class OutageError(Exception):
    """A source could not say what it has. The message is a few words, and holds no key."""


class Library(Protocol):
    async def search(
        self, query: str, post: Post, entities: Sequence[str] = (), pages: Sequence[Document] = ()
    ) -> Evidence:
        """Ask every source, and rank `pages` with what they find. `entities` go to Wikidata."""

    async def look_at(self, images: Sequence[bytes]) -> Sight | None:
        """None if Cloud Vision is not configured. Raises `OutageError`."""
