"""What is typical of each numeric dimension on this feed."""

from math import isnan

import numpy as np

from pamas.agents.calibration import fade
from pamas.state.compiled import Floats, Ints, compiled
from pamas.state.features.catalogue import NUMBERS
from pamas.state.features.matrix import BANDS, UNKNOWN
from pamas.state.features.scales import positions_of

STEPS = 6 * BANDS
_MEMORY = 5000
_FEWEST_POSTS = 20


class FeedHistograms:
    """A fading histogram of each dimension over a sample of all posts, labelled or not."""

    def __init__(self) -> None:
        self.histogram = np.zeros((len(NUMBERS), STEPS))
        self.sums = np.zeros_like(self.histogram)

    def learn(self, values: Floats) -> None:
        positions = positions_of(values)
        rows, columns = np.nonzero(~np.isnan(positions))
        steps = np.minimum(positions[rows, columns] * STEPS, STEPS - 1).astype(int)
        self.histogram *= fade(_MEMORY, len(values))
        self.sums *= fade(_MEMORY, len(values))
        np.add.at(self.sums.ravel(), columns * STEPS + steps, values[rows, columns].astype(float))
        np.add.at(self.histogram.ravel(), columns * STEPS + steps, 1.0)

    def medians(self) -> Floats:
        """By dimension, the mean of the step that holds its median; NaN if it is seldom seen."""
        return _medians(self.histogram, self.sums)

    def typical(self) -> dict[str, float]:
        pairs = zip(NUMBERS, self.medians().tolist(), strict=True)
        return {name: median for name, median in pairs if not isnan(median)}

    def shares(self) -> Floats:
        """By dimension and step. While a dimension has been seen little they sum to less than 1."""
        seen: Floats = self.histogram.sum(axis=1, keepdims=True)
        return self.histogram / (seen + _FEWEST_POSTS)

    def distinctive(self, traits: Ints) -> Ints:
        """Rows of traits, less the numeric ones that most posts have."""
        bands = self.shares().reshape(len(NUMBERS), BANDS, -1).sum(axis=2)
        kept = traits.copy()
        numeric = kept[:, : len(NUMBERS)]
        numeric[bands[np.arange(len(NUMBERS)), numeric - 1] > 0.5] = UNKNOWN
        return kept


@compiled
def _medians(histogram: Floats, sums: Floats) -> Floats:
    medians = np.full(len(sums), np.nan)
    for column, counts in enumerate(histogram):
        step, below, total = 0, counts[0], counts.sum()
        while below < total / 2:
            step, below = step + 1, below + counts[step + 1]
        if total >= _FEWEST_POSTS:
            medians[column] = sums[column, step] / counts[step]
    return medians
