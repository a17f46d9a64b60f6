"""Fact-checks as documents, whether a feed or Google Fact Check Tools gave them."""

from collections.abc import Iterator

from msgspec import Struct

from pamas.review.evidence.records import Document
from pamas.review.evidence.tidying import TEXT_CHARACTERS, digest, plain, site_of, time_of, web_url


class Publisher(Struct):
    name: str | None = None


class Review(Struct, rename="camel"):
    url: str | None = None
    title: str | None = None
    publisher: Publisher | None = None
    review_date: str | float | None = None
    textual_rating: str | None = None

    def document(self, claim: str | None, source: str) -> Document | None:
        """None without a claim: the title often denies it, so it cannot stand in."""
        if not (text := plain(claim, TEXT_CHARACTERS)):
            return None
        url = web_url(self.url)
        publisher = plain(self.publisher.name if self.publisher else None) or site_of(url)
        return Document(
            # One page may check several claims, and its rating may change from day to day.
            id=f"fact_check:{digest(url or publisher, text)}",
            text=text,
            title=plain(self.title),
            url=url,
            publisher=publisher,
            published_at=time_of(self.review_date),
            rating=plain(self.textual_rating),
            source=source,
        )


class Claim(Struct, rename="camel"):
    """As Fact Check Tools gives it. Any field may be absent."""

    text: str | None = None
    claim_review: list[Review] | None = None

    def documents(self, source: str) -> Iterator[Document]:
        return filter(None, (each.document(self.text, source) for each in self.claim_review or ()))
