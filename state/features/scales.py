"""Maps the value of each numeric dimension onto its span, as a position from 0 to 1."""

import numpy as np

from pamas.state.compiled import Bools, Floats, compiled_in_place
from pamas.state.features.catalogue import NUMBERS

COLUMN = {name: column for column, name in enumerate(NUMBERS)}

_LOG = np.array([number.log for number in NUMBERS.values()])
_SPANS = np.array([number.span for number in NUMBERS.values()], float)
_START, _END = np.log(_SPANS.T, out=_SPANS.T.copy(), where=_LOG)


def positions_of(values: Floats) -> Floats:
    """Positions of rows of values, with one column per numeric dimension. NaN stays NaN."""
    # Single precision hides the last-digit differences between processors' logarithms.
    positions = np.empty(values.shape, np.float32)
    _place(np.array(values, float, order="C"), _SPANS, _LOG, _START, _END, positions)
    return positions


def values_at(positions: Floats) -> Floats:
    """The inverse of `positions_of`, within the spans."""
    warped = _START + positions * (_END - _START)
    return np.where(_LOG, np.exp(np.where(_LOG, warped, 0)), warped)


@compiled_in_place
def _place(
    values: Floats, spans: Floats, is_log: Bools, start: Floats, end: Floats, positions: Floats
) -> None:
    for (row, column), value in np.ndenumerate(values):
        if spans[column, 0] < value < spans[column, 1]:
            warped = np.log(value) if is_log[column] else value
            positions[row, column] = (warped - start[column]) / (end[column] - start[column])
        else:
            positions[row, column] = value if np.isnan(value) else value > spans[column, 0]
