"""How many posts of each label had each term. Only explanations read it.

A term's weight proves nothing about labels: it also comes from unlabelled posts, from runs of
characters that other words share, and from collisions of hashes.
"""

from collections.abc import Iterable, Iterator
from zlib import crc32

import numpy as np

from pamas.state.compiled import Bools, Floats, Ints, compiled, compiled_in_place
from pamas.state.features.bags import keywords
from pamas.state.features.contents import WORD_BAGS, Contents
from pamas.state.features.terms import Terms, keyword_terms, word_terms

BUCKETS, _BUCKET_SIZE = 1 << 15, 8
# Both of a term's counts stop once either is here, so that they keep their proportion.
MOST_COUNTED = 0xFFFF
_MIX = -7_046_029_254_386_353_131


class TermCounts:
    """A full bucket forgets its rarest term, so a count may be too low, and is never too high."""

    def __init__(self, buckets: int = BUCKETS) -> None:
        # Each is a 32-bit fingerprint, then 16 bits for deceptive posts and 16 for truthful ones.
        self.entries = np.zeros((buckets, _BUCKET_SIZE), np.int64)
        # The deceptive and the truthful posts that were counted.
        self.posts = np.zeros(2, np.int64)

    def learn(self, contents: Contents, deceptive: Floats, own: Iterable[str]) -> None:
        """The labelled posts come first in `contents`. `own` are the operator's dimensions."""
        is_deceptive = deceptive > 0
        self.posts += is_deceptive.sum(), (~is_deceptive).sum()
        for bag, terms in _terms(contents, np.arange(len(deceptive)), own):
            _count(self.entries, crc32(bag.encode()), terms.bounds, terms.keys, is_deceptive)

    def of(self, bag: str, terms: Terms) -> Ints:
        """A row of deceptive counts, and a row of truthful ones."""
        counts = np.zeros((2, len(terms.keys)), np.int64)
        _look_up(self.entries, crc32(bag.encode()), terms.keys, counts)
        return counts


def _terms(contents: Contents, rows: Ints, own: Iterable[str]) -> Iterator[tuple[str, Terms]]:
    for bag, place in (WORD_BAGS | {name: f"texts.{name}" for name in own}).items():
        if (texts := contents.texts(place)).joined:
            yield bag, word_terms(texts, rows)
    yield "author_items", keyword_terms(contents.bag("author_items").units, rows)
    # A post is judged by its worst owner alone, but its label may be on all of them.
    pairs = zip(contents.readings[: len(rows)], contents.owners, strict=False)
    owners = [[*chosen, *each.owners, *each.profile_owners] for each, chosen in pairs]
    yield "domains", keyword_terms(keywords(owners).units, rows)


@compiled_in_place
def _find(entries: Ints, salt: int, key: int) -> tuple[int, int, int]:
    """The term's bucket, its fingerprint, and its place in the bucket or else -1."""
    digest = (key ^ salt) * _MIX
    digest = (digest ^ (digest >> 32 & 0xFFFFFFFF)) * _MIX
    bucket, fingerprint = (digest >> 48) & (len(entries) - 1), (digest << 16) >> 32
    for place in range(_BUCKET_SIZE):
        if entries[bucket, place] >> 32 == fingerprint:
            return bucket, fingerprint, place
    return bucket, fingerprint, -1


@compiled_in_place
def _split(entry: int) -> tuple[int, int]:
    return entry >> 16 & MOST_COUNTED, entry & MOST_COUNTED


@compiled
def _count(entries: Ints, salt: int, bounds: Ints, keys: Ints, deceptive: Bools) -> None:
    for row in range(len(deceptive)):
        for key in np.unique(keys[bounds[row] : bounds[row + 1]]):
            bucket, fingerprint, place = _find(entries, salt, key)
            if place < 0:
                fewest = 2 * MOST_COUNTED + 1
                for each in range(_BUCKET_SIZE):
                    one, other = _split(entries[bucket, each])
                    if one + other < fewest:
                        fewest, place = one + other, each
                entries[bucket, place] = fingerprint << 32
            if max(_split(entries[bucket, place])) < MOST_COUNTED:
                entries[bucket, place] += 1 << 16 if deceptive[row] else 1


@compiled_in_place
def _look_up(entries: Ints, salt: int, keys: Ints, counts: Ints) -> None:
    for term in range(len(keys)):
        bucket, _, place = _find(entries, salt, keys[term])
        if place >= 0:
            counts[0, term], counts[1, term] = _split(entries[bucket, place])
