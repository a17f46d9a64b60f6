"""Which of a crowd's posts a campaign's flag is for."""

from collections.abc import Callable, Sequence

import numpy as np

from pamas.engine.campaigns.bystanders import without_bystanders
from pamas.engine.campaigns.dimensions import BACKGROUND, SAMPLE
from pamas.engine.campaigns.lane import Lane
from pamas.engine.campaigns.tables import Crowd, RingKind
from pamas.state.compiled import Ints
from pamas.state.store import Transaction

# When labels turn a crowd, so many of its latest posts are told.
MOST_RECALLED = 5000
_SIGNATURES = 4


class Members:
    def __init__(self, lane_of: Callable[[RingKind], Lane], transaction: Transaction) -> None:
        self._transaction = transaction
        self._lane_of = lane_of

    def of(self, name: str, crowd: Crowd, now: int | None, at: float) -> list[str]:
        """If the post `now` has turned it, those before the sample have been found harmless."""
        lane = self._lane_of(crowd.kind)
        most, now = SAMPLE if now else MOST_RECALLED, now or lane.last
        places = lane.members(int(name[1:], 16), now, at)[-most:]
        return self.among(lane, crowd, places.tolist(), now, at)

    def feed_before(self, lane: Lane, now: int) -> np.ndarray | None:
        """The rows of the posts, of any kind, that came just before this one of the lane's."""
        feed = self._lane_of("copy")
        [place] = feed.places_of([str(lane.ring.rows["post"][now % len(lane.ring.rows)])])
        if place < 0:
            return None
        last, count = feed.ring.rows["number"][place], min(BACKGROUND, feed.ring.span)
        return feed.ring.rows.take(feed.places_at(np.arange(last - count, last)))

    def signatures(self, crowd: Crowd) -> bytes:
        """Of a few of its posts, by which it can be known again."""
        lane = self._lane_of(crowd.kind)
        return bytes(lane.ring.signatures[lane.places_at(crowd.latest[:_SIGNATURES])])

    def latest_keys(self, crowd: Crowd) -> list[str]:
        """The `post_keys` of its sample. Unlike its members, they are found without a search."""
        lane = self._lane_of(crowd.kind)
        return list(map(str, lane.ring.rows["post"][lane.places_at(crowd.latest)].tolist()))

    def among(
        self, lane: Lane, crowd: Crowd, places: Sequence[int], now: int, at: float
    ) -> list[str]:
        chosen: Ints = np.array(places, np.int64)
        if lane.kind == "items" and len(chosen):
            chosen = _with_earlier_ratings(lane, crowd, chosen, now, at)
        return lane.ids_at(without_bystanders(lane, crowd, chosen, now, at), self._transaction)


def _with_earlier_ratings(lane: Lane, crowd: Crowd, places: Ints, now: int, at: float) -> Ints:
    """An account is seen to be like the others only from its third item on."""
    rows = lane.ring.rows
    latest = lane.places_at(crowd.latest if crowd.kind == "items" else [])
    latest = latest[lane.is_current(latest, now, at)]
    authors = rows["author"][places]
    theirs = lane.by_authors(np.concatenate([authors, rows["author"][latest]]), now, at)
    theirs = theirs[~(abs(rows["time"][theirs] - rows["time"][places[-1]]) > lane.ring.window)]
    items, counts = np.unique(rows["item"][theirs], return_counts=True)
    is_shared = np.isin(rows["item"][theirs], items[counts >= 3])
    found = np.union1d(places, theirs[is_shared & np.isin(rows["author"][theirs], authors)])
    return found[np.argsort(rows["number"][found])]
