import numpy as np
import pytest

from pamas import Post
from pamas.engine.trainer import feature_cache
from pamas.engine.trainer.feature_cache import FeatureCache
from pamas.state.encoding import encode
from pamas.state.examples import Example, features_of
from pamas.state.features.catalogue import BAGS, NUMBERS
from pamas.state.features.measures import MEASURES
from pamas.state.posts import Snapshot


def example(number):
    post = Post(
        f"p{number}",
        text=f"word{number} " * (number % 4),
        title="A title" * (number % 2),
        urls=(f"https://h{number}.test/page",) * (number % 3 == 0),
        fields={"shop": f"s{number % 2}"},
    )
    values = np.full(len(MEASURES), number / 10, "<f4").tobytes()
    snapshot = Snapshot(values, (f"item{number}",), {})
    return Example(post.id, encode(post), encode(snapshot), False, 1)


def all_about(features):
    rows, found = np.arange(len(features))[1:], []
    for dimensions in (("length", *BAGS), ("domains", "shop"), ("link_text", "words")):
        numbers, bounds, slots = features.inputs(dimensions, rows)
        found += numbers.tolist(), [slots[a:b].tolist() for a, b in bounds.reshape(-1, 2)]
    known = features.known((*NUMBERS, *BAGS, "shop"))
    return found, known.tolist(), features.traits.tolist(), features.contents.posts


@pytest.mark.parametrize("most_bytes", [10**6, 2000])
def test_kept_features_are_those_that_would_be_read_again(monkeypatch, most_bytes):
    monkeypatch.setattr(feature_cache, "_MOST_BYTES", most_bytes)
    cache = FeatureCache()
    for numbers in ([0, 1, 2], [5, 2, 2, 4, 0], range(12), [7, 3]):
        stored = list(map(example, numbers))
        assert all_about(cache.features_of(stored)) == all_about(features_of(stored))
