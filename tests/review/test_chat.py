"""The client is met through a hierarchy with nothing to audit, so one agent is asked."""

import asyncio
import json
import logging
import socket
from itertools import chain, repeat

import pytest

from pamas.http import retry_after
from pamas.records import Post
from pamas.review.methods import session
from pamas.review.methods.records import Brief
from tests.review.reviewing import Purse, review
from tests.support import chat_server as chat
from tests.support.chat_server import Reply, chat_server, completion, error

BARE = Brief(Post("p1", rating=5))
GOOD = {"reason": "It is odd.", "verdict": "deceptive", "confidence": 80}
TEXT = json.dumps(GOOD)
KEY = "sk-a-very-secret-key"


def ask(server, *replies, brief=BARE, **options):
    """The last reply is repeated."""
    script = chain(replies, repeat(replies[-1]))
    server.script = lambda _: next(script)
    return review(server.url, "hierarchy", brief, **options)


def changed(**fields):
    return completion(json.dumps(GOOD | fields))


@pytest.fixture
def waits(monkeypatch):
    seconds, sleep = [], asyncio.sleep

    async def note(wait):
        seconds.append(wait)
        await sleep(0)

    monkeypatch.setattr(session, "sleep", note)
    return seconds


def test_a_request_gives_its_schema_both_strictly_and_in_words(server):
    opinion = ask(server, completion(TEXT))
    [request] = server.requests
    wanted = request.body["response_format"]["json_schema"]
    assert request.path == "/v1/chat/completions"
    assert "authorization" not in request.headers
    assert (wanted["strict"], wanted["schema"]["additionalProperties"]) == (True, False)
    assert wanted["schema"]["required"] == list(GOOD)
    assert all(field in request.system for field in GOOD)
    assert (opinion.decision, opinion.confidence, opinion.reason) == (True, 0.8, "It is odd.")


@pytest.mark.parametrize(
    ("reply", "failure", "requests"),
    [
        (chat.LOADING, "unavailable", 3),
        (error(408, "Request timeout"), "unavailable", 3),
        (Reply(b"<html>Bad gateway</html>", 502), "unavailable", 3),
        (chat.RATE_LIMITED, "rate_limited", 3),
        (chat.DROP, "unreachable", 3),
        (chat.NO_QUOTA, "quota", 1),
        (error(402, "Insufficient credits"), "quota", 1),
        (Reply(b"Method Not Allowed", 405), "not_found", 1),
        (chat.BAD_KEY, "unauthorised", 1),
        (chat.NO_MODEL, "not_found", 1),
        (error(400, "Bad schema"), "rejected", 1),
        (chat.CUT_OFF, "cut_off", 1),
        (completion(TEXT, "length"), "cut_off", 1),
        (completion(TEXT, "content_filter"), "refused", 1),
        (chat.REFUSAL, "refused", 1),
        *((reply, "overflow", 1) for reply in chat.OVERFLOWS.values()),
        (completion(None, reasoning_content=TEXT), "invalid", 2),
        (completion("deceptive"), "invalid", 2),
        (completion(f"<think>{TEXT}"), "invalid", 2),
        (completion(TEXT + TEXT), "invalid", 2),
        (changed(verdict="maybe"), "invalid", 2),
        (changed(confidence=0.8), "invalid", 2),
        (changed(confidence=101), "invalid", 2),
        (changed(extra=1), "invalid", 2),
        (changed(reason="x" * 2_100_000), "invalid", 2),
        (Reply({"choices": []}), "invalid", 2),
        (Reply(b"\xff not JSON"), "invalid", 2),
    ],
)
def test_a_failure_that_lasts_ends_in_an_abstention(server, reply, failure, requests):
    shared_budget = Purse()
    opinion = ask(server, reply, shared_budget=shared_budget)
    assert (opinion.decision, opinion.failure, opinion.votes) == (None, failure, {})
    assert len(server.requests) == opinion.requests == requests
    assert [reserved for reserved, _ in shared_budget.settled] == shared_budget.reserved
    assert [(turn.reply, turn.failure) for turn in opinion.transcript] == [
        (None, failure)
    ] * requests


@pytest.mark.parametrize("first", [chat.LOADING, chat.RATE_LIMITED, chat.DROP, completion("{")])
def test_a_failure_that_passes_is_retried(server, first):
    opinion = ask(server, first, completion(TEXT))
    assert (opinion.decision, opinion.requests) == (True, 2)


@pytest.mark.parametrize(
    "content", [f"<think>{{no}}</think>\n{TEXT}", f"hmm</think>{TEXT}", f"```json\n{TEXT}\n```"]
)
def test_thoughts_and_fences_are_taken_off_a_reply(server, content):
    assert ask(server, completion(content)).transcript[0].reply == TEXT


def test_a_silent_server_times_out_and_is_charged_in_full(server):
    shared_budget = Purse()
    opinion = ask(server, chat.HANG, shared_budget=shared_budget, timeout_seconds=0.5)
    assert (opinion.decision, opinion.failure, opinion.requests) == (None, "timeout", 3)
    assert opinion.tokens == sum(shared_budget.reserved)


@pytest.mark.parametrize("method", ["hierarchy", "debate"])
def test_the_deadline_ends_a_review_and_settles_what_was_reserved(server, method):
    server.script, shared_budget = lambda _: chat.HANG, Purse()
    opinion = review(server.url, method, shared_budget=shared_budget, deadline_seconds=0.05)
    assert (opinion.decision, opinion.failure) == (None, "deadline")
    assert sorted(reserved for reserved, _ in shared_budget.settled) == sorted(
        shared_budget.reserved
    )


def test_a_server_that_is_down_costs_no_tokens_and_is_not_tried_by_every_auditor():
    with chat_server() as server:
        url = server.url
    opinion = review(url, "hierarchy", agents={})
    assert (opinion.failure, opinion.requests, opinion.tokens) == ("unreachable", 3, 0)


def test_waits_double_unless_the_server_names_one(server, waits):
    named = error(429, "Slow down", headers={"Retry-After": "7"})
    ask(server, chat.LOADING, chat.LOADING, named, completion(TEXT), attempts=4, retry_seconds=1)
    assert waits == [1, 2, 7]


def test_a_wait_that_is_too_long_is_neither_taken_nor_cut_short(server, waits):
    opinion = ask(server, error(429, "Slow down", headers={"Retry-After": "3600"}))
    assert (opinion.failure, opinion.requests, waits) == ("rate_limited", 1, [])


@pytest.mark.parametrize(
    ("headers", "seconds"),
    [({"retry-after-ms": "250", "retry-after": "1"}, 0.25), ({"retry-after": "nan"}, None)],
)
def test_milliseconds_come_first_and_nonsense_is_ignored(headers, seconds):
    assert retry_after(headers, now=0) == seconds


def test_parameters_that_a_reasoning_model_rejects_are_changed(server):
    def reasoning_model(request):
        for name in {"max_tokens", "temperature"} & request.body.keys():
            return error(400, f"Unsupported parameter: '{name}'", code="unsupported_parameter")
        if "maxLength" in json.dumps(request.body):
            return error(400, "Invalid schema: 'maxLength' is not permitted.")
        return completion(TEXT)

    server.script = reasoning_model
    assert review(server.url, "hierarchy", BARE, attempts=1, reply_tokens=77).decision
    assert server.requests[0].body["max_tokens"] == 77
    assert server.requests[-1].body["max_completion_tokens"] == 77


def test_an_overflow_is_retried_once_with_a_shorter_post(server):
    server.script = lambda _: chat.OVERFLOWS["llama.cpp"]
    opinion = review(server.url, "debate", Brief(Post("p1", text="word " * 400)))
    first, second = [each.user for each in server.requests if each.model == "annotator_1"]
    assert len(second) < len(first) / 3
    assert opinion.failure == "overflow"


def test_a_redirect_is_not_followed(server):
    with chat_server() as elsewhere:
        moved = Reply({}, 307, {"Location": f"{elsewhere.url}/chat/completions"})
        assert ask(server, moved).failure == "redirected"
    assert elsewhere.requests == []


@pytest.mark.parametrize("echo", [error(401, f"Incorrect key: {KEY}"), changed(reason=KEY)])
def test_a_key_goes_to_the_server_and_nowhere_else(server, caplog, echo):
    caplog.set_level(logging.DEBUG)
    opinion = ask(server, echo, key=KEY)
    assert server.requests[0].headers["authorization"] == f"Bearer {KEY}"
    assert KEY not in repr(opinion) + caplog.text


def test_the_budget_is_asked_before_each_retry_for_more_than_can_be_used(server):
    shared_budget = Purse(requests=2)
    opinion = ask(server, chat.LOADING, shared_budget=shared_budget)
    assert (opinion.failure, len(server.requests)) == ("budget", 2)
    request = server.requests[0]
    assert (
        shared_budget.reserved[0] > len(request.system + request.user) + request.body["max_tokens"]
    )


def test_a_reply_without_usage_is_charged_in_full(server):
    shared_budget = Purse()
    opinion = ask(
        server, Reply({"choices": [{"message": {"content": TEXT}}]}), shared_budget=shared_budget
    )
    assert (opinion.decision, [opinion.tokens]) == (True, shared_budget.reserved)


def test_a_host_that_never_accepts_the_connection_is_unreachable_and_costs_nothing():
    # With its backlog full, the listener ignores new connections, as a dead host does.
    with socket.create_server(("127.0.0.1", 0), backlog=0) as listener:
        host, port = listener.getsockname()
        with socket.create_connection((host, port)):
            url = f"http://{host}:{port}/v1"
            opinion = review(url, "hierarchy", BARE, timeout_seconds=1, attempts=1)
    assert (opinion.failure, opinion.tokens) == ("unreachable", 0)


@pytest.mark.parametrize(
    ("usage", "tokens"),
    [
        ({"prompt_tokens": 7, "completion_tokens": 2, "total_tokens": None}, 9),
        ({"prompt_tokens": None, "completion_tokens": None}, None),
        ({"total_tokens": 2**64 + 1}, None),
    ],
)
def test_an_answer_stands_whatever_its_usage_says(server, usage, tokens):
    shared_budget = Purse()
    opinion = ask(
        server, Reply(completion(TEXT).body | {"usage": usage}), shared_budget=shared_budget
    )
    assert (opinion.decision, opinion.tokens) == (True, tokens or shared_budget.reserved[0])
