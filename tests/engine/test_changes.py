"""Edits, deletions and erasures."""

from random import Random

import orjson
import pytest
from msgspec.structs import replace

from pamas import Delete, Edit, Erase, Label, PamasError, Post, Replay, Settings
from pamas.engine.decide.edits import edited
from pamas.engine.messages import Explain, Forget
from pamas.feeds.reader import Reader
from pamas.state.store import Store
from tests.support.feeds import auc_on, labelled, posts_of, replay, shop
from tests.support.stored import holding

HONEST = "I have used the kettle for 3 weeks. Solid and easy to clean."
SPAM = "Same kettle 70% off at https://deals1.example/kettle-1"
POST = Post("p", "ann", created_at=1e9, text=HONEST, alias="77")


@pytest.fixture(scope="module")
def model():
    with Replay() as engine:
        list(engine.run(labelled([(Post(p.id, text=p.text), label) for p, label in shop(1500)])))
        return engine.export_model()


@pytest.fixture
def story(model):
    def tell(*events):
        with Replay(Settings(learning={"frozen": True})) as engine:
            engine.import_model(model)
            verdicts = list(engine.run(events))
        assert [verdict["id"] for verdict in verdicts] == [f"p#{n}" for n in range(len(verdicts))]
        return [f"{verdict['cause']} {verdict['action']}" for verdict in verdicts]

    return tell


def edit(text, minute):
    return Edit(Post("p", text=text), 1e9 + 60 * minute)


def test_an_edit_is_scored_again_and_flags_or_retracts(story):
    told = story(POST, edit(SPAM, 1), edit(HONEST, 2))
    assert told == ["post pass", "edit flag", "edit retract"]


def test_links_that_an_edit_adds_are_not_hidden_by_the_old_list():
    with Replay() as engine:
        list(engine.run([replace(POST, urls=()), edit(SPAM, 1)]))
        features = engine.ask([Explain(0, "t", "p")])["features"]
    assert (features["links"], features["author_posts"]) == (1, 1)


def test_a_resent_stale_or_empty_edit_changes_nothing(story):
    edits = edit(HONEST, 1), edit(SPAM, 3), edit(SPAM, 3), edit(HONEST, 2)
    assert story(POST, *edits, POST) == ["post pass", "edit flag"]


def test_an_edit_with_a_wild_date_does_not_shut_out_later_ones(story):
    wild = Edit(Post("p", text=HONEST + " Fine."), 9e10)
    assert story(POST, wild, edit(SPAM, 1))[-1] == "edit flag"


def test_an_edit_keeps_the_own_fields_that_it_leaves_out():
    merged = edited(Post("p", fields={"a": 1, "b": "x"}), Post("p", fields={"a": 2}))
    assert merged.fields == {"a": 2, "b": "x"}


def test_an_erased_post_stays_erased(story):
    again = POST, Edit(replace(POST, text=SPAM), 1e9), Label("p", "deceptive")
    assert story(POST, Erase("ann"), *again) == ["post pass"]


def test_erasing_by_command_refits_at_once():
    rows = shop(1000)
    with Replay() as engine:
        list(engine.run(labelled(rows)))
        engine.release()
        engine.ask([Forget(0, "t", [author := rows[0][0].author_id])])
        assert engine.model.journal.labels == sum(post.author_id != author for post, _ in rows)


@pytest.mark.parametrize("seed", range(3))
def test_no_value_that_the_parser_accepts_stops_the_engine(seed):
    random, reader, events = Random(seed), Reader(Settings()), []
    numbers = [0, -1, 1, 5, 1e-30, 1e15, -1e15, 1772366400000]
    texts = ["", " ", "\x00", "𝐅" * 30, "http://", "https://[::1]/" + "é" * 600, "a b c d " * 50]
    for number in range(400):
        post = {"id": f"p{number % 350}", "author_id": random.choice("abc"), "item_id": "i"}
        post |= {"rating": random.choice(numbers), "created_at": random.choice([1, -9e10, 1e9])}
        post |= {"text": random.choice(texts), "title": random.choice(texts)}
        post |= {"author": {name: random.choice(numbers) for name in ("followers", "following")}}
        post |= {"edited_at": 1e9} if number % 9 == 0 else {}
        label = {
            "post_id": post["id"],
            "label": "deceptive" if post["author_id"] == "a" else "truthful",
        }
        events += reader.read(orjson.dumps(post)) + reader.read(orjson.dumps(label))
    verdicts = orjson.loads(orjson.dumps(replay(events)))
    assert sum(not verdict["revision"] for verdict in verdicts) == 350
    assert all(0 <= verdict["probability"] <= 1 for verdict in verdicts)


def test_an_edit_may_come_before_its_post_or_stand_in_for_it(story):
    assert story(edit(SPAM, 2), edit(HONEST, 1), POST) == ["post pass", "edit flag"]
    assert story(Edit(replace(POST, text=SPAM), 1.1e9), POST) == ["post flag"]


def test_a_label_stands_until_the_text_changes(story):
    cleared = POST, Label("p", "truthful")
    assert story(*cleared, edit(SPAM, 1)) == ["post pass", "edit flag"]
    confirmed = POST, Label("p", "deceptive"), Edit(Post("p", lang="en"), 1.1e9)
    assert story(*confirmed) == ["post pass", "label flag"]


def test_labels_on_each_wording_are_both_learned():
    with Replay() as engine:
        list(engine.run([POST, Label("p", "truthful"), edit(SPAM, 1), Label("p", "deceptive")]))
        engine.release()
        assert engine.model.decision_maker.cut.label_counts.tolist() == [1, 1]


@pytest.mark.parametrize("delete", [Delete("p"), Delete("77", by_alias=True)])
def test_a_deletion_retracts_for_good_whenever_it_comes(story, delete):
    spam, later = replace(POST, text=SPAM), [Label("p", "deceptive"), edit(SPAM + "!", 1)]
    assert story(spam, delete, delete, *later) == ["post flag", "delete retract"]
    assert story(delete, spam) == ["post flag", "delete retract"]
    assert story(POST, delete, *later) == ["post pass"]


@pytest.mark.parametrize("size", [1, 7])
def test_batch_size_never_changes_what_they_do(size):
    random = Random(0)
    rows = [(replace(post, alias=f"#{post.id}"), label) for post, label in shop(400)]
    events = labelled(rows)
    for post, _ in random.choices(rows[:150], k=200):
        change = Edit(Post(post.id, text=random.choice([SPAM, HONEST])), random.random())
        extras = [change, change, Delete(post.id), Delete(post.alias, True), Erase(post.author_id)]
        events.insert(random.randrange(len(events)), random.choice(extras))
    verdicts = replay(events)
    assert replay(events, size) == verdicts
    assert {v["cause"] for v in verdicts} == {"post", "label", "edit", "delete", "erase"}


def test_an_erased_author_is_in_no_table_and_starts_afresh(tmp_path, monkeypatch):
    monkeypatch.setattr("pamas.engine.erasure._REMOVED_AT_ONCE", 7)
    theirs = [
        (
            Post(f"secret-{n}", "secret-author", "lamp-1", text=f"secret {SPAM}", alias=f"a{n}"),
            "deceptive",
        )
        for n in range(20)
    ]
    rows = shop(500)
    events = labelled(rows[:50] + theirs + rows[50:400], source="queue")
    with Replay(state=tmp_path) as engine:
        list(engine.run([*events, Label("secret-0", "truthful", "appeals")]))
        verdicts = list(engine.run([Erase("secret-author")]))
        list(engine.run(posts_of(rows[400:])))
        engine.release()
        assert engine.model.journal.labels == 400
        assert b"secret" not in engine.export_model()
        with pytest.raises(PamasError, match="has not been judged"):
            engine.ask([Explain(0, "t", "secret-3")])
    assert [(v["action"], v["author_id"]) for v in verdicts] == [("retract", None)] * 19

    store = Store.open(tmp_path)
    kept = holding(b"secret", store.scan(b""))
    store.close()
    assert all(key.startswith(b"model/") for key in kept)
    with Replay(state=tmp_path) as engine:
        list(engine.run([Post("new", "secret-author")]))
        assert engine.ask([Explain(0, "t", "new")])["features"]["author_posts"] == 1


@pytest.mark.parametrize(
    ("kind", "honest", "dishonest", "cue"),
    [
        ("number", lambda r: r.uniform(0.5, 1), lambda r: r.uniform(0, 0.4), "Mine is 0."),
        ("number", lambda r: r.randint(1950, 1990), lambda r: 2024, "Mine is 2024"),
        ("category", lambda r: r.choice("abc"), lambda r: "x", 'Mine is "x"'),
    ],
)
def test_an_operators_own_field_is_learned_and_cited(kind, honest, dishonest, cue):
    random, rows = Random(0), []
    for number in range(700):
        lies = random.random() < 0.2
        post = Post(f"p{number}", fields={"mine": (dishonest if lies else honest)(random)})
        rows.append((post, "deceptive" if lies else "truthful"))
    with Replay(Settings(dimensions={"mine": {"path": "a.b", "kind": kind}})) as engine:
        verdicts = list(engine.run(labelled(rows[:500])))
        assert auc_on(engine, rows[500:]) > 0.98
    flags = [v for v in verdicts if v["action"] == "flag" and v["cause"] == "post"]
    assert flags[-1]["explanation"].startswith(cue)
