"""What a reviewer's answer does to a post."""

from pamas.engine.decide.campaigns import tell_campaign
from pamas.engine.decide.findings import file_finding
from pamas.engine.decide.labels import grade_review
from pamas.engine.decide.updates import PostUpdates
from pamas.engine.decide.verdicts import record
from pamas.engine.messages import Reviewed
from pamas.engine.trainer.track_record import UNTRIED
from pamas.state.posts import STANDINGS, TRANSCRIPTS, StoredPost


def apply_review(updates: PostUpdates, review: Reviewed) -> None:
    post_id, at, counts = review.post_id, review.at, updates.out.counts
    entry = updates.entries.get(post_id) or StoredPost()
    referral = (case := entry.case) and case.referral
    if not (entry.post and case and referral) or referral.digest != review.digest or case.deleted:
        counts["review", "outdated"] += 1
        return
    if referral.finding:
        counts["review", "repeated"] += 1
        return
    updates.touch(post_id, at)
    if review.transcript:
        TRANSCRIPTS.put(updates.transaction, post_id, review.transcript)
    standing = STANDINGS.get(updates.transaction, review.finding.reviewer) or UNTRIED
    verdict = file_finding(post_id, case, referral, review.finding, standing)
    if verdict is None:
        counts["review", "abstained" if referral.is_uncertain else "checked"] += 1
        return
    tell_campaign(updates, case, at)
    if case.labels:
        counts["review", "after_label"] += 1
        grade_review(updates, post_id, entry.post, case, at)
    elif case.campaign_verdict:
        counts["review", "of_campaign"] += 1
    elif case.deciding_copy:
        counts["review", "of_copy"] += 1
    else:
        counts["review", "upheld" if referral.flagged == bool(case.flag) else "turned"] += 1
        updates.publish(record(verdict, case, "review", None), at)
