"""What a campaign's notice does to a post, and what the campaign is told in return."""

from pamas.engine.campaigns.tables import CAMPAIGN_KEY
from pamas.engine.decide.findings import decode_finding
from pamas.engine.decide.memberships import ABOVE_TYPICAL, membership_of
from pamas.engine.decide.updates import PostUpdates
from pamas.engine.decide.verdicts import revise
from pamas.engine.messages import CampaignReviewed, JoinedCampaign, LeftCampaign, Stage
from pamas.engine.trainer.track_record import evidence_of
from pamas.state.posts import Case, StoredPost


def apply_notice(updates: PostUpdates, news: JoinedCampaign) -> None:
    post_id, at = news.post_id, news.at
    entry = updates.entries.get(post_id) or StoredPost()
    if (case := entry.case) is None or entry.post is None:
        leave_campaign(updates, post_id, at)
        return
    updates.touch(post_id, at)
    was_flagged, before = case.stands_flagged, case.membership
    bar = min(updates.cut, updates.model.decision_maker.cut.median + ABOVE_TYPICAL)
    after = case.membership = membership_of(post_id, case, news.notice, bar, updates.agents)
    after.posts, after.is_representative = (
        news.notice.posts,
        news.is_representative or bool(before and before.is_representative),
    )
    if news.is_representative and case.deleted:
        leave_campaign(updates, post_id, at)
    elif news.is_representative:
        _refer_for_campaign(updates, entry, case, at)
    if case.labels or case.deleted:
        return
    # A flag that stays is sent again if its campaign comes or goes, since its reasons differ.
    cited, cites = (x.campaign_id if x and x.flagged else None for x in (before, after))
    is_campaigns = not case.deciding_copy or (was_flagged and case.history[-1].cause == "campaign")
    has_other_reason = case.cites_wrongly or (cited != cites and is_campaigns)
    if case.stands_flagged != was_flagged or has_other_reason:
        updates.publish(revise(post_id, case, "campaign", None, updates.agents), at)
    if not after.is_representative and case.referral and case.referral.is_uncertain:
        updates.referrer.recall(post_id, case.referral, at)


def leave_campaign(updates: PostUpdates, post_id: str, at: float) -> None:
    updates.out.hops[Stage.CAMPAIGN].append((CAMPAIGN_KEY, LeftCampaign(at, post_id)))


def tell_campaign(updates: PostUpdates, case: Case, at: float) -> None:
    referral, membership = case.referral, case.membership
    if membership and membership.is_representative and referral and referral.finding:
        shift = referral.weight * evidence_of(decode_finding(referral.finding).opinion)
        opined = CampaignReviewed(at, membership.campaign_id, shift)
        updates.out.hops[Stage.CAMPAIGN].append((CAMPAIGN_KEY, opined))


def _refer_for_campaign(updates: PostUpdates, entry: StoredPost, case: Case, at: float) -> None:
    if case.referral and case.referral.verdict:
        tell_campaign(updates, case, at)
    else:
        updates.referrer.refer_at_once(entry, case, updates.cut, at)
