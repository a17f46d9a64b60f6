"""X's API v2: stream messages, pages of results, bare posts and compliance events."""

from typing import Any

from pamas.feeds.parsing import Fields, deletion
from pamas.feeds.presets.twitter import addresses, as_edit_of, language, unescaped
from pamas.feeds.reading import Reading, find

_HISTORIES = ("edit_history_tweet_ids", "edit_history_post_ids")
_NOTES = ("note_tweet.", "note_post.", "")
_COMPLIANCE = frozenset(
    {"delete", "withheld", "drop", "undrop", "tweet_edit", "scrub_geo"}
    | {f"user_{undo}{act}" for undo in ("", "un") for act in ("delete", "protect", "suspend")}
    | {"user_withheld", "user_profile_modification"}
)
_METRICS = {
    "engagement.likes": ("like_count",),
    "engagement.shares": ("retweet_count", "repost_count"),
    "engagement.replies": ("reply_count",),
}
_PROFILE = {
    "author.name": ("name",),
    "author.bio": ("description",),
    "author.created_at": ("created_at",),
    "author.verified": ("verified",),
    "author.followers": ("public_metrics.followers_count",),
    "author.following": ("public_metrics.following_count",),
    "author.posts": ("public_metrics.tweet_count", "public_metrics.post_count"),
}


def recognises(record: Fields) -> bool:
    if "id" in record:
        return "text" in record and any(name in record for name in _HISTORIES)
    data = record.get("data")
    post = data[0] if type(data) is list and data else data
    if type(post) is not dict:
        return False
    if len(post) == 1:
        return not _COMPLIANCE.isdisjoint(post)
    # Other systems wrap their records in `data` too, but their ids are not X's long numbers.
    is_marked = "includes" in record or any(name in post for name in _HISTORIES)
    is_snowflake = type(id_ := post.get("id")) is str and id_.isdigit() and len(id_) >= 17
    return "text" in post and (is_marked or is_snowflake)


def split(record: Fields) -> list[Fields]:
    data = record.get("data")
    is_page = type(data) is list and "id" not in record
    return [record | {"data": post} for post in _objects(data)] if is_page else [record]


def read(reading: Reading) -> None:
    top = "" if "id" in reading.record else "data."
    data = reading.record.get("data")
    if top and type(data) is dict and len(data) == 1 and not _COMPLIANCE.isdisjoint(data):
        if "delete" in data:
            post_id = reading.get("data.delete.tweet.id", "data.delete.post.id")
            reading.event = deletion(post_id)
        else:
            reading.skipped = "notice"
        return
    references = _objects(reading.get(f"{top}referenced_tweets", f"{top}referenced_posts"))
    if any(each.get("type") in ("retweeted", "reposted") for each in references):
        reading.skipped = "repost"
    else:
        _read_post(reading, top)
        _read_includes(reading, top)
        _read_quoted(reading, [x.get("id") for x in references if x.get("type") == "quoted"])


def _read_post(reading: Reading, top: str) -> None:
    for name in ("id", "author_id", "created_at"):
        reading.take(name, top + name)
    reading.take("lang", f"{top}lang", via=language)
    reading.take("text", *(f"{top}{note}text" for note in _NOTES), via=unescaped)
    reading.take("urls", *(f"{top}{note}entities.urls" for note in _NOTES), via=addresses)
    reading.take("mentions", *(f"{top}{note}entities.mentions" for note in _NOTES))
    cards = (f"{top}{note}entities.urls.*.{x}" for note in _NOTES for x in ("title", "description"))
    reading.gather("attached_text", *cards)
    for name, metrics in _METRICS.items():
        reading.take(name, *(f"{top}public_metrics.{metric}" for metric in metrics))
    own_id = reading.fields.get("id")
    if reading.get(f"{top}conversation_id") != own_id:
        reading.take("item_id", f"{top}conversation_id")
    for path in (f"{top}{history}.0" for history in _HISTORIES):
        if (first := reading.get(path)) and first != own_id:
            as_edit_of(reading, first, path)


def _read_includes(reading: Reading, top: str) -> None:
    for place, user in enumerate(_objects(reading.get("includes.users"))):
        if user.get("id") == reading.fields.get("author_id"):
            for name, paths in _PROFILE.items():
                reading.take(name, *(f"includes.users.{place}.{path}" for path in paths))
    if type(keys := reading.get(f"{top}attachments.media_keys")) is list:
        media = _among(reading.get("includes.media"), "media_key", keys)
        images = [each.get("url") or each.get("preview_image_url") for each in media]
        reading.put("images", list(filter(None, images)), "includes.media")
        reading.add("attached_text", [each.get("alt_text") for each in media], "includes.media")
    if type(ids := reading.get(f"{top}attachments.poll_ids")) is list:
        polls = _among(reading.get("includes.polls"), "id", ids)
        reading.add("attached_text", find(polls, "*.options.*.label"), "includes.polls")


def _read_quoted(reading: Reading, ids: list[Any]) -> None:
    for path in ("includes.tweets", "includes.posts") if ids else ():
        for post in _among(reading.get(path), "id", ids)[:1]:
            text = Reading("quoted", post).get(*(f"{note}text" for note in _NOTES))
            reading.put("quoted_text", unescaped(text), path)


def _among(included: Any, key: str, wanted: list[Any]) -> list[Fields]:
    names = set(map(str, wanted))
    return [each for each in _objects(included) if str(each.get(key)) in names]


def _objects(value: Any) -> list[Fields]:
    return [each for each in value if type(each) is dict] if type(value) is list else []
