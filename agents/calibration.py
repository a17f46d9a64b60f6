"""From evidence to a probability, and from a probability to a flag."""

import numpy as np

from pamas.state.compiled import Floats

PRIOR_BASE_RATE = 0.1
BASE_MEMORY = 2000
GAIN_MEMORY = 2000
GAIN_PRIOR = 10.0
CUT_MEMORY = 2000
_CUT_MIN_LABELS = 10
_EDGES = np.linspace(-8, 8, 161)


def sigmoid(log_odds: Floats) -> Floats:
    return 0.5 + 0.5 * np.tanh(log_odds / 2)


def _fade(memory: int, labels: int) -> float:
    return (1 - 1 / memory) ** labels


class BaseRate:
    """The recent share of deceptive labels."""

    def __init__(self) -> None:
        self.counts = np.zeros(2)

    @property
    def log_odds(self) -> float:
        truthful, deceptive = self.counts + 5 * np.array([1 - PRIOR_BASE_RATE, PRIOR_BASE_RATE])
        return float(np.log(deceptive / truthful))

    def learn(self, deceptive: Floats, weight: Floats) -> None:
        self.counts *= _fade(BASE_MEMORY, len(deceptive))
        self.counts += weight @ (1 - deceptive), weight @ deceptive


class Gains:
    """Logistic regression on a few columns of evidence, by Newton steps that forget slowly.

    Auditors overlap, so their summed evidence overstates the case; the gains take that out.
    """

    def __init__(self, start: list[float]) -> None:
        self.values = np.array(start, float)
        self.curvature = np.zeros((len(start), len(start)))

    def learn(self, columns: Floats, baseline: Floats, deceptive: Floats, weight: Floats) -> None:
        predicted = sigmoid(baseline + columns @ self.values)
        # A sure mistake has next to no curvature, and would otherwise take a wild step.
        spread = np.maximum(predicted * (1 - predicted), abs(deceptive - predicted) / 4)
        self.curvature *= _fade(GAIN_MEMORY, len(deceptive))
        self.curvature += (columns.T * (weight * spread)) @ columns
        steadied = self.curvature + GAIN_PRIOR * np.eye(len(self.values))
        self.values += np.linalg.solve(steadied, columns.T @ (weight * (deceptive - predicted)))


class Cut:
    """The log-odds above which a post is flagged: the best for macro-F1 on recent labels."""

    def __init__(self) -> None:
        self.histogram = np.zeros((2, len(_EDGES) + 1))

    @property
    def log_odds(self) -> float:
        truthful, deceptive = self.histogram.sum(axis=1)
        if min(truthful, deceptive) < _CUT_MIN_LABELS:
            return 0.0
        rightly_passed, missed = self.histogram.cumsum(axis=1)[:, :-1]
        caught = deceptive - missed
        mistakes = missed + truthful - rightly_passed
        f1 = caught / (2 * caught + mistakes) + rightly_passed / (2 * rightly_passed + mistakes)
        # The middle of the near-best range moves less from version to version than its peak.
        return float(np.median(_EDGES[f1 >= f1.max() - 0.005]))

    def learn(self, log_odds: Floats, deceptive: Floats, weight: Floats) -> None:
        self.histogram *= _fade(CUT_MEMORY, len(deceptive))
        np.add.at(self.histogram, (deceptive.astype(int), _EDGES.searchsorted(log_odds)), weight)
