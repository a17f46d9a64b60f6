"""Figures with bootstrap intervals."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from pamas.evaluation.figures import Columns
from pamas.evaluation.run import Outcome
from pamas.state.compiled import Floats

_RESAMPLES = 500

# A figure of some rows, each counted so many times.
Statistic = Callable[[Columns, Floats], float]


class Estimate(NamedTuple):
    value: float
    low: float
    high: float

    def __str__(self) -> str:
        return f"{self.value:.3f} ({self.low:.3f}–{self.high:.3f})"


def auc(columns: Columns, counts: Floats) -> float:
    _, ranks = np.unique(columns.scores, return_inverse=True)
    deceptive = np.bincount(ranks, counts * columns.truth)
    truthful = np.bincount(ranks, counts * ~columns.truth)
    pairs = deceptive.sum() * truthful.sum()
    return float(deceptive @ (truthful.cumsum() - truthful / 2) / pairs) if pairs else np.nan


def macro_f1(columns: Columns, counts: Floats) -> float:
    right = columns.truth == columns.flagged
    hits = np.array([counts @ (right & columns.truth), counts @ (right & ~columns.truth)])
    return float((2 * hits / (2 * hits + counts @ ~right)).mean())


def accuracy(columns: Columns, counts: Floats) -> float:
    return float(np.average(columns.truth == columns.flagged, weights=counts))


def recall(columns: Columns, counts: Floats) -> float:
    return float(np.average(columns.flagged, weights=counts * columns.truth))


def false_flags(columns: Columns, counts: Floats) -> float:
    return float(np.average(columns.flagged, weights=counts * ~columns.truth))


def estimate(statistic: Statistic, outcomes: Sequence[Outcome]) -> Estimate:
    """With a 95% interval. An author's posts are drawn together, as they are not independent."""
    columns = Columns.of(outcomes)
    names = [outcome.post.author_id or outcome.post.id for outcome in outcomes]
    _, cluster = np.unique(names, return_inverse=True)
    return _bootstrap(lambda counts: statistic(columns, counts[cluster]), cluster.max() + 1)


def mean_of(values: Sequence[float]) -> Estimate:
    return _bootstrap(lambda counts: float(np.average(values, weights=counts)), len(values))


def _bootstrap(figure: Callable[[Floats], float], units: int) -> Estimate:
    random = np.random.default_rng(0)
    draws = (
        np.bincount(random.integers(units, size=units), minlength=units) for _ in range(_RESAMPLES)
    )
    low, high = np.nanquantile([figure(counts.astype(float)) for counts in draws], [0.025, 0.975])
    return Estimate(figure(np.ones(units)), float(low), float(high))
