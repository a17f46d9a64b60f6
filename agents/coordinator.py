"""The agents that each put a question to their group of auditors, and weigh the answers."""

from collections.abc import Mapping, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

import numpy as np

from pamas.agents.auditor import Auditor
from pamas.agents.routing import Poll, Sureness
from pamas.agents.topology import MOST_DIMENSIONS
from pamas.agents.trust import Trust
from pamas.state.compiled import Bools, Floats, Ints, compiled_in_place
from pamas.state.features.matrix import Features


class Deliberation(NamedTuple):
    """By row, who was asked and what they said. A vote is NaN if it was not asked for."""

    # The weighted vote of all coordinators; each one's; and each auditor's.
    lead: Floats
    leads: Floats
    votes: Floats
    # By auditor, what its vote is multiplied by in its coordinator's.
    weights: Floats
    # By auditor, and in the order of `Coordinators.reads`, the parts of its vote.
    evidence: Floats
    # The agents that had something to see.
    able: Ints


class Coordinators:
    """Auditors are numbered by seat, group after group. `dimensions` has the numbers first."""

    def __init__(
        self, groups: Mapping[str, Sequence[Auditor]], dimensions: tuple[str, ...]
    ) -> None:
        self.auditors = [auditor for group in groups.values() for auditor in group]
        self.dimensions = dimensions
        # The first seat of each group, and the end of the last.
        self.bounds = np.array(list(accumulate(map(len, groups.values()), initial=0)))
        self.seats = {
            name: slice(*each) for name, each in zip(groups, pairwise(self.bounds), strict=True)
        }
        self.group_of = np.repeat(np.arange(len(groups)), np.diff(self.bounds))
        # The dimensions of each auditor, by index. One that has fewer repeats its last.
        reads = [list(map(dimensions.index, each.dimensions)) for each in self.auditors]
        self.reads = np.array([x + x[-1:] * (MOST_DIMENSIONS - len(x)) for x in reads])
        # Each coordinator's trust in its own auditors.
        self.trust = Trust(len(self.auditors))

    def deliberate(
        self, features: Features, gains: Floats, own: Floats, trust: Trust, sure: Sequence[Sureness]
    ) -> Deliberation:
        """The decision-maker polls the coordinators by its `trust`, and each polls its group.

        `own` is its reading of each numeric dimension. `sure` is for its poll, and for theirs.
        """
        rows, weights = np.arange(len(features)), self.trust.factors * gains
        reach, able = np.zeros(weights.shape), np.ones_like(rows)
        factors = np.full((len(rows), len(self.seats)), trust.factors)
        usual = np.array([auditor.vote_rms for auditor in self.auditors])
        known = features.known(self.dimensions)
        _expect(known, own, usual, self.reads, self.bounds, reach, able)
        reach *= weights
        top = Poll(factors, factors * np.add.reduceat(reach, self.bounds[:-1], axis=1), sure[0])
        inner, evidence = Poll(weights, reach, sure[1]), np.zeros((len(rows), *self.reads.shape))
        ranking, seats = trust.ranking, np.lexsort((-self.trust.weights, self.group_of))
        for group, consulted in top.turns(ranking, rows):
            members = seats[self.bounds[group] : self.bounds[group + 1]]
            for seat, asked in inner.turns(members, consulted):
                auditor = self.auditors[seat]
                parts = auditor.assess(features.inputs(auditor.dimensions, asked))
                _note(parts, asked, seat, evidence, inner.votes)
            top.votes[consulted, group] = inner.leads(members, consulted)
        lead = top.leads(ranking, rows)
        return Deliberation(lead, top.votes, inner.votes, weights, evidence, able)


@compiled_in_place
def _expect(
    known: Bools, own: Floats, usual: Floats, reads: Ints, bounds: Ints, votes: Floats, able: Ints
) -> None:
    """How strong a vote each auditor should give. One with nothing to see abstains.

    Where the decision-maker finds its dimensions odd, that is more than its `usual` one.
    """
    for row in range(len(votes)):
        for group in range(len(bounds) - 1):
            seeing = 0
            for seat in range(bounds[group], bounds[group + 1]):
                sees, oddness, last = False, 0.0, -1
                for dimension in reads[seat]:
                    if dimension != last and dimension < own.shape[1]:
                        oddness += own[row, dimension]
                    sees, last = sees | known[dimension, row], dimension
                votes[row, seat], seeing = sees * max(usual[seat], oddness), seeing + sees
            able[row] += seeing + (seeing > 0)


@compiled_in_place
def _note(parts: Floats, rows: Ints, seat: int, evidence: Floats, votes: Floats) -> None:
    for index, row in enumerate(rows):
        votes[row, seat] = 0
        for place, part in enumerate(parts[index]):
            evidence[row, seat, place] = part
            votes[row, seat] += part
