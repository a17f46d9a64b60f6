"""Turns the arrays of a model of format 1 into today's. It judges ordinary posts as it did."""

import numpy as np
from numpy.typing import NDArray

from pamas.agents.calibration import PRIOR_BASE_RATE, PRIOR_LABELS
from pamas.agents.hierarchy import Hierarchy
from pamas.agents.memory import CAPACITY
from pamas.agents.topology import Topology
from pamas.agents.window import WINDOW
from pamas.state.catalogue import NUMBERS
from pamas.state.traits import BANDS, UNKNOWN

Arrays = dict[str, NDArray[np.generic]]

_NUMBERS, _BASE_RATE, _SURENESS = 39, 0.1, ((1.5, 1.5), (2, 2))
# The built-in auditors that have since been given a dimension.
_GAINED: dict[tuple[str, tuple[str, ...]], str] = {
    ("wording", ("words", "solicitation")): "repeated_phrases",
    ("spelling", ("characters", "shouting")): "disguised_letters",
}
# Beside a term's weight was its sum of squared gradients. About so many posts made one of that.
_POSTS_A_SQUARE = 200


def upgraded(topology: Topology) -> Topology:
    auditors = {
        name: (*reads, _GAINED[name, reads]) if (name, reads) in _GAINED else reads
        for name, reads in topology.auditors.items()
    }
    return Topology(auditors, topology.groups, topology.own)


def is_as_declared(model: Hierarchy, declared: Topology) -> bool:
    """Settings that spell out a built-in auditor as it was still match a converted model."""
    return model.declared in (declared, upgraded(declared))


def fill(model: Hierarchy, arrays: Arrays, old: Arrays, topology: Topology) -> None:
    """Write `old`, which were of `topology`, into `arrays`, which are those of the new `model`."""
    for name, array in arrays.items():
        if name.startswith(("fallback/", "routing/", "correction/")) or name.endswith("/bias"):
            continue
        parts = name.split("/")
        if parts[0] == "scorecard" and len(parts) > 2:
            auditor = "/".join(parts[1:-2])
            reads = sorted(topology.auditors[auditor], key=lambda each: each not in NUMBERS)
            name = f"scorecard/{auditor}/{'+'.join(reads)}/{parts[-1]}"
        values = old["cut/extent" if name == "cut/posts" else name].view(array.dtype)
        if name == "window/bands":
            array[:, :_NUMBERS] = values.reshape(WINDOW, _NUMBERS)
        elif name == "memory/traits":
            added = [_NUMBERS] * (len(NUMBERS) - _NUMBERS)
            array[:] = np.insert(values.reshape(CAPACITY, -1), added, UNKNOWN, axis=1)
        else:
            # New dimensions come last, and keep their priors.
            array.reshape(-1)[: len(values)] = values[: array.size]
    for each in (*model.auditors, *model.reserve):
        seen = each.scorecard.terms[:, :, 1]
        seen[seen > 0] *= _POSTS_A_SQUARE
    shift = PRIOR_LABELS * (_BASE_RATE - PRIOR_BASE_RATE)
    model.decision_maker.base_rate.counts += -shift, shift
    model.sureness[:] = _SURENESS
    # The window tells which patterns the latest labels covered.
    rows = model.window.situations >= 0
    bands = model.window.bands[rows]
    positions = np.where(bands == UNKNOWN, np.nan, (bands - 0.5) / BANDS).astype(np.float32)
    model.fallback.learn(positions, model.window.deceptive[rows])
