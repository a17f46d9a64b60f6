from collections import Counter
from itertools import pairwise

import numpy as np

from pamas import Post
from pamas.agents.hierarchy import Hierarchy
from pamas.agents.term_counts import MOST_COUNTED, TermCounts
from pamas.agents.topology import Topology
from pamas.agents.versions.codec import export_model, import_model
from pamas.state.features.contents import Contents
from pamas.state.features.terms import word_terms
from pamas.state.features.tokens import Texts
from pamas.state.reading.posts import read_posts


def learn(table, texts, deceptive):
    readings = read_posts([Post("p", text=text) for text in texts])
    table.learn(Contents(readings, [()] * len(texts), [()] * len(texts)), np.array(deceptive), ())


def counts_of(table, term, bag="words"):
    terms = word_terms(Texts([term]), np.arange(1))
    return tuple(table.of(bag, terms)[:, (terms.lasts - terms.firsts).argmax()].tolist())


def random_posts(count, vocabulary):
    random = np.random.default_rng(0)
    words = [f"word{a}{b}" for a in "bcdfghjklmnpqrstvwxz" for b in "bcdfghjklm"][:vocabulary]
    texts = [" ".join(words[n % vocabulary] for n in random.zipf(1.3, 8)) for _ in range(count)]
    deceptive, expected = random.integers(2, size=count).tolist(), Counter()
    for text, side in zip(texts, deceptive, strict=True):
        terms = {*text.split(), *map(" ".join, pairwise(text.split()))}
        expected.update((term, side) for term in terms)
    return texts, deceptive, {term: (expected[term, 1], expected[term, 0]) for term, _ in expected}


def test_counts_are_of_labelled_posts_whatever_the_batches():
    texts, deceptive, expected = random_posts(300, 40)
    whole, parts = TermCounts(), TermCounts()
    learn(whole, [*texts, "wordbb unlabelled"], deceptive)
    for start in range(0, 300, 7):
        learn(parts, texts[start : start + 7], deceptive[start : start + 7])
    assert {term: counts_of(whole, term) for term in expected} == expected
    assert counts_of(whole, "unlabelled") == counts_of(whole, "wordbb", "bio_words") == (0, 0)
    assert whole.posts.tolist() == [sum(deceptive), 300 - sum(deceptive)]
    assert np.array_equal(whole.entries, parts.entries)


def test_a_full_table_keeps_the_commonest_terms_and_never_counts_too_many():
    texts, deceptive, expected = random_posts(500, 200)
    table = TermCounts(buckets=16)
    learn(table, texts, deceptive)
    assert len(expected) > 5 * table.entries.size
    for term, counts in expected.items():
        assert np.less_equal(counts_of(table, term), counts).all()
    assert counts_of(table, "wordbc") == expected["wordbc"]


def test_both_counts_stop_when_one_is_full():
    table = TermCounts()
    learn(table, ["prize"] * (MOST_COUNTED + 9), [0] * 3 + [1] * (MOST_COUNTED + 3) + [0] * 3)
    assert counts_of(table, "prize") == (MOST_COUNTED, 3)


def test_a_model_file_keeps_its_counts():
    model = Hierarchy(Topology.declared())
    learn(model.term_counts, ["prize", "Prize draw", "prize"], [1, 1, 0])
    assert counts_of(import_model(export_model(model)).term_counts, "prize") == (2, 1)
