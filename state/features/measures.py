"""Measures a batch of posts on every numeric dimension of the catalogue."""

from collections.abc import Iterable
from itertools import chain
from math import nan

import numpy as np

from pamas.records import Post
from pamas.state.compiled import Floats, Records, compiled_in_place
from pamas.state.features.catalogue import NUMBERS, POSTS_A_HABIT
from pamas.state.features.contents import Contents
from pamas.state.features.style import STYLE_NAMES, measure_style
from pamas.state.profiles import HISTORY, TIMES_KEPT
from pamas.state.reading.posts import Reading

# The label counts behind some dimensions, then the numeric dimensions. Snapshots store this order.
MEASURES = (*(name for name in HISTORY if name not in NUMBERS), *NUMBERS)
NUMBER_COLUMNS = slice(len(MEASURES) - len(NUMBERS), None)

_ROW = np.dtype([(name, "<f4") for name in MEASURES])
_HISTORY, _STYLE = (np.array(list(map(MEASURES.index, x))) for x in (HISTORY, STYLE_NAMES))

Facts = tuple[float | None, ...]


def measure(contents: Contents, history: Floats, rating_scale: tuple[float, float]) -> Floats:
    """A row of `MEASURES` for each post; NaN where one is unknown."""
    measures = np.full((len(history), len(MEASURES)), nan, "<f4")
    measures[:, _HISTORY] = history
    rows = measures.ravel().view(_ROW)
    _measure_history(rows, TIMES_KEPT, POSTS_A_HABIT)
    _measure_accounts(_table(map(_account, contents.posts), len(rows)), rows)
    return measure_content(contents, measures, rating_scale)


def measure_content(
    contents: Contents, measures: Floats, rating_scale: tuple[float, float]
) -> Floats:
    """Writes what these rows say of the posts' words, which are `contents`; returns the rows."""
    rows, languages = measures.ravel().view(_ROW), [post.lang for post in contents.posts]
    styles = measure_style(contents.texts(), languages)
    measures[:, _STYLE] = styles.view(float).reshape(len(rows), -1)
    if (titles := contents.texts("title")).joined:
        rows["title_shouting"] = measure_style(titles, languages)["shouting"]
    counts = _table(map(_counts, contents.readings), len(rows))
    _measure_counts(counts, styles, float(rating_scale[0]), float(rating_scale[1]), rows)
    return measures


def _table(facts: Iterable[Facts], rows: int) -> Floats:
    return np.fromiter(chain.from_iterable(facts), float).reshape(rows, -1)


def _account(post: Post) -> Facts:
    x, reactions = post.author, post.engagement
    account = (x.created_at, x.verified, x.followers, x.following, x.posts) if x else (nan,) * 5
    counts = (reactions.likes, reactions.shares, reactions.replies) if reactions else (nan,) * 3
    return (post.created_at, *account, *counts)


def _counts(reading: Reading) -> Facts:
    found = len(reading.links), len(reading.contacts), reading.mentions, reading.disguised
    return (*found, reading.post.urls is not None, reading.post.rating)


@compiled_in_place
def _odds(deceptive: float, truthful: float) -> float:
    return (deceptive + 0.5) / (truthful + 0.5) if deceptive + truthful > 0 else nan


@compiled_in_place
def _measure_history(rows: Records, times_kept: int, posts_a_habit: int) -> None:
    for row in rows:
        row.author_labels = _odds(row.author_labels_deceptive, row.author_labels_truthful)
        row.item_labels = _odds(row.item_labels_deceptive, row.item_labels_truthful)
        row.domain_labels = _odds(row.domain_labels_deceptive, row.domain_labels_truthful)
        # A day's count stops at the times that are kept, and the rest of a flood is no habit.
        earlier = 0 if row.posts_24h >= times_kept else row.author_posts - row.posts_24h
        row.habitual_posts_1h = np.minimum(row.posts_1h, earlier // posts_a_habit)


@compiled_in_place
def _measure_accounts(accounts: Floats, rows: Records) -> None:
    for index, row in enumerate(rows):
        facts = accounts[index]
        facts[1] = facts[0] - facts[1]
        # Some feeds write -1 for a count that they do not know.
        for column, value in enumerate(facts):
            facts[column] = value if value >= 0 else nan
        _, age, verified, followers, following, posts, likes, shares, replies = facts
        row.account_age, row.verified, row.account_posts = age, verified, posts
        row.followers, row.follower_ratio = followers, (followers + 1) / (following + 1)
        row.shares_per_like = (shares + 1) / (likes + 1)
        if likes >= 0 or shares >= 0 or replies >= 0:
            row.engagement = np.fmax(likes, 0) + np.fmax(shares, 0) + np.fmax(replies, 0)


@compiled_in_place
def _measure_counts(
    counts: Floats, styles: Records, lowest: float, highest: float, rows: Records
) -> None:
    for index, row in enumerate(rows):
        links, contacts, mentions, disguised, has_urls, rating = counts[index]
        # Without a text to find them in, none is not the same as 0.
        none = nan if np.isnan(row.length) else 0
        row.links = links if links or has_urls else none
        row.contact_details = contacts or none
        row.mentioned_accounts = mentions or none
        row.disguised_letters = disguised or none
        tone = (
            2 * (np.minimum(np.maximum(rating, lowest), highest) - lowest) / (highest - lowest) - 1
        )
        row.rating, row.sentiment_mismatch = rating, abs(styles[index].sentiment - tone)
