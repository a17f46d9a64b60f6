"""From evidence to a probability."""

import numpy as np

from pamas.state.compiled import Floats, compiled

PRIOR_BASE_RATE = 0.1
GAIN_MEMORY = 2000
GAIN_PRIOR = 5.0
_SWEEPS = 40


def sigmoid(log_odds: Floats) -> Floats:
    return 0.5 + 0.5 * np.tanh(log_odds / 2)


def fade(memory: float, count: float) -> float:
    """What is left of an average over the last `memory` things, after `count` more."""
    return float((1 - 1 / memory) ** count)


class BaseRate:
    """The share of deceptive posts, going by the last `memory` labels or so."""

    def __init__(self, memory: int) -> None:
        self.counts = np.zeros(2)
        self._memory = memory

    @property
    def log_odds(self) -> float:
        truthful, deceptive = self.counts + 5 * np.array([1 - PRIOR_BASE_RATE, PRIOR_BASE_RATE])
        return float(np.log(deceptive / truthful))

    def mean_weight(self, labels: int) -> float:
        """How many posts a label has lately stood for, given the number learned so far."""
        counted = self._memory * (1 - fade(self._memory, labels))
        return max(1.0, round(float(self.counts.sum()) / max(counted, 1)))

    def learn(self, deceptive: Floats, weight: Floats) -> None:
        self.counts *= fade(self._memory, len(deceptive))
        self.counts += weight @ (1 - deceptive), weight @ deceptive


class Gains:
    """Logistic regression on columns of evidence, by Newton steps that forget slowly.

    Agents overlap, so their summed evidence overstates the case; the gains take that out. The
    first column is a bias. No other gain goes below 0, so evidence always counts the way it reads.
    """

    def __init__(self, start: Floats) -> None:
        self.values = np.array(start, float)
        self.curvature = np.zeros((len(start), len(start)))

    def keep(self, columns: list[int | None]) -> None:
        """Go on with these columns, in this order. None is a new one, which starts from 0."""
        sources = [-1 if column is None else column for column in columns]
        self.values = np.append(self.values, 0)[sources]
        self.curvature = np.pad(self.curvature, (0, 1))[np.ix_(sources, sources)].copy()

    def learn(
        self,
        columns: Floats,
        baseline: float,
        deceptive: Floats,
        weight: Floats,
        caution: float = 1.0,
    ) -> None:
        predicted = sigmoid(baseline + columns @ self.values)
        # A sure mistake has next to no curvature, and would otherwise take a wild step.
        spread = np.maximum(predicted * (1 - predicted), abs(deceptive - predicted) / 4)
        self.curvature *= fade(GAIN_MEMORY, np.minimum(weight, 1).sum())
        self.curvature += (columns.T * (weight * spread)) @ columns
        steadied = self.curvature + caution * GAIN_PRIOR * np.eye(len(self.values))
        newton_step(self.values, columns.T @ (weight * (deceptive - predicted)), steadied)


@compiled
def newton_step(values: Floats, gradient: Floats, curvature: Floats) -> None:
    """Move `values` to the top of the quadratic, keeping all but the first at 0 or above."""
    slope = gradient.copy()
    for _ in range(_SWEEPS):
        for index in range(len(values)):
            step = slope[index] / curvature[index, index]
            if index > 0:
                step = max(step, -values[index])
            values[index] += step
            for other in range(len(values)):
                slope[other] -= step * curvature[index, other]
