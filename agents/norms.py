"""What is typical of each numeric dimension on this feed."""

import numpy as np

from pamas.agents.calibration import fade
from pamas.state.compiled import Floats, Ints
from pamas.state.features.catalogue import NUMBERS
from pamas.state.features.scales import positions_of
from pamas.state.features.traits import BANDS, UNKNOWN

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
        np.add.at(self.sums, (columns, steps), values[rows, columns])
        np.add.at(self.histogram, (columns, steps), 1)

    def typical(self) -> dict[str, float]:
        """For each dimension seen often enough, the mean of the step that holds its median."""
        below = self.histogram.cumsum(axis=1)
        steps = (below < below[:, -1:] / 2).sum(axis=1)
        middle = np.arange(len(steps)), steps
        medians = self.sums[middle] / np.maximum(self.histogram[middle], 1e-9)
        seen = below[:, -1] >= _FEWEST_POSTS
        return {name: m for name, m, ok in zip(NUMBERS, medians.tolist(), seen, strict=True) if ok}

    def shares(self) -> Floats:
        """By dimension and step. While a dimension has been seen little they sum to less than 1."""
        shares: Floats = self.histogram / (
            self.histogram.sum(axis=1, keepdims=True) + _FEWEST_POSTS
        )
        return shares

    def distinctive(self, traits: Ints) -> Ints:
        """Rows of traits, less the numeric ones that most posts have."""
        bands = self.shares().reshape(len(NUMBERS), BANDS, -1).sum(axis=2)
        kept = traits.copy()
        numeric = kept[:, : len(NUMBERS)]
        numeric[bands[np.arange(len(NUMBERS)), numeric - 1] > 0.5] = UNKNOWN
        return kept
