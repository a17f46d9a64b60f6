import pytest

from pamas.review.methods.replies import QUESTIONS
from tests.review.reviewing import Purse, review
from tests.support.chat_server import CUT_OFF, REFUSAL, TOKENS, always, answer, chat_server


def split(request):
    """The third annotator, and the leader, say no."""
    says_yes = request.model in ("annotator_1", "annotator_2")
    return answer(request, says_yes, reason=f"The view of {request.model}.")


def except_for(failing, script, reply=REFUSAL):
    return lambda request: reply if request.model in failing else script(request)


@pytest.mark.parametrize("task", QUESTIONS)
@pytest.mark.parametrize("yes", [True, False])
def test_immediate_consensus_takes_three_requests(server, task, yes):
    server.script = always(yes)
    opinion = review(server.url, "debate", task=task)
    assert (opinion.decision, opinion.rounds, opinion.tokens) == (yes, 0, 3 * TOKENS)
    assert (opinion.agents_activated, opinion.agents_total) == (3, 4)
    for request in server.requests:
        assert QUESTIONS[task].text in request.system
        assert "its own language" in request.system


def test_a_round_shows_each_annotator_all_reasons_and_the_leaders_question(server):
    server.script = lambda each: answer(each, True) if "leader asks" in each.user else split(each)
    opinion = review(server.url, "debate")
    assert (opinion.decision, opinion.rounds) == (True, 1)
    assert [turn.round for turn in opinion.transcript] == [0, 0, 0, 1, 1, 1, 1]
    assert not any("The view" in request.user for request in server.requests[:3])
    for request in server.requests[4:]:
        for speaker in ("annotator_1", "annotator_2", "annotator_3", "leader"):
            assert f"The view of {speaker}." in request.user


@pytest.mark.parametrize("rounds", [0, 20])
def test_after_the_last_round_the_leader_decides_even_against_the_majority(server, rounds):
    server.script = split
    opinion = review(server.url, "debate", rounds=rounds)
    assert (opinion.decision, opinion.reason) == (False, "The view of leader.")
    assert (opinion.rounds, len(opinion.transcript)) == (rounds, 4 + 4 * rounds)
    sent = sorted(f"{each.system}\n\n{each.user}" for each in server.requests)
    assert sorted(turn.prompt for turn in opinion.transcript) == sent


def test_two_who_agree_and_one_who_abstains_are_no_consensus(server):
    server.script = except_for(["annotator_3"], split)
    opinion = review(server.url, "debate")
    assert opinion.decision is False
    assert set(opinion.votes) == {"annotator_1", "annotator_2", "leader"}


def test_one_voice_is_no_debate(server):
    server.script = except_for(["annotator_2", "annotator_3"], split)
    opinion = review(server.url, "debate")
    assert (opinion.decision, opinion.failure, opinion.requests) == (None, "refused", 3)


def test_rounds_go_on_without_the_leader_but_no_majority_replaces_it(server):
    server.script = except_for(["leader"], split, CUT_OFF)
    opinion = review(server.url, "debate", rounds=2)
    assert (opinion.decision, opinion.failure, opinion.rounds) == (None, "cut_off", 2)


@pytest.mark.parametrize("requests", [0, 2, 3, 6])
def test_a_budget_that_runs_out_ends_the_debate_in_an_abstention(server, requests):
    server.script = split
    opinion = review(server.url, "debate", shared_budget=Purse(requests))
    assert (opinion.decision, opinion.failure, len(server.requests)) == (None, "budget", requests)


def test_an_agent_on_its_own_server_is_not_given_the_default_key(server):
    with chat_server() as other:
        own = {"annotator_2": {"url": other.url, "model": "other"}}
        review(server.url, "debate", key="the-default-key", agents=own)
    assert [(each.model, each.headers.get("authorization")) for each in other.requests] == [
        ("other", None)
    ]
    assert [each.headers["authorization"] for each in server.requests] == [
        "Bearer the-default-key"
    ] * 2
