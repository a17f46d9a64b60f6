"""Teaches a hierarchy from the log of examples."""

from collections.abc import Iterable, Iterator
from random import Random
from typing import NamedTuple

import numpy as np

from pamas.agents.hierarchy import Hierarchy
from pamas.agents.topology import Topology
from pamas.state.compiled import Floats
from pamas.state.contents import Contents
from pamas.state.features import Features
from pamas.state.ledger import EXAMPLES, TrainerState, decode_post, decode_snapshot
from pamas.state.store import Draft

LARGEST_STEP = 500
# While labels are scarce, the auditors see this many older ones again for each new one. Past
# SCARCE labels that fades out, as it no longer helps.
REHEARSALS = 3
SCARCE = 1000


class _Lesson(NamedTuple):
    features: Features
    deceptive: Floats
    weight: Floats
    votes: list[dict[str, float]]


def train(model: Hierarchy, draft: Draft, log: TrainerState) -> None:
    """Learn the examples that await a version."""
    for step in _steps(log.learned, log):
        if lesson := _read(step, draft, log):
            model.learn(*lesson)
        _rehearse(model, step, draft, log)


def refit(topology: Topology, draft: Draft, log: TrainerState) -> Hierarchy:
    """A new model from the examples that still stand. The votes of earlier models play no part."""
    model = Hierarchy(topology)
    for step in _steps(log.oldest, log):
        if lesson := _read(step, draft, log):
            model.learn(*lesson._replace(votes=[{}] * len(lesson.votes)))
        _rehearse(model, step, draft, log)
    return model


def _steps(start: int, log: TrainerState) -> Iterator[range]:
    """Small at first, while each one still changes much."""
    while start < log.logged:
        stop = min(start + min(LARGEST_STEP, 10 + (start - log.oldest) // 10), log.logged)
        yield range(start, stop)
        start = stop


def _rehearse(model: Hierarchy, step: range, draft: Draft, log: TrainerState) -> None:
    known = range(log.oldest, step.stop)
    count = int(REHEARSALS * len(step) * min(1, SCARCE / len(known)) ** 2)
    if lesson := _read(Random(step.start).choices(known, k=count), draft, log):
        model.rehearse(lesson.features, lesson.deceptive, lesson.weight)


def _read(numbers: Iterable[int], draft: Draft, log: TrainerState) -> _Lesson | None:
    """Those of the examples that still stand. The others are deleted as they are met."""
    posts, snapshots, deceptive = [], [], []
    for number, example in EXAMPLES.load(draft, map(str, numbers)).items():
        post = decode_post(example.post)
        if post.id in log.superseded and int(number) < log.superseded[post.id]:
            EXAMPLES.delete(draft, number)
        else:
            posts.append(post)
            snapshots.append(decode_snapshot(example.snapshot))
            deceptive.append(example.deceptive)
    if not posts:
        return None
    contents = Contents(posts, [snapshot.author_items for snapshot in snapshots])
    features = Features.unpacked(contents, [snapshot.values for snapshot in snapshots])
    votes = [snapshot.votes for snapshot in snapshots]
    return _Lesson(features, np.array(deceptive, float), np.ones(len(posts)), votes)
