"""Maps the value of each numeric dimension onto its span, as a position from 0 to 1."""

import numpy as np

from pamas.state.compiled import Floats
from pamas.state.features.catalogue import NUMBERS

COLUMN = {name: column for column, name in enumerate(NUMBERS)}

_LOG = np.array([number.log for number in NUMBERS.values()])
_LOW, _HIGH = np.array([number.span for number in NUMBERS.values()]).T


def _warp(values: Floats) -> Floats:
    clipped = np.clip(values, _LOW, _HIGH)
    return np.where(_LOG, np.log(np.where(_LOG, clipped, 1)), clipped)


_START, _WIDTH = _warp(_LOW), _warp(_HIGH) - _warp(_LOW)


def positions_of(values: Floats) -> Floats:
    """Positions of rows of values, with one column per numeric dimension. NaN stays NaN."""
    # Single precision hides the last-digit differences between vectorised logarithms.
    positions: Floats = ((_warp(values) - _START) / _WIDTH).astype(np.float32)
    return positions


def values_at(positions: Floats) -> Floats:
    """The inverse of `positions_of`, within the spans."""
    warped = _START + positions * _WIDTH
    return np.where(_LOG, np.exp(np.where(_LOG, warped, 0)), warped)
