"""Measures of a text, worked out by hand. VADER rates love 3.2, good 1.9 and terrible -2.1."""

from math import isnan

import pytest

from pamas.state.features.catalogue import NUMBERS
from pamas.state.features.style import STYLE_NAMES, measure_style
from pamas.state.features.tokens import Texts

ENGLISH_ONLY = {name for name, number in NUMBERS.items() if "English only" in number.meaning}


def styles(texts, lang=None):
    names = [name for name in STYLE_NAMES if name != "repeated_phrases"]
    rows = measure_style(Texts(texts), [lang] * len(texts))
    return [{name: row[name] for name in names} for row in rows]


def style(text, lang=None):
    return styles([text], lang)[0]


def unknown(measures):
    return {name for name, value in measures.items() if isnan(value)}


@pytest.mark.parametrize(
    ("text", "valence"),
    [
        ("The box is brown", 0),
        ("LOVE it", 3.2),
        ("good but terrible", 1.9 - 2.1),
        ("It is not good", -0.75 * 1.9),
        ("It isn’t good", -0.75 * 1.9),
        ("It hasn't been good", -0.75 * 1.9),
        ("I dont love it", -0.75 * 3.2),
        ("not all that good", -0.75 * 1.9),
        ("not in the box good", 1.9),
        ("Believe it or not, good", 1.9),
        ("See @love at https://example.org/love", 0),
    ],
)
def test_sentiment_sums_valence_and_reverses_it_just_after_a_negation(text, valence):
    assert style(text)["sentiment"] == pytest.approx(valence / (valence**2 + 15) ** 0.5, abs=1e-6)


@pytest.mark.parametrize(
    ("name", "text", "expected"),
    [
        ("length", "Don't stop, @ann: see https://example.org/a/b now", 4),
        ("length", "It costs 1,299.50 now", 4),
        ("length", "这个很好 ok", 5),
        ("emotional_intensity", "love good terrible box", 50),
        ("shouting", "BUY it on TV now!", 40),
        ("shouting", "很好！", 50),
        ("specificity", "We paid 40 in Paris", 40),
        ("specificity", "Fine. Then it broke", 0),
        ("specificity", "Now I think I'm DONE", 0),
        ("specificity", "About 3.5 Stars here", 50),
        ("hedging", "It might allegedly work fine", 40),
        ("first_person", "I’m sure my cat agrees", 40),
    ],
)
def test_words_are_counted_by_kind(name, text, expected):
    assert style(text)[name] == pytest.approx(expected)


@pytest.mark.parametrize(
    ("text", "words", "sentences", "syllables"),
    [
        ("The cat sat on the mat.", 6, 1, 6),
        ("We came home... It was raining! Why", 7, 3, 8),
        ("A simple coffee table for sale", 6, 1, 9),
        ("It is 2.5 feet", 4, 1, 4),
    ],
)
def test_readability_is_the_flesch_reading_ease(text, words, sentences, syllables):
    flesch = 206.835 - 1.015 * words / sentences - 84.6 * syllables / words
    assert style(text)["readability"] == pytest.approx(flesch)


@pytest.mark.parametrize("text", ["", "  \n", "!!! 🙂", "https://example.org"])
def test_a_text_without_words_has_no_measures(text):
    assert unknown(style(text)) == set(style("Some words"))


@pytest.mark.parametrize(
    ("text", "lang"), [("这个很好", None), ("Очень хорошо", "en"), ("Die war gut", "de")]
)
def test_english_measures_are_unknown_for_other_languages(text, lang):
    measures = style(text, lang)
    assert unknown(measures) == ENGLISH_ONLY & set(measures) >= {"sentiment", "readability"}


@pytest.mark.parametrize("lang", [None, "", "en", "EN-gb", "eng", "und"])
def test_a_text_in_ascii_counts_as_english_unless_its_language_says_otherwise(lang):
    assert unknown(style("It is good", lang)) == set()


def test_a_text_is_measured_the_same_whatever_shares_its_batch():
    texts = ["It is not", "good", "", "costs 3.", "5 Stars", "don", "'t love", "e", "le", "很好"]
    for together, text in zip(styles(texts), texts, strict=True):
        assert together == pytest.approx(style(text), nan_ok=True)
