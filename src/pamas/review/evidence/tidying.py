"""Brings what others publish, web pages and fact-checks, into the form of a `Document`."""

import html
import re
import unicodedata
from collections.abc import Iterator
from contextlib import suppress
from hashlib import sha256
from typing import Any
from urllib.parse import urlsplit

from msgspec import Struct

from pamas.errors import BadRecordError
from pamas.review.evidence.records import Document
from pamas.spelling import Spelling, quote

TEXT_CHARACTERS = 4000
NAME_CHARACTERS = 300
_LONGEST_URL = 2000
_YEAR_1000 = -30_610_224_000
_BREAK = re.compile(r"</?(br|p|div|li)\b[^<>]*>", re.IGNORECASE)
_TAG = re.compile(r"</?[a-zA-Z][^<>]*>")
_UNSEEN = re.compile(r"[\s\x00-\x1f\x7f-\x9f]+")


def digest(*parts: str | None) -> str:
    return sha256("\0".join(part or "" for part in parts).encode()).hexdigest()[:20]


def plain(markup: str | None, most: int = NAME_CHARACTERS) -> str | None:
    """One line of text, or None if there is none.

    >>> plain("<b>Sharks</b> &amp; floods,<br>1 < 2"), plain("<p> </p>")
    ('Sharks & floods, 1 < 2', None)
    """
    text = _TAG.sub("", _BREAK.sub(" ", (markup or "")[: 10 * most]))
    text = unicodedata.normalize("NFC", html.unescape(text))
    return _UNSEEN.sub(" ", text).strip()[:most] or None


def web_url(url: str | None) -> str | None:
    """None unless a browser would open it as a page, without a password.

    >>> web_url(" https://example.org/a b "), web_url("javascript:alert(1)")
    ('https://example.org/a%20b', None)
    """
    url = (url or "").strip().replace(" ", "%20")
    if len(url) > _LONGEST_URL or _UNSEEN.search(url):
        return None
    try:
        parts = urlsplit(url)
    except ValueError:
        return None
    is_web = parts.scheme in ("http", "https") and parts.hostname
    return url if is_web and not re.search(r"[@\\]", parts.netloc) else None


def site_of(url: str | None) -> str | None:
    """Takes what `web_url` gave."""
    return (urlsplit(url).hostname or "").removeprefix("www.") if url else None


def time_of(value: object) -> float | None:
    """None for a date that cannot be read, or that stands for "unknown", as 0001-01-01 does."""
    try:
        seconds = Spelling().time(value, "date")
    except BadRecordError:
        return None
    return seconds if seconds is None or seconds > _YEAR_1000 else None


def stated_time(value: object, name: str) -> float | None:
    """In a file, a date that cannot be read is an error: the operator can mend it."""
    if value is None or not str(value).strip():
        return None
    # A bare year would pass for a moment in 1970.
    if re.fullmatch(r"\d{4}", str(value)) or (seconds := time_of(value)) is None:
        raise BadRecordError(
            f"{name} is {quote(value)}: expected ISO 8601 (2026-03-01) or seconds since 1970"
        )
    return seconds


def web_page(
    source: str, url: str | None, title: str | None, text: str | None = None, date: object = None
) -> Document | None:
    """None for a page that has no address, or says nothing."""
    url, title = web_url(url), plain(title)
    text = plain(text, TEXT_CHARACTERS) or title
    if not (url and text):
        return None
    name = f"{source}:{digest(url)}"
    return Document(name, text, title, url, site_of(url), time_of(date), source=source)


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
