"""Which auditors would have nothing to see in a feed, and for want of which fields."""

from collections.abc import Iterable, Mapping, Sequence

from pamas.records import Post
from pamas.state.reading.posts import read_posts

_READERS = {
    "author_id": "author_posts author_labels",
    "author_id created_at": "posts_1h posts_24h posts_30d gap habitual_posts_1h",
    "author_id rating": "author_mean_rating author_rating_variance author_extreme_share",
    "author_id text": "author_length_variance",
    "author_id item_id": "author_items item_new_authors",
    "item_id": "item_posts item_labels",
    "item_id rating": "item_mean_rating rating_deviation",
    "item_id created_at": "item_burst",
    "rating": "rating",
    "rating text": "sentiment_mismatch",
    "text": "words characters length sentiment emotional_intensity shouting readability "
    "specificity hedging first_person solicitation text_repeats links disguised_letters "
    "repeated_phrases mentioned_accounts contact_details",
    "attached_text": "attached_words",
    "quoted_text": "quoted_words",
    "author.name": "name_words",
    "author.bio": "bio_words",
    "title": "title_words title_characters title_shouting",
    "urls": "domains link_text link_repeats domain_labels",
    "author.created_at created_at": "account_age",
    "author.followers": "followers",
    "author.followers author.following": "follower_ratio",
    "author.posts": "account_posts",
    "author.verified": "verified",
    "engagement": "engagement",
    "engagement.likes engagement.shares": "shares_per_like",
}
NEEDS = {name: needs.split() for needs, names in _READERS.items() for name in names.split()}


def idle_auditors(
    auditors: Mapping[str, Sequence[str]], posts: Iterable[Post]
) -> dict[str, list[str]]:
    """Each that would abstain on all these posts, with the fewest fields that would wake it."""
    given = {_given(post) for post in posts} or {frozenset[str]()}
    idle = {}
    for auditor, dimensions in auditors.items():
        wants = [
            [field for field in NEEDS.get(name, [f"fields.{name}"]) if field not in fields]
            for name in dimensions
            for fields in sorted(given, key=sorted)
        ]
        if all(wants):
            idle[auditor] = min(wants, key=len)
    return idle


def _given(post: Post) -> frozenset[str]:
    names = {name for name in Post.__struct_fields__ if getattr(post, name) not in (None, "", ())}
    for group in ("author", "engagement"):
        inner = getattr(post, group)
        known = (
            [n for n in inner.__struct_fields__ if getattr(inner, n) is not None] if inner else []
        )
        names = names | {f"{group}.{name}" for name in known} if known else names - {group}
    names |= {f"fields.{name}" for name in (*(post.fields or ()), *(post.texts or ()))}
    return frozenset(names | {"urls"} if read_posts([post])[0].owners else names)
