"""The texts, titles and links of a batch of posts, and the bags of terms made from them."""

from collections.abc import Sequence
from functools import lru_cache
from math import floor, log2

import numpy as np

from pamas.records import Post
from pamas.state import bags
from pamas.state.bags import Bag
from pamas.state.compiled import Bools
from pamas.state.links import links_of
from pamas.state.tokens import Texts

_MOST_CHARACTERS = 20_000
_MOST_LINKS = 20


class Contents:
    """A bag is hashed only when it is asked for."""

    def __init__(self, posts: Sequence[Post], author_items: Sequence[Sequence[str]]) -> None:
        self.posts = posts
        self.texts = Texts([(post.text or "")[:_MOST_CHARACTERS] for post in posts])
        self.titles = Texts([(post.title or "")[:_MOST_CHARACTERS] for post in posts])
        self.links = [links_of(post) for post in posts]
        self._author_items = author_items
        self._bags: dict[str, Bag] = {}

    def bag(self, name: str) -> Bag:
        if name not in self._bags:
            self._bags[name] = self._hash(name)
        return self._bags[name]

    def known(self) -> dict[str, Bools]:
        """For each bag, the posts that have anything to put in it."""
        has_text = np.diff(self.texts.tokens.bounds) > 0
        has_title = np.diff(self.titles.tokens.bounds) > 0
        has_links = np.array(list(map(bool, self.links)))
        return {
            "words": has_text,
            "characters": has_text,
            "title_words": has_title,
            "title_characters": has_title,
            "link_text": has_links,
            "domains": has_links,
            "author_items": np.array(list(map(bool, self._author_items))),
        }

    def _hash(self, name: str) -> Bag:
        match name:
            case "words":
                return bags.word_grams(self.texts)
            case "characters":
                return bags.character_grams(self.texts)
            case "title_words":
                return bags.word_grams(self.titles)
            case "title_characters":
                return bags.character_grams(self.titles)
            case "link_text":
                addresses = [" ".join(map("".join, links[:_MOST_LINKS])) for links in self.links]
                return bags.address_grams(Texts(addresses))
            case "author_items":
                return bags.keywords(self._author_items)
            case "domains":
                return bags.keywords(
                    [
                        [name for host, _ in links[:_MOST_LINKS] for name in _with_parents(host)]
                        for links in self.links
                    ]
                )
        return bags.keywords([_terms_of((post.fields or {}).get(name)) for post in self.posts])


def _terms_of(value: float | str | None) -> list[str]:
    """An operator's own field: its category, or its number's place on four ever finer scales.

    >>> _terms_of("nl"), _terms_of(-5.0)
    (['=nl'], ['-0.25:0', '-1:2', '-4:9', '-32:74'])
    """
    if value is None or isinstance(value, str) or value == 0:
        return [] if value is None else [f"={value}"]
    sign, octaves = "-" if value < 0 else "+", log2(abs(value))
    return [f"{sign}{steps}:{floor(octaves * steps)}" for steps in (0.25, 1, 4, 32)]


@lru_cache(maxsize=4096)
def _with_parents(host: str) -> tuple[str, ...]:
    """The host and its last three, two and one labels.

    >>> _with_parents("a.b.example.org")
    ('a.b.example.org', 'b.example.org', 'example.org', 'org')
    """
    labels = host.split(".")
    return host, *(".".join(labels[-count:]) for count in (3, 2, 1) if count < len(labels))
