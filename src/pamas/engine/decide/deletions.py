"""What a deletion does to a post."""

from pamas.engine.decide.campaigns import leave_campaign
from pamas.engine.decide.updates import Docket
from pamas.engine.decide.verdicts import revise


def apply_deletion(docket: Docket, post_id: str, at: float) -> None:
    if docket.is_erased(post_id, "delete"):
        return
    entry = docket.touch(post_id, at)
    if (case := entry.case) is None:
        entry.early_delete = True
        docket.out.counts["delete", "before_post"] += 1
        return
    docket.out.counts["delete", "repeated" if case.deleted else "applied"] += 1
    was_flagged, case.deleted = case.stands_flagged, True
    if case.referral:
        docket.referrer.recall(post_id, case.referral, at)
        if case.membership and case.membership.speaks and not case.referral.finding:
            leave_campaign(docket, post_id, at)
    if was_flagged:
        docket.publish(revise(post_id, case, "delete", None, docket.agents), at)
