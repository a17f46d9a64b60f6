"""Runs the compiled code once, so that the first real batch does not wait for it."""

import numpy as np

from pamas.agents.cut import BINS, FEWEST_LABELS
from pamas.agents.hierarchy import Hierarchy, Policy
from pamas.agents.learning import Batch, feed_sample, learn
from pamas.agents.passages import judge_with_passages
from pamas.agents.reasons.explanation import explain
from pamas.agents.reasons.term_cues import word_cues
from pamas.agents.topology import Topology
from pamas.engine.batch import PostBatch
from pamas.engine.campaigns import ring, weighing
from pamas.engine.campaigns.auditors import CrowdAuditors
from pamas.engine.campaigns.sketches import digests, sketch_items, sketch_texts
from pamas.engine.copies.wording import is_near, wordings_of
from pamas.records import Post
from pamas.state.features.contents import Contents
from pamas.state.features.matrix import Features
from pamas.state.features.measures import measure
from pamas.state.profiles import AUTHORS, Profiles
from pamas.state.reading.posts import read_posts
from pamas.state.store import Transactions

# Enough to calibrate a model, and one without a label.
_POSTS = 2 * FEWEST_LABELS + 1


def warm_up() -> None:
    post = Post(
        "p", title="A title", text="S\u043eme fr33 w\u00f3rds \u00e0t https://example.org/a"
    )
    rows, model = np.arange(_POSTS), Hierarchy(Topology.declared())
    contents = Contents(read_posts([post] * _POSTS), [("item",)] * _POSTS, [()] * _POSTS)
    batch = PostBatch.of(contents.readings, [0.0] * _POSTS, (1, 5))
    profiles = Profiles(AUTHORS, [], Transactions({}, 1))
    profiles.count(batch.authors, batch.facts, batch.history)
    profiles.save(1, 1)
    features = Features(contents, measure(contents, batch.history, (1, 5)))
    feed_sample(model, np.ones(BINS), features.values)
    learn(model, Batch(features, rows[1:] % 2.0, np.ones(_POSTS - 1), 1, shown=[False]))
    ruling = judge_with_passages(model, features, Policy(), (1, 5))
    model.decision_maker.cut.audit_chances(ruling.log_odds, 0, 0.1)
    explain(model, features, ruling, rows)
    word_cues(model, contents, rows, "words", 1, ["text"] * _POSTS)
    word_cues(model, contents, rows, "characters", 1, ["text"] * _POSTS)
    _warm_up_campaigns()
    [wording] = wordings_of(read_posts([Post("p", text="word " * 10)]))
    is_near(wording, wording, may_add_to_an_end=False)


def _warm_up_campaigns() -> None:
    sketch_texts(["text"])
    signatures, likeness = sketch_items([["item"]]).view("<u4"), ring.LIKENESSES["items"]
    posts, rows, zero = ring.new_ring(likeness, 2, 1, 1), np.ones(1, ring.ROW), np.zeros(1, int)
    ring.keep(posts, 1, rows, zero, signatures)
    joiners, is_new = ring.add(posts, 2, rows, zero, signatures, 1, signatures)
    ring.find(posts, digests(["p"]), False, 1, 1, 1)
    ring.sharing_a_band(posts, signatures, zero, zero, 1, 1)
    rules, scoring = weighing.Rules(True, True, True), CrowdAuditors().scoring("items")
    weighing.count(np.zeros(99, weighing.TALLY), posts, rules, joiners, is_new, scoring, rows, zero)
