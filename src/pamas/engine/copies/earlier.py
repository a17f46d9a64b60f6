"""Finds, in the campaign stage's ring, the earlier posts that may be copies of a labelled one."""

from collections.abc import Sequence

import numpy as np

from pamas.engine.campaigns import ring
from pamas.engine.campaigns.index import SimilarityIndex
from pamas.engine.campaigns.sketches import digests
from pamas.engine.campaigns.tables import Head, Signatures
from pamas.engine.copies.register import Search
from pamas.engine.copies.wording import KEYS, short_keys
from pamas.engine.messages import Outbox, Recheck, Stage

# Each new post pays for one recheck, and searches shrink as the debt nears this. So labels on a
# whole flood of variants do not each go through the whole flood.
_MOST_OWED = 50_000
_WATCHED_SECONDS, _MOST_WATCHED = 300, 3000


def find_earlier(
    searches: Sequence[Search], index: SimilarityIndex, head: Head, at: float, out: Outbox
) -> None:
    places = ring.sharing_a_band(
        index.ring,
        ring.as_signatures(short_keys(b"".join(each.keys for each in searches)), "copy"),
        digests([each.post_id for each in searches]),
        np.array([each.author for each in searches], np.int64),
        index.last,
        _MOST_OWED - head.rechecks_owed,
    )
    places = places[index.is_current(places, index.last, at)]
    head.rechecks_owed = min(head.rechecks_owed + len(places), _MOST_OWED)
    for post_id in index.ids[places].tolist():
        out.hops[Stage.DECIDE].append((post_id, Recheck(at, post_id)))


class Stragglers:
    """Watches the latest searches' keys for a while.

    On Kafka, a post may get its verdict before a label is known, yet miss the label's search.
    """

    def __init__(self) -> None:
        self._until: dict[int, float] = {}

    def watch(self, searches: Sequence[Search], at: float) -> None:
        keys = b"".join(each.keys for each in searches if not each.author)
        for key in np.frombuffer(short_keys(keys), "<u4").tolist():
            self._until.pop(key, None)
            self._until[key] = at + _WATCHED_SECONDS
        while len(self._until) > _MOST_WATCHED:
            del self._until[next(iter(self._until))]

    def recheck(self, posts: Signatures, out: Outbox) -> None:
        if not self._until or not (marks := posts.marks.get("copy")):
            return
        until, rows, arrivals = self._until, np.flatnonzero(marks.sizes), posts.rows["at"]
        keys = np.frombuffer(marks.signatures, "<u4").tolist()
        watched = [(rows[n // KEYS], until[key]) for n, key in enumerate(keys) if key in until]
        for row in dict.fromkeys(row for row, end in watched if end > arrivals[row]):
            post_id = posts.ids[row]
            out.hops[Stage.DECIDE].append((post_id, Recheck(float(arrivals[row]), post_id)))
