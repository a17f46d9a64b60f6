"""What is typical of each numeric dimension, for explanations to compare with."""

import numpy as np

from pamas.state.catalogue import NUMBERS
from pamas.state.compiled import Floats

_STEPS = 32
_MEMORY = 20_000
_MIN_POSTS = 20


class Norms:
    """A fading histogram of each dimension over the posts labelled truthful."""

    def __init__(self) -> None:
        self.histogram = np.zeros((len(NUMBERS), _STEPS + 1))
        self.sums = np.zeros_like(self.histogram)

    def learn(self, values: Floats, positions: Floats, weight: Floats) -> None:
        rows, columns = np.nonzero(~np.isnan(positions))
        steps = np.rint(positions[rows, columns] * _STEPS).astype(int)
        fade = (1 - 1 / _MEMORY) ** len(positions)
        self.histogram *= fade
        self.sums *= fade
        np.add.at(self.sums, (columns, steps), weight[rows] * values[rows, columns])
        np.add.at(self.histogram, (columns, steps), weight[rows])

    def typical(self) -> dict[str, float]:
        """For each dimension seen often enough, the mean of the step that holds its median."""
        below = self.histogram.cumsum(axis=1)
        steps = (below < below[:, -1:] / 2).sum(axis=1)
        middle = np.arange(len(steps)), steps
        medians = self.sums[middle] / np.maximum(self.histogram[middle], 1e-9)
        seen = below[:, -1] >= _MIN_POSTS
        return {name: m for name, m, ok in zip(NUMBERS, medians.tolist(), seen, strict=True) if ok}
