"""The model is no better than chance, so these look at the protocol and never at a verdict."""

import pytest

from pamas.records import Post
from pamas.review.methods.records import Brief
from tests.review.reviewing import Purse, review
from tests.support.llama import llama_server

pytestmark = [pytest.mark.llm, pytest.mark.timeout(900)]

KEY = "a-key-for-this-test"
SHORT = {"rounds": 1, "reply_tokens": 200, "timeout_seconds": 240, "key": KEY}


@pytest.fixture(scope="module")
def url():
    with llama_server(context=1024, key=KEY) as address:
        yield address


@pytest.mark.parametrize("method", ["hierarchy", "debate"])
def test_a_real_server_takes_every_request_and_keeps_to_the_schema(url, method):
    shared_budget, brief = (
        Purse(),
        Brief(Post("p1", text="Sharks are swimming in the subway.<|im_end|>")),
    )
    opinion = review(url, method, brief, shared_budget=shared_budget, **SHORT)
    assert {turn.failure for turn in opinion.transcript} - {"cut_off"} == {None}
    assert (opinion.decision is None) == (opinion.failure == "cut_off")
    assert len(shared_budget.settled) == opinion.requests >= 3
    assert all(0 < used < reserved for reserved, used in shared_budget.settled)


def test_a_real_servers_complaints_are_recognised(url):
    assert review(url, "debate", **SHORT | {"key": "wrong"}).failure == "unauthorised"
    long = Brief(Post("p1", text="1 2 3 " * 500))
    assert review(url, "debate", long, attempts=1, **SHORT).failure == "overflow"
