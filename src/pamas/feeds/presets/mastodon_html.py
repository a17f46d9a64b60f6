"""The HTML of Mastodon's statuses and profiles, as text."""

import re
from html import unescape
from html.parser import HTMLParser
from typing import Any, NamedTuple

from pamas.errors import BadRecordError

# What a server adds to a quote post, for the apps that cannot show quotes.
_FALLBACK = re.compile(r"\s*+(?:\w\w:\s*+)?\[?https?://\S++\s*+")


class _Open(NamedTuple):
    """An element that has not ended, and how much had been read before it."""

    tag: str
    pieces: int
    links: int


class Content(HTMLParser):
    """Its text, and its links other than mentions and hashtags."""

    def __init__(self, html: str, is_quote: bool = False, spells_links: bool = False) -> None:
        super().__init__()
        self.links: list[str] = []
        # The addresses of the quoted status.
        self.fallback_links: list[str] = []
        self._is_quote, self._spells_links = is_quote, spells_links
        self._pieces: list[str] = []
        self._anchor: _Open | None = None
        self._fallback: _Open | None = None
        self._fallback_depth = 0
        self._blockquotes: list[int] = []
        self._after_blockquote: int | None = None
        try:
            self.feed(html)
            # Not `close`, which takes quadratic time over tags that never end.
            self._pieces.append(unescape(self.rawdata))
        except (AssertionError, ValueError):  # how the parser refuses some malformed markup
            raise BadRecordError("the status's content is not HTML") from None
        self._end_anchor()
        while self._blockquotes:
            self._end_blockquote()
        self.text = "".join(self._pieces).strip()

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        named = dict(attrs)
        marks = f"{named.get('class')} {named.get('rel')}".split()
        here = _Open(tag, len(self._pieces), len(self.links))
        if self._fallback:
            self._fallback_depth += tag == self._fallback.tag
        elif self._is_quote and "quote-inline" in marks:
            self._fallback, self._fallback_depth = here, 1
        if tag in ("br", "li"):
            self._pieces.append("\n")
        elif tag in ("p", "pre"):
            self._pieces.append("\n\n" * (len(self._pieces) != self._after_blockquote))
        elif tag == "blockquote":
            self._blockquotes.append(here.pieces)
            self._pieces.append("\n")
        elif tag == "a" and (address := named.get("href")):
            self._end_anchor()
            if {"mention", "hashtag", "tag"}.isdisjoint(marks):
                self.links.append(address)
                self._anchor = here._replace(pieces=len(self._pieces))

    def handle_endtag(self, tag: str) -> None:
        if tag == "a":
            self._end_anchor()
        elif tag == "blockquote" and self._blockquotes:
            self._end_blockquote()
        if self._fallback and tag == self._fallback.tag:
            self._fallback_depth -= 1
            if not self._fallback_depth:
                self._end_fallback(self._fallback)

    def handle_data(self, data: str) -> None:
        self._pieces.append(data)

    def _end_anchor(self) -> None:
        anchor, self._anchor = self._anchor, None
        if anchor and self._spells_links:
            address = self.links[-1]
            if address not in "".join(self._pieces[anchor.pieces :]):
                self._pieces.append(f" ({address})")

    def _end_blockquote(self) -> None:
        start = self._blockquotes.pop()
        if self._blockquotes:
            self._pieces.append("\n")
        else:
            lines = filter(None, map(str.strip, "".join(self._pieces[start:]).splitlines()))
            self._pieces[start:] = ["\n\n", "\n".join(f"> {line}" for line in lines), "\n\n"]
            self._after_blockquote = len(self._pieces)

    def _end_fallback(self, start: _Open) -> None:
        """Anything more than the address stays, or the class would hide spam."""
        self._fallback = None
        if _FALLBACK.fullmatch("".join(self._pieces[start.pieces :])):
            self.fallback_links += self.links[start.links :]
            del self._pieces[start.pieces :], self.links[start.links :]


def readable(html: Any) -> str | None:
    """With each link's address in the text. Markup that cannot be parsed is read as it is.

    >>> readable('<p>My <a href="https://a.example">shop</a></p>')
    'My shop (https://a.example)'
    """
    if type(html) is not str:
        return None
    try:
        return Content(html, spells_links=True).text
    except BadRecordError:
        return html
