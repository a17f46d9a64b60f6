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
        "author_id": case.author,
        "revision": case.revision,
        "action": "flag" if flagged else "pass",
        "verdict": "deceptive" if flagged else "truthful",
        "probability": probability,
        "confidence": probability if flagged else round(1 - probability, 6),
        "explanation": why.text,
        "coordinator_summaries": why.coordinator_summaries,
        "auditor_flags": why.auditor_flags,
        "routing_info": {
            "agents_activated": why.agents_activated,
            "agents_total": agents,
        },
        "model_version": case.model_version,
    }


def revised_verdict(post_id: str, case: Case, agents: int) -> Verdict:
    """The verdict after a label, or its withdrawal, has turned the case."""
    if case.label is None and case.flag is not None:
        restored: Verdict = orjson.loads(case.flag)
        restored["id"], restored["revision"] = f"{post_id}#{case.revision}", case.revision
        restored["explanation"] += " The label that cleared it was withdrawn."
        return restored

    if case.label is None:
        text = "The label that flagged it was withdrawn."
    else:
        source = f' ("{case.label.source}")' if case.label.source else ""
        text = f"Labelled {case.label.label} by a moderator{source}."
    verdict = first_verdict(
        post_id, case, case.stands_flagged, Explanation(text, [], [], 0), agents
    )
    if not case.stands_flagged:
        verdict["action"] = "retract"
    if case.label is not None:
        verdict["probability"], verdict["confidence"] = float(case.stands_flagged), 1.0
    return verdict
