"""Bluesky's Jetstream, versions 1 and 2."""

from pamas.errors import BadRecordError
from pamas.feeds.parsing import Fields, deletion, erasure
from pamas.feeds.reading import Reading

_POSTS = "app.bsky.feed.post"
_VERSION_2 = "network.bsky.jetstream."
_EMBEDS = ("embed", "embed.media")
_IMAGES = [
    f"{embed}.{items}.*.image.ref.$link" for embed in _EMBEDS for items in ("images", "items")
]
# A video's `alt` is on the embed itself.
_CAPTIONS = ("images.*.alt", "items.*.alt", "alt", "external.title", "external.description")
_ATTACHED = [f"{embed}.{caption}" for embed in _EMBEDS for caption in _CAPTIONS]


def recognises(record: Fields) -> bool:
    if "id" in record:
        return False
    if type(payload := record.get("payload")) is dict:
        kind = payload.get("$type")
        return type(kind) is str and kind.startswith(_VERSION_2)
    return "time_us" in record and "did" in record and "kind" in record


def read(reading: Reading) -> None:
    if "payload" in reading.record:
        top, commit, time = "payload.", "payload.", "payload.time"
        kind = str(reading.get("payload.$type") or "").rpartition("#")[2]
    else:
        top, commit, time, kind = "", "commit.", "time_us", reading.get("kind")
    if kind == "account" and reading.get(f"{top}account.status", f"{top}status") == "deleted":
        reading.event = erasure(reading.get(f"{top}did", f"{top}account.did"))
    elif not kind:
        raise BadRecordError("not a Jetstream event: it has no `kind` or `payload.$type`")
    elif kind != "commit":
        reading.skipped = "account notice"
    elif (collection := reading.get(f"{commit}collection")) != _POSTS:
        reading.skipped = str(collection).rpartition(".")[2] or "other record"
    else:
        _read_commit(reading, top, commit, time)


def _read_commit(reading: Reading, top: str, commit: str, time: str) -> None:
    did, key = reading.get(f"{top}did"), reading.get(f"{commit}rkey")
    if not (type(did) is type(key) is str and did and key):
        raise BadRecordError("a Jetstream commit needs a `did` and an `rkey`")
    uri, operation = f"at://{did}/{_POSTS}/{key}", reading.get(f"{commit}operation")
    if operation == "delete":
        reading.event = deletion(uri)
        return
    record = f"{commit}record."
    reading.put("id", uri, f"{commit}rkey")
    reading.take("author_id", f"{top}did")
    # The record's own createdAt is whatever the client claims.
    reading.take("edited_at" if operation == "update" else "created_at", time)
    reading.take("text", f"{record}text")
    reading.take("lang", f"{record}langs.0")
    reading.take("item_id", f"{record}reply.root.uri")
    facets = f"{record}facets.*.features.*.uri"
    card = reading.get(f"{record}embed.external.uri", f"{record}embed.media.external.uri")
    urls = reading.get(facets) or []
    if type(urls) is list and (urls or card):
        origin = facets if urls else f"{record}embed.external.uri"
        reading.put("urls", [*urls, card] if card and card not in urls else urls, origin)
    if reading.get(f"{record}embed.$type"):
        reading.take("images", *(record + path for path in _IMAGES))
    if reading.get(f"{record}embed.$type") or card:
        reading.gather("attached_text", *(record + path for path in _ATTACHED))
    reading.take("mentions", f"{record}facets.*.features.*.did")
