"""What a deletion does to a post."""

from pamas.engine.decide.campaigns import leave_campaign
from pamas.engine.decide.updates import PostUpdates
from pamas.engine.decide.verdicts import revise


def apply_deletion(updates: PostUpdates, post_id: str, at: float) -> None:
    if updates.is_erased(post_id, "delete"):
        return
    entry = updates.touch(post_id, at)
    if (case := entry.case) is None:
        entry.early_delete = True
        updates.out.counts["delete", "before_post"] += 1
        return
    updates.out.counts["delete", "repeated" if case.deleted else "applied"] += 1
    was_flagged, case.deleted = case.stands_flagged, True
    if case.referral:
        updates.referrer.recall(post_id, case.referral, at)
        if case.membership and case.membership.is_representative and not case.referral.finding:
            leave_campaign(updates, post_id, at)
    if was_flagged:
        updates.publish(revise(post_id, case, "delete", None, updates.agents), at)
