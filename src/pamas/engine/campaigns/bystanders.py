"""Keeps ordinary people out of a campaign that uses what they use: a site, a handle, a footer."""

from math import isnan

import numpy as np

from pamas.engine.campaigns.dimensions import SAMPLE, YOUNG, Measured
from pamas.engine.campaigns.index import SimilarityIndex
from pamas.engine.campaigns.reasons import measured_of
from pamas.engine.campaigns.tables import LOOSE_KINDS, Crowd
from pamas.state.compiled import Ints

_MOSTLY = 0.7
_ESTABLISHED = 2 * YOUNG
_FEWEST_ESTABLISHED = 8


def is_ordinary(measured: Measured) -> bool:
    """Whether most of a crowd, and more than a few, have older accounts or, ageless, are known."""
    new = measured.newcomer_share if isnan(measured.young_share) else measured.young_share
    return new < 0.5 and (1 - new) * min(measured.posts, SAMPLE) >= _FEWEST_ESTABLISHED


def without_bystanders(
    index: SimilarityIndex, crowd: Crowd, places: Ints, now: int, at: float
) -> Ints:
    """An old account among new ones is more likely the one that they copy, or a passer-by."""
    if crowd.label == "truthful":
        return places
    rows, measured = index.ring.rows, measured_of(crowd)
    is_loose = index.kind in LOOSE_KINDS
    is_unjudged = is_loose and not (crowd.labels and index.kind == crowd.kind)
    if is_unjudged or measured.young_share >= _MOSTLY:
        places = places[~(rows["account_age"][places] > _ESTABLISHED)]
    if is_unjudged or (is_loose and measured.newcomer_share >= _MOSTLY):
        is_regular = np.isnan(rows["account_age"][places]) & (rows["is_newcomer"][places] == 0)
        if is_regular.any():
            # Whoever came with the crowd is no regular for posting in it again.
            latest = index.places_at(crowd.latest if index.kind == crowd.kind else [])
            known = rows.take(np.concatenate([places, latest[index.is_current(latest, now, at)]]))
            came = known["author"][known["is_newcomer"] > 0]
            places = places[~is_regular | np.isin(rows["author"][places], came)]
    return places
