"""An additive logistic model: each dimension adds its own log-odds."""

from collections.abc import Sequence
from typing import NamedTuple, cast

import numpy as np

from pamas.agents.priors import POINTS, interpolation, prior_curves
from pamas.state.compiled import Floats, Ints, compiled, compiled_in_place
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
    parts = np.hstack([interpolation(shares.shape[1], count + 1) for count in _SEGMENTS])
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
        self._columns = [COLUMN[name] for name in self.numbers]
        self._is_rich = np.array([name in _RICH_BAGS for name in self.bags], bool)
        self.start_from(prior_curves())

    def start_from(self, priors: Floats) -> None:
        self.curves[:] = 0
        self.curves[:, -POINTS:, _WEIGHT] = priors[self._columns]

    def forget(self, priors: Floats) -> None:
        self.start_from(priors)
        self.bias[:] = 0
        # Memory that was never written stays free.
        self.terms = np.zeros(self.terms.shape, np.float32)

    def term_weights(self, bag: str) -> Floats:
        return self.terms[self.bags.index(bag), :, _WEIGHT]

    def score(self, inputs: Inputs) -> Floats:
        """Log-odds by row and dimension; 0 where a dimension is missing."""
        parts = np.zeros((len(inputs.numbers), len(self.dimensions)))
        _score(*inputs, self.curves, self.terms, parts)
        return parts

    def learn(self, inputs: Inputs, targets: Targets, usual: Floats) -> Floats:
        """Move to the best fit that is near the present weights, and keep each curve centred.

        Returns each row's vote less the row's own part in it: about what it would be if held out.
        """
        design = np.zeros((len(inputs.numbers), len(self.numbers), KNOTS), np.float32)
        usual = usual[self._columns]
        _lay_out(inputs.numbers, usual, design)
        spread = 1 / np.sqrt(1 / _KNOT_VARIANCES + self.curves[:, :, _SEEN])
        start = np.zeros((len(design), len(self.numbers)))
        _score(inputs.numbers, inputs.bounds, inputs.slots, self.curves, self.terms[:0], start)
        votes, moves = start.sum(axis=1), np.zeros(design.shape[1:])
        scaled = (design * spread.astype(np.float32)).reshape(len(design), -1)
        variance = _LABELLED_TERM_VARIANCE if targets.are_labelled else _TERM_VARIANCE
        variances = np.where(self._is_rich, variance, _OTHER_VARIANCE)
        terms = inputs.bounds, inputs.slots, self.terms, variances
        _fit(scaled, moves.reshape(-1), *terms, self.bias, *targets[:3], votes)
        moves *= spread
        moves[:, : _SEGMENTS[0] + 1] -= (moves * usual).sum(axis=1, keepdims=True)
        self.curves[:, :, _WEIGHT] += moves
        seen = self.curves[:, :, _SEEN] + _SEEN_A_ROW * (design * design).sum(axis=0)
        self.curves[:, :, _SEEN] = np.minimum(seen, _MOST_SEEN_OF_KNOT)
        return cast(Floats, votes)


@compiled_in_place
def _bag_score(bounds: Ints, slots: Ints, terms: Floats, row: int, bag: int) -> float:
    start, end = bounds[row, bag, 0], bounds[row, bag, 1]
    summed = 0.0
    for term in range(start, end):
        summed += terms[bag, np.uint32(slots[np.uint64(term)]), _WEIGHT]
    return float(summed / np.sqrt(max(end - start, 1)))


@compiled_in_place
def _score(
    numbers: Floats, bounds: Ints, slots: Ints, curves: Floats, terms: Floats, parts: Floats
) -> None:
    for row in range(len(parts)):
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
        for bag in range(len(terms)):
            parts[row, len(curves) + bag] = _bag_score(bounds, slots, terms, row, bag)


@compiled_in_place
def _lay_out(numbers: Floats, usual: Floats, design: Floats) -> None:
    """Each knot's part in each row's values, less its usual part."""
    for row in range(len(design)):
        for number in range(len(usual)):
            if not np.isnan(numbers[row, number]):
                for knot in range(KNOTS):
                    design[row, number, knot] = -usual[number, knot]
                first = 0
                for segments in _SEGMENTS:
                    along = numbers[row, number] * segments
                    left = min(int(along), segments - 1)
                    design[row, number, first + left] += 1 - (along - left)
                    design[row, number, first + left + 1] += along - left
                    first += segments + 1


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


@compiled
def _fit(
    design: Floats,
    moves: Floats,
    bounds: Ints,
    slots: Ints,
    terms: Floats,
    variances: Floats,
    bias: Floats,
    deceptive: Floats,
    weight: Floats,
    baseline: float,
    votes: Floats,
) -> None:
    """Dual coordinate ascent: each row in turn takes back its pull, and finds the best anew."""
    rows, start = len(votes), votes.copy()
    pulls, leverage = np.zeros(rows), np.zeros(rows)
    for bag in range(len(terms)):
        for row in range(rows):
            for term in range(bounds[row, bag, 0], bounds[row, bag, 1]):
                seen = terms[bag, np.uint32(slots[term]), _SEEN]
                terms[bag, np.uint32(slots[term]), _SEEN] = min(seen + 1, _MOST_SEEN_OF_TERM)
    # Rows come in runs of one class, so they are taken in a scattered order.
    order = np.argsort(np.arange(rows) * 0.6180339887 % 1)
    for turn in range(_PASSES):
        for row in order:
            vote, own = start[row], 0.0
            for knot in range(len(moves)):
                vote += moves[knot] * design[row, knot]
                own += design[row, knot] ** 2
            for bag in range(len(terms)):
                vote += _bag_score(bounds, slots, terms, row, bag)
                first, end = bounds[row, bag, 0], bounds[row, bag, 1]
                scale = variances[bag] * _COMMON / max(end - first, 1)
                for term in range(first, first if turn else end):
                    own += scale / (_COMMON + terms[bag, np.uint32(slots[term]), _SEEN])
            leverage[row] = leverage[row] if turn else own
            votes[row] = vote - pulls[row] * leverage[row]
            side = 2 * deceptive[row] - 1
            margin = side * (baseline + bias[0] - pulls[row] * _BIAS_VARIANCE + votes[row])
            reach = weight[row] * (leverage[row] + _BIAS_VARIANCE)
            step = side * weight[row] * _pull(margin, reach) - pulls[row]
            pulls[row] += step
            bias[0] += step * _BIAS_VARIANCE
            for knot in range(len(moves)):
                moves[knot] += step * design[row, knot]
            for bag in range(len(terms)):
                first, end = bounds[row, bag, 0], bounds[row, bag, 1]
                scale = step * variances[bag] * _COMMON / np.sqrt(max(end - first, 1))
                for term in range(first, end):
                    slot = np.uint32(slots[term])
                    terms[bag, slot, _WEIGHT] += scale / (_COMMON + terms[bag, slot, _SEEN])
