"""Features made by hand, for tests and benchmarks of the agents."""

from copy import copy

import numpy as np

from pamas.records import Post
from pamas.state.features.contents import Contents
from pamas.state.features.matrix import Features
from pamas.state.features.measures import MEASURES
from pamas.state.reading.posts import read_posts


def features_of(count, posts=None, **numbers):
    """Posts of which only the given numeric dimensions, and the terms of `posts`, are known."""
    posts = posts or [Post(f"p{number}") for number in range(count)]
    measures = np.full((count, len(MEASURES)), np.nan, np.float32)
    for name, values in numbers.items():
        measures[:, MEASURES.index(name)] = values
    return Features(Contents(read_posts(posts), [()] * count, [()] * count), measures)


def hide(features, dimension):
    """The same posts, with one dimension unknown."""
    contents, measures = copy(features.contents), features.measures.copy()
    if dimension in MEASURES:
        measures[:, MEASURES.index(dimension)] = np.nan
    else:
        bag, has_terms = contents.bag(dimension), contents.has_terms
        contents._bags = contents._bags | {dimension: bag._replace(most_units=0)}
        contents.has_terms = lambda name: has_terms(name) & (name != dimension)
    return Features(contents, measures)
