"""The trainer's sample of the feed: its latest posts, and a reservoir of those before."""

from random import Random

import numpy as np

from pamas.agents import learning
from pamas.agents.cut import BINS
from pamas.agents.hierarchy import Hierarchy
from pamas.engine.messages import FeedSample
from pamas.records import DAY
from pamas.state.examples import RECEIPTS, RESERVOIR, SAMPLES, Sample, TrainerState
from pamas.state.features.matrix import unpack
from pamas.state.features.measures import NUMBER_COLUMNS
from pamas.state.posts import decode_post, decode_snapshot
from pamas.state.store import Transaction

# In each of the two.
KEPT = 500

_PLACES = list(map(str, range(KEPT)))


class Samples:
    def __init__(self, state: TrainerState, transaction: Transaction, keep_days: float) -> None:
        self._state, self._transaction, self._keep = state, transaction, keep_days * DAY

    def gather(self, feed_sample: FeedSample) -> None:
        state = self._state
        for score, posts in feed_sample.tally.items():
            state.tally[score] = state.tally.get(score, 0) + posts
        for sample in feed_sample.samples[: state.samples_taken + KEPT - state.samples]:
            place = _PLACES[state.samples % KEPT]
            if state.samples >= KEPT:
                self._offer(place)
            SAMPLES.put(self._transaction, place, sample, sample.at + self._keep)
            state.samples += 1

    def take_in(self, model: Hierarchy) -> None:
        """Tell the model of the posts since its last version."""
        state, tally = self._state, np.zeros(BINS)
        tally[list(state.tally)] = list(state.tally.values())
        snapshots = [decode_snapshot(each.snapshot) for each in self._since(state.samples_taken)]
        learning.feed_sample(model, tally, unpack([x.values for x in snapshots])[:, NUMBER_COLUMNS])
        state.tally, state.samples_taken = {}, state.samples

    def remove_authors(self, authors: set[str], at: float) -> None:
        for table in (SAMPLES, RESERVOIR):
            for place, sample in table.load(self._transaction, _PLACES).items():
                if sample.author in authors:
                    table.delete(self._transaction, place)
                    if self._state.coverage.unlabelled(1):
                        self._state.mark_stale(at)

    def latest(self) -> list[Sample]:
        return list(SAMPLES.load(self._transaction, _PLACES).values())

    def unlabelled(self, most: int = 2 * KEPT) -> list[Sample]:
        """Among the latest so many. More than are kept of those takes in the reservoir too."""
        if most > KEPT:
            samples = [*self.latest(), *RESERVOIR.load(self._transaction, _PLACES).values()]
        else:
            samples = self._since(self._state.samples - most)[::-1]
        by_id = {decode_post(sample.post).id: sample for sample in samples}
        labelled = RECEIPTS.load(self._transaction, by_id)
        return [sample for post_id, sample in by_id.items() if post_id not in labelled]

    def _offer(self, outgoing: str) -> None:
        """Each is equally likely to stay, but that a free place is always filled."""
        draw = Random(self._state.samples).randrange(self._state.samples)
        stays = draw < KEPT or RESERVOIR.get(self._transaction, _PLACES[draw % KEPT]) is None
        if stays and (sample := SAMPLES.get(self._transaction, outgoing)):
            RESERVOIR.put(self._transaction, _PLACES[draw % KEPT], sample, sample.at + self._keep)

    def _since(self, first: int) -> list[Sample]:
        numbers = range(max(first, self._state.samples - KEPT, 0), self._state.samples)
        return list(SAMPLES.load(self._transaction, [_PLACES[n % KEPT] for n in numbers]).values())
