"""Mastodon's streaming frames, and statuses as its REST API gives them."""

from pamas.errors import BadRecordError
from pamas.feeds.parsing import Fields, deletion, load
from pamas.feeds.presets.mastodon_html import Content, readable
from pamas.feeds.prose import prose
from pamas.feeds.reading import Reading
from pamas.records import MOST_LINKS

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
