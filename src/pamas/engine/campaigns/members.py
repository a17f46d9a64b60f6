"""Which of a crowd's posts a campaign's flag is for."""

from collections.abc import Callable, Sequence

import numpy as np

from pamas.engine.campaigns.bystanders import without_bystanders
from pamas.engine.campaigns.dimensions import BACKGROUND, SAMPLE
from pamas.engine.campaigns.index import SimilarityIndex
from pamas.engine.campaigns.tables import Crowd, RingKind
from pamas.state.compiled import Ints
from pamas.state.store import Transaction

# When labels turn a crowd, so many of its latest posts are told.
MOST_RECALLED = 5000
_SIGNATURES = 4


class Members:
    def __init__(
        self, index_of: Callable[[RingKind], SimilarityIndex], transaction: Transaction
    ) -> None:
        self._transaction = transaction
        self._lane_of = index_of

    def of(self, name: str, crowd: Crowd, now: int | None, at: float) -> list[str]:
        """If the post `now` has turned it, those before the sample have been found harmless."""
        index = self._lane_of(crowd.kind)
        most, now = SAMPLE if now else MOST_RECALLED, now or index.last
        places = index.members(int(name[1:], 16), now, at)[-most:]
        return self.among(index, crowd, places.tolist(), now, at)

    def feed_before(self, index: SimilarityIndex, now: int) -> np.ndarray | None:
        """The rows of the posts, of any kind, that came just before this one of the index's."""
        feed = self._lane_of("copy")
        [place] = feed.places_of([str(index.ring.rows["post"][now % len(index.ring.rows)])])
        if place < 0:
            return None
        last, count = feed.ring.rows["number"][place], min(BACKGROUND, feed.ring.span)
        return feed.ring.rows.take(feed.places_at(np.arange(last - count, last)))

    def signatures(self, crowd: Crowd) -> bytes:
        """Of a few of its posts, by which it can be known again."""
        index = self._lane_of(crowd.kind)
        return bytes(index.ring.signatures[index.places_at(crowd.latest[:_SIGNATURES])])

    def latest_keys(self, crowd: Crowd) -> list[str]:
        """The `post_keys` of its sample. Unlike its members, they are found without a search."""
        index = self._lane_of(crowd.kind)
        return list(map(str, index.ring.rows["post"][index.places_at(crowd.latest)].tolist()))

    def among(
        self, index: SimilarityIndex, crowd: Crowd, places: Sequence[int], now: int, at: float
    ) -> list[str]:
        chosen: Ints = np.array(places, np.int64)
        if index.kind == "items" and len(chosen):
            chosen = _with_earlier_ratings(index, crowd, chosen, now, at)
        return index.ids_at(without_bystanders(index, crowd, chosen, now, at), self._transaction)


def _with_earlier_ratings(
    index: SimilarityIndex, crowd: Crowd, places: Ints, now: int, at: float
) -> Ints:
    """An account is seen to be like the others only from its third item on."""
    rows = index.ring.rows
    latest = index.places_at(crowd.latest if crowd.kind == "items" else [])
    latest = latest[index.is_current(latest, now, at)]
    authors = rows["author"][places]
    theirs = index.by_authors(np.concatenate([authors, rows["author"][latest]]), now, at)
    theirs = theirs[~(abs(rows["time"][theirs] - rows["time"][places[-1]]) > index.ring.window)]
    items, counts = np.unique(rows["item"][theirs], return_counts=True)
    is_shared = np.isin(rows["item"][theirs], items[counts >= 3])
    found = np.union1d(places, theirs[is_shared & np.isin(rows["author"][theirs], authors)])
    return found[np.argsort(rows["number"][found])]
