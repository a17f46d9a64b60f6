"""A post as a short row of traits, so that two posts can be compared at a glance."""

from zlib import crc32

import numpy as np

from pamas.state.compiled import Floats, Ints, compiled_in_place
from pamas.state.features.bags import Hashed
from pamas.state.features.catalogue import NUMBERS
from pamas.state.features.contents import Contents

UNKNOWN = 0
# A number's trait is the part of its span that it falls in.
BANDS = 6
_WORD_TRAITS = 20
_ITEM = len(NUMBERS) + _WORD_TRAITS
_DOMAIN = _ITEM + 1
TRAITS = _DOMAIN + 1
_LARGEST = np.iinfo(np.int16).max


def traits_of(positions: Floats, words: Hashed, contents: Contents) -> Ints:
    """By row: a band for each numeric dimension, a MinHash of the words, the item and domain."""
    traits = np.zeros((len(positions), TRAITS), np.int16)
    _fill(positions, *words, traits)
    traits[:, _ITEM] = [_trait(post.item_id) for post in contents.posts]
    traits[:, _DOMAIN] = [_trait(next(iter(each.owners), None)) for each in contents.readings]
    return traits


def _trait(name: str | None) -> int:
    return UNKNOWN if name is None else 1 + crc32(name.encode()) % _LARGEST


@compiled_in_place
def _fill(positions: Floats, bounds: Ints, slots: Ints, traits: Ints) -> None:
    for (row, column), position in np.ndenumerate(positions):
        if not np.isnan(position):
            traits[row, column] = min(int(np.float32(1) + position * np.float32(BANDS)), BANDS)
    # One permutation: each term falls in one bucket, and each bucket keeps its highest.
    for row in range(len(traits)):
        for slot in slots[bounds[row, 0, 0] : bounds[row, 0, 1]]:
            rank, bucket = divmod(np.uint32(slot), np.uint32(_WORD_TRAITS))
            column = positions.shape[1] + bucket
            traits[row, column] = max(traits[row, column], rank + 1)
