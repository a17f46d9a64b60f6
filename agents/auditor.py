"""An agent that sees only its own few dimensions."""

from collections.abc import Sequence
from math import sqrt

import numpy as np

from pamas.agents.calibration import fade
from pamas.agents.scorecard import Scorecard
from pamas.agents.window import WINDOW
from pamas.state.compiled import Floats
from pamas.state.features.matrix import Inputs

_VOTE_MEMORY, _FIRST_SQUARE = 1000, 0.1


class Auditor:
    """Gives evidence as log-odds against the base rate: above 0 says deceptive.

    It is handed `Inputs` that hold its own dimensions, never the post.
    """

    def __init__(self, name: str, dimensions: Sequence[str]) -> None:
        self.name = name
        self.scorecard = Scorecard(dimensions)
        self.dimensions = self.scorecard.dimensions
        # The faded sum of its squared votes, and their faded count.
        self.squares = np.zeros(2)
        # Its column of the window: its votes on the latest labels, NaN where it abstained.
        self.trail = np.full(WINDOW, np.nan, np.float32)

    @property
    def vote_rms(self) -> float:
        """The root mean square of its recent votes."""
        squares, count = self.squares.tolist()
        return sqrt((squares + 5 * _FIRST_SQUARE) / (count + 5))

    def assess(self, inputs: Inputs) -> Floats:
        """Evidence by row and dimension. A row's sum is the vote; its largest part, the reason."""
        return self.scorecard.score(inputs)

    def note_votes(self, squares: float, count: int) -> None:
        """Take in how strong so many votes were."""
        kept, before = fade(_VOTE_MEMORY, count), self.squares.tolist()
        self.squares[:] = before[0] * kept + squares, before[1] * kept + count
