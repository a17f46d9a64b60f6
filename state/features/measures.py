"""Measures a batch of posts on every numeric dimension of the catalogue."""

from collections.abc import Sequence
from operator import attrgetter

import numpy as np

from pamas.records import Account, Engagement, Post
from pamas.state.compiled import Floats
from pamas.state.features.catalogue import NUMBERS, POSTS_A_HABIT
from pamas.state.features.contents import Contents
from pamas.state.features.style import measure_style, repeated_phrases
from pamas.state.profiles import HISTORY, TIMES_KEPT

# The label counts behind some dimensions, then the numeric dimensions. Snapshots store this order.
MEASURES = (*(name for name in HISTORY if name not in NUMBERS), *NUMBERS)
NUMBER_COLUMNS = slice(len(MEASURES) - len(NUMBERS), None)

Columns = dict[str, Floats]


def measure(contents: Contents, history: Floats, rating_scale: tuple[float, float]) -> Floats:
    """A row of `MEASURES` for each post; NaN where one is unknown."""
    columns = _history(history) | _account(contents.posts) | _content(contents, rating_scale)
    return np.ascontiguousarray(np.array([columns[name] for name in MEASURES], "<f4").T)


def _history(rows: Floats) -> Columns:
    columns = dict(zip(HISTORY, rows.T, strict=True))
    for name in ("author_labels", "item_labels", "domain_labels"):
        deceptive, truthful = columns[f"{name}_deceptive"], columns[f"{name}_truthful"]
        odds = (deceptive + 0.5) / (truthful + 0.5)
        columns[name] = np.where(deceptive + truthful > 0, odds, np.nan)
    # A day's count stops at the times that are kept, and the rest of a flood is no earlier habit.
    day = columns["posts_24h"]
    earlier = np.where(day >= TIMES_KEPT, 0, columns["author_posts"] - day)
    return columns | {
        "habitual_posts_1h": np.minimum(columns["posts_1h"], earlier // POSTS_A_HABIT)
    }


def measure_again(
    contents: Contents, measures: Floats, rating_scale: tuple[float, float]
) -> Floats:
    """These rows, but for what they say of the posts' words, which are now `contents`."""
    measures = measures.copy()
    for name, column in _content(contents, rating_scale).items():
        measures[:, MEASURES.index(name)] = column
    return measures


def _content(contents: Contents, rating_scale: tuple[float, float]) -> Columns:
    posts, titles = contents.posts, contents.texts("title")
    languages = [post.lang for post in posts]
    style = measure_style(contents.texts(), languages)
    rating = np.array([post.rating for post in posts], float)
    title_shouting = np.full(len(posts), np.nan)
    if titles.joined:
        title_shouting = measure_style(titles, languages)["shouting"]
    counts = [
        (len(x.links), len(x.contacts), x.mentions, x.disguised, x.post.urls is not None)
        for x in contents.readings
    ]
    links, contacts, mentions, disguised, has_urls = np.array(counts, float).reshape(-1, 5).T
    has_text = ~np.isnan(style["length"])

    def if_read(count: Floats) -> Floats:
        return np.where(has_text | (count > 0), count, np.nan)

    return style | {
        "repeated_phrases": repeated_phrases(contents.texts()),
        "rating": rating,
        "sentiment_mismatch": abs(style["sentiment"] - np.interp(rating, rating_scale, (-1, 1))),
        "title_shouting": title_shouting,
        "links": np.where(has_urls, links, if_read(links)),
        "contact_details": if_read(contacts),
        "mentioned_accounts": if_read(mentions),
        "disguised_letters": if_read(disguised),
    }


def _account(posts: Sequence[Post]) -> Columns:
    authors = [post.author for post in posts]
    accounts = _fields(authors, "created_at", "followers", "following", "posts", "verified")
    reactions = _fields([post.engagement for post in posts], "likes", "shares", "replies")
    # Some feeds write -1 for a count that they do not know.
    accounts[1:][accounts[1:] < 0] = reactions[reactions < 0] = np.nan
    opened_at, followers, following, lifetime_posts, verified = accounts
    likes, shares, _ = reactions
    age = np.array([post.created_at for post in posts], float) - opened_at
    return {
        "account_age": np.where(age >= 0, age, np.nan),
        "followers": followers,
        "follower_ratio": (followers + 1) / (following + 1),
        "account_posts": lifetime_posts,
        "verified": verified,
        "engagement": np.where(np.isnan(reactions).all(axis=0), np.nan, np.nansum(reactions, 0)),
        "shares_per_like": (shares + 1) / (likes + 1),
    }


def _fields(records: Sequence[Account | Engagement | None], *names: str) -> Floats:
    """A row for each of these fields, and a column for each record."""
    table, read = np.full((len(records), len(names)), np.nan), attrgetter(*names)
    if present := [read(record) for record in records if record is not None]:
        table[[record is not None for record in records]] = np.array(present, float)
    return table.T
