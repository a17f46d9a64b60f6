"""Which of a crowd's posts a campaign's flag is for. Those who only use what it uses are spared."""

import numpy as np

from pamas.engine.campaigns.index import SimilarityIndex
from pamas.engine.campaigns.tables import LOOSE_KINDS, Crowd, number_of
from pamas.engine.campaigns.weighing import SAMPLE, YOUNG
from pamas.state.compiled import Ints

# When labels turn a crowd, so many of its latest posts are told.
_MOST_RECALLED = 5000
_MOSTLY = 0.7
_ESTABLISHED = 2 * YOUNG


def members_of(
    index: SimilarityIndex, name: str, crowd: Crowd, now: int | None, at: float
) -> list[str]:
    """If the post `now` has turned it, those before the sample have been found harmless."""
    most, now = SAMPLE if now else _MOST_RECALLED, now or index.last
    return members_among(index, crowd, index.members(number_of(name), now, at)[-most:], now, at)


def members_among(
    index: SimilarityIndex, crowd: Crowd, places: Ints, now: int, at: float
) -> list[str]:
    if index.kind == "items" and len(places):
        places = _with_earlier_ratings(index, crowd, places, now, at)
    post_ids: list[str] = index.ids[_without_bystanders(index, crowd, places, now, at)].tolist()
    return post_ids


def _latest(index: SimilarityIndex, crowd: Crowd, now: int, at: float) -> Ints:
    places = index.places_at(crowd.latest if index.kind == crowd.kind else [])
    return places.compress(index.is_current(places, now, at))


def _with_earlier_ratings(
    index: SimilarityIndex, crowd: Crowd, places: Ints, now: int, at: float
) -> Ints:
    """An account is seen to be like the others only from its third item on."""
    rows, latest = index.rows, _latest(index, crowd, now, at)
    authors = rows["author"][places]
    theirs = index.by_authors(np.concatenate([authors, rows["author"][latest]]), now, at)
    theirs = theirs[~(abs(rows["time"][theirs] - rows["time"][places[-1]]) > index.ring.window)]
    items, counts = np.unique(rows["item"][theirs], return_counts=True)
    is_shared = np.isin(rows["item"][theirs], items[counts >= 3])
    found = np.union1d(places, theirs[is_shared & np.isin(rows["author"][theirs], authors)])
    return found[np.argsort(rows["number"][found])]


def _without_bystanders(
    index: SimilarityIndex, crowd: Crowd, places: Ints, now: int, at: float
) -> Ints:
    """An old account among new ones is more likely the one that they copy, or a passer-by."""
    if crowd.label == "truthful":
        return places
    rows, measured, is_loose = index.rows, crowd.measurement, index.kind in LOOSE_KINDS
    is_unjudged = is_loose and not (crowd.labels and index.kind == crowd.kind)
    if is_unjudged or measured.young_share >= _MOSTLY:
        places = places[~(rows["account_age"][places] > _ESTABLISHED)]
    if is_unjudged or (is_loose and measured.newcomer_share >= _MOSTLY):
        is_regular = np.isnan(rows["account_age"][places]) & (rows["is_newcomer"][places] == 0)
        if is_regular.any():
            # Whoever came with the crowd is no regular for posting in it again.
            known = rows.take(np.concatenate([places, _latest(index, crowd, now, at)]))
            came = known["author"][known["is_newcomer"] > 0]
            places = places[~is_regular | np.isin(rows["author"][places], came)]
    return places
