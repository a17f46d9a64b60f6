"""The trainer's sample of the feed: its latest posts, and a reservoir of those before."""

from random import Random

import numpy as np

from pamas.agents import learning
from pamas.agents.cut import BINS
from pamas.agents.hierarchy import Hierarchy
from pamas.engine.messages import FeedSample
from pamas.state.examples import RECEIPTS, RESERVOIR, SAMPLES, Sample, TrainerState
from pamas.state.features.matrix import unpack
from pamas.state.features.measures import NUMBER_COLUMNS
from pamas.state.posts import decode_post, decode_snapshot
from pamas.state.store import Transaction
from pamas.state.windows import DAY

# In each of the two.
KEPT = 500

_PLACES = list(map(str, range(KEPT)))


def gather(
    feed_sample: FeedSample, state: TrainerState, keep_days: float, transaction: Transaction
) -> None:
    for score, posts in feed_sample.tally.items():
        state.tally[score] = state.tally.get(score, 0) + posts
    for sample in feed_sample.samples[: state.samples_taken + KEPT - state.samples]:
        place, expires = str(state.samples % KEPT), sample.at + keep_days * DAY
        if state.samples >= KEPT:
            _offer(SAMPLES.get(transaction, place), state.samples, keep_days, transaction)
        SAMPLES.put(transaction, place, sample, expires)
        state.samples += 1


def take_in(model: Hierarchy, state: TrainerState, transaction: Transaction) -> None:
    """Tell the model of the posts since its last version."""
    tally = np.zeros(BINS)
    tally[list(state.tally)] = list(state.tally.values())
    new = _since(state.samples_taken, state, transaction)
    values = unpack([decode_snapshot(sample.snapshot).values for sample in new])
    learning.feed_sample(model, tally, values[:, NUMBER_COLUMNS])
    state.tally, state.samples_taken = {}, state.samples


def latest(transaction: Transaction) -> list[Sample]:
    return list(SAMPLES.load(transaction, _PLACES).values())


def remove_authors(
    authors: set[str], at: float, state: TrainerState, transaction: Transaction
) -> None:
    for table in (SAMPLES, RESERVOIR):
        for place, sample in table.load(transaction, _PLACES).items():
            if sample.author in authors:
                table.delete(transaction, place)
                if state.coverage.unlabelled(1):
                    state.mark_stale(at)


def all_unlabelled(transaction: Transaction) -> list[Sample]:
    older = RESERVOIR.load(transaction, _PLACES).values()
    return _unlabelled([*latest(transaction), *older], transaction)


def latest_unlabelled(most: int, state: TrainerState, transaction: Transaction) -> list[Sample]:
    return _unlabelled(_since(state.samples - most, state, transaction)[::-1], transaction)


def _offer(sample: Sample | None, offered: int, keep_days: float, transaction: Transaction) -> None:
    """Each is equally likely to stay, but that a free place is always filled."""
    draw = Random(offered).randrange(offered)
    place = str(draw % KEPT)
    if sample and (draw < KEPT or RESERVOIR.get(transaction, place) is None):
        RESERVOIR.put(transaction, place, sample, sample.at + keep_days * DAY)


def _since(first: int, state: TrainerState, transaction: Transaction) -> list[Sample]:
    numbers = range(max(first, state.samples - KEPT, 0), state.samples)
    return list(SAMPLES.load(transaction, [str(number % KEPT) for number in numbers]).values())


def _unlabelled(samples: list[Sample], transaction: Transaction) -> list[Sample]:
    by_id = {decode_post(sample.post).id: sample for sample in samples}
    labelled = RECEIPTS.load(transaction, by_id)
    return [sample for post_id, sample in by_id.items() if post_id not in labelled]
