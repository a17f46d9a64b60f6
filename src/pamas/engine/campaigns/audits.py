"""Chooses the large crowds, not suspected and not labelled, that a moderator is asked about."""

from collections.abc import Sequence

import numpy as np

from pamas.engine.campaigns.index import SimilarityIndex
from pamas.engine.campaigns.membership import CampaignMembers, members_of
from pamas.engine.campaigns.reasons import describe
from pamas.engine.campaigns.sketches import post_keys
from pamas.engine.campaigns.tables import IMPLIED_BY, LOOSE_KINDS, SHOWN, Crowd, Head
from pamas.engine.messages import AuditCrowd, CrowdGrew, Outbox, Stage

# However many crowds a feed has, there is one question for so many posts, and a few to start with.
_POSTS_PER_AUDIT, _FIRST_AUDITS, _MOST_SAVED = 200, 2, 20
_MOST_CHECKED, _EXAMPLES_KEPT = 500, 40
# A loose tie is asked about if its share of newcomers is so far above that of the feed's latest
# posts. Otherwise it gets only the questions that are left when so many have been saved.
_MORE_NEWCOMERS, _USUAL_POSTS, _KEPT_IN_HAND = 0.3, 1000, 10


def is_open_question(crowd: Crowd) -> bool:
    has_labels = crowd.labels or crowd.deceptive or crowd.truthful
    is_settled = crowd.level or crowd.part_of or crowd.is_audited or crowd.is_commonplace
    return not (has_labels or is_settled)


def earn_audits(head: Head, posts: int) -> None:
    head.audit_credit = min(head.audit_credit + posts, _MOST_SAVED * _POSTS_PER_AUDIT)


def audit_crowds(
    grown: Sequence[CrowdGrew], membership: CampaignMembers, head: Head, out: Outbox
) -> None:
    """Close ties go first, then the largest. One that waits is offered again at twice its size."""
    if head.audit_credit < (1 - _FIRST_AUDITS) * _POSTS_PER_AUDIT:
        return
    touched = membership.touched
    at, usual = max(each.at for each in grown), _newcomer_share(touched.indexes["copy"])
    found = {x.campaign_id: crowd for x in grown if (crowd := touched.read(x.campaign_id, at))}
    shown = SHOWN.get(touched.transaction, "") or []
    for name, crowd in sorted(found.items(), key=_priority):
        least = 1 - _FIRST_AUDITS if _stands_out(crowd, usual) else _KEPT_IN_HAND
        if head.audit_credit < least * _POSTS_PER_AUDIT or not is_open_question(crowd):
            continue
        # Posts with several ties make several crowds, and are one question.
        index = touched.indexes[crowd.kind]
        keys = list(map(str, index.rows["post"][index.places_at(crowd.latest)].tolist()))
        if not set(keys).isdisjoint(shown) or membership.campaign_of_most(keys):
            continue
        if latest := members_of(index, name, crowd, None, at)[::-1][:_MOST_CHECKED]:
            crowd.is_audited, touched.at[name] = True, at
            head.audit_credit -= _POSTS_PER_AUDIT
            shown = [*shown, *post_keys(latest[:1])][-_EXAMPLES_KEPT:]
            SHOWN.put(touched.transaction, "", shown, touched.expiry(crowd, at))
            request = AuditCrowd(at, name, describe(crowd), latest)
            out.hops[Stage.DECIDE].append((latest[0], request))


def _priority(named: tuple[str, Crowd]) -> tuple[int, int, str]:
    name, crowd = named
    return (crowd.kind in LOOSE_KINDS) + (crowd.kind in IMPLIED_BY), -crowd.posts, name


def _stands_out(crowd: Crowd, usual_newcomers: float) -> bool:
    if crowd.kind not in LOOSE_KINDS:
        return True
    measured = crowd.measurement
    return measured.young_share > 0.5 or measured.newcomer_share > usual_newcomers + _MORE_NEWCOMERS


def _newcomer_share(feed: SimilarityIndex) -> float:
    latest = feed.places_at(feed.last - np.arange(min(_USUAL_POSTS, feed.ring.span)))
    known = feed.rows["is_newcomer"][latest]
    known = known[known >= 0]
    return float(known.mean()) if len(known) else 1.0
