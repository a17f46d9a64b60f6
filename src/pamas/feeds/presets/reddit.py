"""Reddit's submissions and comments, from dumps or from its API."""

from typing import Any

from pamas.feeds.parsing import Fields
from pamas.feeds.presets.twitter import unescaped
from pamas.feeds.reading import Reading, find

_GONE = ("[deleted]", "[removed]")


def recognises(record: Fields) -> bool:
    if "id" not in record and record.get("kind") in ("t1", "t3", "Listing"):
        return type(record.get("data")) is dict
    is_native = "text" in record or "author_id" in record
    has_text = "selftext" in record or "body" in record or "title" in record
    return "created_utc" in record and "subreddit" in record and has_text and not is_native


def split(record: Fields) -> list[Fields]:
    if record.get("kind") == "Listing" and type(things := find(record, "data.children")) is list:
        return [each for each in things if type(each) is dict and each.get("kind") != "more"]
    return [record]


def read(reading: Reading) -> None:
    top = "" if "created_utc" in reading.record else "data."
    kind = "t1" if reading.get(f"{top}title") is None else "t3"
    reading.take("id", f"{top}id", via=lambda short: f"{kind}_{short}")
    reading.take("id", f"{top}name")
    reading.take("author_id", f"{top}author", via=lambda name: None if name in _GONE else name)
    reading.take("created_at", f"{top}created_utc")
    reading.take("author.created_at", f"{top}author_created_utc")
    reading.take("item_id", f"{top}link_id")
    reading.take("title", f"{top}title", via=unescaped)
    texts = f"{top}selftext", f"{top}body"
    reading.take("text", *texts, via=_said)
    if str(reading.get(f"{top}is_self")).lower() == "false":
        reading.take("urls", f"{top}url", via=lambda url: [unescaped(url)])
    gallery, parent = f"{top}gallery_data.items.*.", f"{top}crosspost_parent_list.0."
    reading.gather("urls", f"{gallery}outbound_url", via=unescaped)
    reading.gather(
        "attached_text", f"{gallery}caption", f"{top}poll_data.options.*.text", via=_said
    )
    reading.gather("quoted_text", f"{parent}title", f"{parent}selftext", via=_said)
    reading.take("engagement.likes", f"{top}score")
    reading.take("engagement.shares", f"{top}num_crossposts")
    reading.take("engagement.replies", f"{top}num_comments")
    # It is false, the time of the edit or, in old dumps, true.
    if str(reading.get(f"{top}edited")).lower() not in ("true", "false"):
        reading.take("edited_at", f"{top}edited")


def _said(text: Any) -> Any:
    return None if text in _GONE else unescaped(text)
