"""The agent that gives the verdict, from its coordinators' votes and the full context."""

import numpy as np

from pamas.agents.calibration import BaseRate, Gains
from pamas.agents.cut import Cut
from pamas.agents.memory import Memory
from pamas.agents.scorecard import Scorecard
from pamas.agents.trust import Trust
from pamas.state.compiled import Floats, Ints
from pamas.state.features.catalogue import NUMBERS
from pamas.state.features.matrix import Features
from pamas.state.features.scales import COLUMN

_BASE_MEMORY = 2000
_CURRENT_MEMORY = 50
_FIRST_GAIN, _FIRST_MEMORY_GAIN = 0.5, 0.25
# Where a fit starts from. The own reading says much that the auditors say too.
_FITTED_GAIN, _FITTED_OWN_GAIN = 0.7, 0.3
# What a label from one situation counts for in the other.
_SHARED = 0.03
_UNCORRECTED = np.array([0.0, 1.0])

_CORRECTION_FIRMNESS = 10.0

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
        self._start_gains(_first_gains(seats))
        self.scorecard = Scorecard(list(NUMBERS))
        self.memory = Memory()
        self.cut = Cut()

    def gains_for(self, features: Features) -> Floats:
        """A row of gains for each post."""
        return self._corrected()[situations(features)]

    def decide(self, gains: Floats, vote: Floats, own: Floats, recalled: Floats) -> Floats:
        baseline = self.base_rate.log_odds + gains[:, BIAS]
        direct = gains[:, OWN] * own + gains[:, MEMORY] * recalled
        log_odds: Floats = baseline + np.where(np.isnan(vote), 0, vote) + direct
        return log_odds

    def combine(self, columns: Floats, gains: Floats) -> Floats:
        """The log-odds if everyone were asked, from a column of evidence for each gain."""
        log_odds: Floats = self.base_rate.log_odds + (columns * gains).sum(axis=1)
        return log_odds

    def learn_gains(
        self, columns: Floats, met: Ints, deceptive: Floats, weight: Floats, thinning: float
    ) -> None:
        """`thinning` is the share of the feed's truthful posts that the weights stand for."""
        baseline = self.base_rate.log_odds - np.log(thinning)
        for situation, gains in zip(SITUATIONS, self.gains, strict=True):
            relevance = np.where(met == situation, 1, _SHARED)
            gains.learn(columns, baseline, deceptive, weight * relevance)

    def refit_gains(
        self, columns: Floats, met: Ints, deceptive: Floats, weight: Floats, thinning: float
    ) -> None:
        """Each situation starts from what fits them all, since it may have few labels."""
        pooled = Gains(_first_gains(columns.shape[1] - FIRST_SEAT, _FITTED_GAIN, _FITTED_OWN_GAIN))
        pooled.learn(columns, self.base_rate.log_odds - np.log(thinning), deceptive, weight)
        self._start_gains(pooled.values)
        self.learn_gains(columns, met, deceptive, weight, thinning)

    def correct(self, columns: Floats, met: Ints, deceptive: Floats, weight: Floats) -> None:
        """Moderators choose posts by their scores, so their answers are fair at each score."""
        gains = np.array([each.values for each in self.gains])[met]
        line = np.column_stack([np.ones(len(met)), self.combine(columns, gains)])
        self.correction.learn(line, 0.0, deceptive, weight, _CORRECTION_FIRMNESS)

    def forget(self) -> None:
        """Go back to the first gains and base rate, uncalibrated."""
        self._start_gains(_first_gains(len(self.gains[0].values) - FIRST_SEAT))
        self.base_rate.counts[:] = 0
        self.cut.forget_labels()

    def fade_correction(self, kept: float) -> None:
        """It holds only while truthful labels keep coming to check it."""
        self.correction.values[:] = _UNCORRECTED + kept * (self.correction.values - _UNCORRECTED)

    def absorb_correction(self) -> None:
        """Once the gains learn from labels alone, they need none."""
        for gains, values in zip(self.gains, self._corrected(), strict=True):
            gains.values[:] = values
        self.correction = Gains(_UNCORRECTED)

    def _start_gains(self, values: Floats) -> None:
        self.gains = [Gains(values) for _ in SITUATIONS]
        # The gains take unlabelled posts for truthful. This bias and slope, from labels alone,
        # make up for the deceptive ones among them.
        self.correction = Gains(_UNCORRECTED)

    def _corrected(self) -> Floats:
        bias, slope = self.correction.values
        gains: Floats = slope * np.array([each.values for each in self.gains])
        gains[:, BIAS] += bias + (slope - 1) * self.base_rate.log_odds
        return gains


def _first_gains(seats: int, auditor: float = _FIRST_GAIN, own: float = _FIRST_GAIN) -> Floats:
    return np.array([0, own, _FIRST_MEMORY_GAIN] + [auditor] * seats)


def situations(features: Features) -> Ints:
    """Labels on an author can say nearly all, and would mute what works on strangers."""
    return np.where(np.isnan(features.values[:, COLUMN["author_labels"]]), STRANGER, KNOWN_AUTHOR)
