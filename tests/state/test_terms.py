"""Tokens, fingerprints and bags of terms."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pamas.records import Post
from pamas.state.features.bags import character_grams, hash_terms, keywords, word_grams
from pamas.state.features.catalogue import CATALOGUE, NUMBERS
from pamas.state.features.contents import Contents
from pamas.state.features.tokens import Texts
from pamas.state.reading.posts import read_posts

seeded = settings(derandomize=True, max_examples=60, deadline=None, database=None)


def tokens(text):
    units = Texts([text]).tokens
    return [text[start:end] for start, end in zip(units.starts, units.ends, strict=True)]


def slots(bag):
    bounds, found = hash_terms([bag], np.arange(len(bag.units.bounds) - 1))
    return [set(found[start:end].tolist()) for start, end in bounds[:, 0]]


def grams(units, longest):
    runs = (units[at : at + size] for at in range(len(units)) for size in range(1, longest + 1))
    return set(map(tuple, runs))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Don't 'quote' me!", ["Don't", "'", "quote", "'", "me", "!"]),
        ("1,299.50, or 3. Then", ["1,299.50", ",", "or", "3", ".", "Then"]),
        ("5kg.10 more", ["5kg", ".", "10", "more"]),
        ("@ann_b @ home", ["@ann_b", "@", "home"]),
        ("看http://example.org/a?b=1很好", ["看", "http://example.org/a?b=1", "很", "好"]),
        ("Très\u00a0bien Привет नमस्ते", ["Très", "bien", "Привет", "नमस्ते"]),
        ("ok🙂❤\ufe0f", ["ok", "🙂", "❤"]),
    ],
)
def test_text_splits_into_words_numbers_glyphs_marks_links_and_mentions(text, expected):
    assert tokens(text) == expected


def test_a_fingerprint_depends_on_the_words_and_their_order_alone():
    same = ["win a free phone", "@ann WIN a free, phone!!! https://example.org/1"]
    others = ["win a phone free", "win a free car", "免费手机", "too few words"]
    first, second, *rest, short = Texts(same + others).fingerprints(min_words=4)
    assert first == second
    assert len({first, *rest} - {None}) == 4
    assert short is None


@pytest.mark.parametrize(
    ("one", "other"), [("the cat saw the cat", "The CAT ran"), ("这个 很好", "这个不好")]
)
@pytest.mark.parametrize(
    ("bag", "split", "longest"), [(word_grams, tokens, 2), (character_grams, list, 4)]
)
def test_bags_hold_and_share_exactly_the_grams_of_their_texts(one, other, bag, split, longest):
    expected = [grams(split(text.lower()), longest) for text in (one, other)]
    found = slots(bag(Texts([one, other])))
    assert list(map(len, found)) == list(map(len, expected))
    assert len(found[0] & found[1]) == len(expected[0] & expected[1]) > 0


@seeded
@given(st.lists(st.text("aB1.,'@_ 好🙂:htp", max_size=12) | st.text(max_size=8), min_size=1))
def test_a_bag_is_the_same_whatever_shares_its_batch(texts):
    for bag in (word_grams, character_grams):
        assert slots(bag(Texts(texts))) == [slots(bag(Texts([text])))[0] for text in texts]


def test_only_the_start_of_a_long_text_enters_a_bag():
    for bag, start in ((word_grams, "a " * 4000), (character_grams, "a" * 2000)):
        cut, whole = slots(bag(Texts([start, start + "and more"])))
        assert cut == whole


def test_domains_are_the_owners_of_the_links_and_the_contacts():
    post = Post("p1", text="Ask @Ann_7", urls=("https://www.shop.example.org/a", "bit.ly/x1"))
    contents = Contents(read_posts([post]), [()], [()])
    expected = keywords([["example.org", "bit.ly/x1", "@ann_7"]])
    assert slots(contents.bag("domains")) == slots(expected)


@pytest.mark.parametrize(
    ("post", "items", "expected"),
    [
        (Post("p1"), (), set()),
        (Post("p1", text=" ", title=""), ("lamp",), {"author_items"}),
        (Post("p1", text="好"), (), {"words", "characters"}),
        (
            Post("p1", title="Hi", urls=("example.org",)),
            (),
            {"title_words", "title_characters", "domains", "link_text"},
        ),
        (Post("p1", urls=("example.org/sale",)), (), {"domains", "link_text"}),
    ],
)
def test_a_bag_is_known_only_if_the_post_has_something_to_put_in_it(post, items, expected):
    contents = Contents(read_posts([post]), [items], [()])
    assert {name for name in CATALOGUE.keys() - NUMBERS if contents.has_terms(name)[0]} == expected
