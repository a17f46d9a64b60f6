"""What the budget does with a post that is judged again after an edit."""

from math import inf, log

from pamas.engine.budget.controller import Budget, Candidate, Choice
from pamas.state.posts import Case
from pamas.state.store import Transaction

# A rise in log-odds that is worth asking again about a flag that the budget withheld.
_WORSE = 1.0
# Leaves room for rounding, and for a score that was only just high enough.
_SAME = 0.1


def choose_again(
    budget: Budget, post: Candidate, earlier: Case, transaction: Transaction
) -> Choice:
    """It is no new post, so it keeps its place in the audit sample, and a flag is paid for once."""
    before, cut = _log_odds(earlier.probability), post.cut
    if earlier.flag:
        # `flags_per_hour` may have flagged it from under the model's cut.
        cut = min(cut, before - _SAME) if budget.may_lower_cut else cut
    elif not earlier.stands_flagged:
        cut = before + _WORSE if before > cut else cut
        if post.log_odds > cut and not budget.allow_extra(transaction, post.created_at, post.at):
            cut = post.log_odds
    return Choice(cut, earlier.shown_chance, earlier.audited and post.log_odds <= cut)


def _log_odds(probability: float) -> float:
    if not 0 < probability < 1:
        return inf if probability else -inf
    return log(probability / (1 - probability))
