"""Twitter's API v1.1."""

from datetime import datetime
from typing import Any

from pamas.feeds.parsing import Fields, deletion
from pamas.feeds.reading import Reading, find

NOTICES = frozenset({"limit", "scrub_geo", "status_withheld", "user_withheld", "disconnect"})
_FIELDS = {
    "author_id": "user.id_str",
    "item_id": "in_reply_to_status_id_str",
    "author.name": "user.name",
    "author.bio": "user.description",
    "author.followers": "user.followers_count",
    "author.following": "user.friends_count",
    "author.posts": "user.statuses_count",
    "author.verified": "user.verified",
    "engagement.likes": "favorite_count",
    "engagement.shares": "retweet_count",
    "engagement.replies": "reply_count",
}
_TEXTS = ("extended_tweet.full_text", "full_text", "text")
_ENTITIES = ("extended_tweet.entities", "entities")
_MEDIA = ("extended_tweet.extended_entities", "extended_entities", "entities")
_ATTACHED = [
    *(f"{each}.media.*.{name}" for each in _MEDIA for name in ("ext_alt_text", "description")),
    *(
        f"{each}.{path}"
        for each in _ENTITIES
        for path in ("polls.*.options.*.text", "urls.*.unwound.title", "urls.*.unwound.description")
    ),
]


def recognises(record: Fields) -> bool:
    if len(record) == 1:
        return _is_notice(record) or type(find(record, "delete.status")) is dict
    return "id_str" in record and type(record.get("user")) is dict and "author_id" not in record


def read(reading: Reading) -> None:
    if "delete" in reading.record:
        reading.event = deletion(reading.get("delete.status.id_str"))
    elif _is_notice(reading.record):
        reading.skipped = "notice"
    elif reading.get("retweeted_status"):
        reading.skipped = "repost"
    else:
        _read_tweet(reading)


def unescaped(text: Any) -> Any:
    """Twitter escapes these three characters and no others."""
    if type(text) is not str:
        return text
    return text.replace("&lt;", "<").replace("&gt;", ">").replace("&amp;", "&")


def language(code: Any) -> Any:
    return None if code == "und" else code


def addresses(entities: Any) -> list[Any] | None:
    """Where each link leads, as far as it was followed. An attached picture is not a link."""
    if type(entities) is not list:
        return None
    found = (
        Reading("link", link).get("unwound_url", "unwound.url", "expanded_url", "url")
        for link in entities
        if type(link) is dict and "media_key" not in link
    )
    return list(filter(None, found))


def _read_tweet(reading: Reading) -> None:
    reading.take("id", "id_str")
    for name, path in _FIELDS.items():
        reading.take(name, path)
    reading.take("created_at", "created_at", via=_time)
    reading.take("author.created_at", "user.created_at", via=_time)
    reading.take("text", *_TEXTS, via=unescaped)
    reading.take("lang", "lang", via=language)
    reading.take("urls", *(f"{each}.urls" for each in _ENTITIES), via=addresses)
    reading.take("images", *(f"{each}.media.*.media_url_https" for each in _MEDIA))
    reading.take("mentions", *(f"{each}.user_mentions" for each in _ENTITIES))
    reading.gather("attached_text", *_ATTACHED)
    reading.take("quoted_text", *(f"quoted_status.{path}" for path in _TEXTS), via=unescaped)
    first = reading.get("edit_history.initial_tweet_id")
    if first and first != reading.fields.get("id"):
        as_edit_of(reading, first, "edit_history.initial_tweet_id")


def as_edit_of(reading: Reading, first_id: Any, origin: str) -> None:
    """Each edit of a tweet has a new id and time. The first id names the post for good."""
    reading.put("id", first_id, origin)
    time = reading.fields.get("created_at")
    reading.put("edited_at", time, reading.origins.get("created_at", origin))


def _is_notice(record: Fields) -> bool:
    return len(record) == 1 and not NOTICES.isdisjoint(record)


def _time(value: Any) -> Any:
    try:
        return datetime.strptime(value, "%a %b %d %H:%M:%S %z %Y").timestamp()
    except (TypeError, ValueError):
        return value  # an export may have rewritten it in a usual form
