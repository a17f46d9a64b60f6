"""How far a superior trusts each of its subordinates."""

import numpy as np

from pamas.state.compiled import Floats, Ints, compiled

ALPHA = 0.01
LONG_RUN = 2000
_START = 0.25
_START_LABELS = 10
_FLOOR = 0.02
_TRUST, _LONG_RUN_SKILL, _LABELS = range(3)


class Trust:
    """The paper's moving average, w <- (1 - alpha) w + alpha (reflection + long-run performance).

    Both terms measure skill: 1 for a sure and right vote, 0 for a mute one, -1 for a sure and
    wrong one. The average is kept for each class and the two count alike, so that siding with the
    majority earns nothing.
    """

    def __init__(self, members: int) -> None:
        self.record = np.empty((members, 2, 3))
        self.forget()

    def forget(self) -> None:
        self.record[:] = 2 * _START, _START, _START_LABELS

    @property
    def weights(self) -> Floats:
        """From just above 0 to 2; equal at first."""
        weights: Floats = np.maximum(self.record[:, :, _TRUST].mean(axis=1), _FLOOR)
        return weights

    @property
    def factors(self) -> Floats:
        """What each vote is multiplied by. A root, since skill already strengthens votes."""
        factors: Floats = np.sqrt(self.weights / (2 * _START))
        return factors

    @property
    def ranking(self) -> Ints:
        """The members, most trusted first."""
        return np.argsort(-self.weights, kind="stable")

    def learn(self, votes: Floats, deceptive: Floats, weight: Floats) -> None:
        """Update from votes by row and member. An abstention, NaN, changes nothing."""
        _update(self.record, votes, deceptive, weight, ALPHA, LONG_RUN)


@compiled
def _update(
    record: Floats, votes: Floats, deceptive: Floats, weight: Floats, alpha: float, long_run: int
) -> None:
    for row in range(len(votes)):
        side = int(deceptive[row])
        for member in range(len(record)):
            if not np.isnan(votes[row, member]):
                entry = record[member, side]
                reflection = np.tanh((side - 0.5) * votes[row, member])
                entry[_LABELS] = min(entry[_LABELS], long_run) + weight[row]
                share = weight[row] / entry[_LABELS]
                entry[_LONG_RUN_SKILL] += share * (reflection - entry[_LONG_RUN_SKILL])
                pull = 1 - (1 - alpha) ** weight[row]
                entry[_TRUST] += pull * (reflection + entry[_LONG_RUN_SKILL] - entry[_TRUST])
