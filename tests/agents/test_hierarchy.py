from dataclasses import replace
from itertools import compress

import numpy as np
import pytest
from msgspec import structs

from pamas import Post
from pamas.agents.auditor import Auditor
from pamas.agents.decision_maker import BIAS, OWN
from pamas.agents.hierarchy import Hierarchy, Policy
from pamas.agents.learning import Batch, learn
from pamas.agents.norms import FeedHistograms
from pamas.agents.reasons.explanation import explain, influence
from pamas.agents.scorecard import Targets, usual_knots
from pamas.agents.topology import DEFAULT_AUDITORS, Topology
from pamas.state.features.catalogue import CATALOGUE, NUMBERS
from pamas.state.features.scales import values_at
from tests.support.features import features_of, hide
from tests.support.hard_texts import post_full_of

ROWS = np.arange(200)
DECEPTIVE = (ROWS % 2).astype(float)


def telling_features(seed=0):
    """Posts that differ by class on every dimension but the author's items."""
    random = np.random.default_rng(seed)
    values = values_at(random.uniform(0, 0.7, (len(ROWS), len(NUMBERS))) + 0.3 * DECEPTIVE[:, None])
    words = ["plain honest words", "dodgy lure"]
    posts = [
        structs.replace(post_full_of(words[n % 2], f"p{n}"), urls=(f"https://h{n % 2}.test/",))
        for n in ROWS
    ]
    return features_of(len(ROWS), posts, **dict(zip(NUMBERS, values.T, strict=True)))


@pytest.fixture(scope="module")
def trained():
    model = Hierarchy(Topology.declared())
    for seed in range(3):
        learn(model, Batch(telling_features(seed), DECEPTIVE, np.ones(len(ROWS))))
    return model


def test_the_default_auditors_cover_the_catalogue():
    assert {name for names in DEFAULT_AUDITORS.values() for name in names} == set(CATALOGUE)


@pytest.mark.parametrize(("name", "dimensions"), DEFAULT_AUDITORS.items())
def test_every_auditor_learns_from_its_own_dimensions_and_no_others(name, dimensions):
    auditor, features = Auditor(name, dimensions), telling_features()
    inputs = features.inputs(auditor.dimensions, ROWS)
    untouched = [array.copy() for array in inputs]
    assert inputs.numbers.shape[1] + inputs.bounds.shape[1] == len(dimensions)

    def margin():
        return auditor.assess(inputs).sum(axis=1) @ (2 * DECEPTIVE - 1) / len(ROWS)

    before = margin()
    targets = Targets(DECEPTIVE, np.ones(len(ROWS)), 0.0)
    auditor.scorecard.learn(inputs, targets, usual_knots(FeedHistograms().shares()))
    assert margin() > before + 0.02
    assert all(np.array_equal(*pair) for pair in zip(inputs, untouched, strict=True))
    for other in set(CATALOGUE) - set(dimensions):
        features = hide(features, other)
    blinkered = auditor.assess(features.inputs(auditor.dimensions, ROWS))
    assert np.array_equal(blinkered, auditor.assess(inputs))


def test_auditors_abstain_when_their_dimensions_are_missing(trained):
    ruling = trained.judge(features_of(1, account_age=60), Policy(routed=False))
    assert list(compress(trained.topology.seated, ~np.isnan(ruling.polls.votes[0]))) == ["account"]
    assert (ruling.polls.able[0], ruling.woken[0]) == (3, 3)


def test_a_post_with_nothing_known_gets_the_base_rate():
    model = Hierarchy(Topology.declared())
    assert model.judge(features_of(1), Policy()).probability[0] == pytest.approx(0.03)


def test_routing_wakes_fewer_agents_for_the_same_verdicts(trained):
    features = telling_features(seed=9)
    routed, whole = (trained.judge(features, Policy(routed)) for routed in (True, False))
    assert routed.woken.mean() < 0.6 * whole.woken.mean()
    assert routed.flagged.tolist() == whole.flagged.tolist()
    assert (routed.flagged == DECEPTIVE)[~routed.by_priors].all()


def test_two_mild_coordinators_cannot_silence_a_usually_quiet_auditor():
    model = Hierarchy(Topology.declared())
    ruling = model.judge(features_of(2, author_posts=60, posts_1h=[1, 60]), Policy())
    assert ruling.woken.tolist() == [5, 7]
    assert ruling.polls.lead[0] < 0 < ruling.polls.lead[1]


def test_a_tie_between_coordinators_is_ruled_by_the_decision_maker():
    topology = Topology.declared(
        {"one": ("rating", "length"), "two": ("followers", "length")},
        {"a": ("one",), "b": ("two",)},
    )
    model = Hierarchy(topology)
    model.auditors[0].scorecard.curves[0, :2, 0] = 3
    model.auditors[1].scorecard.curves[0, :2, 0] = -3
    features = features_of(1, rating=5, followers=10, account_age=60)
    ruling = model.judge(features, Policy())
    assert ruling.polls.lead[0] == 0
    assert ruling.log_odds[0] == pytest.approx(np.log(3 / 97) + ruling.gains[0, OWN] * 2.2)
    assert "the decision-maker ruled alone" in explain(model, features, ruling, ROWS[:1])[0].text


def test_the_influences_add_up_to_the_verdict(trained):
    ruling = trained.judge(telling_features(seed=9), Policy())
    baseline = trained.decision_maker.base_rate.log_odds + ruling.gains[:, BIAS]
    total, learned = influence(trained, ruling)[0].sum(axis=1), ~ruling.by_priors
    assert (baseline + total)[learned] == pytest.approx(ruling.log_odds[learned])
    assert learned.mean() > 0.9


def test_the_priors_decide_and_explain_what_labels_have_not_covered():
    model = Hierarchy(Topology.declared())
    learn(model, Batch(features_of(200, rating=1 + 4 * DECEPTIVE), DECEPTIVE, np.ones(200)))
    for gains in model.decision_maker.gains:
        gains.values[:] = 0
    burst = features_of(1, rating=1, posts_1h=70, gap=2, author_length_variance=2)
    ruling = model.judge(burst, Policy())
    assert ruling.by_priors[0]
    assert ruling.log_odds == pytest.approx(np.log(3 / 97) + influence(model, ruling)[0].sum())
    [explanation] = explain(model, burst, ruling, ROWS[:1])
    assert explanation.text.startswith("70 posts by this author in 1 hour")
    assert "Labels have not covered such posts" in explanation.text


def test_an_explanation_cites_first_what_matters_most_with_its_value():
    model = Hierarchy(Topology.declared())
    features = features_of(1, account_age=3 * 3600, links=2, follower_ratio=0.1)
    ruling = model.judge(features, Policy())
    ruling = replace(ruling, cut=np.array([-9.0]))
    [explanation] = explain(model, features, ruling, ROWS[:1])
    assert explanation.text.startswith("The account was 3 hours old; ")
    assert explanation.auditor_flags[0] == {
        "auditor": "account",
        "flag": "the account was 3 hours old",
        "values": {"account_age": 10800},
    }
    drops = [ruling.log_odds - model.judge(hide(features, d), Policy()).log_odds for d in CATALOGUE]
    assert list(CATALOGUE)[np.argmax(drops)] == "account_age"


def test_quoted_wording_is_from_the_post(trained):
    features = features_of(1, [Post("p", text="Quite a DODGY offer")])
    [explanation] = explain(trained, features, trained.judge(features, Policy()), ROWS[:1])
    flags = {flag["auditor"]: flag["values"] for flag in explanation.auditor_flags}
    assert flags["wording"] == {"words": ["DODGY"]}
