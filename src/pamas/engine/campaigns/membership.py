"""Who is in each campaign, and what they and the moderators are told about it."""

from collections import Counter
from collections.abc import Iterable, Sequence
from math import tanh

import numpy as np

from pamas.engine import messages
from pamas.engine.campaigns.index import SimilarityIndex
from pamas.engine.campaigns.reasons import reasons_for
from pamas.engine.campaigns.sketches import post_keys
from pamas.engine.campaigns.tables import CAMPAIGN_KEY, CAMPAIGN_OF, LOOSE_KINDS, MEMBERS, Crowd
from pamas.engine.campaigns.touched import Touched
from pamas.engine.campaigns.weighing import SAMPLE, YOUNG
from pamas.engine.messages import JoinedCampaign, Notice, NotifyMembers, Outbox, Stage
from pamas.records import DAY, Campaign
from pamas.spelling import iso_time
from pamas.state.compiled import Ints

_EXAMPLES, _MOST_LISTED = 5, 1000
_TOLD_AT_ONCE = 2000
# When labels turn a crowd, so many of its latest posts are told.
_MOST_RECALLED = 5000
_MOSTLY = 0.7
_ESTABLISHED = 2 * YOUNG


class CampaignMembers:
    def __init__(self, touched: Touched, out: Outbox) -> None:
        self.touched, self._transaction, self._out = touched, touched.transaction, out
        retention = touched.settings.retention
        self._keep = max(retention.flagged_days, retention.passed_days) * DAY

    def campaign_of_most(self, keys: Sequence[str]) -> str | None:
        counts = Counter(self.campaigns_of(keys).values())
        return next((name for name, count in counts.items() if 2 * count > len(keys)), None)

    def campaigns_of(self, keys: Iterable[str]) -> dict[str, str]:
        return CAMPAIGN_OF.load(self._transaction, keys)

    def add_members(self, name: str, crowd: Crowd, post_ids: Sequence[str], at: float) -> None:
        """Tell those that are in no campaign yet, or in one that this one outranks."""
        keys = dict(zip(post_ids, post_keys(post_ids), strict=True))
        known = self.campaigns_of(keys.values())
        others = {x: self.touched.get(x, at) for x in set(known.values()) - {name}}
        left = {x for x, other in others.items() if not other or _rank(other[1]) < _rank(crowd)}
        fresh = [x for x, key in keys.items() if key not in known or known[key] in left]
        for post_id in fresh:
            if earlier := known.get(keys[post_id]):
                MEMBERS.delete(self._transaction, earlier + post_id)
            MEMBERS.put(self._transaction, name + post_id, True, at + self._keep)
            CAMPAIGN_OF.put(self._transaction, keys[post_id], name, at + self._keep)
        self._tell(name, crowd, fresh, at)

    def notify(self, name: str, crowd: Crowd, at: float, after: str = "") -> None:
        """Tell every member how it now stands, a few thousand at a time."""
        post_ids = MEMBERS.ids_under(self._transaction, name, after, _TOLD_AT_ONCE)
        self._tell(name, crowd, post_ids, at)
        if len(post_ids) == _TOLD_AT_ONCE:
            rest = NotifyMembers(at, name, post_ids[-1] + "\0")
            self._out.hops[Stage.CAMPAIGN].append((CAMPAIGN_KEY, rest))

    def remove(self, post_id: str) -> str | None:
        """The campaign that it was in."""
        [key] = post_keys([post_id])
        if name := CAMPAIGN_OF.get(self._transaction, key):
            CAMPAIGN_OF.delete(self._transaction, key)
            MEMBERS.delete(self._transaction, name + post_id)
        return name

    def replace_representative(
        self, name: str, crowd: Crowd, post_ids: Sequence[str], at: float
    ) -> None:
        """The first of these that is still a member goes for review; failing that, any member."""
        keys = post_keys(post_ids)
        known = self.campaigns_of(keys)
        still = [x for x, key in zip(post_ids, keys, strict=True) if known.get(key) == name]
        crowd.speaker = None
        self._tell(name, crowd, still[:1] or self.members(name, 1), at)

    def members(self, name: str, most: int) -> list[str]:
        return MEMBERS.ids_under(self._transaction, name, "", most)

    def publish(self, name: str, crowd: Crowd) -> None:
        crowd.revision, crowd.published_at = crowd.revision + 1, crowd.posts
        self._out.campaigns.append(self._item(name, crowd, self.members(name, _EXAMPLES)))

    def listing(self, request: messages.ListCampaigns) -> messages.Reply:
        """One by its id, with more of its posts; or the likeliest, those without a label first."""
        most, at, touched = min(request.most, _MOST_LISTED), request.at, self.touched

        def item(name: str, crowd: Crowd, examples: int) -> Campaign:
            post_ids = self.members(name, examples)
            post_ids = post_ids or members_of(touched.indexes[crowd.kind], name, crowd, None, at)
            return self._item(name, crowd, post_ids[:examples])

        if request.campaign_id:
            if found := touched.get(request.campaign_id, at):
                return {"campaigns": [item(*found, most)], "total": 1}
            return {"error": f'there is no campaign "{request.campaign_id}", or it has expired'}
        names = touched.ranked(request.with_crowds, at)
        items = [item(x, crowd, _EXAMPLES) for x in names[:most] if (crowd := touched.read(x, at))]
        return {"campaigns": items, "total": len(names)}

    def _item(self, name: str, crowd: Crowd, examples: list[str]) -> Campaign:
        reasons = reasons_for(crowd, self.touched.examples.auditors)
        return {
            "campaign_id": name,
            "revision": max(0, crowd.revision),
            "status": crowd.label or ("suspected" if crowd.level else "harmless"),
            "probability": round(0.5 + 0.5 * tanh(crowd.log_odds / 2), 6),
            "ties": crowd.ties,
            "posts": crowd.posts,
            "first_at": None if crowd.first_time is None else iso_time(crowd.first_time),
            "last_at": None if crowd.last_time is None else iso_time(crowd.last_time),
            "examples": examples,
            "explanation": reasons.text,
            "auditor_flags": reasons.auditor_flags,
        }

    def _tell(self, name: str, crowd: Crowd, post_ids: Sequence[str], at: float) -> None:
        if not post_ids:
            return
        reasons = reasons_for(crowd, self.touched.examples.auditors)
        notice = Notice(name, crowd.posts, crowd.level > 0, crowd.label, crowd.log_odds, *reasons)
        wants_review = self.touched.settings.review.is_configured and not crowd.labels
        for post_id in post_ids:
            if is_representative := wants_review and crowd.speaker is None:
                [crowd.speaker] = post_keys([post_id])
            joined = JoinedCampaign(at, post_id, notice, is_representative)
            self._out.hops[Stage.DECIDE].append((post_id, joined))


def _rank(crowd: Crowd) -> int:
    """Clearing a popular link does not clear a campaign that uses it, nor the other way round."""
    return 2 if crowd.label == "deceptive" else int(bool(crowd.labels) or crowd.is_campaign)


def members_of(
    index: SimilarityIndex, name: str, crowd: Crowd, now: int | None, at: float
) -> list[str]:
    """If the post `now` has turned it, those before the sample have been found harmless."""
    most, now = SAMPLE if now else _MOST_RECALLED, now or index.last
    return members_among(index, crowd, index.members(name, now, at)[-most:], now, at)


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
