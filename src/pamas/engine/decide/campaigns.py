"""What a campaign's notice does to a post, and what the campaign is told in return."""

from pamas.engine.campaigns.tables import CAMPAIGN_KEY
from pamas.engine.decide.findings import decode_finding
from pamas.engine.decide.memberships import ABOVE_TYPICAL, membership_of
from pamas.engine.decide.updates import Docket
from pamas.engine.decide.verdicts import revise
from pamas.engine.messages import Enlisted, Left, Opined, Stop
from pamas.engine.trainer.track_record import evidence_of
from pamas.state.posts import Case, Entry


def apply_notice(docket: Docket, news: Enlisted) -> None:
    post_id, at = news.post_id, news.at
    entry = docket.entries.get(post_id) or Entry()
    if (case := entry.case) is None or entry.post is None:
        leave_campaign(docket, post_id, at)
        return
    docket.touch(post_id, at)
    was_flagged, before = case.stands_flagged, case.membership
    bar = min(docket.cut, docket.model.decision_maker.cut.median + ABOVE_TYPICAL)
    after = case.membership = membership_of(post_id, case, news.notice, bar, docket.agents)
    after.posts, after.speaks = news.notice.posts, news.speaks or bool(before and before.speaks)
    if news.speaks and case.deleted:
        leave_campaign(docket, post_id, at)
    elif news.speaks:
        _refer_for_campaign(docket, entry, case, at)
    if case.labels or case.deleted:
        return
    # A flag that stays is sent again if its campaign comes or goes, since its reasons differ.
    cited, cites = (x.campaign_id if x and x.flagged else None for x in (before, after))
    is_campaigns = not case.deciding_copy or (was_flagged and case.history[-1].cause == "campaign")
    has_other_reason = case.cites_wrongly or (cited != cites and is_campaigns)
    if case.stands_flagged != was_flagged or has_other_reason:
        docket.publish(revise(post_id, case, "campaign", None, docket.agents), at)
    if not after.speaks and case.referral and case.referral.is_uncertain:
        docket.referrer.recall(post_id, case.referral, at)


def leave_campaign(docket: Docket, post_id: str, at: float) -> None:
    docket.out.hops[Stop.CAMPAIGN].append((CAMPAIGN_KEY, Left(at, post_id)))


def tell_campaign(docket: Docket, case: Case, at: float) -> None:
    referral, membership = case.referral, case.membership
    if membership and membership.speaks and referral and referral.finding:
        shift = referral.weight * evidence_of(decode_finding(referral.finding).opinion)
        opined = Opined(at, membership.campaign_id, shift)
        docket.out.hops[Stop.CAMPAIGN].append((CAMPAIGN_KEY, opined))


def _refer_for_campaign(docket: Docket, entry: Entry, case: Case, at: float) -> None:
    if case.referral and case.referral.verdict:
        tell_campaign(docket, case, at)
    else:
        docket.referrer.refer_at_once(entry, case, docket.cut, at)
