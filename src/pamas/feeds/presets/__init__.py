"""The formats that need no mapping. Each fills a `Reading` from one record."""

from collections.abc import Callable
from typing import NamedTuple

from pamas.feeds.parsing import Fields
from pamas.feeds.presets import jetstream, mastodon, reddit, reviews, twitter, x
from pamas.feeds.reading import Reading
from pamas.settings.feeds import Format


class Preset(NamedTuple):
    recognises: Callable[[Fields], bool]
    read: Callable[[Reading], None]
    # A page of an API's results holds many posts.
    split: Callable[[Fields], list[Fields]] = lambda record: [record]


PRESETS = {
    Format.JETSTREAM: Preset(jetstream.recognises, jetstream.read),
    Format.MASTODON: Preset(mastodon.recognises, mastodon.read),
    Format.X: Preset(x.recognises, x.read, x.split),
    Format.TWITTER: Preset(twitter.recognises, twitter.read),
    Format.REDDIT: Preset(reddit.recognises, reddit.read, reddit.split),
    Format.AMAZON: Preset(reviews.is_amazon, reviews.read_amazon),
    Format.YELP: Preset(reviews.is_yelp, reviews.read_yelp),
}
# Whatever a preset recognises has one of these keys, so other records are spared the asking.
MARKS = frozenset(
    {"time_us", "payload", "event", "account", "data", "edit_history_tweet_ids", "id_str"}
    | {"edit_history_post_ids", "created_utc", "parent_asin", "review_id", "delete"}
    | twitter.NOTICES
)
