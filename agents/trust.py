"""How far a superior trusts each of its subordinates."""

import numpy as np

from pamas.state.compiled import Floats, Ints, compiled_in_place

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
        truthful, deceptive = self.record[:, 0, _TRUST], self.record[:, 1, _TRUST]
        weights: Floats = np.maximum((truthful + deceptive) / 2, _FLOOR)
        return weights

    @property
    def factors(self) -> Floats:
        """What each vote is multiplied by. A root, since skill already strengthens votes."""
        factors: Floats = np.sqrt(self.weights / (2 * _START))
        return factors

    @property
    def ranking(self) -> Ints:
        """The members, most trusted first."""
        return (-self.weights).argsort(kind="stable")

    def learn(self, votes: Floats, deceptive: Floats, weight: Floats) -> None:
        """Update from votes by row and member. An abstention, NaN, changes nothing."""
        _update(self.record, votes, deceptive, weight)


@compiled_in_place
def _update(record: Floats, votes: Floats, deceptive: Floats, weight: Floats) -> None:
    for row in range(len(votes)):
        side, pull = int(deceptive[row]), 1 - (1 - ALPHA) ** weight[row]
        for member in range(len(record)):
            if not np.isnan(votes[row, member]):
                entry = record[member, side]
                reflection = np.tanh((side - 0.5) * votes[row, member])
                entry[_LABELS] = min(entry[_LABELS], LONG_RUN) + weight[row]
                share = weight[row] / entry[_LABELS]
                entry[_LONG_RUN_SKILL] += share * (reflection - entry[_LONG_RUN_SKILL])
                entry[_TRUST] += pull * (reflection + entry[_LONG_RUN_SKILL] - entry[_TRUST])
