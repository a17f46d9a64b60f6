import gc
import weakref
from random import Random

import pytest
from msgspec.structs import replace

from pamas import Label, PamasError, Post, Replay, Settings
from pamas.collector import collecting_seldom
from pamas.state.store import Store
from tests.support.feeds import auc_on, first_verdicts, labelled, opposite, posts_of, replay, shop


@pytest.fixture(scope="module")
def eventful():
    """Posts and labels, with resends, early labels, reversals and withdrawals among them."""
    random, rows = Random(0), shop(700)
    events = labelled(rows, source="queue")
    for post, label in random.sample(rows, 60):
        extras = [post, Label(post.id, opposite(label), "appeals"), Label(post.id, None)]
        events.insert(random.randrange(len(events)), random.choice(extras))
    return events


@pytest.fixture(scope="module")
def in_one_batch(eventful):
    return replay(eventful, len(eventful))


@pytest.mark.parametrize("size", [1, 7, 500])
def test_batch_size_never_changes_verdicts(eventful, in_one_batch, size):
    assert replay(eventful, size) == in_one_batch
    assert {verdict["action"] for verdict in in_one_batch} == {"flag", "retract", "pass"}
    assert in_one_batch[-1]["model_version"] > 30


def test_runs_that_share_a_state_folder_equal_one_run(eventful, in_one_batch, tmp_path):
    parts = eventful[:333], eventful[333:900], eventful[900:]
    assert [v for part in parts for v in replay(part, state=tmp_path)] == in_one_batch


def test_later_events_never_change_a_verdict(eventful, in_one_batch):
    earlier = replay(eventful[:777])
    assert earlier == in_one_batch[: len(earlier)]


def test_a_label_that_comes_first_does_not_feed_its_posts_verdict():
    *rows, (post, _) = shop(400)
    histories = [
        [*labelled(rows), Label(post.id, each), post] for each in ("deceptive", "truthful")
    ]
    one, other = (first_verdicts(replay(events))[-1] for events in histories)
    assert one == other
    assert one["post_id"] == post.id


def test_a_resent_post_is_counted_once():
    posts = posts_of(shop(60))
    twice = [each for post in posts for each in (post, post)]
    assert first_verdicts(replay(twice)) == first_verdicts(replay(posts))


def test_a_post_dated_in_the_future_leaves_the_windows_alone():
    posts = [Post(f"p{n}", "ann", created_at=1e9 + n, text="Hello") for n in range(30)]
    wild = Post("wild", "ann", created_at=9e9)
    after_wild = replay([*posts[:9], wild, *posts[9:]])[-1]
    assert after_wild == replay([*posts[:9], replace(wild, created_at=None), *posts[9:]])[-1]
    assert after_wild["action"] == "flag"
    assert "30 posts by this author in 1 hour" in after_wild["explanation"]


def test_labels_improve_detection_and_move_trust():
    rows = shop(2000)
    with Replay() as taught, Replay() as untaught:
        list(taught.run(labelled(rows[:1500])))
        list(untaught.run(posts_of(rows[:1500])))
        assert auc_on(taught, rows[1500:]) > max(0.98, auc_on(untaught, rows[1500:]) + 0.02)
        assert set(untaught.model.trust()["auditor"].values()) == {0.5}
        trust = taught.model.trust()["auditor"]
    assert trust["wording"] > 0.8 > 0.5 == trust["headline"] > trust["emotion"]


def test_declared_auditors_and_groups_are_the_ones_that_vote():
    verdicts = replay(
        labelled(shop(400)),
        auditors={"age": ("account_age", "followers")},
        groups={"mine": ("age", "wording")},
        learning={"adapt": False},
    )
    assert {f["auditor"] for v in verdicts for f in v["auditor_flags"]} == {"age", "wording"}
    assert {s["coordinator"] for v in verdicts for s in v["coordinator_summaries"]} == {"mine"}
    assert {verdict["routing_info"]["agents_total"] for verdict in verdicts} == {4}


def test_a_newly_declared_auditor_is_refitted_from_the_kept_examples(tmp_path):
    rows = shop(700)
    replay(labelled(rows[:600]), state=tmp_path)
    with Replay(Settings(auditors={"age": ("account_age", "rating")}), tmp_path) as engine:
        assert auc_on(engine, rows[600:]) > 0.95
        assert engine.model.journal.labels == 600
        assert engine.model.trust()["auditor"]["age"] != 0.5


def test_passed_posts_expire_before_flagged_ones():
    second = 1 / 86_400
    burst = [Post(f"b{n}", "ann", created_at=1e9 + n, text="buy it now, today") for n in range(40)]
    filler = [Post(f"f{n}") for n in range(3000)]
    settings = Settings(retention={"passed_days": 5 * second}, audit_rate=0)
    with Replay(settings) as engine:
        flags = {v["post_id"] for v in engine.run([*burst, *filler]) if v["action"] == "flag"}
        again = {verdict["post_id"] for verdict in engine.run(burst)}
    assert flags
    assert again == {post.id for post in burst} - flags


@pytest.mark.parametrize("block", [1, 97])
def test_an_interrupted_run_goes_on_where_it_stopped(eventful, in_one_batch, tmp_path, block):
    verdicts = []
    for events, size in (
        (eventful[:555], 200),
        (eventful[:999], block),
        (eventful, 300),
        (eventful, 50),
    ):
        with Replay(state=tmp_path) as engine:
            engine.resume(
                [events[at : at + size] for at in range(0, len(events), size)], verdicts.extend
            )
    assert verdicts == in_one_batch


@pytest.mark.parametrize("same_for", [0, 1, 65, 99])
def test_an_input_that_only_begins_like_the_last_is_read_in_full(tmp_path, same_for):
    earlier = [Post(f"p{n}") for n in range(100)]
    later = earlier[:same_for] + [Post(f"q{n}") for n in range(10)]
    for events in (earlier, later):
        verdicts = []
        with Replay(state=tmp_path) as engine:
            engine.resume([[event] for event in events], verdicts.extend)
    assert (len(verdicts), engine.counts["post", "duplicate"]) == (10, same_for)


def test_state_from_a_later_release_is_refused(tmp_path):
    store = Store.open(tmp_path)
    store.write({b"#format": b"99"})
    store.close()
    with pytest.raises(PamasError, match=r"format 99.*upgrade pamas"):
        Replay(state=tmp_path)


def test_a_batch_whose_verdicts_were_not_delivered_can_be_redone(tmp_path):
    events = labelled(shop(300))

    def fail(_):
        raise BrokenPipeError

    with Replay(state=tmp_path) as engine, pytest.raises(BrokenPipeError):
        engine.feed(events, fail)
    assert replay(events, state=tmp_path) == replay(events)


def test_an_engine_gives_back_its_memory_without_the_cycle_collector(eventful):
    replay(eventful, 100)  # compiling keeps frames alive
    gc.disable()
    try:
        with Replay() as engine:
            list(engine.run(eventful))
            parts = [weakref.ref(x) for x in (engine.model, *engine._engine.stages.values())]
        del engine
        assert [part() for part in parts] == [None] * len(parts)
    finally:
        gc.enable()


def test_a_command_leaves_the_cycle_collector_as_it_found_it():
    before = gc.get_threshold(), gc.get_freeze_count()
    with collecting_seldom():
        assert gc.get_threshold() != before[0]
    assert (gc.get_threshold(), gc.get_freeze_count()) == before
