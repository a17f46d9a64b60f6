"""Brings what others publish into the form of a `Document`'s fields."""

import html
import re
import unicodedata
from hashlib import sha256
from urllib.parse import urlsplit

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
