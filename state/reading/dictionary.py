"""The common words of the larger languages that are written in Latin or Cyrillic letters."""

import gzip
from functools import cache
from importlib.metadata import distribution
from pathlib import Path

import msgspec

# A word's cost is its rarity in centibels: 300 is one word in a thousand.
_FOREIGN_LANGUAGES = ("es", "pt", "fr", "de", "it", "id", "tr", "nl", "vi", "ru")
_RAREST_FOREIGN, _FOREIGN_COST = 490, 60
_EVERYDAY_COST, _COMMON_COST = 300, 460


@cache
def word_costs() -> dict[str, int]:
    """In lower case. Where a word is in several languages, the lowest cost stands."""
    costs: dict[str, int] = {}
    english, foreign = _by_cost("en"), list(map(_by_cost, _FOREIGN_LANGUAGES))
    for cost in reversed(range(len(english))):
        if 0 <= (own := cost - _FOREIGN_COST) < _RAREST_FOREIGN:
            for language in foreign:
                costs.update(dict.fromkeys(language[own], cost))
        costs.update(dict.fromkeys(english[cost], cost))
    return costs


def is_word(text: str) -> bool:
    """
    >>> is_word("Channel"), is_word("menang"), is_word("coinprize")
    (True, True, False)
    """
    return text.lower() in word_costs()


def is_common(text: str) -> bool:
    """Whether it is among the first few thousand words of some language."""
    return word_costs().get(text.lower(), _COMMON_COST) < _COMMON_COST


def is_everyday(text: str) -> bool:
    """Whether it is so common in some language that it says nothing by itself.

    >>> is_everyday("me"), is_everyday("yang"), is_everyday("channel")
    (True, True, False)
    """
    return word_costs().get(text.lower(), _EVERYDAY_COST) < _EVERYDAY_COST


def _by_cost(language: str) -> list[list[str]]:
    """From wordfreq's data (Speer, 2022). Importing the package would take a fifth of a second."""
    file = distribution("wordfreq").locate_file(f"wordfreq/data/small_{language}.msgpack.gz")
    lists: list[list[str]] = msgspec.msgpack.decode(gzip.decompress(Path(str(file)).read_bytes()))
    return lists[1:]
