"""An agent that sees only its own few dimensions."""

from collections.abc import Sequence

import numpy as np

from pamas.agents.calibration import fade
from pamas.agents.scorecard import Scorecard
from pamas.agents.window import WINDOW
from pamas.state.compiled import Floats
from pamas.state.features.matrix import Inputs

_LOUDNESS_MEMORY = 1000
_FIRST_LOUDNESS = 0.1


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
        return float(np.sqrt((self.squares[0] + 5 * _FIRST_LOUDNESS) / (self.squares[1] + 5)))

    def assess(self, inputs: Inputs) -> Floats:
        """Evidence by row and dimension. A row's sum is the vote; its largest part, the reason."""
        return self.scorecard.score(inputs)

    def hear_back(self, votes: Floats) -> None:
        """Note how strong its votes were. An abstention is NaN."""
        cast = votes[~np.isnan(votes)]
        self.squares *= fade(_LOUDNESS_MEMORY, len(cast))
        self.squares += float(cast @ cast), len(cast)
