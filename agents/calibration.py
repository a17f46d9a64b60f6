"""From evidence to a probability."""

from math import log

import numpy as np

from pamas.state.compiled import Bools, Floats, compiled

# The base rate before any label, and how many labels that counts for.
PRIOR_BASE_RATE, PRIOR_LABELS = 0.03, 5
PRIOR_LOG_ODDS = float(np.log(PRIOR_BASE_RATE / (1 - PRIOR_BASE_RATE)))

GAIN_MEMORY = 2000
# How firmly the bias, and each other gain, holds to where it was.
_BIAS_PRIOR, _GAIN_PRIOR = 0.3, 10.0
_NEWTON_STEPS = 6
_SWEEPS = 40


def sigmoid(log_odds: Floats) -> Floats:
    return 0.5 + 0.5 * np.tanh(log_odds / 2)


def logit(probability: Floats) -> Floats:
    return np.log(probability / (1 - probability))


def derivatives(
    columns: Floats,
    log_odds: Floats,
    truth: Floats | Bools,
    weight: Floats | float = 1,
    damped: bool = False,
) -> tuple[Floats, Floats]:
    """The slope and curvature of a logistic model's log-likelihood, for a step of Newton's method.

    A sure mistake has next to no curvature, and takes a wild step unless it is `damped`.
    """
    predicted = sigmoid(log_odds)
    errors, spread = truth - predicted, predicted * (1 - predicted)
    if damped:
        spread = np.maximum(spread, abs(errors) / 4)
    return columns.T @ (weight * errors), (columns.T * (weight * spread)) @ columns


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
        truthful, deceptive = self.counts.tolist()
        deceptive += PRIOR_LABELS * PRIOR_BASE_RATE
        return log(deceptive / (truthful + PRIOR_LABELS * (1 - PRIOR_BASE_RATE)))

    def take_share_of(self, other: "BaseRate") -> None:
        self.counts[:] = other.counts * self._memory / max(other.counts.sum(), self._memory)

    def learn(self, deceptive: Floats, weight: Floats) -> None:
        self.counts *= fade(self._memory, len(deceptive))
        self.counts += weight @ (1 - deceptive), weight @ deceptive


class Gains:
    """Logistic regression on columns of evidence, which forgets slowly.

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
        firmness: float = 1,
    ) -> None:
        """Move to the best fit of these rows and, through their curvature, of the earlier ones."""
        before, prior = self.values.copy(), np.full(len(self.values), _GAIN_PRIOR)
        prior[0] = _BIAS_PRIOR
        self.curvature *= fade(GAIN_MEMORY, np.minimum(weight, 1).sum())
        earlier = self.curvature + np.diag(prior * firmness)
        for _ in range(_NEWTON_STEPS):
            log_odds = baseline + columns @ self.values
            slope, curvature = derivatives(columns, log_odds, deceptive, weight, damped=True)
            slope -= earlier @ (self.values - before)
            last = self.values.copy()
            newton_step(self.values, slope, earlier + curvature)
            if abs(self.values - last).max() < 0.05:
                break
        self.curvature += curvature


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
