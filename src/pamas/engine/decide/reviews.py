"""What a reviewer's answer does to a post and its verdict."""

from math import tanh

import msgspec
import orjson

from pamas.agents.reasons.explanation import BELOW_THE_CUT, Explanation
from pamas.engine.decide.campaigns import tell_campaign
from pamas.engine.decide.labels import grade_review
from pamas.engine.decide.updates import PostUpdates
from pamas.engine.decide.verdicts import first_verdict, record
from pamas.engine.messages import Finding, Reviewed
from pamas.engine.trainer.track_record import UNTRIED, evidence_of
from pamas.records import Judgement, ReviewInfo, Verdict
from pamas.state.encoding import encode
from pamas.state.posts import STANDINGS, TRANSCRIPTS, Case, Referral, StoredPost, Weight

_JUDGEMENTS: dict[bool | None, Judgement] = {True: "deceptive", False: "truthful"}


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


def file_finding(
    post_id: str, case: Case, referral: Referral, finding: Finding, standing: Weight
) -> Verdict | None:
    """Note it in `referral`. Returns the verdict, not yet numbered, unless it is an abstention."""
    referral.finding, referral.weight = encode(finding), standing.weight
    opinion = finding.opinion
    if opinion.decision is None:
        return None
    shift = standing.weight * (evidence_of(opinion) - standing.centre)
    # A lukewarm opinion may count for nothing, but never for its opposite.
    log_odds = referral.log_odds + (max(shift, 0) if opinion.decision else min(shift, 0))
    if opinion.is_debunk:
        referral.weight = 1.0
        log_odds = max(referral.log_odds, referral.cut, evidence_of(opinion))
    referral.flagged = flagged = opinion.is_debunk or log_odds > referral.cut
    reviewed = msgspec.structs.replace(
        case,
        probability=0.5 + 0.5 * tanh(log_odds / 2),
        audited=False,
        shown_chance=1.0 if flagged else case.shown_chance,
    )
    standing_flag = orjson.loads(case.flag) if case.flag and flagged else None
    why = _explain(finding, flagged, reviewed.probability, standing_flag)
    verdict = first_verdict(post_id, reviewed, flagged, why, opinion.agents_total)
    if case.flag and not flagged:
        verdict["action"] = "retract"
    if opinion.tokens_saved_pct is not None:
        verdict["routing_info"]["tokens_saved_pct"] = opinion.tokens_saved_pct
    verdict["review"] = describe(post_id, finding, referral.weight)
    referral.verdict = orjson.dumps(verdict)
    return verdict


def describe(post_id: str, finding: Finding, weight: float) -> ReviewInfo:
    opinion, is_own = finding.opinion, finding.post_id == post_id
    info: ReviewInfo = {
        "reviewer": finding.reviewer,
        "verdict": _JUDGEMENTS.get(opinion.decision),
        "confidence": round(opinion.confidence, 6),
        "reason": opinion.reason,
        "weight": round(weight, 4),
        "rounds": opinion.rounds,
        "requests": opinion.requests * is_own,
        "tokens": opinion.tokens * is_own,
        "copy_of": None if is_own else finding.post_id,
    }
    if opinion.evidence:
        info["evidence"] = opinion.evidence
    return info


def _explain(
    finding: Finding, flagged: bool, probability: float, standing_flag: Verdict | None
) -> Explanation:
    """The reviewer's reason is shown only for a verdict that it supports."""
    opinion = finding.opinion
    by = "a trained classifier" if finding.reviewer.startswith("student/") else "language models"
    text = f"A review by {by} found it {_JUDGEMENTS[opinion.decision]}"
    if opinion.is_debunk and opinion.reason:
        text = opinion.reason
    elif not flagged and round(probability, 6) > 0.5:
        text += f". It is {BELOW_THE_CUT}."
    elif opinion.decision != flagged:
        text += ", which was not enough to change the verdict."
    else:
        text += f": {opinion.reason}" if opinion.reason else "."
    return Explanation(
        f"{standing_flag['explanation']} {text}" if standing_flag else text,
        list(opinion.coordinator_summaries),
        standing_flag["auditor_flags"] if standing_flag else [],
        opinion.agents_activated,
        opinion.agents_total,
    )
