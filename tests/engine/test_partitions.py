"""A worker takes its partitions' posts together, and each post gets what it would on one."""

from contextlib import ExitStack, closing

import pytest

from pamas import Replay, Settings
from pamas.engine.decide import stage
from pamas.engine.intake import admit
from pamas.engine.messages import JoinedCampaign, Notice, Stage, UseVersion
from pamas.engine.step import Engine
from pamas.state.store import Store, partition_of
from tests.support.feeds import labelled, posts_of, shop

ROWS = shop(1500)
POSTS = list(posts_of(ROWS[600:]))
SETTINGS = Settings(campaigns={"enabled": False})


@pytest.fixture(scope="module")
def archive(tmp_path_factory):
    with Replay(state=tmp_path_factory.mktemp("model")) as engine:
        list(engine.run(labelled(ROWS[:600])))
        return engine.archive()


def judge(folder, archive, workers, trained):
    """`workers` has the partitions of each; the `trained` ones switch to the latest model."""
    folder.mkdir()
    count, verdicts = sum(map(len, workers)), {}
    with ExitStack() as stack:
        stores = [stack.enter_context(closing(Store.open(folder / str(n)))) for n in range(count)]
        engines = [
            Engine(SETTINGS, {n: stores[n] for n in owned}, count, archive, True, False)
            for owned in workers
        ]
        steps = [each.begin() for each in engines]
        step_of = {n: step for owned, step in zip(workers, steps, strict=True) for n in owned}
        for number in trained:
            step_of[number].inboxes[Stage.DECIDE].append((number, UseVersion(0, archive.latest)))
        for post in POSTS:
            admit(post, 1.0, 1.0, 2e9, steps[0].out)
        for each in Stage:
            for engine, step in 2 * list(zip(engines, steps, strict=True)):
                engine.run_stage(each, step)
                while step.leaving[each]:
                    message = step.leaving[each].pop(0)
                    step_of[message[0]].inboxes[each].append(message)
        verdicts = [verdict for step in steps for _, verdict in step.out.verdicts]
    assert len(verdicts) == len(POSTS)
    return {each["post_id"]: each for each in verdicts}


@pytest.mark.parametrize(
    ("trained", "most_joined", "batches"),
    [((0, 1, 2, 3), 1500, 1), ((0, 1), 1500, 2), ((0, 1, 2, 3), 1, 4)],
    ids=["one model", "two models", "too many to join"],
)
def test_one_workers_partitions_are_scored_together_with_the_verdicts_of_one(
    trained, most_joined, batches, archive, tmp_path, monkeypatch
):
    untaught, taught = (judge(tmp_path / str(x), archive, [[0]], x) for x in ([], [0]))
    calls, score_posts = [], stage.score_posts
    monkeypatch.setattr(stage, "_MOST_JOINED", most_joined)
    monkeypatch.setattr(stage, "score_posts", lambda *x: calls.append(1) or score_posts(*x))
    assert judge(tmp_path / "four", archive, [[0, 1, 2, 3]], trained) == {
        x.id: (taught if partition_of(x.id, 4) in trained else untaught)[x.id] for x in POSTS
    }
    assert len(calls) == batches


def test_posts_that_cross_between_workers_are_each_judged_once(archive, tmp_path):
    verdicts = judge(tmp_path / "two", archive, [[0, 2], [1, 3]], range(4))
    assert verdicts.keys() == {post.id for post in POSTS}
    assert {each["model_version"] for each in verdicts.values()} == {archive.latest}


def test_news_of_a_campaign_never_overtakes_a_post_that_came_out_of_order(archive, tmp_path):
    notice = Notice("c", 9, True, "deceptive", 5.0, "alike", [])
    with closing(Store.open(tmp_path)) as store:
        engine = Engine(SETTINGS, {0: store}, 1, archive, False, False)
        step, arrivals = engine.begin(), {POSTS[0].id: 10.0, POSTS[1].id: 9.0}
        for post in POSTS[:2]:
            admit(post, arrivals[post.id], 1.0, 2e9, step.out)
        for each in list(Stage)[: list(Stage).index(Stage.DECIDE)]:
            engine.run_stage(each, step)
        news = [(x, JoinedCampaign(at, x, notice, False)) for x, at in arrivals.items()]
        step.out.hops[Stage.DECIDE] += news[::-1]
        engine.run_stage(Stage.DECIDE, step)
    flagged = {each["post_id"] for _, each in step.out.verdicts if each["cause"] == "campaign"}
    assert flagged == arrivals.keys()
