"""Runs the compiled code once, so that the first real batch does not wait for it."""

import numpy as np

from pamas.agents.explanation import explain
from pamas.agents.hierarchy import Hierarchy, Policy
from pamas.agents.learning import Batch, learn
from pamas.agents.topology import Topology
from pamas.records import Post
from pamas.state.contents import Contents
from pamas.state.features import Features
from pamas.state.measures import measure
from pamas.state.profiles import HISTORY


def warm_up() -> None:
    post = Post("p", title="A title", text="Some words at https://example.org/a")
    contents = Contents([post, post], [["item"], ["item"]])
    contents.texts.fingerprints(1)
    features = Features(contents, measure(contents, [bytes(4 * len(HISTORY))] * 2, (1, 5)))
    model = Hierarchy(Topology.declared())
    learn(model, Batch(features, np.ones(2), np.ones(2)))
    explain(model, features, model.judge(features, Policy()), np.arange(2))
