"""The readings of a batch of posts, and the bags of terms made from them."""

from collections.abc import Sequence
from functools import lru_cache
from math import floor, log2
from operator import attrgetter

from pamas.state.compiled import Bools
from pamas.state.features import bags
from pamas.state.features.bags import Bag
from pamas.state.features.tokens import Texts
from pamas.state.reading.posts import Reading

# The bags of words, and the text of a reading that each is made from.
WORD_BAGS = {
    "words": "text",
    "title_words": "title",
    "attached_words": "attached",
    "quoted_words": "quoted",
    "name_words": "name",
    "bio_words": "bio",
}
CHARACTER_BAGS = {"characters": "text", "title_characters": "title"}


class Contents:
    """A bag is made only when it is asked for.

    `owners` are those whom each post is judged by, as `reputation.worst_of` chose them. Where there
    are none, all of its links and contacts count.
    """

    def __init__(
        self,
        readings: Sequence[Reading],
        author_items: Sequence[tuple[str, ...]],
        owners: Sequence[tuple[str, ...]],
    ) -> None:
        self.readings = readings
        self.posts = [reading.post for reading in readings]
        self.author_items = author_items
        self.owners = owners
        self._texts: dict[str, Texts] = {}
        self._bags: dict[str, Bag] = {}

    def texts(self, place: str = "text") -> Texts:
        if place not in self._texts:
            if (own := place.removeprefix("texts.")) != place:
                texts = [reading.own_texts.get(own, "") for reading in self.readings]
            else:
                texts = list(map(attrgetter(place), self.readings))
            self._texts[place] = Texts(texts) if any(texts) else _blank(len(texts))
        return self._texts[place]

    def bag(self, name: str) -> Bag:
        if name not in self._bags:
            self._bags[name] = self._make(name)
        return self._bags[name]

    def has_terms(self, name: str) -> Bools:
        """The posts that have anything to put in a bag."""
        place = WORD_BAGS.get(name) or CHARACTER_BAGS.get(name)
        bounds = (self.texts(place).tokens if place else self.bag(name).units).bounds
        return bounds[1:] > bounds[:-1]

    def _make(self, name: str) -> Bag:
        if name in WORD_BAGS:
            return bags.word_grams(self.texts(WORD_BAGS[name]))
        if name in CHARACTER_BAGS:
            return bags.character_grams(self.texts(CHARACTER_BAGS[name]))
        pairs = zip(self.readings, self.owners, strict=True)
        match name:
            case "link_text":
                addresses = [_addresses(x, chosen) if x.addresses else "" for x, chosen in pairs]
                return bags.character_grams(Texts(addresses), longest=5)
            case "domains":
                return bags.keywords([chosen or reading.owners for reading, chosen in pairs])
            case "author_items":
                return bags.keywords(self.author_items)
        if any(name in reading.own_texts for reading in self.readings):
            return bags.word_grams(self.texts(f"texts.{name}"))
        return bags.keywords([_terms_of((post.fields or {}).get(name)) for post in self.posts])


def _addresses(reading: Reading, chosen: tuple[str, ...]) -> str:
    return " ".join([text for owner, text in reading.addresses if not chosen or owner in chosen])


@lru_cache(maxsize=32)
def _blank(count: int) -> Texts:
    return Texts([""] * count)


def _terms_of(value: float | str | None) -> list[str]:
    """An operator's own field: its category, or its number's place on four ever finer scales.

    >>> _terms_of("nl"), _terms_of(-5.0)
    (['=nl'], ['-0.25:0', '-1:2', '-4:9', '-32:74'])
    """
    if value is None or isinstance(value, str) or value == 0:
        return [] if value is None else [f"={value}"]
    sign, octaves = "-" if value < 0 else "+", log2(abs(value))
    return [f"{sign}{steps}:{floor(octaves * steps)}" for steps in (0.25, 1, 4, 32)]
