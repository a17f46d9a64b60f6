from random import Random

import orjson
import pytest

from pamas import BadRecordError, Label, Post, Replay, Settings, parse_event
from pamas.engine.messages import Explain, ListSources, Revoke
from tests.support.feeds import auc_on, flipped, labelled, opposite, posts_of, replay, shop

ROWS = shop(4000)
PAST, FLOODED, LATER = ROWS[:1000], ROWS[1000:3500], ROWS[3500:]


@pytest.fixture
def engine():
    with Replay() as engine:
        list(engine.run(labelled(PAST, source="queue")))
        engine.release()
        yield engine


def turns(*labels):
    return [(v["id"], v["action"]) for v in replay([Post("p"), *labels])[1:]]


def sources(engine):
    return {each["source"]: each for each in engine.ask([ListSources(0, "t")])["sources"]}


def test_a_label_flags_or_retracts_until_it_is_withdrawn():
    labels = [
        Label("p", each) for each in ("truthful", "deceptive", "deceptive", None, "deceptive")
    ]
    assert turns(*labels) == [("p#1", "flag"), ("p#2", "retract"), ("p#3", "flag")]


def test_withdrawing_one_sources_label_restores_anothers():
    labels = Label("p", "deceptive", "a"), Label("p", "truthful", "b"), Label("p", None, "b")
    assert turns(*labels) == [("p#1", "flag"), ("p#2", "retract"), ("p#3", "flag")]
    assert turns(labels[0], Label("p", None, "b")) == [("p#1", "flag")]


def test_withdrawing_a_clearance_brings_the_flag_back_with_its_reasons(engine):
    flag = next(v for v in engine.run(posts_of(LATER)) if v["action"] == "flag")
    _, restored = engine.run([Label(flag["post_id"], "truthful"), Label(flag["post_id"], None)])
    assert (restored["revision"], restored["auditor_flags"]) == (2, flag["auditor_flags"])
    assert restored["explanation"].startswith(flag["explanation"])


def test_a_source_can_reassert_its_label():
    first, appeal = Label("p", "deceptive", "a"), Label("p", "truthful", "b")
    assert turns(first, appeal, first)[-1] == ("p#3", "flag")


def test_a_label_may_come_before_its_post():
    assert [v["action"] for v in replay([Label("p", "deceptive"), Post("p")])] == ["pass", "flag"]


def test_a_repeated_label_is_learned_once(engine):
    before = engine.export_model()
    list(engine.run(Label(post.id, label, s) for post, label in PAST for s in ("queue", "other")))
    engine.release()
    assert engine.export_model() == before


@pytest.mark.parametrize("reverse", [True, False])
def test_reversed_or_withdrawn_labels_are_unlearned(reverse):
    text = "zorblat quixling"
    posts = [Post(f"z{n}", "zed", text=f"{text} {n}") for n in range(5)]

    def probe(engine, name):
        engine.release()
        [verdict] = engine.run([Post(name, "zed", text=text)])
        return verdict["probability"], engine.ask([Explain(0, "t", name)])["features"]

    with Replay() as engine:
        list(engine.run([*labelled(PAST), *posts, *(Label(p.id, "deceptive") for p in posts)]))
        assert probe(engine, "first")[0] > 0.6
        list(engine.run(Label(post.id, "truthful" if reverse else None) for post in posts))
        list(engine.run(posts_of(LATER)))
        probability, features = probe(engine, "second")
        assert engine.model.journal.labels == len(PAST) + 5 * reverse
    assert probability < 0.4
    assert (features["author_labels_deceptive"], features["author_labels_truthful"]) == (
        0,
        5 * reverse,
    )


def lie(kind, label, random):
    return {"flipped": opposite(label), "random": random.choice(["deceptive", "truthful"])}.get(
        kind, kind
    )


@pytest.mark.parametrize("kind", ["flipped", "random", "deceptive", "truthful"])
def test_one_source_cannot_swamp_the_model(engine, kind):
    random = Random(0)
    list(
        engine.run(labelled([(p, lie(kind, label, random)) for p, label in FLOODED], source="bot"))
    )
    assert sources(engine)["bot"]["held_back"] > 0.9 * len(FLOODED)
    assert auc_on(engine, LATER) > 0.97


def test_a_source_cannot_erase_what_others_taught_by_overruling_them(engine):
    list(engine.run(Label(post.id, label, "bot") for post, label in flipped(PAST)))
    assert auc_on(engine, LATER) > 0.97


def test_a_trusted_source_is_never_held_back():
    with Replay(Settings(learning={"trusted_sources": ["new-policy"]})) as engine:
        list(
            engine.run(
                labelled(PAST, source="queue") + labelled(flipped(FLOODED), source="new-policy")
            )
        )
        assert auc_on(engine, LATER) < 0.1


def test_a_second_honest_source_and_a_trickle_of_appeals_are_learned_in_full(engine):
    events = labelled(FLOODED[:1000], source="vendor")
    events = [
        Label(e.post_id, opposite(e.label), "appeals")
        if isinstance(e, Label) and n % 41 == 0
        else e
        for n, e in enumerate(events)
    ]
    list(engine.run(events))
    record = sources(engine)
    assert record["appeals"]["out_of_step"]
    assert record["appeals"]["learned"] + record["vendor"]["learned"] == 1000


def test_revoking_a_source_undoes_its_labels_and_refuses_more(monkeypatch):
    monkeypatch.setattr("pamas.engine.decide.stage._WITHDRAWN_AT_ONCE", 70)
    overruled = [Label(post.id, label, "rogue") for post, label in flipped(PAST[:300])]
    with Replay(Settings(learning={"trusted_sources": ["rogue"]})) as engine:
        events = labelled(PAST, source="queue") + labelled(flipped(FLOODED), source="rogue")
        verdicts = list(engine.run(events + overruled))
        assert auc_on(engine, LATER[:250]) < 0.5

        reply = engine.ask([Revoke(0, "t", "rogue", True)], verdicts.extend)
        engine.release()
        assert reply["removed"] == len(FLOODED) + 300
        assert engine.model.journal.labels == len(PAST)
        assert auc_on(engine, LATER[250:]) > 0.97
        first = {v["post_id"]: v["action"] == "flag" for v in verdicts if not v["revision"]}
        last = {v["post_id"]: v for v in verdicts if v["post_id"] in first}
        expected = first | {post.id: label == "deceptive" for post, label in PAST}
        # Only a campaign that is real, or the other source's labels, may still turn a verdict.
        turned = [v for post_id, v in last.items() if (v["action"] == "flag") != expected[post_id]]
        cited = {v["copy_of"] for v in last.values() if v["action"] == "flag" and "copy_of" in v}
        assert cited <= {post.id for post, label in PAST if label == "deceptive"}
        copies = {v["post_id"] for v in verdicts if "copy_of" in v}
        turned = [v for v in turned if v["post_id"] not in copies]
        truth = {post.id: label for post, label in FLOODED}
        assert {(v["cause"], truth[v["post_id"]]) for v in turned} <= {("campaign", "deceptive")}

        assert not list(engine.run(overruled))
        engine.ask([Revoke(0, "t", "rogue", False)])
        assert sum(v["cause"] == "label" for v in engine.run(overruled)) == 300


def test_a_flood_under_many_names_is_held_back_too(engine):
    for number, row in enumerate(flipped(FLOODED[:1000])):
        list(engine.run(labelled([row], source=f"user-{number % 300}")))
    assert auc_on(engine, LATER) > 0.97


def test_after_a_revocation_the_cut_fits_the_new_model():
    with Replay() as engine:
        list(engine.run(labelled([(post, "truthful") for post, _ in PAST], source="bot")))
        engine.ask([Revoke(0, "t", "bot", True)])
        assert 0 < sum(v["action"] == "flag" for v in engine.run(posts_of(LATER))) < 20


def test_a_revocation_reaches_labels_that_await_their_post():
    with Replay() as engine:
        list(engine.run([Label("p", "deceptive", "bot")]))
        for revoked in (True, False):
            engine.ask([Revoke(0, "t", "bot", revoked)])
        assert list(engine.run([Post("p")]))[-1]["verdict"] == "truthful"


@pytest.mark.parametrize("fully_labelled", [0, 200])
def test_labels_for_removals_alone_do_not_teach_it_to_flag_everything(fully_labelled):
    events = labelled(ROWS[:fully_labelled]) + labelled(ROWS[fully_labelled:])
    events[2 * fully_labelled :] = [
        e for e in events[2 * fully_labelled :] if isinstance(e, Post) or e.label == "deceptive"
    ]
    first = [verdict for verdict in replay(events) if not verdict["revision"]]
    assert 0.003 < sum(v["action"] == "flag" for v in first[2000:]) / 2000 < 0.3


def test_the_systems_own_verdicts_are_never_learned():
    with Replay() as engine:
        verdicts = list(engine.run(posts_of(ROWS[:1500])))
        assert any(verdict["action"] == "flag" for verdict in verdicts)
        assert engine.model.journal.labels == 0
    with pytest.raises(BadRecordError, match="this is a verdict"):
        parse_event(orjson.dumps(verdicts[0]))
    answered = parse_event(orjson.dumps(verdicts[0] | {"label": "truthful"}))
    assert answered == Label(verdicts[0]["post_id"], "truthful")
