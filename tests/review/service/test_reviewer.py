"""The queue, the budget and failures, without Kafka."""

import asyncio
import subprocess

import orjson
import pytest

from pamas import Delete, Erase, Post, Replay
from pamas.records import Account
from pamas.review.methods.methods import Screened, open_method
from pamas.review.methods.records import Opinion
from pamas.review.on_files import review_events
from pamas.review.service.budget import ReviewBudget, SharedBudget
from pamas.review.service.reviewer import Reviewer
from pamas.review.service.state import ReviewState
from tests.support.chat_server import answer, chat_server
from tests.support.deployment import ENVIRONMENT, PAMAS
from tests.support.feeds import write_lines
from tests.support.reviews import RESERVED, USED, Scripted, review, reviewing

# A period that no test run straddles.
FOR_EVER = 1e7


def posts(count):
    return [Post(f"p{n}", f"a{n}", text=f"Text {n}") for n in range(count)]


class Bench:
    """A reviewer of an engine's queue, on a clock that the test moves."""

    def __init__(self, engine, method):
        self.now = 0.0
        self.reviewer = Reviewer(engine.settings.review, method, nothing, self.clock, self.clock)
        self.reviewer.adopt(0, engine.review_state)

    def clock(self):
        return self.now

    async def run(self, seconds=1):
        for _ in range(seconds):
            self.reviewer.step()
            while self.reviewer.jobs:
                await asyncio.wait(self.reviewer.jobs)
                self.reviewer.step()
            self.now += 1
        return self.reviewer.take_answers()


async def nothing():
    pass


def test_a_full_queue_keeps_the_most_valuable_and_reviews_them_first():
    feed = [Post(f"p{n}", author=Account(followers=10**n)) for n in (2, 5, 1, 4, 3)]
    method = Scripted(lambda _: True)
    with Replay(reviewing(queue_posts=3)) as engine:
        _, done = review(engine, method, feed)
    assert (method.read, done["shed_full"]) == (["p5", "p4", "p3"], 2)


def test_old_and_deleted_posts_leave_the_queue_unreviewed():
    with Replay(reviewing(queue_hours=1)) as engine:
        list(engine.run([*posts(3), Delete("p0")]))
        bench = Bench(engine, Scripted(lambda _: True))
        bench.now = 3601
        assert asyncio.run(bench.run()) == []
    assert bench.reviewer.take_counts() == {"recalled": 1, "shed_old": 2}


def test_identical_posts_share_a_review_across_runs_but_not_across_reviewers(tmp_path):
    runs = []
    for ids, name in (("ab", "one"), ("c", "one"), ("d", "another")):
        method = Scripted(lambda _: True, name)
        with Replay(reviewing(), tmp_path) as engine:
            verdicts, _ = review(engine, method, [Post(each, text="Same") for each in ids])
        runs.append((len(method.read), sum(v["cause"] == "review" for v in verdicts)))
    assert runs == [(1, 2), (0, 1), (1, 1)]


def test_copies_of_a_reviewed_post_take_no_room_and_queue_again_if_it_is_erased():
    method, copies = Scripted(lambda _: True), [Post(f"c{n}", text="Same") for n in range(6)]
    with Replay(reviewing(queue_posts=2)) as engine:
        review(engine, method, [Post("first", "ann", text="Same")])
        _, done = review(engine, method, copies[:5])
        assert done == {"shared": 5}
        review(engine, method, [copies[5], Erase("ann")])
    assert method.read == ["first", "c5"]


@pytest.mark.parametrize(
    "budget", [{"budget_requests": 3}, {"budget_tokens": RESERVED + 2 * USED}], ids=str
)
def test_the_budget_holds_across_runs(tmp_path, budget):
    method = Scripted(lambda _: True)
    for feed in (posts(2), posts(6)):
        with Replay(reviewing(budget_hours=FOR_EVER, **budget), tmp_path) as engine:
            _, done = review(engine, method, feed)
    assert (len(method.read), done["waiting"], done["out_of_budget"]) == (3, 3, 1)


def test_the_next_period_brings_a_new_budget():
    with Replay(reviewing(budget_requests=2)) as engine:
        list(engine.run(posts(5)))
        bench = Bench(engine, Scripted(lambda _: True))
        assert [len(asyncio.run(bench.run(3600))) for _ in range(3)] == [2, 2, 1]


def test_a_request_may_draw_on_several_shares_and_waits_for_open_ones_to_settle():
    options = reviewing(budget_tokens=900, budget_requests=4).review
    shared_budget = SharedBudget(
        {n: ReviewState(options, {}, n, 3) for n in range(3)}, nothing, lambda: 0
    )

    async def spend():
        tab = ReviewBudget(shared_budget)
        assert await tab.reserve(800)
        second = asyncio.create_task(tab.reserve(500))
        await asyncio.sleep(0)
        assert not second.done()
        tab.settle(800, 350)
        assert await second
        tab.settle(500, 500)
        assert not await tab.reserve(51)

    asyncio.run(spend())
    assert shared_budget.left == (50, 2)


def test_a_server_that_is_down_costs_nothing_is_seldom_tried_and_loses_no_post():
    method = Scripted(lambda _: "unreachable")
    with Replay(reviewing()) as engine:
        list(engine.run(posts(5)))
        bench = Bench(engine, method)
        before = bench.reviewer.shared_budget.left
        assert asyncio.run(bench.run(1000)) == []
        assert (len(method.read), bench.reviewer.shared_budget.left) == (11, before)
        method.decide = lambda _: True
        assert len(asyncio.run(bench.run(301))) == 5


def test_a_post_that_always_times_out_does_not_hold_up_the_rest():
    method = Scripted(lambda post: post.id != method.read[0] or "timeout")
    with Replay(reviewing()) as engine:
        list(engine.run(posts(3)))
        answers = asyncio.run(Bench(engine, method).run(20))
    assert [each.finding.opinion.failure for each in answers] == ["timeout", None, None]


def test_no_more_reviews_run_at_once_than_allowed():
    running = []

    class Slow(Scripted):
        async def review(self, brief, experience, budget):
            running.append(len(bench.reviewer.jobs))
            await asyncio.sleep(0)
            return Opinion(True)

    with Replay(reviewing(concurrency=3)) as engine:
        list(engine.run(posts(20)))
        asyncio.run((bench := Bench(engine, Slow(None))).run())
    assert (len(running), max(running)) == (20, 3)


def test_a_review_whose_author_is_erased_meanwhile_leaves_nothing():
    with Replay(reviewing()) as engine:
        list(engine.run(posts(1)))
        method = Scripted(lambda _: not list(engine.run([Erase("a0")])))
        assert asyncio.run(Bench(engine, method).run()) == []
        assert (method.read, len(engine.review_state.queue.findings)) == (["p0"], 0)


def test_a_post_that_the_screen_turns_away_is_not_reviewed():
    class Picky:
        async def is_worth_review(self, brief, budget, turns):
            return brief.post.id == "p1"

    method = Scripted(lambda _: True)
    with Replay(reviewing()) as engine:
        _, done = review(engine, Screened(Picky(), method), posts(3))
    assert (method.read, done["abstained_screened"]) == (["p1"], 2)


def test_the_command_prints_verdicts_and_revisions_and_explain_shows_the_transcript(tmp_path):
    def pamas(*arguments, **variables):
        command = [*PAMAS, *arguments, "--state", "state"]
        options = {"cwd": tmp_path, "env": ENVIRONMENT | variables, "timeout": 120}
        return subprocess.run(command, capture_output=True, text=True, check=False, **options)

    feed = write_lines(tmp_path / "feed.jsonl", [{"id": "p", "text": "Buy this kettle"}])
    unset = pamas("review", feed)
    assert (unset.returncode, "review.url" in unset.stderr) == (2, True)
    with chat_server() as server:
        options = {"url": server.url, "model": "m", "margin": 100}
        done = pamas("review", feed, PAMAS_REVIEW=orjson.dumps(options).decode())
    first, revision = map(orjson.loads, done.stdout.splitlines())
    assert (first["cause"], revision["cause"]) == ("post", "review")
    assert revision["review"]["requests"] == len(server.requests)
    assert "tokens_saved_pct" in revision["routing_info"]
    assert pamas("explain", "p").stdout.count("  < {") == len(server.requests)


@pytest.mark.parametrize(("name", "shared"), [("hierarchy", None), ("debate", "It is an ad.")])
def test_a_copy_gets_no_words_that_could_tell_of_the_first_author(name, shared):
    def tell(request):
        is_shown = "987,654" in request.user
        return answer(request, True, reason="987,654 follow them." if is_shown else "It is an ad.")

    first = Post("first", "ann", text="Same", author=Account(followers=987_654))
    feed, verdicts = [first, Post("queued", "bob", text="Same")], []
    with chat_server(tell) as server:
        settings = reviewing(url=server.url, method=name)
        with Replay(settings) as engine:
            for block in (feed, [Post("later", "cat", text="Same")]):
                review_events(engine, open_method(settings.review), [block], verdicts.extend)
    own, *copies = [each for each in verdicts if each["cause"] == "review"]
    assert own["review"]["reason"] == (shared or "987,654 follow them.")
    assert [each["review"]["reason"] for each in copies] == [shared] * 2
    assert not any(each["coordinator_summaries"] for each in copies)


def test_no_request_is_sent_once_the_author_is_erased():
    allowed = []

    class Talkative(Scripted):
        async def review(self, brief, experience, budget):
            allowed.append(await budget.reserve(RESERVED))
            budget.settle(RESERVED, USED)
            list(engine.run([Erase("a0")]))
            allowed.append(await budget.reserve(RESERVED))
            return Opinion(None, failure="budget")

    with Replay(reviewing(budget_requests=5)) as engine:
        list(engine.run(posts(1)))
        asyncio.run((bench := Bench(engine, Talkative(None))).run())
    assert allowed == [True, False]
    assert (bench.reviewer.is_out_of_budget, bench.reviewer.shared_budget.left.requests) == (
        False,
        4,
    )
