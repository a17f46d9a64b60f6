"""The trust-weighted vote, taken top two first. Both levels of the hierarchy use it."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from pamas.state.compiled import Floats, Ints, compiled, compiled_in_place

# A split vote is tied when its lead is at most this share of all the evidence cast.
TIE = 0.05


class Sureness(NamedTuple):
    """How many times the reach of everyone not yet asked a lead must be, by its side."""

    truthful: float
    deceptive: float


EVERYONE = Sureness(np.inf, np.inf)

# The weights, reach and votes of a `Poll`.
_Arrays = tuple[Floats, Floats, Floats]


class Poll:
    """Its arrays are by row and member. Several groups can share one, each with its `members`.

    A member's `reach` is the usual size of its weighted vote. One without any is not woken.
    """

    def __init__(self, weights: Floats, reach: Floats, sure: Sureness) -> None:
        # NaN for a member that was not asked, or gave none.
        self.votes = np.full(reach.shape, np.nan)
        self._arrays = weights, reach, self.votes
        self._sure = np.array(sure, float)

    def turns(self, members: Ints, rows: Ints) -> Iterator[tuple[int, Ints]]:
        """Each member in turn, with the rows on which the caller is to fill in its `votes`.

        A row's poll ends when a majority of at least two has a sure lead. So two who agree strongly
        end it, and disagreement or doubt widens it.
        """
        for member in members.tolist():
            if len(asked := _in_doubt(self._arrays, members, rows, member, self._sure)):
                yield member, asked

    def leads(self, members: Ints, rows: Ints) -> Floats:
        """The weighted sums of the votes; NaN if nobody voted.

        A tie has heard everyone, and its lead of exactly 0 leaves the matter to the level above.
        """
        return _leads(self._arrays, members, rows)


@compiled_in_place
def _tally(poll: _Arrays, members: Ints, row: int) -> tuple[float, float, int, int, float]:
    """The lead, all evidence cast, the votes each way, and the reach of those after the last."""
    weights, reach, votes = poll
    lead, cast, positive, negative, unheard = 0.0, 0.0, 0, 0, 0.0
    for member in members:
        vote = votes[row, member]
        if not np.isnan(vote):
            lead += weights[row, member] * vote
            cast += weights[row, member] * abs(vote)
            positive, negative, unheard = positive + (vote > 0), negative + (vote < 0), 0.0
        elif reach[row, member] > 0:
            unheard += reach[row, member]
    return lead, cast, positive, negative, unheard


@compiled
def _in_doubt(poll: _Arrays, members: Ints, rows: Ints, member: int, sure: Floats) -> Ints:
    reach, asked, count = poll[1], np.empty_like(rows), 0
    for row in rows:
        if reach[row, member] > 0:
            lead, cast, positive, negative, unheard = _tally(poll, members, row)
            is_majority = positive > max(negative, 1) if lead > 0 else negative > max(positive, 1)
            needed = sure[int(lead > 0)] * unheard
            asked[count] = row
            count += not (is_majority and abs(lead) > needed + TIE * cast)
    return asked[:count]


@compiled
def _leads(poll: _Arrays, members: Ints, rows: Ints) -> Floats:
    votes, leads = poll[2], np.full(len(rows), np.nan)
    for index, row in enumerate(rows):
        lead, cast, _, _, _ = _tally(poll, members, row)
        for member in members:
            if not np.isnan(votes[row, member]):
                leads[index] = lead if abs(lead) > TIE * cast else 0
    return leads
