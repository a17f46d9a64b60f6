"""Writes verdicts and their revisions."""

import orjson
from msgspec.structs import replace

from pamas.agents.reasons.explanation import BELOW_THE_CUT, Explanation
from pamas.records import Action, Cause, Label, Verdict
from pamas.state.posts import Case, Copy, Revision

_MOST_REVISIONS = 20
_ENDINGS = {
    "delete": "The post was deleted.",
    "erase": "The post's author was erased.",
    "campaign": "The group of posts that it was flagged with is no longer taken for a campaign.",
    "copy": "The label on a near-identical post no longer applies to it.",
}
# The least probability of a flagged copy, and of a cleared repeat's being truthful.
_COPY_CONFIDENCE = 0.95
# A removal ends a flag, but does not say that the post was true.
_LEAST_WHEN_REMOVED = 0.51


def first_verdict(
    post_id: str, case: Case, flagged: bool, why: Explanation, agents: int
) -> Verdict:
    verdict: Verdict = {
        "id": f"{post_id}#0",
        "post_id": post_id,
        "author_id": case.subjects[0],
        "revision": 0,
        "cause": "post",
        "action": "flag" if flagged else "pass",
        "verdict": "deceptive",
        "probability": round(case.probability, 6),
        "confidence": 0.0,
        "calibrated": case.calibrated,
        "explanation": why.text,
        "coordinator_summaries": why.coordinator_summaries,
        "auditor_flags": why.auditor_flags,
        "routing_info": {
            "agents_activated": why.agents_activated,
            "agents_able": why.agents_able,
            "agents_total": agents,
        },
        "audit": case.audited,
        "shown_chance": case.shown_chance,
        "model_version": case.model_version,
    }
    _conclude(verdict)
    return verdict


def copy_verdict(post_id: str, case: Case, copy: Copy, agents: int) -> Verdict:
    """Not yet numbered."""
    if copy.flagged:
        text = f"Near-identical to post {copy.post_id}, which a moderator labelled deceptive."
        told = replace(case, probability=max(case.probability, _COPY_CONFIDENCE), shown_chance=1.0)
    else:
        text = f"Repeats its author's post {copy.post_id}, which a moderator labelled truthful."
        told = replace(case, probability=min(case.probability, 1 - _COPY_CONFIDENCE))
    verdict = first_verdict(post_id, told, copy.flagged, Explanation(text, [], [], 1, 1), agents)
    verdict["audit"], verdict["copy_of"] = False, copy.post_id
    return verdict


def revise(post_id: str, case: Case, cause: Cause, label: Label | None, agents: int) -> Verdict:
    """The next verdict, after a label, a copy's label, a campaign or a removal has turned it."""
    flagged = case.stands_flagged
    action: Action = (
        "flag" if flagged else "retract" if case.history[-1].action == "flag" else "pass"
    )
    if (copy := case.deciding_copy) and not (case.labels or case.deleted):
        verdict = copy_verdict(post_id, case, copy, agents)
        verdict["action"] = action
        return record(verdict, case, cause, label)

    by_models = (case.referral and case.referral.verdict) or (case.flag if flagged else None)
    if (kept := case.campaign_verdict or by_models) and not (case.labels or case.deleted):
        verdict = orjson.loads(kept)
        verdict["action"] = action
        if cause == "label":
            undone = "cleared it" if kept is case.flag else "overruled this"
            verdict["explanation"] += f" The label that {undone} was withdrawn."
        elif cause == "copy":
            verdict["explanation"] += f" {_ENDINGS[cause]}"
        elif not case.campaign_verdict:
            verdict["explanation"] += " Its campaign no longer decides it."
        return record(verdict, case, cause, label)

    text = _ENDINGS.get(cause, "The label that flagged it was withdrawn.")
    is_labelled = bool(case.labels) and not case.deleted
    if is_labelled:
        standing = case.labels[-1]
        source = f' ("{standing.source}")' if standing.source else ""
        text = f"Labelled {standing.label} by a moderator{source}."
    verdict = first_verdict(post_id, case, flagged, Explanation(text, [], [], 0, 0), agents)
    verdict["action"], verdict["audit"] = action, False
    if case.labels:
        verdict["probability"] = float(case.labels[-1].label == "deceptive")
        verdict["calibrated"] = True
    elif case.deleted:
        verdict["probability"] = max(case.history[-1].probability, _LEAST_WHEN_REMOVED)
        verdict["calibrated"] &= verdict["probability"] == round(case.probability, 6)
    return record(verdict, case, cause, label)


def record(verdict: Verdict, case: Case, cause: Cause, label: Label | None) -> Verdict:
    """Make `verdict` the case's next revision."""
    _conclude(verdict)
    is_let_through = verdict["verdict"] == "deceptive" and verdict["action"] != "flag"
    if is_let_through and not case.deleted and BELOW_THE_CUT not in verdict["explanation"]:
        verdict["explanation"] += f" It is {BELOW_THE_CUT}."
    earlier = case.history
    number = earlier[-1].number + 1
    latest = Revision(number, verdict["action"], cause, verdict["probability"], label)
    case.revisions = [earlier[0], *earlier[1:][1 - _MOST_REVISIONS :], latest]
    verdict["id"], verdict["revision"] = f"{verdict['post_id']}#{number}", number
    verdict["cause"], case.cites = cause, verdict.get("copy_of")
    if case.membership:
        verdict["campaign_id"] = case.membership.campaign_id
    return verdict


def _conclude(verdict: Verdict) -> None:
    """The only place that sets `verdict` and `confidence`, so they agree with the other fields."""
    probability = verdict["probability"]
    if verdict["action"] == "flag" or probability > 0.5:
        verdict["verdict"], verdict["confidence"] = "deceptive", probability
    else:
        verdict["verdict"], verdict["confidence"] = "truthful", round(1 - probability, 6)
