"""Reads one schema.org ClaimReview, whose values publishers spell in many ways."""

from contextlib import suppress
from typing import Any

from pamas.errors import BadRecordError
from pamas.review.evidence.fact_checks import Publisher, Review
from pamas.review.evidence.records import Document
from pamas.review.evidence.tidying import stated_time
from pamas.spelling import quote


def document_of(fields: dict[str, Any]) -> Document:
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
