"""An agent that sees only its own few dimensions."""

from collections.abc import Sequence

import numpy as np

from pamas.agents.scorecard import Pace, Scorecard
from pamas.state.compiled import Floats
from pamas.state.features import Inputs

PACE = Pace(curve_step=0.1, curve_inertia=1.0, term_step=0.3, term_inertia=0.003)


class Auditor:
    """Gives evidence as log-odds against the base rate: above 0 says deceptive.

    It is handed `Inputs` that hold its own dimensions, never the post.
    """

    def __init__(self, name: str, dimensions: Sequence[str]) -> None:
        self.name = name
        self.scorecard = Scorecard(dimensions, PACE)
        self.scorecard.start_from_priors()
        self.dimensions = self.scorecard.dimensions

    def assess(self, inputs: Inputs) -> Floats:
        """Evidence by row and dimension. A row's sum is the vote; its largest part, the reason."""
        return self.scorecard.score(inputs)

    def learn(self, inputs: Inputs, base: float, deceptive: Floats, weight: Floats) -> None:
        self.scorecard.learn(inputs, np.full(len(deceptive), base), deceptive, weight)
