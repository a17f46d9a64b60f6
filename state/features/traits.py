"""A post as a short row of traits, so that two posts can be compared at a glance."""

from zlib import crc32

import numpy as np

from pamas.state.compiled import Ints, compiled
from pamas.state.features.catalogue import NUMBERS
from pamas.state.features.matrix import Features

UNKNOWN = 0
# A number's trait is the part of its span that it falls in.
BANDS = 6
_WORD_TRAITS = 20
_WORDS = slice(len(NUMBERS), len(NUMBERS) + _WORD_TRAITS)
_ITEM, _DOMAIN = _WORDS.stop, _WORDS.stop + 1
TRAITS = _DOMAIN + 1
_LARGEST = np.iinfo(np.int16).max


def traits_of(features: Features) -> Ints:
    """By row: a band for each numeric dimension, a MinHash of the words, the item and domain."""
    contents = features.contents
    traits = np.zeros((len(features), TRAITS), np.int16)
    bands = 1 + np.minimum(features.positions * BANDS, BANDS - 1)
    traits[:, : len(NUMBERS)] = np.nan_to_num(bands, nan=UNKNOWN)
    words = contents.bag("words")
    _min_hash(words.bounds, words.slots, traits[:, _WORDS])
    traits[:, _ITEM] = [_trait(post.item_id) for post in contents.posts]
    traits[:, _DOMAIN] = [_trait(next(iter(each.owners), None)) for each in contents.readings]
    return traits


def _trait(name: str | None) -> int:
    return UNKNOWN if name is None else 1 + crc32(name.encode()) % _LARGEST


@compiled
def _min_hash(bounds: Ints, slots: Ints, traits: Ints) -> None:
    """One permutation: each term falls in one bucket, and each bucket keeps its highest."""
    for row in range(len(traits)):
        for term in range(bounds[row], bounds[row + 1]):
            rank, bucket = divmod(slots[term], _WORD_TRAITS)
            traits[row, bucket] = max(traits[row, bucket], rank + 1)
