"""Measures a batch of posts on every dimension of the catalogue."""

from collections.abc import Sequence
from functools import cached_property
from operator import attrgetter
from typing import Any, NamedTuple

import numpy as np
from msgspec.structs import astuple

from pamas.records import Account, Engagement, Post
from pamas.state import bags
from pamas.state.bags import Bag
from pamas.state.catalogue import NUMBERS
from pamas.state.compiled import Bools, Floats, Ints
from pamas.state.links import links_of
from pamas.state.profiles import AuthorView, Context, EchoView, ItemView, View
from pamas.state.scales import COLUMN, positions_of
from pamas.state.style import measure_style
from pamas.state.tokens import Texts

_MOST_CHARACTERS = 20_000
_MOST_LINKS = 20


class Inputs(NamedTuple):
    """Some dimensions of some posts: all that an agent is handed.

    `numbers` holds positions, NaN where missing. Bag `b` of post `i` is
    `slots[bounds[i, b, 0]:bounds[i, b, 1]]`.
    """

    numbers: Floats
    bounds: Ints
    slots: Ints


class Features:
    """The dimensions of a batch of posts. A bag of terms is hashed only when asked for."""

    def __init__(
        self, posts: Sequence[Post], contexts: Sequence[Context], rating_scale: tuple[float, float]
    ) -> None:
        self.posts = posts
        self.contexts = contexts
        self._texts = Texts([(post.text or "")[:_MOST_CHARACTERS] for post in posts])
        self._titles = Texts([(post.title or "")[:_MOST_CHARACTERS] for post in posts])
        self._links = [links_of(post) for post in posts]
        self._bags: dict[str, Bag] = {}
        columns = _history(contexts) | _account(posts) | self._content(rating_scale)
        self.values: Floats = np.array([columns[name] for name in NUMBERS]).T
        self.positions = positions_of(self.values)

    def __len__(self) -> int:
        return len(self.posts)

    def has_any(self, dimensions: Sequence[str]) -> Bools:
        """For each post, whether at least one of these dimensions is known."""
        known: Bools = np.logical_or.reduce([self._known[name] for name in dimensions])
        return known

    def inputs(self, dimensions: Sequence[str], rows: Ints) -> Inputs:
        """These dimensions of these rows: the numbers in the order given, then the bags."""
        columns = [COLUMN[name] for name in dimensions if name in COLUMN]
        wanted = [self.bag(name) for name in dimensions if name not in COLUMN]
        bounds = np.empty((len(rows), len(wanted), 2), np.int64)
        offset = 0
        for index, bag in enumerate(wanted):
            bounds[:, index, 0] = bag.bounds[rows] + offset
            bounds[:, index, 1] = bag.bounds[rows + 1] + offset
            offset += len(bag.slots)
        slots = np.concatenate([bag.slots for bag in wanted]) if wanted else np.empty(0, np.int32)
        return Inputs(self.positions.take(columns, axis=1).take(rows, axis=0), bounds, slots)

    def bag(self, name: str) -> Bag:
        if name not in self._bags:
            self._bags[name] = self._hash(name)
        return self._bags[name]

    def _hash(self, name: str) -> Bag:
        match name:
            case "words":
                return bags.word_grams(self._texts)
            case "characters":
                return bags.character_grams(self._texts)
            case "title_words":
                return bags.word_grams(self._titles)
            case "link_paths":
                return bags.word_grams(Texts(self._link_paths))
            case "domains":
                hosts = ([link.host for link in links[:_MOST_LINKS]] for links in self._links)
                return bags.keywords([_with_parents(names) for names in hosts])
            case "author_items":
                return bags.keywords([c.author.items if c.author else () for c in self.contexts])
        raise KeyError(name)

    @cached_property
    def _link_paths(self) -> list[str]:
        return [" ".join([link.path for link in links[:_MOST_LINKS]]) for links in self._links]

    @cached_property
    def _known(self) -> dict[str, Bools]:
        has_text = np.diff(self._texts.tokens.bounds) > 0
        return dict(zip(NUMBERS, ~np.isnan(self.positions.T), strict=True)) | {
            "words": has_text,
            "characters": has_text,
            "title_words": np.diff(self._titles.tokens.bounds) > 0,
            "link_paths": np.array([bool(paths.strip()) for paths in self._link_paths], bool),
            "domains": np.array([bool(links) for links in self._links], bool),
            "author_items": np.array([bool(c.author and c.author.items) for c in self.contexts]),
        }

    def _content(self, rating_scale: tuple[float, float]) -> dict[str, Floats]:
        languages = [post.lang for post in self.posts]
        style = measure_style(self._texts, languages)
        rating = np.array([post.rating for post in self.posts], float)
        links = [
            len(links) if post.text or post.urls is not None else None
            for post, links in zip(self.posts, self._links, strict=True)
        ]
        return style | {
            "rating": rating,
            "sentiment_mismatch": abs(
                style["sentiment"] - np.interp(rating, rating_scale, (-1, 1))
            ),
            "title_shouting": measure_style(self._titles, languages)["shouting"],
            "links": np.array(links, float),
        }


def _history(contexts: Sequence[Context]) -> dict[str, Floats]:
    columns: dict[str, Floats] = {}
    kinds = {"author": AuthorView, "item": ItemView, "text": EchoView, "link": EchoView}
    for subject, kind in (kinds | {"domain": View}).items():
        names = [name for name in kind.__struct_fields__ if name != "items"]
        blank, read = kind(), attrgetter(*names)
        views = map(attrgetter(subject), contexts)
        deceptive, truthful, *statistics = _columns([read(view or blank) for view in views])
        odds = (deceptive + 0.5) / (truthful + 0.5)
        columns[f"{subject}_labels"] = np.where(deceptive + truthful > 0, odds, np.nan)
        for name, column in zip(names[2:], statistics, strict=True):
            columns[name if name in NUMBERS else f"{subject}_{name}"] = column
    return columns


def _account(posts: Sequence[Post]) -> dict[str, Floats]:
    no_account, no_engagement = Account(), Engagement()
    accounts = _columns([astuple(post.author or no_account) for post in posts])
    reactions = _columns([astuple(post.engagement or no_engagement) for post in posts])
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


def _columns(rows: Sequence[tuple[Any, ...]]) -> Floats:
    return np.array(rows, float).T


def _with_parents(hosts: list[str]) -> list[str]:
    """Each host and its last three, two and one labels.

    >>> _with_parents(["a.b.example.org"])
    ['a.b.example.org', 'b.example.org', 'example.org', 'org']
    """
    names = []
    for host in hosts:
        labels = host.split(".")
        names.append(host)
        names += [".".join(labels[-count:]) for count in (3, 2, 1) if count < len(labels)]
    return names
