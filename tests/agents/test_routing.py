import numpy as np
import pytest

from pamas.agents.routing import EVERYONE, Poll, Sureness
from pamas.agents.trust import ALPHA, Trust

NOTHING = np.nan


def ask_in_turn(votes, weights=None, reach=None, order=None, sure=(1.0, 1.0)):
    """Poll about one post; returns who was asked, in order, and the lead."""
    ones, asked = [1.0] * len(votes), []
    weights, reach = np.array([[weights or ones], [reach or weights or ones]], float)
    poll, members = Poll(weights, reach, Sureness(*sure)), np.array(order or range(len(votes)))
    for member, rows in poll.turns(members, np.arange(1)):
        asked.append(member)
        poll.votes[rows, member] = votes[member]
    return asked, poll.leads(members, np.arange(1))[0]


def test_two_who_agree_and_are_sure_end_the_poll():
    assert ask_in_turn([2, 2, -9, -9]) == ([0, 1], 4)


def test_the_most_trusted_are_asked_first():
    assert ask_in_turn([0.1, 3, 0.1, 3], order=[3, 1, 0, 2])[0] == [3, 1]


def test_each_side_may_need_its_own_lead():
    assert ask_in_turn([-2, -2, 1, 1], sure=(1.0, 6.0))[0] == [0, 1]
    assert ask_in_turn([2, 2, 1, 1], sure=(1.0, 6.0))[0] == [0, 1, 2, 3]


def test_one_vote_never_ends_the_poll():
    assert ask_in_turn([50, 1, 1])[0] == [0, 1]


def test_disagreement_widens_the_poll_until_there_is_a_majority():
    assert ask_in_turn([9, -1, 2, 2])[0] == [0, 1, 2]


def test_doubt_widens_the_poll_and_lets_a_sure_minority_win():
    asked, lead = ask_in_turn([-0.1, -0.1, -0.1, 4])
    assert asked == [0, 1, 2, 3]
    assert lead == pytest.approx(3.7)


def test_votes_are_weighted():
    assert ask_in_turn([1, -1], weights=[3, 1])[1] == 2


def test_a_tie_hears_everyone_and_has_no_lead():
    assert ask_in_turn([2, -2, 1, -1.01]) == ([0, 1, 2, 3], 0)


def test_those_with_nothing_to_see_or_no_weight_are_not_woken():
    assert ask_in_turn([5, 5, 1], weights=[1, 0, 1], reach=[NOTHING, 0, 1]) == ([2], 1)


def test_an_abstention_neither_counts_nor_ends_the_poll():
    assert ask_in_turn([0.6, 0.6, NOTHING, 5]) == ([0, 1, 2, 3], 6.2)


def test_with_nobody_to_ask_there_is_no_vote():
    asked, lead = ask_in_turn([1], reach=[NOTHING])
    assert not asked
    assert np.isnan(lead)


def test_without_routing_everyone_is_asked():
    assert ask_in_turn([9, 9, 1, 1], sure=EVERYONE) == ([0, 1, 2, 3], 20)


def test_trust_starts_equal_and_moves_by_the_moving_average():
    trust = Trust(2)
    assert trust.weights.tolist() == [0.5, 0.5]
    trust.learn(np.array([[4.0, NOTHING]]), np.ones(1), np.ones(1))
    reflection = np.tanh(2)
    long_run = (10 * 0.25 + reflection) / 11
    on_deceptive = (1 - ALPHA) * 0.5 + ALPHA * (reflection + long_run)
    assert trust.weights.tolist() == pytest.approx([(on_deceptive + 0.5) / 2, 0.5])


def test_siding_with_the_majority_earns_no_trust_at_a_low_base_rate():
    deceptive = (np.arange(50_000) % 100 == 0).astype(float)
    always_truthful, skilled = np.full(len(deceptive), -4.0), 4 * deceptive - 2
    trust = Trust(2)
    trust.learn(np.column_stack([always_truthful, skilled]), deceptive, np.ones(len(deceptive)))
    assert trust.weights[0] < 0.05 < 1.4 < trust.weights[1]
    assert trust.ranking.tolist() == [1, 0]
