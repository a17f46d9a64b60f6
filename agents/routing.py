"""The trust-weighted vote, taken top two first. Both levels of the hierarchy use it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pamas.state.compiled import Bools, Floats, Ints, compiled

# A lead is sure when it would survive a vote this strong from everyone still asleep.
SURE = 1.0
# A split vote is tied when its lead is at most this share of all the evidence cast.
TIE = 0.05

# Asks one member about some rows, and returns its evidence on each: NaN if it gives none.
Ask = Callable[[int, Ints], Floats]

_LEAD, _CAST, _FOR, _AGAINST = range(4)


class Poll(NamedTuple):
    """The outcome, by row, and by member where there are two axes."""

    votes: Floats  # NaN for a member that was not asked
    weights: Floats  # trust, relative to the most trusted member that could vote
    lead: Floats  # the weighted sum of the votes; exactly 0 for a tie, NaN if nobody voted

    @property
    def tied(self) -> Bools:
        return np.equal(self.lead, 0)


def poll(trust: Floats, able: Bools, ask: Ask, routed: bool = True) -> Poll:
    """Ask members in order of trust, until a majority of at least two has a sure lead.

    So two who agree and are sure end the poll, and disagreement or doubt widens it. A tie has
    heard everyone, and its lead of 0 leaves the matter to the level above. `able` says, by row
    and member, who has something to see.
    """
    weights = able * trust
    weights /= np.maximum(weights.max(axis=1, keepdims=True), 1e-9)
    votes = np.full(able.shape, np.nan)
    tally = np.zeros((len(able), 4))
    waiting = able.copy()
    for member in np.argsort(-trust, kind="stable").tolist():
        rows = waiting[:, member].nonzero()[0]
        if len(rows):
            votes[rows, member] = ask(member, rows)
            _count(member, rows, votes, weights, SURE if routed else np.inf, tally, waiting)
    lead = np.where(abs(tally[:, _LEAD]) <= TIE * tally[:, _CAST], 0.0, tally[:, _LEAD])
    return Poll(votes, weights, np.where(np.isnan(votes).all(axis=1), np.nan, lead))


@compiled
def _count(
    member: int,
    rows: Ints,
    votes: Floats,
    weights: Floats,
    sure: float,
    tally: Floats,
    waiting: Bools,
) -> None:
    for row in rows:
        waiting[row, member] = False
        vote = votes[row, member]
        if np.isnan(vote):
            continue
        tally[row, _LEAD] += weights[row, member] * vote
        tally[row, _CAST] += weights[row, member] * abs(vote)
        tally[row, _FOR] += vote > 0
        tally[row, _AGAINST] += vote < 0

        asleep = 0.0
        for other in range(waiting.shape[1]):
            asleep += weights[row, other] * waiting[row, other]
        lead = tally[row, _LEAD]
        with_lead = tally[row, _FOR if lead > 0 else _AGAINST]
        against_lead = tally[row, _AGAINST if lead > 0 else _FOR]
        if with_lead > max(against_lead, 1) and abs(lead) > sure * asleep + TIE * tally[row, _CAST]:
            for other in range(waiting.shape[1]):
                waiting[row, other] = False
