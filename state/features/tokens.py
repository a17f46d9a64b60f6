"""Splits a batch of texts into tokens, in any script, without leaving compiled code."""

import unicodedata
from collections.abc import Sequence
from functools import cache, cached_property
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from pamas.state.compiled import Ints, compiled_in_place

# Classes of character. IDEOGRAPH stands for every script that is written without spaces.
SPACE, LETTER, CAPITAL, DIGIT, IDEOGRAPH, SYMBOL = range(6)
# Kinds of token.
WORD, NUMBER, GLYPH, MARK, LINK, MENTION = range(6)

_UNSPACED = [(0x0E00, 0x0EFF), (0x1000, 0x109F), (0x1780, 0x17FF), (0x3040, 0x30FF)]
_UNSPACED += [(0x3400, 0x9FFF), (0xF900, 0xFAFF)]
_PLANE = 0x10000
_PRIME = 1_099_511_628_211
_APOSTROPHE, _AT, _COLON, _UNDERSCORE = map(ord, "'@:_")
_IN_NUMBERS = tuple(map(ord, ".,"))
_HTTP = tuple(map(ord, "http"))


class Units(NamedTuple):
    """The pieces of several texts. Text `i` owns units `bounds[i]` to `bounds[i + 1]`."""

    bounds: Ints
    hashes: Ints
    starts: Ints
    ends: Ints


class Texts:
    """A batch of texts as one array of characters; spans index `joined`."""

    def __init__(self, texts: Sequence[str]) -> None:
        self.joined = "".join(texts)
        self.bounds = np.fromiter(accumulate(map(len, texts), initial=0), np.int64, len(texts) + 1)
        self.codes = codes = np.frombuffer(self.joined.encode("utf-32-le", "replace"), np.uint32)
        lower, classes = _character_tables()
        self.classes, self.folded = np.empty(len(codes), np.uint8), np.empty(len(codes), np.int64)
        _fold(codes, lower, classes, self.folded, self.classes)

    @cached_property
    def _tokenised(self) -> tuple[Units, Ints, Ints]:
        tokens = np.empty((4, len(self.folded)), np.int64)
        bounds, words = np.zeros((2, len(self.bounds)), np.int64)
        _tokenise(self.folded, self.classes, self.bounds, bounds, words, tokens)
        hashes, starts, ends, kinds = tokens[:, : bounds[-1]]
        return Units(bounds, hashes, starts, ends), kinds, words[:-1]

    @property
    def tokens(self) -> Units:
        return self._tokenised[0]

    @property
    def token_kinds(self) -> Ints:
        return self._tokenised[1]

    @property
    def word_counts(self) -> Ints:
        return self._tokenised[2]

    def fingerprints(self, min_words: int) -> list[int | None]:
        """A hash of each text's words, blind to case, punctuation, links and mentions."""
        prints = np.zeros(len(self.bounds) - 1, np.int64)
        _fingerprint(self.tokens.bounds, self.tokens.hashes, self.token_kinds, prints)
        pairs = zip(prints.tolist(), self.word_counts.tolist(), strict=True)
        return [fingerprint if count >= min_words else None for fingerprint, count in pairs]


@cache
def _character_tables() -> tuple[Ints, Ints]:
    """The lower-case form and the class of each character in Unicode's first plane."""
    characters = [chr(code) for code in range(_PLANE)]
    lower = np.array([ord(character.lower()[0]) for character in characters], np.int64)
    lower[ord("’")] = _APOSTROPHE
    by_category = {"Lu": CAPITAL, "Nd": DIGIT}
    by_category |= dict.fromkeys(("Ll", "Lt", "Lm", "Lo", "Mn", "Mc"), LETTER)
    by_category |= dict.fromkeys(("Zs", "Zl", "Zp", "Cc", "Cf"), SPACE)
    categories = map(unicodedata.category, characters)
    classes = np.array([by_category.get(category, SYMBOL) for category in categories], np.uint8)
    classes[0xFE00:0xFE10] = SPACE  # the invisible selectors that follow emoji
    for first, last in _UNSPACED:
        classes[first : last + 1] = IDEOGRAPH
    return lower, classes


@compiled_in_place
def _fold(codes: Ints, lower: Ints, class_of: Ints, folded: Ints, classes: Ints) -> None:
    for at, code in enumerate(codes):
        known = np.uint64(min(code, _PLANE - 1))
        classes[at], folded[at] = class_of[known], lower[known] if code < _PLANE else code


@compiled_in_place
def _tokenise(
    folded: Ints, classes: Ints, texts: Ints, bounds: Ints, words: Ints, tokens: Ints
) -> None:
    count = 0
    for row in range(len(texts) - 1):
        at, stop = texts[row], texts[row + 1]
        while at < stop:
            start = at
            at += 1
            if classes[start] == SPACE:
                continue
            kind = GLYPH if classes[start] == IDEOGRAPH else MARK
            if LETTER <= classes[start] <= DIGIT:
                kind = NUMBER if classes[start] == DIGIT else WORD
            elif folded[start] == _AT and at < stop and LETTER <= classes[at] <= DIGIT:
                kind = MENTION
            while kind != GLYPH and kind != MARK and at < stop:
                if LETTER <= classes[np.uint64(at)] <= DIGIT:
                    at += 1
                    continue
                joins = folded[at] == (_UNDERSCORE if kind == MENTION else _APOSTROPHE)
                if kind == NUMBER and folded[at] in _IN_NUMBERS and at + 1 < stop:
                    joins = classes[at - 1] == DIGIT and classes[at + 1] == DIGIT
                if not (joins and at + 1 < stop and LETTER <= classes[at + 1] <= DIGIT):
                    break
                at += 2
            if 4 <= at - start <= 5 and at < stop and folded[at] == _COLON:
                scheme = folded[start], folded[start + 1], folded[start + 2], folded[start + 3]
                if scheme == _HTTP:
                    kind = LINK
                    while at < stop and classes[at] != SPACE and folded[at] < 128:
                        at += 1
            digest = kind
            if kind != LINK:
                for position in range(start, at):
                    digest = (digest ^ folded[np.uint64(position)]) * _PRIME
            tokens[0, count], tokens[1, count] = digest, start
            tokens[2, count], tokens[3, count] = at, kind
            count += 1
            words[row] += kind <= GLYPH
        bounds[row + 1] = count


@compiled_in_place
def _fingerprint(bounds: Ints, hashes: Ints, kinds: Ints, prints: Ints) -> None:
    for row in range(len(prints)):
        for token in range(bounds[row], bounds[row + 1]):
            if kinds[token] <= GLYPH:
                prints[row] = (prints[row] ^ (prints[row] >> 29) ^ hashes[token]) * _PRIME
