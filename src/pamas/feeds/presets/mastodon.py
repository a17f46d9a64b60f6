"""Mastodon's streaming frames, and statuses as its REST API gives them."""

from html.parser import HTMLParser

from pamas.errors import BadRecordError
from pamas.feeds.reading import Reading
from pamas.parsing import Fields, deletion, load

_FIELDS = {
    "id": "uri",
    "created_at": "created_at",
    "edited_at": "edited_at",
    "lang": "language",
    "item_id": "in_reply_to_id",
    "images": "media_attachments.*.url",
    "author.created_at": "account.created_at",
    "author.followers": "account.followers_count",
    "author.following": "account.following_count",
    "author.posts": "account.statuses_count",
    "engagement.likes": "favourites_count",
    "engagement.shares": "reblogs_count",
    "engagement.replies": "replies_count",
}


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
    if type(html := reading.get(f"{top}content")) is str:
        content = _Content(html)
        reading.put("text", "".join(content.pieces).strip(), f"{top}content")
        reading.put("urls", content.links, f"{top}content")


def _status_in(payload: str) -> Fields:
    try:
        return load(payload.encode())
    except BadRecordError as error:
        raise BadRecordError(f"the frame's payload is {error}") from None


class _Content(HTMLParser):
    """The text of a status, and its links other than mentions and hashtags."""

    def __init__(self, html: str) -> None:
        super().__init__()
        self.pieces: list[str] = []
        self.links: list[str] = []
        try:
            self.feed(html)
            self.close()
        except (AssertionError, ValueError):  # how the parser refuses some malformed markup
            raise BadRecordError("the status's content is not HTML") from None

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag in ("br", "li"):
            self.pieces.append("\n")
        elif tag in ("p", "blockquote", "pre"):
            self.pieces.append("\n\n")
        elif tag == "a" and (address := (named := dict(attrs)).get("href")):
            marks = f"{named.get('class')} {named.get('rel')}".split()
            if {"mention", "hashtag", "tag"}.isdisjoint(marks):
                self.links.append(address)

    def handle_data(self, data: str) -> None:
        self.pieces.append(data)
