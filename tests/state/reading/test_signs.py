"""The quick looks that spare most texts a slow one must not change what is read."""

import re
from random import Random

import pytest

from pamas.state.reading.cleaning import STAND_INS, clean
from pamas.state.reading.links import take_links, take_usual_links
from pamas.state.reading.respelling import restore_letters
from pamas.state.reading.signs import ANY_LINK, SIGNS, ends_of, signs_in
from tests.support.hard_texts import PIECES

MORE = [
    "mail",
    "Snap",
    "com",
    "dot",
    "12",
    "٣",
    "(",
    "]",
    ",",
    "'",
    "/",
    "😀",
    "&gt;",
    "微信",
    "://",
]
IN_LINKS = ["http://a.bc/d", "https://www.t.co/X1", " ", " ", "\n", ".", ")", '"', "…", "a", "字"]


def texts_of(pieces, most):
    random = Random(0)
    return ["".join(random.choices(pieces, k=random.randint(0, most))) for _ in range(5000)]


@pytest.mark.parametrize("sign", SIGNS)
def test_a_sign_is_seen_exactly_where_its_patterns_match(sign):
    texts, search = texts_of(PIECES + MORE * 2 + ["7"] * 40, 14), re.compile("|".join(SIGNS[sign]))
    seen = [re.sub("[^\0-\uffff]", "\uffff", f"\n{text}\n") for text in texts]
    expected = [bool(search.search(text)) for text in seen]
    assert [bool(signs & sign) for signs in signs_in(texts)] == expected
    assert [bool(ends_of(sign, text)) for text in texts] == expected
    assert 0 < sum(expected) < len(texts)


def test_the_quick_way_finds_every_link_unless_a_sign_remains():
    quick = {text: take_usual_links(text) for text in texts_of(IN_LINKS, 6)}
    signs = signs_in([text for text, _ in quick.values()])
    done = [text for text, each in zip(quick, signs, strict=True) if not each & ANY_LINK]
    assert [quick[text] for text in done] == list(map(take_links, done))
    assert sum(bool(quick[text][1]) for text in done) > 100


@pytest.mark.parametrize("text", ["fr33", "a c4t", "w!n", "(c@sh)", "Hi!! 10ve it", "é|fr33"])
def test_a_known_word_with_stand_ins_gets_a_closer_look(text):
    assert restore_letters(text) != text
    assert clean([text], [99]).signs[0] == STAND_INS


@pytest.mark.parametrize("text", ["COVID19", "On the 8th", "1000 a1b2", "Hello @fr33"])
def test_other_words_with_digits_do_not(text):
    assert not clean([text], [99]).signs[0]
