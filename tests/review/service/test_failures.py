"""What the queue does when a scripted server, the settings or one post is at fault."""

import asyncio

import pytest
from typer.testing import CliRunner

from pamas import Post, Replay
from pamas.cli import app
from pamas.review.methods.methods import open_reviewing_method
from pamas.review.on_files import review_events
from tests.review.service.test_reviewer import Bench, posts
from tests.support.chat_server import CUT_OFF, NO_MODEL, REFUSAL, answer, chat_server, error
from tests.support.reviews import reviewing

NO_SCHEMA = error(400, "response_format json_schema is not supported")


def work(script, feed, seconds, **options):
    async def run(engine):
        async with open_reviewing_method(engine.settings) as method:
            bench = Bench(engine, method)
            return await bench.run(seconds), bench.reviewer

    with chat_server(script) as server, Replay(reviewing(url=server.url, **options)) as engine:
        list(engine.run(feed))
        answers, reviewer = asyncio.run(run(engine))
        failures = [each.finding.opinion.failure for each in answers]
        return failures, reviewer, engine.review_state.queue


def test_a_server_that_rejects_every_request_pauses_the_queue(caplog):
    failures, reviewer, queue = work(lambda _: NO_SCHEMA, posts(10), 20, method="debate")
    assert (failures, reviewer.outage, len(queue.requests)) == (["rejected"], "rejected", 9)
    assert "json_schema" in caplog.text


def test_replies_that_are_always_cut_off_pause_the_queue(caplog):
    failures, reviewer, _ = work(lambda _: CUT_OFF, posts(10), 2, method="debate")
    assert (failures, reviewer.outage) == (["cut_off"] * 4, "cut_off")
    assert "review.reply_tokens" in caplog.text


@pytest.mark.parametrize(("reply", "failure"), [(NO_SCHEMA, "rejected"), (REFUSAL, "refused")])
def test_one_bad_post_holds_up_no_other_and_its_abstention_is_not_cached(reply, failure):
    def script(request):
        return reply if "Text 1" in request.user else answer(request, True)

    failures, reviewer, queue = work(script, posts(3), 20, method="debate")
    assert sorted(failures, key=bool) == [None, None, failure]
    assert (len(queue.findings), reviewer.take_counts()[f"abstained_{failure}"]) == (2, 1)


@pytest.mark.parametrize("budget", [{"budget_requests": 7}, {"budget_tokens": 4000}], ids=str)
def test_a_review_that_no_period_could_pay_for_abstains(budget):
    def split(request):
        return answer(request, "Text 1" not in request.user or "annotator_1" in request.system)

    failures, reviewer, _ = work(split, posts(3), 5 * 3600, method="debate", **budget)
    assert sorted(failures, key=bool) == [None, None, "over_budget"]
    assert reviewer.take_counts()["abstained_over_budget"] == 1


def test_the_decision_maker_does_not_rule_alone_while_the_auditors_are_down():
    def script(request):
        return NO_MODEL if request.model == "gone" else answer(request, True)

    agents = {"auditors": {"model": "gone"}}
    failures, reviewer, queue = work(script, posts(2), 5, agents=agents)
    assert (failures, reviewer.outage, len(queue.requests)) == ([], "not_found", 2)


@pytest.mark.parametrize("is_worthy", [True, False])
def test_a_screening_debate_is_archived_with_the_post(tmp_path, is_worthy):
    with chat_server(lambda request: answer(request, is_worthy)) as server:
        settings = reviewing(url=server.url, screen="debate")
        with Replay(settings, tmp_path) as engine:
            method = open_reviewing_method(settings)
            review_events(engine, method, [[Post("p", text="Taxes rose.")]], lambda _: None)
    shown = CliRunner().invoke(app, ["explain", "p", "--state", str(tmp_path)]).stdout
    assert (shown.count("  < {"), "screen:annotator_1" in shown) == (len(server.requests), True)
