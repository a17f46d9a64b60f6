"""The agent that gives the verdict, from its coordinators' votes and the full context."""

from typing import NamedTuple

import numpy as np

from pamas.agents.calibration import BaseRate, Cut, Gains
from pamas.agents.scorecard import Pace, Scorecard
from pamas.agents.trust import Trust
from pamas.state.catalogue import NUMBERS
from pamas.state.compiled import Floats
from pamas.state.features import Inputs

PACE = Pace(curve_step=0.03, curve_inertia=1.0, term_step=0.0, term_inertia=1.0)
START_GAIN = 1.0


class Decision(NamedTuple):
    log_odds: Floats
    # What its own reading of each numeric dimension added, by row.
    own: Floats


class DecisionMaker:
    """log-odds = base rate + bias + gain * the coordinators' weighted vote + its own reading.

    Its own reading spans every numeric dimension and learns only what the vote gets wrong. When
    the vote is tied, that reading decides.
    """

    def __init__(self, coordinators: int) -> None:
        self.trust = Trust(coordinators)
        self.base_rate = BaseRate()
        self.gains = Gains([0.0, START_GAIN])
        self.scorecard = Scorecard(list(NUMBERS), PACE)
        self.cut = Cut()

    @property
    def gain(self) -> float:
        return float(self.gains.values[1])

    def decide(self, context: Inputs, vote: Floats) -> Decision:
        own = self.scorecard.score(context)
        return Decision(self._from_vote(vote) + own.sum(axis=1), own)

    def learn(self, context: Inputs, vote: Floats, deceptive: Floats, weight: Floats) -> None:
        log_odds, own = self.decide(context, vote)
        self.cut.learn(log_odds, deceptive, weight)
        self.scorecard.learn(context, self._from_vote(vote), deceptive, weight)
        columns = np.column_stack([np.ones(len(vote)), np.nan_to_num(vote)])
        self.gains.learn(columns, self.base_rate.log_odds + own.sum(axis=1), deceptive, weight)
        self.base_rate.learn(deceptive, weight)

    def _from_vote(self, vote: Floats) -> Floats:
        baseline: float = self.base_rate.log_odds + self.gains.values[0]
        return baseline + self.gain * np.nan_to_num(vote)
