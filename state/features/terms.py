"""The terms of a post that could be given as a reason: telling words, pairs of words, and ids."""

from typing import NamedTuple

import numpy as np

from pamas.state.compiled import Floats, Ints, compiled, compiled_in_place
from pamas.state.features.bags import MOST_TOKENS
from pamas.state.features.lexicon import EVERYDAY, lexicon
from pamas.state.features.tokens import GLYPH, LINK, MARK, NUMBER, WORD, Texts, Units

# A token is never cited; or only beside a telling word; or beside any word; or by itself too; or
# only by itself.
_JUNK, _FILLER, _HALF, _TELLING, _EMOJI = range(5)
_SHORTEST_WORD, _SHORTEST_NUMBER = 3, 4
_PRIME = 1_099_511_628_211
_AMPERSAND, _HASH, _LESS, _SLASH = b"&#</"

_Words = tuple[Ints, Floats]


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
    return Terms(*_find(texts.tokens, texts.token_kinds, texts.folded, lexicon(), rows))


def keyword_terms(units: Units, rows: Ints) -> Terms:
    starts, bounds = units.bounds[rows], np.zeros(len(rows) + 1, np.int64)
    (sizes := units.bounds[rows + 1] - starts).cumsum(out=bounds[1:])
    places = np.arange(bounds[-1]) + (starts - bounds[:-1]).repeat(sizes)
    return Terms(bounds, units.hashes[places], places, places, np.ones(len(units.hashes), np.uint8))


@compiled_in_place
def _role(kind: int, digest: int, start: int, end: int, folded: Ints, words: _Words) -> int:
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
    keys, traits = words
    place = digest & (len(keys) - 1)
    while keys[place] != 0 and keys[place] != digest:
        place = (place + 1) & (len(keys) - 1)
    return _FILLER if keys[place] and traits[place, EVERYDAY] else _TELLING


@compiled_in_place
def _is_markup(folded: Ints, start: int, first: int) -> bool:
    """The name in `&amp;`, `&#39;`, `<br>` or `</span>`."""
    if start > first and (folded[start - 1] == _AMPERSAND or folded[start - 1] == _LESS):
        return True
    return start > first + 1 and bool(
        (folded[start - 2] == _AMPERSAND and folded[start - 1] == _HASH)
        or (folded[start - 2] == _LESS and folded[start - 1] == _SLASH)
    )


@compiled
def _find(tokens: Units, kinds: Ints, folded: Ints, words: _Words, rows: Ints) -> tuple[Ints, ...]:
    (texts, hashes, starts, ends), count = tokens, 0
    found = np.empty((3, 2 * min(len(hashes), MOST_TOKENS * len(rows))), np.int64)
    bounds, alone = np.zeros(len(rows) + 1, np.int64), np.zeros(len(hashes), np.uint8)
    for index in range(len(rows)):
        first, before = texts[rows[index]], _JUNK
        for token in range(first, min(texts[rows[index] + 1], first + MOST_TOKENS)):
            start, digest = starts[token], hashes[token]
            role = _role(kinds[token], digest, start, ends[token], folded, words)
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
    return bounds, found[0, :count], found[1, :count], found[2, :count], alone
