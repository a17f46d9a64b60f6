"""Mastodon's streaming frames, statuses as its REST API gives them, and the HTML in both."""

import re
from html import unescape
from html.parser import HTMLParser
from typing import Any, NamedTuple

from pamas.errors import BadRecordError
from pamas.feeds.parsing import Fields, deletion, load
from pamas.feeds.reading import Reading
from pamas.records import MOST_LINKS
from pamas.spelling import prose

_FIELDS = {
    "id": "uri",
    "created_at": "created_at",
    "edited_at": "edited_at",
    "lang": "language",
    "item_id": "in_reply_to_id",
    "images": "media_attachments.*.url",
    "mentions": "mentions",
    "author.name": "account.display_name",
    "author.created_at": "account.created_at",
    "author.followers": "account.followers_count",
    "author.following": "account.following_count",
    "author.posts": "account.statuses_count",
    "engagement.likes": "favourites_count",
    "engagement.shares": "reblogs_count",
    "engagement.replies": "replies_count",
}

# What a server adds to a quote post, for the apps that cannot show quotes.
_FALLBACK = re.compile(r"\s*+(?:\w\w:\s*+)?\[?https?://\S++\s*+")


def recognises(record: Fields) -> bool:
    if "id" not in record and type(event := record.get("event")) is str:
        is_ours = "stream" in record or event in ("update", "status.update", "delete")
        return is_ours and ("payload" in record or event == "filters_changed")
    is_status = type(record.get("account")) is dict and "uri" in record and "content" in record
    return is_status and "author_id" not in record


def read(reading: Reading) -> None:
    event, top = reading.get("event"), ""
    if event == "delete":
        reading.event = deletion(reading.get("payload"), by_alias=True)
        return
    if event not in (None, "update", "status.update"):
        reading.skipped = "notice"
        return
    if event:
        top = "payload."
        if type(payload := reading.record.get("payload")) is str:
            reading.record["payload"] = _status_in(payload)
    if reading.get(f"{top}reblog.id", f"{top}reblog.uri"):
        reading.skipped = "repost"
        return
    for name, path in _FIELDS.items():
        reading.take(name, top + path)
    reading.take("alias", f"{top}id")
    reading.take("author_id", f"{top}account.uri", f"{top}account.url")
    reading.take("title", f"{top}spoiler_text", via=lambda warning: warning or None)
    _read_bio(reading, f"{top}account.")
    reading.gather(
        "attached_text", f"{top}media_attachments.*.description", f"{top}poll.options.*.title"
    )
    # Other servers that speak this API put the status right under `quote`.
    for quoted in (f"{top}quote.quoted_status.", f"{top}quote."):
        reading.gather("quoted_text", f"{quoted}spoiler_text")
        reading.gather("quoted_text", f"{quoted}content", via=readable)
    quoted_links: list[str] = []
    if type(html := reading.get(f"{top}content")) is str:
        content = Content(html, is_quote=bool(reading.get(f"{top}quote")))
        reading.put("text", content.text, f"{top}content")
        reading.put("urls", content.links, f"{top}content")
        quoted_links = content.fallback_links
    if reading.get(f"{top}card.url") not in quoted_links:
        _read_card(reading, f"{top}card.")
    # A card or a quote that comes late leaves `edited_at` null, and would be skipped as a resend.
    if event == "status.update" and any(map(reading.fields.get, ("link_card", "quoted_text"))):
        reading.take("edited_at", f"{top}edited_at", f"{top}created_at")


def _read_bio(reading: Reading, account: str) -> None:
    lines = [readable(reading.get(f"{account}note"))]
    if type(rows := reading.get(f"{account}fields")) is list:
        for row in rows:
            if type(row) is dict:
                cells = prose(row.get("name")), readable(row.get("value"))
                lines.append(": ".join(filter(None, cells)))
    if any(lines):
        reading.put("author.bio", lines, f"{account}note" + f" + {account}fields" * any(lines[1:]))


def _read_card(reading: Reading, card: str) -> None:
    fields = reading.fields
    if text := prose([reading.get(f"{card}title"), reading.get(f"{card}description")]):
        reading.add("attached_text", [text], card[:-1])
        reading.put("link_card.text", text, card[:-1])
    url, urls = reading.get(f"{card}url"), fields.get("urls", [])
    if url and type(url) is str and url not in urls and len(urls) < MOST_LINKS:
        reading.put("urls", [*urls, url], reading.origins.get("urls", f"{card}url"))
        reading.put("link_card.url", url, f"{card}url")


def _status_in(payload: str) -> Fields:
    try:
        return load(payload.encode())
    except BadRecordError as error:
        raise BadRecordError(f"the frame's payload is {error}") from None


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
