"""An additive logistic model: each dimension adds its own log-odds."""

from collections.abc import Sequence
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np

from pamas.agents.priors import POINTS, interpolation, prior_curves
from pamas.state.compiled import Floats, Ints, compiled, compiled_in_place, compiled_sum
from pamas.state.features.bags import SLOTS
from pamas.state.features.catalogue import NUMBERS
from pamas.state.features.contents import CHARACTER_BAGS, WORD_BAGS
from pamas.state.features.dimension import LabelRecord
from pamas.state.features.matrix import Inputs
from pamas.state.features.scales import COLUMN

# A number's curve is the sum of three polylines, of 1, 4 and 12 segments. The coarse ones learn
# its trend from a few labels, and the fine one its shape from many.
_SEGMENTS = (1, 4, POINTS - 1)
KNOTS = sum(_SEGMENTS) + len(_SEGMENTS)
# The first knot of each, and its segments.
_POLYLINES = tuple((sum(_SEGMENTS[:n]) + n, segments) for n, segments in enumerate(_SEGMENTS))
# Beside each weight is how much has been seen of it, which slows it down.
_WEIGHT, _SEEN = 0, 1

# How far a weight is expected to lie from its start: a knot of each polyline, the bias, and a term.
_KNOT_VARIANCES = np.repeat([0.3, 0.1, 0.03], np.add(_SEGMENTS, 1))
_BIAS_VARIANCE = 0.3
_TERM_VARIANCE, _LABELLED_TERM_VARIANCE, _OTHER_VARIANCE = 20.0, 30.0, 2.0
# The others have a term or two, or many that say the same, and would be learned by heart.
_RICH_BAGS = (*WORD_BAGS, *CHARACTER_BAGS, "author_items")
# A term's variance is halved once so many posts have had it, as by inverse document frequency.
_COMMON = 20.0
_SEEN_A_ROW = 0.5
# These keep an old model able to change.
_MOST_SEEN_OF_TERM, _MOST_SEEN_OF_KNOT = 5000.0, 1000.0
_PASSES = 2

_IS_CENTRED = np.array([not isinstance(each, LabelRecord) for each in NUMBERS.values()])


class Targets(NamedTuple):
    """What a scorecard is to learn about some rows."""

    deceptive: Floats
    weight: Floats
    # The log-odds that its evidence adds to.
    baseline: float
    # Whether every row has a label of its own. Terms may then move further.
    are_labelled: bool = False


def usual_knots(shares: Floats) -> Floats:
    """By dimension, the mean part of each knot on a feed with these histograms.

    Earlier labels have none: that a post has them at all is evidence.
    """
    parts = np.concatenate([interpolation(shares.shape[1], x + 1) for x in _SEGMENTS], axis=1)
    usual: Floats = shares @ parts * _IS_CENTRED[:, None]
    return usual


class Scorecard:
    def __init__(self, dimensions: Sequence[str]) -> None:
        self.numbers = [name for name in dimensions if name in NUMBERS]
        self.bags = [name for name in dimensions if name not in NUMBERS]
        self.dimensions = (*self.numbers, *self.bags)
        self.curves = np.zeros((len(self.numbers), KNOTS, 2), np.float32)
        self.terms = np.zeros((len(self.bags), SLOTS, 2), np.float32)
        # It takes up what a vote should not say: how the classes compare on the whole.
        self.bias = np.zeros(1)
        self._columns = np.array([COLUMN[name] for name in self.numbers], int)
        self._is_rich = [name in _RICH_BAGS for name in self.bags]
        self.start_from(prior_curves())

    def start_from(self, priors: Floats) -> None:
        self.curves[:] = 0
        self.curves[:, -POINTS:, _WEIGHT] = priors[self._columns]

    def forget(self, priors: Floats) -> None:
        self.start_from(priors)
        self.bias[:] = 0
        # Memory that was never written stays free.
        for terms in self.terms:
            if terms.view(np.uint8).max():
                terms[:] = 0

    def term_weights(self, bag: str) -> Floats:
        return self.terms[self.bags.index(bag), :, _WEIGHT]

    def score(self, inputs: Inputs) -> Floats:
        """Log-odds by row and dimension; 0 where a dimension is missing."""
        parts = np.empty((len(inputs.numbers), len(self.dimensions)))
        _score(*inputs, self.curves, self.terms, parts)
        return parts

    def learn(self, inputs: Inputs, targets: Targets, usual: Floats) -> Floats:
        """Move to the best fit that is near the present weights, and keep each curve centred.

        Returns each row's vote less the row's own part in it: about what it would be if held out.
        """
        rich = _LABELLED_TERM_VARIANCE if targets.are_labelled else _TERM_VARIANCE
        variances = np.array([rich if is_rich else _OTHER_VARIANCE for is_rich in self._is_rich])
        weights, order = (self.curves, self.terms, self.bias), _scattered(len(inputs.numbers))
        return _learn(inputs[:], weights, targets[:3], variances, usual[self._columns], order)


@lru_cache(maxsize=256)
def _scattered(rows: int) -> Ints:
    """Rows come in runs of one class, so they are taken in this order."""
    return np.argsort(np.arange(rows) * 0.6180339887 % 1)


@compiled_in_place
def _bag_score(bounds: Ints, slots: Ints, terms: Floats, row: int, bag: int) -> float:
    start, end = bounds[row, bag, 0], bounds[row, bag, 1]
    summed = 0.0
    for term in range(start, end):
        summed += terms[bag, np.uint32(slots[np.uint64(term)]), _WEIGHT]
    return float(summed / np.sqrt(max(end - start, 1)))


@compiled_in_place
def _curve_score(curves: Floats, number: int, position: float) -> float:
    score = 0.0
    if not np.isnan(position):
        for first, segments in _POLYLINES:
            along = position * segments
            left = min(int(along), segments - 1)
            low = curves[number, first + left, _WEIGHT]
            high = curves[number, first + left + 1, _WEIGHT]
            score += low + (along - left) * (high - low)
    return score


@compiled_in_place
def _score(
    numbers: Floats, bounds: Ints, slots: Ints, curves: Floats, terms: Floats, parts: Floats
) -> None:
    for row in range(len(parts)):
        for number in range(len(curves)):
            parts[row, number] = _curve_score(curves, number, numbers[row, number])
        for bag in range(len(terms)):
            parts[row, len(curves) + bag] = _bag_score(bounds, slots, terms, row, bag)


@compiled_in_place
def _lay_out(position: float, usual: Floats, parts: Floats) -> None:
    """Each knot's part in a value, less its usual part."""
    for knot in range(KNOTS):
        parts[knot] = -usual[knot]
    for first, segments in _POLYLINES:
        along = position * segments
        left = min(int(along), segments - 1)
        parts[first + left] += 1 - (along - left)
        parts[first + left + 1] += along - left


@compiled_sum
def _dot(one: Floats, other: Floats) -> float:
    total = 0.0
    for index in range(len(one)):
        total += one[index] * other[index]
    return total


@compiled_in_place
def _pull(margin: float, reach: float) -> float:
    """The error that is left once a row at `margin` has moved itself by `reach` times that error.

    Newton's method cannot overshoot from 0, where the logistic curve turns.
    """
    moved = 0.0
    for _ in range(30):
        error = 1 / (1 + np.exp(moved))
        gap = margin + reach * error - moved
        if abs(gap) < 1e-3:
            break
        moved += gap / (1 + reach * error * (1 - error))
    return float(error)


@compiled_in_place
def _move(curves: Floats, moves: Floats, spread: Floats, squares: Floats, usual: Floats) -> None:
    """The first polyline takes up what would move a curve's mean over the feed."""
    for number in range(len(curves)):
        for knot in range(KNOTS):
            moves[number, knot] *= spread[number, knot]
        mean = _dot(moves[number], usual[number])
        for knot in range(KNOTS):
            curves[number, knot, _WEIGHT] += moves[number, knot] - mean * (knot <= _SEGMENTS[0])
            seen = curves[number, knot, _SEEN] + _SEEN_A_ROW * squares[number, knot]
            curves[number, knot, _SEEN] = min(seen, _MOST_SEEN_OF_KNOT)


@compiled
def _learn(
    inputs: tuple[Floats, Ints, Ints],
    weights: tuple[Floats, Floats, Floats],
    targets: tuple[Floats, Floats, float],
    variances: Floats,
    usual: Floats,
    order: Ints,
) -> Floats:
    """Dual coordinate ascent: each row in turn takes back its pull, and finds the best anew."""
    (numbers, bounds, slots), (curves, terms, bias) = inputs, weights
    (deceptive, weight, baseline), rows = targets, len(numbers)
    spread, squares = np.empty(usual.shape), np.zeros(usual.shape, np.float32)
    for number, knot in np.ndindex(usual.shape):
        spread[number, knot] = 1 / np.sqrt(1 / _KNOT_VARIANCES[knot] + curves[number, knot, _SEEN])
    start, votes, pulls, leverage = np.zeros(rows), np.zeros(rows), np.zeros(rows), np.zeros(rows)
    design, parts = np.zeros((rows, usual.size), np.float32), np.empty(KNOTS, np.float32)
    for row, number in np.ndindex(rows, len(curves)):
        position: Any = numbers[row, number]
        if not np.isnan(position):
            start[row] += _curve_score(curves, number, position)
            _lay_out(position, usual[number], parts)
            for knot, part in enumerate(parts):
                squares[number, knot] += part * part
                design[row, np.uint64(number * KNOTS + knot)] = part * np.float32(
                    spread[number, knot]
                )
    for bag in range(len(terms)):
        for row in range(rows):
            for slot in slots[bounds[row, bag, 0] : bounds[row, bag, 1]]:
                seen = terms[bag, np.uint32(slot), _SEEN]
                terms[bag, np.uint32(slot), _SEEN] = min(seen + 1, _MOST_SEEN_OF_TERM)
    moves = np.zeros(usual.size)
    for turn in range(_PASSES):
        for row in order:
            vote = start[row] + _dot(moves, design[row])
            own = 0.0 if turn else _dot(design[row], design[row])
            for bag in range(len(terms)):
                vote += _bag_score(bounds, slots, terms, row, bag)
                first, end = bounds[row, bag, 0], bounds[row, bag, 1]
                scale = variances[bag] * _COMMON / max(end - first, 1)
                for slot in slots[first : first if turn else end]:
                    own += scale / (_COMMON + terms[bag, np.uint32(slot), _SEEN])
            leverage[row] = leverage[row] if turn else own
            votes[row] = vote - pulls[row] * leverage[row]
            side = 2 * deceptive[row] - 1
            margin = side * (baseline + bias[0] - pulls[row] * _BIAS_VARIANCE + votes[row])
            reach = weight[row] * (leverage[row] + _BIAS_VARIANCE)
            step = side * weight[row] * _pull(float(margin), float(reach)) - pulls[row]
            pulls[row] += step
            bias[0] += step * _BIAS_VARIANCE
            for knot in range(len(moves)):
                moves[knot] += step * design[row, knot]
            for bag in range(len(terms)):
                first, end = bounds[row, bag, 0], bounds[row, bag, 1]
                scale = step * variances[bag] * _COMMON / np.sqrt(max(end - first, 1))
                for term in range(first, end):
                    slot = np.uint32(slots[np.uint64(term)])
                    terms[bag, slot, _WEIGHT] += scale / (_COMMON + terms[bag, slot, _SEEN])
    _move(curves, moves.reshape(usual.shape), spread, squares, usual)
    return votes
