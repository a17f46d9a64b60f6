"""The Amazon Reviews 2023 and Yelp data sets."""

from hashlib import blake2b

from pamas.errors import BadRecordError
from pamas.feeds.parsing import Fields
from pamas.feeds.reading import Reading
from pamas.spelling import identifier

_AMAZON = {
    "author_id": "user_id",
    "item_id": "parent_asin",
    "created_at": "timestamp",
    "title": "title",
    "rating": "rating",
    "images": "images.*.large_image_url",
    "engagement.likes": "helpful_vote",
}
_YELP = {
    "id": "review_id",
    "author_id": "user_id",
    "item_id": "business_id",
    "created_at": "date",
    "text": "text",
    "rating": "stars",
    "engagement.likes": "useful",
}

# Where a reviewer's name is, once it has been joined in. A bare `name` may be the item's.
_NAMES = ("reviewerName", "reviewer_name", "user_name", "user.name")


def is_amazon(record: Fields) -> bool:
    return "id" not in record and {"parent_asin", "user_id", "timestamp"} <= record.keys()


def is_yelp(record: Fields) -> bool:
    columns = {"review_id", "user_id", "business_id", "stars", "text"}
    return "id" not in record and columns <= record.keys()


def read_amazon(reading: Reading) -> None:
    for name, path in _AMAZON.items():
        reading.take(name, path)
    reading.take("author.name", *_NAMES)
    reading.take("text", "text", via=lambda t: t.replace("<br />", "\n") if type(t) is str else t)
    names = "user_id", "parent_asin", "timestamp"
    parts = [identifier(reading.get(name), name) for name in names]
    if None in parts:
        raise BadRecordError("an Amazon review needs a user_id, a parent_asin and a timestamp")
    # A digest, so that the post's id does not name an author who has been erased.
    digest = blake2b("\n".join(map(str, parts)).encode(), digest_size=12).hexdigest()
    reading.put("id", digest, " + ".join(names))


def read_yelp(reading: Reading) -> None:
    for name, path in _YELP.items():
        reading.take(name, path)
    reading.take("author.name", *_NAMES)
