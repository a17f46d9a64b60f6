from dataclasses import replace

import numpy as np

from pamas import Post
from pamas.agents.hierarchy import Hierarchy, Policy
from pamas.agents.learning import Batch, learn
from pamas.agents.memory import CAPACITY, Memory
from pamas.agents.reasons.explanation import explain
from pamas.agents.topology import Topology
from pamas.agents.versions.journal import Journal
from pamas.state.features.matrix import TRAITS
from tests.support.features import features_of

TEXT = "the mayor has quietly sold the old harbour to a cousin for one euro, insiders say"


def traits(*values):
    return np.array([*values, *[0] * (TRAITS - len(values))], np.int16)


def teach(model, text, deceptive, post_id="old"):
    features = features_of(1, [Post(post_id, text=text)])
    learn(model, Batch(features, np.array([float(deceptive)]), np.ones(1)))


def test_only_mistakes_are_remembered():
    model = Hierarchy(Topology.declared())
    teach(model, "a perfectly ordinary remark about the weather in the hills today", False, "right")
    assert len(model.decision_maker.memory) == 0
    teach(model, TEXT, True, "wrong")
    assert len(model.decision_maker.memory) == 1
    assert [(a.kind, a.post_id) for a in model.journal.actions] == [("remembered", "wrong")]


def test_memory_that_turns_a_verdict_is_cited():
    model = Hierarchy(Topology.declared())
    teach(model, TEXT, True)
    features = features_of(1, [Post("new", text=TEXT + " now")])
    ruling = model.judge(features, Policy())
    recalled = model.decision_maker.memory
    model.decision_maker.memory = Memory()
    without = model.judge(features, Policy()).log_odds[0]
    model.decision_maker.memory = recalled
    assert ruling.log_odds[0] > without + 0.2

    [explanation] = explain(
        model, features, replace(ruling, cut=np.array([without + 0.1])), np.arange(1)
    )
    assert 'resembles post "old", once misjudged and then labelled deceptive' in explanation.text


def test_an_unlike_post_recalls_nothing():
    memory = Memory()
    memory.learn("p", traits(*range(1, 11)), True, Journal())
    recall = memory.recall(np.array([traits(*range(1, 10)), traits(1, 2, 3, 4, 5), traits()]))
    assert recall.entry.tolist() == [0, -1, -1]
    assert recall.evidence[0] > 0 == recall.evidence[1]


def test_a_full_memory_merges_its_oldest_entries_into_patterns():
    memory, journal = Memory(), Journal()
    for number in range(3 * CAPACITY):
        memory.learn(f"p{number}", traits(*range(1, 9), 100 + number, 900 + number), True, journal)
    assert len(memory) == CAPACITY
    sizes = [memory.size_of(entry) for entry in range(CAPACITY)]
    assert sum(mistakes for _, mistakes in sizes) == 3 * CAPACITY
    assert {count for count, mistakes in sizes if mistakes > 1} == {8}
    assert {action.kind for action in journal.actions} == {"remembered", "merged"}


def test_an_entry_that_misleads_is_forgotten():
    memory, journal = Memory(), Journal()
    memory.learn("first", traits(*range(1, 11)), True, journal)
    memory.learn("second", traits(*range(1, 11)), False, journal)
    assert len(memory) == 1
    assert memory.recall(traits(*range(1, 11))[None]).evidence[0] < 0
    assert ("forgot", "first") in [(action.kind, action.post_id) for action in journal.actions]
