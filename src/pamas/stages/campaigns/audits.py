"""Chooses the large crowds, not suspected and not labelled, that a moderator is asked about."""

from collections.abc import Sequence

from pamas.agents.campaigns.reasons import describe
from pamas.stages.campaigns.members import Members
from pamas.stages.campaigns.touched import Touched
from pamas.stages.messages import AuditCrowd, CrowdGrew, Outbox, Stop
from pamas.state.campaigns.tables import Crowd, Head

LARGE_POSTS = 15

# However many crowds a feed has, there is one question for so many posts, and a few to start with.
_POSTS_PER_AUDIT, _FIRST_AUDITS, _MOST_SAVED = 200, 2, 20
_MOST_CHECKED = 500


def is_open_question(crowd: Crowd) -> bool:
    has_labels = crowd.labels or crowd.deceptive or crowd.truthful
    return not (has_labels or crowd.level or crowd.part_of or crowd.is_audited)


def earn_audits(head: Head, posts: int) -> None:
    head.audit_credit = min(head.audit_credit + posts, _MOST_SAVED * _POSTS_PER_AUDIT)


def audit_crowds(
    grown: Sequence[CrowdGrew], touched: Touched, members: Members, head: Head, out: Outbox
) -> None:
    """The largest go first. One that has to wait is offered again when its size has doubled."""
    at = max(each.at for each in grown)
    found = dict(filter(None, (touched.get(each.campaign_id, at) for each in grown)))
    for name, crowd in sorted(found.items(), key=lambda each: (-each[1].posts, each[0])):
        if head.audit_credit < (1 - _FIRST_AUDITS) * _POSTS_PER_AUDIT:
            return
        if is_open_question(crowd) and (post_ids := members.of(name, crowd, None, at)):
            crowd.is_audited = True
            head.audit_credit -= _POSTS_PER_AUDIT
            latest = post_ids[::-1][:_MOST_CHECKED]
            out.hops[Stop.DECIDE].append((latest[0], AuditCrowd(at, name, describe(crowd), latest)))
