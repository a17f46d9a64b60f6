"""The model is no better than chance, so this looks at the protocol and never at a verdict."""

import pytest

from tests.review.panelling import CHECK, IMAGE, OWN_MODELS, POST, REPORT, hear
from tests.review.reviewing import Purse
from tests.support.llama import llama_server

pytestmark = [pytest.mark.llm, pytest.mark.timeout(900)]


def test_the_whole_panel_sits_on_a_real_server_that_cannot_see_images():
    shared_budget, agents = Purse(), OWN_MODELS | {"vision": OWN_MODELS["supervisor"]}
    settings = {"evidence": {"rounds": 1, "sure": 1}, "timeout_seconds": 240, "agents": agents}
    with llama_server() as url:
        opinion = hear(url, images=[IMAGE], shared_budget=shared_budget, **settings)
    asked = [turn for turn in opinion.transcript if turn.model and turn.agent != "vision"]
    assert {turn.failure for turn in asked} == {None}
    assert {turn.agent for turn in asked} == set(OWN_MODELS)
    assert [turn.agent for turn in asked[-3:]] == ["supervisor", "persuasion", "supervisor"]
    assert opinion.failure in (None, "uncertain")
    assert opinion.evidence["outages"] == {"vision_model": "unavailable"}
    assert len(shared_budget.settled) == opinion.requests
    assert all(used < reserved for reserved, used in shared_budget.settled)
    assert all(turn.tokens for turn in asked)
    texts = {each.id: f"{each.text} {each.rating}" for each in (CHECK, REPORT)}
    assert all(each["quote"] in texts[each["document"]] for each in opinion.evidence["citations"])
    assert all(each["quote"] in POST.text for each in opinion.evidence["techniques"])
