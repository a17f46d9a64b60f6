"""Puts one post of a large crowd before a moderator, unless one of them has been there."""

from msgspec.structs import replace

from pamas.agents.reasons.explanation import Explanation
from pamas.engine.decide.updates import PostUpdates
from pamas.engine.decide.verdicts import first_verdict, record
from pamas.engine.messages import AuditCrowd, Stage
from pamas.state.posts import Case, StoredPost, decode_post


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
        audit(updates, example, here[example], request)
    elif remaining or (example and example != first):
        remaining = remaining or [example or ""]
        onward = replace(request, post_ids=remaining, example=example)
        updates.out.hops[Stage.DECIDE].append((remaining[0], onward))


def audit(updates: PostUpdates, post_id: str, case: Case, request: AuditCrowd) -> None:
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
