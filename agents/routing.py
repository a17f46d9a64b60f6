"""The trust-weighted vote, taken top two first. Both levels of the hierarchy use it."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from pamas.state.compiled import Bools, Floats, Ints, compiled

# A split vote is tied when its lead is at most this share of all the evidence cast.
TIE = 0.05

# Asks one member about some rows, and returns its evidence on each: NaN if it gives none.
Ask = Callable[[int, Ints], Floats]

_LEAD, _CAST, _FOR, _AGAINST = range(4)


class Panel(NamedTuple):
    """Those who may be polled, by row and member."""

    weights: Floats
    # The usual size of its weighted vote; NaN if it has nothing to see.
    reach: Floats


class Sureness(NamedTuple):
    """How many times the reach of everyone still asleep a lead must be, by its side."""

    truthful: float
    deceptive: float


EVERYONE = Sureness(np.inf, np.inf)


class Poll(NamedTuple):
    votes: Floats  # by row and member; NaN for a member that was not asked
    lead: Floats  # the weighted sum of the votes; exactly 0 for a tie, NaN if nobody voted

    @property
    def tied(self) -> Bools:
        return np.equal(self.lead, 0)


def poll(panel: Panel, order: Ints, ask: Ask, sure: Sureness) -> Poll:
    """Ask members in `order`, until a majority of at least two has a sure lead.

    So two who agree strongly end the poll, and disagreement or doubt widens it. A tie has heard
    everyone, and its lead of 0 leaves the matter to the level above. A member whose vote has no
    weight is not woken.
    """
    votes = np.full(panel.reach.shape, np.nan)
    tally = np.zeros((len(votes), 4))
    waiting = panel.reach > 0
    for member in order.tolist():
        rows = waiting[:, member].nonzero()[0]
        if len(rows):
            votes[rows, member] = ask(member, rows)
            _count(member, rows, votes, *panel, sure, tally, waiting)
    lead = np.where(abs(tally[:, _LEAD]) <= TIE * tally[:, _CAST], 0.0, tally[:, _LEAD])
    return Poll(votes, np.where(np.isnan(votes).all(axis=1), np.nan, lead))


@compiled
def _count(
    member: int,
    rows: Ints,
    votes: Floats,
    weights: Floats,
    reach: Floats,
    sure: Sureness,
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
            if waiting[row, other]:
                asleep += reach[row, other]
        lead = tally[row, _LEAD]
        with_lead = tally[row, _FOR if lead > 0 else _AGAINST]
        against_lead = tally[row, _AGAINST if lead > 0 else _FOR]
        needed = (sure.deceptive if lead > 0 else sure.truthful) * asleep
        if with_lead > max(against_lead, 1) and abs(lead) > needed + TIE * tally[row, _CAST]:
            for other in range(waiting.shape[1]):
                waiting[row, other] = False
