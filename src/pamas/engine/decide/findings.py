"""Turns a reviewer's finding into a verdict."""

from math import tanh

import msgspec
import orjson

from pamas.agents.reasons.explanation import BELOW_THE_CUT, Explanation
from pamas.engine.decide.verdicts import first_verdict
from pamas.engine.messages import Finding
from pamas.engine.trainer.track_record import evidence_of
from pamas.records import Judgement, ReviewInfo, Verdict
from pamas.state.posts import Case, Referral, Weight, encode

decode_finding = msgspec.msgpack.Decoder(Finding).decode

_JUDGEMENTS: dict[bool | None, Judgement] = {True: "deceptive", False: "truthful"}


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
