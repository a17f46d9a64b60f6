"""Turns the arrays of a model of format 1 into today's. It judges ordinary posts as it did."""

import numpy as np
from numpy.typing import NDArray

from pamas.agents.calibration import PRIOR_BASE_RATE, PRIOR_LABELS
from pamas.agents.hierarchy import Hierarchy
from pamas.agents.memory import CAPACITY
from pamas.agents.topology import DEFAULT_AUDITORS, DEFAULT_GROUPS, Topology
from pamas.agents.window import WINDOW
from pamas.state.features.catalogue import NUMBERS
from pamas.state.features.matrix import BANDS, UNKNOWN

Arrays = dict[str, NDArray[np.generic]]

_NUMBERS, _BASE_RATE, _SURENESS = 39, 0.1, ((1.5, 1.5), (2, 2))
# The built-in auditors that have since been given a dimension.
_GAINED: dict[tuple[str, tuple[str, ...]], str] = {
    ("wording", ("words", "solicitation")): "repeated_phrases",
    ("spelling", ("characters", "shouting")): "disguised_letters",
    ("reputation", ("author_labels", "author_posts")): "habitual_posts_1h",
}
_ADDED_GROUP = "epsilon"
_ADDED_ARRAYS = "fallback/", "routing/", "correction/", "term_counts/"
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
    return model.declared == declared or model.declared == _extended(upgraded(declared))


def add_new_auditors(model: Hierarchy) -> None:
    """They have no say until labels give them one."""
    if (declared := _extended(model.declared)) != model.declared:
        model.declared = declared
        model.rearrange(_with_added_group(model.topology))


def _extended(declared: Topology) -> Topology:
    """Groups of the operator's own making stay as they are."""
    earlier = {name: each for name, each in DEFAULT_GROUPS.items() if name != _ADDED_GROUP}
    starts = {name: each[: len(earlier.get(name, ()))] for name, each in declared.groups.items()}
    is_free = declared.auditors.keys().isdisjoint(DEFAULT_GROUPS[_ADDED_GROUP])
    return _with_added_group(declared) if starts == earlier and is_free else declared


def _with_added_group(topology: Topology) -> Topology:
    names = DEFAULT_GROUPS[_ADDED_GROUP]
    auditors = topology.auditors | {name: DEFAULT_AUDITORS[name] for name in names}
    return Topology(auditors, topology.groups | {_ADDED_GROUP: names}, topology.own)


def fill(model: Hierarchy, arrays: Arrays, old: Arrays, topology: Topology) -> None:
    """Write `old`, which were of `topology`, into `arrays`, which are those of the new `model`."""
    for name, array in arrays.items():
        if name.startswith(_ADDED_ARRAYS) or name.endswith("/bias"):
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
    for card in model.scorecards:
        seen = card.terms[:, :, 1]
        seen[seen > 0] *= _POSTS_A_SQUARE
        # Its labels have already taught it what regulars are like.
        card.curves[[name == "habitual_posts_1h" for name in card.numbers]] = 0
    shift = PRIOR_LABELS * (_BASE_RATE - PRIOR_BASE_RATE)
    model.decision_maker.base_rate.counts += -shift, shift
    model.sureness[:] = _SURENESS
    # The window tells which patterns the latest labels covered.
    rows = model.window.situations >= 0
    bands = model.window.bands[rows]
    positions = np.where(bands == UNKNOWN, np.nan, (bands - 0.5) / BANDS).astype(np.float32)
    model.fallback.learn(positions, model.window.deceptive[rows])
