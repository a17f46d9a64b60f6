"""An additive logistic model, learned online by AdaGrad: each dimension adds its own log-odds."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pamas.state.bags import SLOTS
from pamas.state.catalogue import NUMBERS
from pamas.state.compiled import Floats, Ints, compiled
from pamas.state.features import Inputs
from pamas.state.scales import COLUMN, values_at

# A number's curve is the sum of three polylines, of 1, 4 and 12 segments. The coarse ones learn
# its trend from a few labels, and the fine one its shape from many.
_SEGMENTS = (1, 4, 12)
_KNOTS = sum(_SEGMENTS) + len(_SEGMENTS)
_WEIGHT, _SQUARES = 0, 1


class Pace(NamedTuple):
    """AdaGrad's step size, and the sum of squared gradients that it starts from."""

    curve_step: float
    curve_inertia: float
    term_step: float
    term_inertia: float


class Scorecard:
    def __init__(self, dimensions: Sequence[str], pace: Pace) -> None:
        self.numbers = [name for name in dimensions if name in NUMBERS]
        self.bags = [name for name in dimensions if name not in NUMBERS]
        self.dimensions = (*self.numbers, *self.bags)
        self.curves = np.zeros((len(self.numbers), _KNOTS, 2), np.float32)
        self.terms = np.zeros((len(self.bags), SLOTS, 2), np.float32)
        self._pace = pace

    def start_from_priors(self) -> None:
        knots = _SEGMENTS[-1] + 1
        values = values_at(np.linspace(0, 1, knots)[:, None])
        for curve, name in zip(self.curves, self.numbers, strict=True):
            if NUMBERS[name].prior:
                warp = np.log if NUMBERS[name].log else np.asarray
                at, log_odds = np.array(NUMBERS[name].prior).T
                curve[-knots:, _WEIGHT] = np.interp(
                    warp(values[:, COLUMN[name]]), warp(at), log_odds
                )

    def term_weights(self, bag: str) -> Floats:
        return self.terms[self.bags.index(bag), :, _WEIGHT]

    def score(self, inputs: Inputs) -> Floats:
        """Log-odds by row and dimension; 0 where a dimension is missing."""
        parts = np.zeros((len(inputs.numbers), len(self.dimensions)))
        _score(*inputs, self.curves, self.terms, parts)
        return parts

    def learn(self, inputs: Inputs, baseline: Floats, deceptive: Floats, weight: Floats) -> None:
        """Learn, row by row, what must be added to the log-odds in `baseline`."""
        parts = np.zeros((len(inputs.numbers), len(self.dimensions)))
        pace = np.array(self._pace)
        _learn(*inputs, self.curves, self.terms, parts, baseline, deceptive, weight, pace)


@compiled
def _score_row(
    numbers: Floats,
    bounds: Ints,
    slots: Ints,
    curves: Floats,
    terms: Floats,
    parts: Floats,
    row: int,
) -> float:
    total = 0.0
    for number in range(len(curves)):
        if not np.isnan(numbers[row, number]):
            first = 0
            for segments in _SEGMENTS:
                along = numbers[row, number] * segments
                left = min(int(along), segments - 1)
                low = curves[number, first + left, _WEIGHT]
                high = curves[number, first + left + 1, _WEIGHT]
                parts[row, number] += low + (along - left) * (high - low)
                first += segments + 1
            total += parts[row, number]
    for bag in range(len(terms)):
        start, end = bounds[row, bag, 0], bounds[row, bag, 1]
        if end > start:
            summed = 0.0
            for term in range(start, end):
                summed += terms[bag, slots[term], _WEIGHT]
            parts[row, len(curves) + bag] = summed / np.sqrt(end - start)
            total += parts[row, len(curves) + bag]
    return total


@compiled
def _score(
    numbers: Floats, bounds: Ints, slots: Ints, curves: Floats, terms: Floats, parts: Floats
) -> None:
    for row in range(len(parts)):
        _score_row(numbers, bounds, slots, curves, terms, parts, row)


@compiled
def _step(table: Floats, line: int, at: int, gradient: float, step: float, inertia: float) -> None:
    table[line, at, _SQUARES] += gradient * gradient
    table[line, at, _WEIGHT] += step * gradient / np.sqrt(inertia + table[line, at, _SQUARES])


@compiled
def _learn(
    numbers: Floats,
    bounds: Ints,
    slots: Ints,
    curves: Floats,
    terms: Floats,
    parts: Floats,
    baseline: Floats,
    deceptive: Floats,
    weight: Floats,
    pace: Floats,
) -> None:
    for row in range(len(parts)):
        log_odds = baseline[row] + _score_row(numbers, bounds, slots, curves, terms, parts, row)
        error = weight[row] * (deceptive[row] - 1 / (1 + np.exp(-log_odds)))
        for number in range(len(curves)):
            if not np.isnan(numbers[row, number]):
                first = 0
                for segments in _SEGMENTS:
                    along = numbers[row, number] * segments
                    left = min(int(along), segments - 1)
                    share = along - left
                    _step(curves, number, first + left, error * (1 - share), pace[0], pace[1])
                    _step(curves, number, first + left + 1, error * share, pace[0], pace[1])
                    first += segments + 1
        for bag in range(len(terms)):
            start, end = bounds[row, bag, 0], bounds[row, bag, 1]
            gradient = error / np.sqrt(end - start)
            for term in range(start, end):
                _step(terms, bag, int(slots[term]), gradient, pace[2], pace[3])
