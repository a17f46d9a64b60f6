"""An additive logistic model, learned online by AdaGrad: each dimension adds its own log-odds."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from pamas.state.bags import SLOTS
from pamas.state.catalogue import NUMBERS
from pamas.state.compiled import Floats, Ints, compiled_in_place
from pamas.state.features import Inputs
from pamas.state.scales import COLUMN, values_at

# A number's curve is the sum of three polylines, of 1, 4 and 12 segments. The coarse ones learn
# its trend from a few labels, and the fine one its shape from many.
_SEGMENTS = (1, 4, 12)
_KNOTS = sum(_SEGMENTS) + len(_SEGMENTS)
_WEIGHT, _SQUARES = 0, 1


# AdaGrad's step size, and the bounds on a weight's sum of squared gradients. The upper one keeps
# an old model able to change.
CURVE_PACE = (0.02, 1.0, 100.0)
TERM_PACE = (0.5, 0.006, 25.0)


class Scorecard:
    def __init__(self, dimensions: Sequence[str]) -> None:
        self.numbers = [name for name in dimensions if name in NUMBERS]
        self.bags = [name for name in dimensions if name not in NUMBERS]
        self.dimensions = (*self.numbers, *self.bags)
        self.curves = np.zeros((len(self.numbers), _KNOTS, 2), np.float32)
        self.terms = np.zeros((len(self.bags), SLOTS, 2), np.float32)
        self.start_from_priors()

    def start_from_priors(self, shares: Floats | None = None) -> None:
        """`shares` is the feed's histogram of each dimension; what is usual adds nothing."""
        knots = np.linspace(0, 1, _SEGMENTS[-1] + 1)
        for curve, name in zip(self.curves, self.numbers, strict=True):
            log_odds = _prior(name)
            if shares is not None:
                usual = shares[COLUMN[name]]
                steps = (np.arange(len(usual)) + 0.5) / len(usual)
                log_odds = log_odds - usual @ np.interp(steps, knots, log_odds)
            curve[-len(knots) :, _WEIGHT] = log_odds

    def term_weights(self, bag: str) -> Floats:
        return self.terms[self.bags.index(bag), :, _WEIGHT]

    def score(self, inputs: Inputs) -> Floats:
        """Log-odds by row and dimension; 0 where a dimension is missing."""
        parts = np.zeros((len(inputs.numbers), len(self.dimensions)))
        _score(*inputs, self.curves, self.terms, parts)
        return parts

    def learn(self, inputs: Inputs, baseline: float, deceptive: Floats, weight: Floats) -> None:
        """Learn, row by row, what must be added to the log-odds in `baseline`."""
        parts = np.zeros((len(inputs.numbers), len(self.dimensions)))
        pace = np.array([CURVE_PACE, TERM_PACE])
        _learn(*inputs, self.curves, self.terms, parts, baseline, deceptive, weight, pace)


@cache
def _prior(name: str) -> Floats:
    """A dimension's prior at each knot of the finest polyline."""
    number = NUMBERS[name]
    values = values_at(np.linspace(0, 1, _SEGMENTS[-1] + 1)[:, None])[:, COLUMN[name]]
    if not number.prior:
        return np.zeros(len(values))
    warp = np.log if number.log else np.asarray
    at, log_odds = np.array(number.prior).T
    return np.interp(warp(values), warp(at), log_odds)


@compiled_in_place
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
                summed += terms[bag, np.uint32(slots[np.uint64(term)]), _WEIGHT]
            parts[row, len(curves) + bag] = summed / np.sqrt(end - start)
            total += parts[row, len(curves) + bag]
    return total


@compiled_in_place
def _score(
    numbers: Floats, bounds: Ints, slots: Ints, curves: Floats, terms: Floats, parts: Floats
) -> None:
    for row in range(len(parts)):
        _score_row(numbers, bounds, slots, curves, terms, parts, row)


@compiled_in_place
def _step(table: Floats, line: int, at: int, gradient: float, pace: Floats) -> None:
    step, inertia, most = pace[0], pace[1], pace[2]
    table[line, at, _SQUARES] = min(table[line, at, _SQUARES] + gradient * gradient, most)
    table[line, at, _WEIGHT] += step * gradient / np.sqrt(inertia + table[line, at, _SQUARES])


@compiled_in_place
def _learn(
    numbers: Floats,
    bounds: Ints,
    slots: Ints,
    curves: Floats,
    terms: Floats,
    parts: Floats,
    baseline: float,
    deceptive: Floats,
    weight: Floats,
    pace: Floats,
) -> None:
    curve_pace, term_pace = pace[0], pace[1]
    for row in range(len(parts)):
        log_odds = baseline + _score_row(numbers, bounds, slots, curves, terms, parts, row)
        error = weight[row] * (deceptive[row] - 1 / (1 + np.exp(-log_odds)))
        for number in range(len(curves)):
            if not np.isnan(numbers[row, number]):
                first = 0
                for segments in _SEGMENTS:
                    along = numbers[row, number] * segments
                    left = min(int(along), segments - 1)
                    share = along - left
                    _step(curves, number, first + left, error * (1 - share), curve_pace)
                    _step(curves, number, first + left + 1, error * share, curve_pace)
                    first += segments + 1
        for bag in range(len(terms)):
            start, end = bounds[row, bag, 0], bounds[row, bag, 1]
            gradient = error / np.sqrt(end - start)
            for term in range(start, end):
                _step(terms, bag, int(slots[term]), gradient, term_pace)
