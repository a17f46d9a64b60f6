"""Teaches a hierarchy from the log of examples."""

from collections.abc import Iterable, Sequence
from random import Random

import numpy as np

from pamas.agents.hierarchy import Hierarchy
from pamas.agents.topology import Topology
from pamas.state.compiled import Floats
from pamas.state.features import Features
from pamas.state.ledger import EXAMPLES, Example
from pamas.state.store import Draft

STEP = 100
# Older examples that the auditors see again for each new one.
REHEARSALS = 1

Scale = tuple[float, float]


def train(
    model: Hierarchy, draft: Draft, new: range, oldest: int, scale: Scale, fresh: bool = False
) -> None:
    """Learn the examples numbered `new`. If `fresh`, the votes recorded with them are ignored."""
    start = new.start
    while start < new.stop:
        # Small steps at first, while each one still changes much.
        step = range(start, min(start + min(STEP, 10 + (start - oldest) // 10), new.stop))
        if examples := _read(draft, step):
            recorded = [{} if fresh else example.votes for example in examples]
            model.learn(*_lesson(examples, scale), recorded)
        earlier = Random(start).choices(range(oldest, step.stop), k=REHEARSALS * len(step))
        if examples := _read(draft, earlier):
            model.rehearse(*_lesson(examples, scale))
        start = step.stop


def refit(topology: Topology, draft: Draft, numbers: range, scale: Scale) -> Hierarchy:
    """A new model from these examples alone."""
    model = Hierarchy(topology)
    train(model, draft, numbers, numbers.start, scale, fresh=True)
    return model


def _read(draft: Draft, numbers: Iterable[int]) -> list[Example]:
    return list(EXAMPLES.load(draft, map(str, numbers)).values())


def _lesson(examples: Sequence[Example], scale: Scale) -> tuple[Features, Floats, Floats]:
    features = Features([e.post for e in examples], [e.context for e in examples], scale)
    return features, np.array([e.deceptive for e in examples], float), np.ones(len(examples))
