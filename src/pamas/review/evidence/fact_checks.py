"""Fact-checks as documents, whether a feed or Google Fact Check Tools gave them."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

from msgspec import Struct

from pamas.errors import BadRecordError
from pamas.review.evidence.records import Document
from pamas.review.evidence.tidying import (
    TEXT_CHARACTERS,
    digest,
    plain,
    site_of,
    stated_time,
    time_of,
    web_url,
)
from pamas.spelling import quote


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


def document_of(fields: dict[str, Any]) -> Document:
    """From a schema.org ClaimReview, whose values publishers spell in many ways."""
    author, rating = _first(fields.get("author")), _first(fields.get("reviewRating"))
    date = _text(fields.get("datePublished")) or _text(fields.get("dateCreated"))
    review = Review(
        url=_text(fields.get("url")),
        title=_text(fields.get("name")) or _text(fields.get("headline")),
        publisher=Publisher(_text(author.get("name") if isinstance(author, dict) else author)),
        review_date=stated_time(date, "the review's date"),
        textual_rating=_rating(rating) if isinstance(rating, dict) else _text(rating),
    )
    if document := review.document(_text(fields.get("claimReviewed")), source="index"):
        return document
    raise BadRecordError(f"the review with the url {quote(review.url)} has no claimReviewed")


def _rating(rating: dict[str, Any]) -> str | None:
    """
    >>> [_rating({"ratingValue": n, "bestRating": "5"}) for n in (1, "2", 3, 5, -1)]
    ['False', 'Mostly false', 'Mixture', 'True', None]
    """
    if words := _text(rating.get("alternateName")):
        return words
    with suppress(KeyError, TypeError, ValueError, ZeroDivisionError):
        worst = float(rating.get("worstRating", 1))
        share = (float(rating["ratingValue"]) - worst) / (float(rating["bestRating"]) - worst)
        if 0 <= share <= 0.25:
            return "Mostly false" if share else "False"
        if 0.75 <= share <= 1:
            return "Mostly true" if share < 1 else "True"
        if 0 < share < 1:
            return "Mixture"
    return None


def _first(value: Any) -> Any:
    return next(iter(value), None) if isinstance(value, list) else value


def _text(value: Any) -> str | None:
    """JSON-LD lets any value be a list, or an object that gives its language."""
    value = _first(value)
    value = value.get("@value") if isinstance(value, dict) else value
    return str(value).strip() or None if isinstance(value, str | bool) else None
