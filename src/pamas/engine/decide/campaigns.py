"""What campaigns and crowds do to their posts' verdicts, and what they are told in return."""

from math import log, tanh

import msgspec
import orjson
from msgspec.structs import replace

from pamas.agents.reasons.explanation import Explanation
from pamas.engine.campaigns.tables import CAMPAIGN_KEY
from pamas.engine.decide.updates import PostUpdates
from pamas.engine.decide.verdicts import first_verdict, record, revise
from pamas.engine.messages import (
    AuditCrowd,
    CampaignReviewed,
    JoinedCampaign,
    LeftCampaign,
    Notice,
    Stage,
    decode_finding,
)
from pamas.engine.trainer.track_record import evidence_of
from pamas.records import Verdict
from pamas.state.posts import Case, Membership, StoredPost, decode_post

# A post takes this share of its distance below a bar off its campaign's log-odds. The bar is the
# cut, or so far above the feed's median, since where deception is rare all posts score low.
_OWN_SHARE, _ABOVE_TYPICAL = 0.5, 1.0
_SUREST = 1e-9


def apply_notice(updates: PostUpdates, news: JoinedCampaign) -> None:
    post_id, at = news.post_id, news.at
    entry = updates.entries.get(post_id) or StoredPost()
    if (case := entry.case) is None or entry.post is None:
        leave_campaign(updates, post_id, at)
        return
    updates.touch(post_id, at)
    was_flagged, before = case.stands_flagged, case.membership
    bar = min(updates.cut, updates.model.decision_maker.cut.median + _ABOVE_TYPICAL)
    after = case.membership = _membership_of(post_id, case, news.notice, bar, updates.agents)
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
        reviewed = CampaignReviewed(at, membership.campaign_id, shift)
        updates.out.hops[Stage.CAMPAIGN].append((CAMPAIGN_KEY, reviewed))


def _refer_for_campaign(updates: PostUpdates, entry: StoredPost, case: Case, at: float) -> None:
    if case.referral and case.referral.verdict:
        tell_campaign(updates, case, at)
    else:
        updates.referrer.refer_at_once(entry, case, updates.cut, at)


def _membership_of(post_id: str, case: Case, notice: Notice, bar: float, agents: int) -> Membership:
    own = log(max(case.probability, _SUREST) / max(1 - case.probability, _SUREST))
    log_odds = notice.log_odds - _OWN_SHARE * max(bar - own, 0)
    if notice.label:
        flagged = notice.label == "deceptive"
        probability = float(flagged)
    elif notice.is_suspected and (log_odds > 0 or case.flagged_by_models or _is_held(case)):
        flagged, probability = True, max(case.probability, 0.5 + 0.5 * tanh(log_odds / 2))
    else:
        return Membership(notice.campaign_id)

    earlier: Verdict | None = orjson.loads(case.flag) if case.flag and flagged else None
    text = (
        f"{'Part of' if flagged else 'Cleared with'} campaign {notice.campaign_id}: {notice.text}"
    )
    why = Explanation(
        f"{text} {earlier['explanation']}" if earlier else text,
        [{"coordinator": "campaigns", "decision": "deceptive", "key_cue": notice.text}] * flagged,
        notice.auditor_flags * flagged + (earlier["auditor_flags"] if earlier else []),
        len(notice.auditor_flags),
        len(notice.auditor_flags),
    )
    told = msgspec.structs.replace(
        case,
        probability=probability,
        calibrated=bool(notice.label),
        audited=False,
        shown_chance=1.0,
    )
    verdict = first_verdict(post_id, told, flagged, why, agents)
    return Membership(notice.campaign_id, flagged, orjson.dumps(verdict), bool(notice.label))


def _is_held(case: Case) -> bool:
    """A flag stays for as long as the campaign is suspected, though its odds may waver."""
    return bool(case.membership and case.membership.flagged and not case.membership.is_labelled)


def apply_crowd_audit(updates: PostUpdates, request: AuditCrowd) -> None:
    """The request goes from partition to partition, and each strikes off the posts that it has."""
    first, *others = request.post_ids
    cases = {x: (updates.entries.get(x) or StoredPost()).case for x in request.post_ids}
    here = {post_id: case for post_id, case in cases.items() if case}
    if any(map(_has_been_shown, here.values())):
        return
    # An edited post may no longer be like the others.
    fit = (x for x, case in here.items() if not (case.deleted or case.wording))
    example = request.example or next(fit, None)
    remaining = [x for x in others if x not in here]
    if not remaining and example and example in here:
        _audit(updates, example, here[example], request)
    elif remaining or (example and example != first):
        remaining = remaining or [example or ""]
        onward = replace(request, post_ids=remaining, example=example)
        updates.out.hops[Stage.DECIDE].append((remaining[0], onward))


def _audit(updates: PostUpdates, post_id: str, case: Case, request: AuditCrowd) -> None:
    post = updates.entries[post_id].post
    if case.deleted or not post:
        return
    if not updates.budget.allow_extra(
        updates.transaction, decode_post(post).created_at, request.at
    ):
        return
    updates.touch(post_id, request.at)
    case.revisions, case.audited, case.shown_chance = case.history, True, 1.0
    text = (
        f"Not flagged, but shown as an example of crowd {request.campaign_id}: {request.text}. "
        "None of them has been before a moderator, and a label on the crowd settles them all."
    )
    verdict = first_verdict(post_id, case, False, Explanation(text, [], [], 0, 0), updates.agents)
    verdict["probability"] = case.history[-1].probability
    record(verdict, case, "campaign", None)["campaign_id"] = request.campaign_id
    updates.publish(verdict, request.at)
    updates.out.counts["crowd", "audited"] += 1


def _has_been_shown(case: Case) -> bool:
    was_flagged = any(each.action == "flag" for each in case.history)
    return bool(was_flagged or case.audited or case.labels or case.copy)
