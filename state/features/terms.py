"""The terms of a post that could be given as a reason: telling words, pairs of words, and ids."""

from functools import cache
from typing import NamedTuple

import numpy as np

from pamas.state.compiled import Ints, compiled_in_place
from pamas.state.features.bags import MOST_TOKENS
from pamas.state.features.tokens import GLYPH, LINK, MARK, NUMBER, WORD, Texts, Units
from pamas.state.reading.dictionary import is_everyday, word_costs

# A token is never cited; or only beside a telling word; or beside any word; or by itself too; or
# only by itself.
_JUNK, _FILLER, _HALF, _TELLING, _EMOJI = range(5)
_SHORTEST_WORD, _SHORTEST_NUMBER = 3, 4
_PRIME = 1_099_511_628_211
_AMPERSAND, _HASH, _LESS, _SLASH = b"&#</"


class Terms(NamedTuple):
    """Those of some rows: the `i`th of these owns the terms from `bounds[i]` to `bounds[i + 1]`."""

    bounds: Ints
    keys: Ints
    # The first and last unit of each, and whether it is cited by itself too.
    firsts: Ints
    lasts: Ints
    stands_alone: Ints


def word_terms(texts: Texts, rows: Ints) -> Terms:
    """
    >>> texts = Texts(["See my channel, on https:// 很好 &amp; 7"])
    >>> terms, (_, _, starts, ends) = word_terms(texts, np.arange(1)), texts.tokens
    >>> [texts.joined[starts[a] : ends[b]] for a, b in zip(terms.firsts, terms.lasts)]
    ['my channel', 'channel', '很好']
    """
    tokens = texts.tokens
    room = 2 * min(len(tokens.hashes), MOST_TOKENS * len(rows))
    bounds, found = np.zeros(len(rows) + 1, np.int64), np.empty((3, room), np.int64)
    alone = np.zeros(len(tokens.hashes), np.uint8)
    _find(*tokens, texts.token_kinds, texts.folded, _everyday(), rows, bounds, found, alone)
    keys, firsts, lasts = found[:, : bounds[-1]]
    return Terms(bounds, keys, firsts, lasts, alone)


def keyword_terms(units: Units, rows: Ints) -> Terms:
    starts, bounds = units.bounds[rows], np.zeros(len(rows) + 1, np.int64)
    (sizes := units.bounds[rows + 1] - starts).cumsum(out=bounds[1:])
    places = np.arange(bounds[-1]) + (starts - bounds[:-1]).repeat(sizes)
    return Terms(bounds, units.hashes[places], places, places, np.ones(len(units.hashes), np.uint8))


@cache
def _everyday() -> Ints:
    """Token hashes in an open-addressed table, in which 0 is empty."""
    table = np.zeros(1 << 13, np.int64)
    for digest in set(Texts(list(filter(is_everyday, word_costs()))).tokens.hashes.tolist()):
        place = digest % len(table)
        while table[place]:
            place = (place + 1) % len(table)
        table[place] = digest
    return table


@compiled_in_place
def _role(kind: int, digest: int, start: int, end: int, folded: Ints, everyday: Ints) -> int:
    if kind == MARK:
        code = folded[start]
        is_part = 0x1F1E6 <= code <= 0x1F1FF or 0x1F3FB <= code <= 0x1F3FF  # of a flag or a tone
        is_emoji = 0x2600 <= code < 0x27C0 or 0x2B00 <= code < 0x2C00 or 0x1F000 <= code < 0x1FB00
        return _EMOJI if is_emoji and not is_part else _JUNK
    if kind == LINK:
        return _JUNK
    if kind == GLYPH:
        return _HALF
    if kind == NUMBER:
        return _TELLING if end - start >= _SHORTEST_NUMBER else _FILLER
    # Two letters of Korean or Arabic are often a full word.
    if kind == WORD and end - start + (folded[start] > 0x58F) < _SHORTEST_WORD:
        return _FILLER
    place = digest & (len(everyday) - 1)
    while everyday[place] != 0 and everyday[place] != digest:
        place = (place + 1) & (len(everyday) - 1)
    return _FILLER if everyday[place] else _TELLING


@compiled_in_place
def _is_markup(folded: Ints, start: int, first: int) -> bool:
    """The name in `&amp;`, `&#39;`, `<br>` or `</span>`."""
    if start > first and (folded[start - 1] == _AMPERSAND or folded[start - 1] == _LESS):
        return True
    return start > first + 1 and bool(
        (folded[start - 2] == _AMPERSAND and folded[start - 1] == _HASH)
        or (folded[start - 2] == _LESS and folded[start - 1] == _SLASH)
    )


@compiled_in_place
def _find(
    texts: Ints,
    hashes: Ints,
    starts: Ints,
    ends: Ints,
    kinds: Ints,
    folded: Ints,
    everyday: Ints,
    rows: Ints,
    bounds: Ints,
    found: Ints,
    alone: Ints,
) -> None:
    count = 0
    for index in range(len(rows)):
        first, before = texts[rows[index]], _JUNK
        for token in range(first, min(texts[rows[index] + 1], first + MOST_TOKENS)):
            start, digest = starts[token], hashes[token]
            role = _role(kinds[token], digest, start, ends[token], folded, everyday)
            if _is_markup(folded, start, starts[first]):
                role = _JUNK
            are_words = _JUNK < before < _EMOJI and _JUNK < role < _EMOJI
            if are_words and (before == role == _HALF or max(before, role) == _TELLING):
                found[0, count] = (hashes[token - 1] * _PRIME + 1) * _PRIME ^ digest
                found[1, count], found[2, count] = token - 1, token
                count += 1
            if role >= _TELLING:
                found[0, count], found[1, count], found[2, count] = digest, token, token
                alone[token] = 1
                count += 1
            before = role
        bounds[index + 1] = count
