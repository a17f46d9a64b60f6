"""Teaches a hierarchy from the log of examples."""

from collections.abc import Iterable, Iterator, Sequence
from random import Random

import numpy as np

from pamas.agents import learning
from pamas.agents.adaptation import review_if_due
from pamas.agents.hierarchy import Hierarchy
from pamas.settings import Learning
from pamas.state.contents import Contents
from pamas.state.examples import EXAMPLES, Example, Sample, TrainerState
from pamas.state.features import Features, unpack
from pamas.state.ledger import decode_post, decode_snapshot
from pamas.state.store import Draft

_LARGEST_STEP = 500
# While labels are scarce, the scorecards see this many older ones again for each new one. Past
# _SCARCE labels that fades out, as it no longer helps.
_REHEARSALS = 3
_SCARCE = 1000


def train(model: Hierarchy, start: int, log: TrainerState, draft: Draft, how: Learning) -> None:
    """Learn the examples from `start` on, less those that an import or a rollback set aside."""
    for step in _steps(max(start, log.oldest), log):
        if batch := _read(step, model, draft):
            learning.learn(model, batch, how.memory)
            known = range(log.oldest, step.stop)
            count = _REHEARSALS * len(batch.features) * min(1, _SCARCE / model.journal.labels) ** 2
            if again := _read(Random(step.start).choices(known, k=int(count)), model, draft):
                learning.rehearse(model, again)
            if how.adapt:
                review_if_due(model)


def features_of(stored: Sequence[Example | Sample]) -> Features:
    """As they were at verdict time."""
    snapshots = [decode_snapshot(each.snapshot) for each in stored]
    posts = [decode_post(each.post) for each in stored]
    contents = Contents(posts, [snapshot.author_items for snapshot in snapshots])
    return Features(contents, unpack([snapshot.values for snapshot in snapshots]))


def _steps(start: int, log: TrainerState) -> Iterator[range]:
    """Small at first, while each one still changes much."""
    while start < log.logged:
        stop = min(start + min(_LARGEST_STEP, 10 + (start - log.oldest) // 10), log.logged)
        yield range(start, stop)
        start = stop


def _read(numbers: Iterable[int], model: Hierarchy, draft: Draft) -> learning.Batch | None:
    set_aside = model.origin.set_aside
    wanted = [str(n) for n in numbers if not any(start <= n < stop for start, stop in set_aside)]
    examples = [example for example in EXAMPLES.load(draft, wanted).values() if example.weight]
    if not examples:
        return None
    return learning.Batch(
        features_of(examples),
        np.array([example.deceptive for example in examples], float),
        np.array([example.weight for example in examples]),
    )
