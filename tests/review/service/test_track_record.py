"""How far a reviewer is believed."""

from random import Random

import pytest

from pamas import Label, Post, Replay
from pamas.engine.messages import Revoke
from pamas.engine.trainer.track_record import UNTRIED, standing_from
from pamas.state.examples import GRADES, Grade
from pamas.state.store import Transaction
from tests.support.feeds import labelled, opposite
from tests.support.reviews import Scripted, review, reviewing


def inscrutable(count):
    """Posts that tell the fast path nothing."""
    random = Random(0)
    return [(Post(f"p{n}"), random.choice(["deceptive", "truthful"])) for n in range(count)]


def grades_in(engine):
    return list((GRADES.get(Transaction(engine._store), "scripted") or {}).values())


def late_reviews(accuracy):
    rows, random = inscrutable(400), Random(1)
    truth = {post.id: label == "deceptive" for post, label in rows}
    method = Scripted(lambda post: truth[post.id] == (random.random() < accuracy))
    with Replay(reviewing()) as engine:
        verdicts, _ = review(engine, method, labelled(rows, delay=30), every=20)
    first = {v["post_id"]: v["verdict"] for v in verdicts if v["cause"] == "post"}
    reviews = [v for v in verdicts if v["cause"] == "review"]
    turned = [v["verdict"] != first[v["post_id"]] for v in reviews]
    right = [(v["verdict"] == "deceptive") == truth[v["post_id"]] for v in reviews]
    assert len(reviews) == 400
    return sum(turned[:120]), sum(turned[120:]), sum(right[120:]) / 280


def test_a_reviewer_no_better_than_chance_soon_stops_changing_verdicts():
    early, late, _ = late_reviews(accuracy=0.5)
    assert (early > 0, late) == (True, 0)


def test_a_skilled_reviewer_goes_on_correcting_them():
    _, late, accuracy = late_reviews(accuracy=0.9)
    assert late > 80
    assert accuracy > 0.8


@pytest.mark.parametrize(
    "says", [lambda log_odds: False, lambda log_odds: log_odds > -1], ids=["mute", "echo"]
)
def test_accuracy_that_adds_nothing_to_the_fast_path_earns_no_weight(says):
    random, grades = Random(0), []
    for _ in range(500):
        log_odds = random.uniform(-4, 1)
        truth = random.random() < 1 / (1 + 2.718**-log_odds)
        grades.append(Grade("k", None, None, log_odds, 2 if says(log_odds) else -2, truth))
    assert sum((each.evidence > 0) == each.deceptive for each in grades) > 350
    assert standing_from(grades).weight == 0
    assert standing_from([]) == UNTRIED


def test_reversed_withdrawn_and_revoked_labels_leave_the_record_and_the_notes():
    method, posts = Scripted(lambda _: True), [Post(name, text=name) for name in "abc"]
    labels = [
        Label("a", "deceptive", "x"),
        Label("b", "truthful", "x"),
        Label("c", "truthful", "y"),
    ]
    with Replay(reviewing()) as engine:
        review(engine, method, [*posts, *labels])
        assert len(grades_in(engine)) == 3
        engine.ask([Revoke(0, "t", "y", True)])
        review(engine, method, [Label("a", "truthful", "x"), Label("b", None)])
        assert [(each.key, each.deceptive) for each in grades_in(engine)] == [("a", False)]
        notes = engine.review_state.memory.experience("scripted").notes
    assert [note.post_ids for note in notes] == [("a",)]
    assert method.taught[-1] == ("a", False)


def test_copies_of_one_text_count_once():
    copies = [Post(f"p{n}", text="The same") for n in range(9)]
    method = Scripted(lambda _: True)
    with Replay(reviewing()) as engine:
        review(engine, method, [*copies, *(Label(post.id, "deceptive") for post in copies)])
        assert len(grades_in(engine)) == len(method.taught) == 1


def test_labels_that_are_held_back_do_not_count():
    rows = inscrutable(400)
    with Replay(reviewing()) as engine:
        verdicts, _ = review(engine, Scripted(lambda _: False), [post for post, _ in rows])
        standing = list({v["post_id"]: v["verdict"] for v in verdicts}.items())
        honest = [Label(post, verdict, "staff") for post, verdict in standing[:200]]
        flood = [Label(post, opposite(verdict), "flood") for post, verdict in standing[200:]]
        list(engine.run(honest + flood))
        held_back = engine.counts["example", "held_back"]
        assert held_back > 100
        assert len(grades_in(engine)) == 400 - held_back
