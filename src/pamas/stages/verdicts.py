"""Writes the revisions of a verdict."""

import orjson

from pamas.agents.explanation import Explanation
from pamas.records import Verdict
from pamas.state.ledger import Case


def first_verdict(
    post_id: str, case: Case, flagged: bool, why: Explanation, agents: int
) -> Verdict:
    probability = round(case.probability, 6)
    return {
        "id": f"{post_id}#{case.revision}",
        "post_id": post_id,
        "author_id": case.subjects[0],
        "revision": case.revision,
        "cause": "post",
        "action": "flag" if flagged else "pass",
        "verdict": "deceptive" if flagged else "truthful",
        "probability": probability,
        "confidence": probability if flagged else round(1 - probability, 6),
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


def revised_verdict(post_id: str, case: Case, agents: int) -> Verdict:
    """The verdict after a label, or its withdrawal, has turned the case."""
    if not case.labels and case.flag is not None:
        restored: Verdict = orjson.loads(case.flag)
        restored["id"], restored["revision"] = f"{post_id}#{case.revision}", case.revision
        restored["explanation"] += " The label that cleared it was withdrawn."
        return restored

    text = "The label that flagged it was withdrawn."
    if case.labels:
        label = case.labels[-1]
        source = f' ("{label.source}")' if label.source else ""
        text = f"Labelled {label.label} by a moderator{source}."
    flagged = case.stands_flagged
    verdict = first_verdict(post_id, case, flagged, Explanation(text, [], [], 0, 0), agents)
    verdict["action"], verdict["audit"] = "flag" if flagged else "retract", False
    if case.labels:
        verdict["probability"], verdict["confidence"] = float(flagged), 1.0
        verdict["calibrated"] = True
    return verdict
