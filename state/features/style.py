"""How a text is written: its sentiment, intensity, readability, specificity and hedging."""

from collections.abc import Sequence

import numpy as np

from pamas.state.compiled import Bools, Floats, Ints, Records, compiled, compiled_in_place
from pamas.state.features.lexicon import (
    FIRST_PERSON,
    HEDGE,
    NEGATION,
    SOLICITATION,
    VALENCE,
    lexicon,
)
from pamas.state.features.tokens import CAPITAL, GLYPH, MARK, NUMBER, Texts, Units

WORDS_COMPARED = 200

STYLE_NAMES = (
    *("length", "sentiment", "emotional_intensity", "shouting", "readability", "specificity"),
    *("hedging", "first_person", "solicitation", "repeated_phrases"),
)
_STYLE = np.dtype([(name, float) for name in STYLE_NAMES])

# A bit for each, by its place in the alphabet.
_A, _VOWELS = ord("a"), sum(1 << ord(vowel) - ord("a") for vowel in "aeiouy")
_EXCLAMATION_MARKS = tuple(map(ord, "!！"))
_FULL_STOPS = tuple(map(ord, ".?。？"))
_E, _L = map(ord, "el")
# English, and the code for an undetermined language.
_MAY_BE_ENGLISH = ("en", "und")
_NEGATION_REACH = 3
_STRONG_VALENCE = 2.0
_FEWEST_PAIRS = 7
_PRIME = 1_099_511_628_211


def measure_style(texts: Texts, languages: Sequence[str | None]) -> Records:
    """A record of `STYLE_NAMES` for each text; NaN for an empty one.

    Measures that rest on English word lists are also NaN for other languages.

    >>> style = measure_style(Texts(["I love it!", "It is not good.", "很好"]), [None] * 3)
    >>> np.sign(style["sentiment"])
    array([ 1., -1., nan])
    >>> measure_style(Texts(["It is good, it is cheap, it is good."]), ["en"])["repeated_phrases"]
    array([0.375])
    """
    styles = np.full(len(languages) * len(STYLE_NAMES), np.nan).view(_STYLE)
    may_be_english = np.fromiter(map(_may_be_english, languages), bool)
    tokens = texts.tokens, texts.token_kinds
    _measure(texts.folded, texts.classes, *tokens, *lexicon(), may_be_english, styles)
    _measure_repeats(*tokens, styles)
    return styles


def _may_be_english(code: str | None) -> bool:
    return not code or code.lower().startswith(_MAY_BE_ENGLISH)


@compiled
def _measure_repeats(tokens: Units, kinds: Ints, styles: Records) -> None:
    """The share of each text's pairs of words that it has used before; NaN for a short one."""
    # An open-addressed set, whose places are free unless the present row wrote them.
    seen, writers = np.zeros(1024, np.int64), np.full(1024, -1)
    for row, style in enumerate(styles):
        before, pairs, repeats = 0, -1, 0
        for token in range(tokens.bounds[row], tokens.bounds[row + 1]):
            if kinds[token] <= GLYPH and pairs + 1 < WORDS_COMPARED:
                word = tokens.hashes[token]
                pair, before = (before * _PRIME + word) * _PRIME, word
                place = (pair >> 40) & (len(seen) - 1)
                while writers[place] == row and seen[place] != pair:
                    place = (place + 1) & (len(seen) - 1)
                pairs, repeats = pairs + 1, repeats + (writers[place] == row)
                seen[place], writers[place] = pair, row
        if pairs >= _FEWEST_PAIRS:
            style["repeated_phrases"] = repeats / pairs


@compiled_in_place
def _is_vowel(code: int) -> int:
    return _VOWELS >> min((code - _A) & 0xFFFFFF, 63) & 1


@compiled_in_place
def _spelling(folded: Ints, classes: Ints, start: int, end: int) -> tuple[int, int, bool]:
    """A word's syllables and capitals, and whether it is ASCII."""
    syllables = capitals = bits = after_vowel = 0
    for at in range(np.uint64(start), np.uint64(end)):
        vowel = _is_vowel(folded[at])
        syllables, after_vowel = syllables + (vowel > after_vowel), vowel
        capitals, bits = capitals + (classes[at] == CAPITAL), bits | folded[at]
    if syllables > 1 and folded[end - 1] == _E and not _is_vowel(folded[end - 2]):
        # A final e is silent in "sale" and "home", but not in "table".
        syllables -= folded[end - 2] != _L or _is_vowel(folded[end - 3])
    return max(1, syllables), capitals, bits < 128


@compiled_in_place
def _measure(
    folded: Ints,
    classes: Ints,
    tokens: Units,
    kinds: Ints,
    keys: Ints,
    traits: Floats,
    may_be_english: Bools,
    styles: Records,
) -> None:
    for row, style in enumerate(styles):
        words = ascii_words = syllables = sentences = shouts = specifics = negated_for = 0
        sentiment = emotive = hedges = first_person = appeals = 0.0
        in_sentence = False
        for token in range(tokens.bounds[row], tokens.bounds[row + 1]):
            start, end, digest = tokens.starts[token], tokens.ends[token], tokens.hashes[token]
            if kinds[token] == MARK:
                exclaims = folded[start] in _EXCLAMATION_MARKS
                in_sentence = in_sentence and not exclaims and folded[start] not in _FULL_STOPS
                shouts, negated_for = shouts + exclaims, 0
            if kinds[token] > GLYPH:
                continue

            slot = digest & (len(keys) - 1)
            while keys[slot] != 0 and keys[slot] != digest:
                slot = (slot + 1) & (len(keys) - 1)
            its = traits[slot]
            its_syllables, capitals, is_ascii = _spelling(folded, classes, start, end)
            named = in_sentence and classes[start] == CAPITAL and capitals < end - start
            words += 1
            ascii_words += is_ascii
            syllables += its_syllables
            sentences += not in_sentence
            shouts += capitals == end - start > 2
            specifics += (named and not its[FIRST_PERSON]) or kinds[token] == NUMBER
            sentiment += -0.75 * its[VALENCE] if negated_for > 0 else its[VALENCE]
            emotive += abs(its[VALENCE]) >= _STRONG_VALENCE
            hedges += its[HEDGE]
            first_person += its[FIRST_PERSON]
            appeals += its[SOLICITATION]
            in_sentence, negated_for = True, _NEGATION_REACH if its[NEGATION] else negated_for - 1

        if words:
            style["length"] = words
            style["shouting"] = 100 * shouts / words
            style["specificity"] = 100 * specifics / words
        if may_be_english[row] and ascii_words > 0.8 * words:
            style["sentiment"] = sentiment / np.sqrt(sentiment**2 + 15)
            style["readability"] = 206.835 - 1.015 * (words / sentences) - 84.6 * syllables / words
            style["emotional_intensity"] = 100 * emotive / words
            style["hedging"] = 100 * hedges / words
            style["first_person"] = 100 * first_person / words
            style["solicitation"] = 100 * appeals / words
