"""The agent that gives the verdict, from its coordinators' votes and the full context."""

import numpy as np

from pamas.agents.calibration import BaseRate, Gains
from pamas.agents.cut import Cut
from pamas.agents.memory import Memory
from pamas.agents.scorecard import Scorecard
from pamas.agents.trust import Trust
from pamas.state.catalogue import NUMBERS
from pamas.state.compiled import Floats, Ints
from pamas.state.features import Features

# How many times the sleeping coordinators' reach a lead must be, to end the poll.
SURE = 1.5
_BASE_MEMORY = 2000
_CURRENT_MEMORY = 50
_FIRST_GAIN, _FIRST_MEMORY_GAIN = 0.5, 0.25
# What a label from one situation counts for in the other.
_SHARED = 0.03

# The gains begin with these, and go on with one for each seated auditor.
BIAS, OWN, MEMORY, FIRST_SEAT = range(4)
SITUATIONS = STRANGER, KNOWN_AUTHOR = range(2)


class DecisionMaker:
    """log-odds = base rate + the coordinators' weighted vote + its own reading + its memory.

    Its own reading spans every numeric dimension. When the vote is tied, that reading decides.
    """

    def __init__(self, coordinators: int, seats: int) -> None:
        self.trust = Trust(coordinators)
        self.base_rate = BaseRate(_BASE_MEMORY)
        # Evidence is learned against this, so that a run of one class teaches no agent to echo it.
        self.current_rate = BaseRate(_CURRENT_MEMORY)
        start = np.array([0, _FIRST_GAIN, _FIRST_MEMORY_GAIN] + [_FIRST_GAIN] * seats)
        self.gains = [Gains(start) for _ in SITUATIONS]
        self.scorecard = Scorecard(list(NUMBERS))
        self.memory = Memory()
        self.cut = Cut()

    def gains_for(self, features: Features) -> Floats:
        """A row of gains for each post."""
        return np.array([each.values for each in self.gains])[situations(features)]

    def decide(self, gains: Floats, vote: Floats, own: Floats, recalled: Floats) -> Floats:
        baseline = self.base_rate.log_odds + gains[:, BIAS]
        direct = gains[:, OWN] * own + gains[:, MEMORY] * recalled
        log_odds: Floats = baseline + np.nan_to_num(vote) + direct
        return log_odds

    def learn_gains(
        self, columns: Floats, met: Ints, deceptive: Floats, weight: Floats, labels: int
    ) -> None:
        # A label that stands for many posts pulls as hard as they would, but is only one witness.
        caution = self.base_rate.mean_weight(labels) ** 0.5
        for situation, gains in zip(SITUATIONS, self.gains, strict=True):
            relevance = np.where(met == situation, 1, _SHARED)
            gains.learn(columns, self.base_rate.log_odds, deceptive, weight * relevance, caution)


def situations(features: Features) -> Ints:
    """Labels on an author can say nearly all, and would mute what works on strangers."""
    return np.where(features.has_any(("author_labels",)), KNOWN_AUTHOR, STRANGER)
