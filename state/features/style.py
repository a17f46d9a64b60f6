"""How a text is written: its sentiment, intensity, readability, specificity and hedging."""

from collections.abc import Sequence

import numpy as np

from pamas.state.compiled import Floats, Ints, compiled
from pamas.state.features.lexicon import (
    FIRST_PERSON,
    HEDGE,
    NEGATION,
    SOLICITATION,
    VALENCE,
    lexicon,
)
from pamas.state.features.tokens import CAPITAL, GLYPH, MARK, NUMBER, Texts

WORDS_COMPARED = 200

_TALLIES = 12
(
    _WORDS,
    _ASCII_WORDS,
    _SYLLABLES,
    _SENTENCES,
    _SHOUTED,
    _EXCLAMATIONS,
    _SPECIFICS,
    _SENTIMENT,
    _EMOTIVE,
    _HEDGES,
    _SELF,
    _APPEALS,
) = range(_TALLIES)
_VOWELS = tuple(map(ord, "aeiouy"))
_EXCLAMATION_MARKS = tuple(map(ord, "!！"))
_FULL_STOPS = tuple(map(ord, ".?。？"))
_E, _L = map(ord, "el")
# English, and the code for an undetermined language.
_MAY_BE_ENGLISH = ("en", "und")
_NEGATION_REACH = 3
_STRONG_VALENCE = 2.0
_FEWEST_PAIRS = 7
_PRIME = 1_099_511_628_211


def measure_style(texts: Texts, languages: Sequence[str | None]) -> dict[str, Floats]:
    """One value per text for each measure; NaN for an empty text.

    Measures that rest on English word lists are also NaN for other languages.

    >>> style = measure_style(Texts(["I love it!", "It is not good.", "很好"]), [None] * 3)
    >>> np.sign(style["sentiment"])
    array([ 1., -1., nan])
    """
    tally = np.zeros((_TALLIES, len(languages)))
    _tally(texts.folded, texts.classes, *texts.tokens, texts.token_kinds, *lexicon(), tally)
    words = np.where(tally[_WORDS] > 0, tally[_WORDS], np.nan)
    may_be_english = np.array(
        [not code or code.lower().startswith(_MAY_BE_ENGLISH) for code in languages], bool
    )
    english_words = np.where(may_be_english & (tally[_ASCII_WORDS] > 0.8 * words), words, np.nan)
    valence = np.where(np.isnan(english_words), np.nan, tally[_SENTIMENT])
    words_per_sentence = english_words / np.maximum(tally[_SENTENCES], 1)
    return {
        "length": words,
        "sentiment": valence / np.sqrt(valence**2 + 15),
        "emotional_intensity": 100 * tally[_EMOTIVE] / english_words,
        "shouting": 100 * (tally[_SHOUTED] + tally[_EXCLAMATIONS]) / words,
        "readability": 206.835 - 1.015 * words_per_sentence - 84.6 * tally[_SYLLABLES] / words,
        "specificity": 100 * tally[_SPECIFICS] / words,
        "hedging": 100 * tally[_HEDGES] / english_words,
        "first_person": 100 * tally[_SELF] / english_words,
        "solicitation": 100 * tally[_APPEALS] / english_words,
    }


def repeated_phrases(texts: Texts) -> Floats:
    """The share of each text's pairs of words that it has used before; NaN for a short one.

    >>> repeated_phrases(Texts(["It is good, it is cheap, it is good.", "Good, good."]))
    array([0.375,   nan])
    """
    shares = np.full(len(texts.bounds) - 1, np.nan)
    _repeats(texts.tokens.bounds, texts.tokens.hashes, texts.token_kinds, shares)
    return shares


@compiled
def _repeats(bounds: Ints, hashes: Ints, kinds: Ints, shares: Floats) -> None:
    # An open-addressed set, whose places are free unless the present row wrote them.
    seen, writers = np.zeros(1024, np.int64), np.full(1024, -1)
    for row in range(len(shares)):
        before, pairs, repeats = 0, -1, 0
        for token in range(bounds[row], bounds[row + 1]):
            if kinds[token] <= GLYPH and pairs + 1 < WORDS_COMPARED:
                pair, before = (before * _PRIME + hashes[token]) * _PRIME, hashes[token]
                place = (pair >> 40) & (len(seen) - 1)
                while writers[place] == row and seen[place] != pair:
                    place = (place + 1) & (len(seen) - 1)
                pairs, repeats = pairs + 1, repeats + (writers[place] == row)
                seen[place], writers[place] = pair, row
        if pairs >= _FEWEST_PAIRS:
            shares[row] = repeats / pairs


@compiled
def _tally(
    folded: Ints,
    classes: Ints,
    bounds: Ints,
    hashes: Ints,
    starts: Ints,
    ends: Ints,
    kinds: Ints,
    keys: Ints,
    traits: Floats,
    tally: Floats,
) -> None:
    for row in range(len(bounds) - 1):
        in_sentence = False
        negated_for = 0
        for token in range(bounds[row], bounds[row + 1]):
            start, end = starts[token], ends[token]
            if kinds[token] == MARK:
                exclaims = folded[start] in _EXCLAMATION_MARKS
                tally[_EXCLAMATIONS, row] += exclaims
                in_sentence = in_sentence and not exclaims and folded[start] not in _FULL_STOPS
                negated_for = 0
            if kinds[token] > GLYPH:
                continue

            slot = hashes[token] % len(keys)
            while keys[slot] != 0 and keys[slot] != hashes[token]:
                slot = (slot + 1) % len(keys)
            capitals = syllables = highest = 0
            after_vowel = False
            for at in range(start, end):
                vowel = folded[at] in _VOWELS
                syllables += vowel and not after_vowel
                after_vowel = vowel
                capitals += classes[at] == CAPITAL
                highest = max(highest, folded[at])
            if syllables > 1 and folded[end - 1] == _E and folded[end - 2] not in _VOWELS:
                # A final e is silent in "sale" and "home", but not in "table".
                syllables -= folded[end - 2] != _L or folded[end - 3] in _VOWELS
            shouted = capitals == end - start > 2
            named = in_sentence and classes[start] == CAPITAL and capitals < end - start
            named = named and not traits[slot, FIRST_PERSON]
            tally[_WORDS, row] += 1
            tally[_ASCII_WORDS, row] += highest < 128
            tally[_SYLLABLES, row] += max(1, syllables)
            tally[_SENTENCES, row] += not in_sentence
            tally[_SHOUTED, row] += shouted
            tally[_SPECIFICS, row] += named or kinds[token] == NUMBER
            in_sentence = True

            valence = traits[slot, VALENCE]
            tally[_SENTIMENT, row] += -0.75 * valence if negated_for > 0 else valence
            tally[_EMOTIVE, row] += abs(valence) >= _STRONG_VALENCE
            tally[_HEDGES, row] += traits[slot, HEDGE]
            tally[_SELF, row] += traits[slot, FIRST_PERSON]
            tally[_APPEALS, row] += traits[slot, SOLICITATION]
            negated_for = _NEGATION_REACH if traits[slot, NEGATION] else negated_for - 1
