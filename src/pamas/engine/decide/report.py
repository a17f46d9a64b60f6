"""All that is known of one post, for `pamas explain`."""

from collections.abc import Callable
from dataclasses import replace
from math import isnan

import msgspec
import numpy as np
import orjson

from pamas.agents.passages import judge_with_passages
from pamas.agents.reasons.explanation import WITHHELD, explain
from pamas.agents.versions.archive import Models
from pamas.engine.budget.controller import Budget
from pamas.engine.decide.reviews import describe
from pamas.engine.messages import Reply, decode_finding
from pamas.records import Account
from pamas.review.methods.transcripts import read_transcript
from pamas.settings import Settings
from pamas.state.blocks import POSTS
from pamas.state.examples import Example, features_of
from pamas.state.features.matrix import unpack
from pamas.state.features.measures import MEASURES
from pamas.state.posts import TRANSCRIPTS, Case, Referral, decode_post, decode_snapshot
from pamas.state.reading.memo import READINGS
from pamas.state.reading.posts import Reading
from pamas.state.store import Transaction

# In probability. Other settings, or a release that reads posts differently, can move a score.
_SAME_SCORE = 1e-6
_VOTES_NAMED, _LEAST_VOTE = 3, 0.1


def post_report(
    post_id: str, transaction: Transaction, why_passed: Callable[[bytes, Case], str]
) -> Reply:
    entry = POSTS.get(transaction, post_id)
    if entry is None or entry.case is None or entry.post is None:
        waiting = "; a label for it is waiting" if entry and entry.early_labels else ""
        return {
            "error": f'post "{post_id}" has not been judged, has expired or was erased{waiting}'
        }
    case, snapshot = entry.case, decode_snapshot(entry.case.snapshot)
    measures = zip(MEASURES, unpack([snapshot.values])[0].tolist(), strict=True)
    post = msgspec.to_builtins(decode_post(entry.post))
    del post["type"]
    scoring = {
        "action": "flag" if case.flag else "pass",
        "probability": round(case.probability, 6),
        "calibrated": case.calibrated,
        "explanation": orjson.loads(case.flag)["explanation"] if case.flag else None,
        "why_passed": None if case.flag else why_passed(entry.post, case),
        "audit": case.audited,
        "shown_chance": case.shown_chance,
        "model_version": case.model_version,
    }
    revisions = [
        {
            "revision": revision.number,
            "action": revision.action,
            "cause": revision.cause,
            "probability": revision.probability,
            "label": revision.label and revision.label.label,
            "source": revision.label and revision.label.source,
        }
        for revision in case.history
    ]
    return {
        "post": post,
        "reading": _as_read(*READINGS.read([entry.post])),
        "deleted": case.deleted,
        "scoring": scoring,
        "features": {name: round(value, 4) for name, value in measures if not isnan(value)},
        "author_items": snapshot.author_items,
        "votes": {name: round(vote, 4) for name, vote in snapshot.votes.items()},
        "revisions": revisions,
        "labels": [{"label": each.label, "source": each.source} for each in case.labels],
        "label": case.labels[-1].label if case.labels else None,
        "campaign_id": case.membership and case.membership.campaign_id,
        "copy_of": case.copy and case.copy.post_id,
        "review": case.referral and _review(post_id, case.referral, transaction),
    }


def _as_read(reading: Reading) -> Reply:
    """The texts that were not read as they were written, and what was found in them."""
    post, author = reading.post, reading.post.author or Account()
    texts = {
        "text": (reading.text, post.text),
        "title": (reading.title, post.title),
        "attached_text": (reading.attached, post.attached_text),
        "quoted_text": (reading.quoted, post.quoted_text),
        "author.name": (reading.name, author.name),
        "author.bio": (reading.bio, author.bio),
    }
    texts |= {
        f"texts.{x}": (reading.own_texts.get(x, ""), y) for x, y in (post.texts or {}).items()
    }
    found = {
        "link_owners": [owner for owner in reading.owners if owner not in reading.contacts],
        "contacts": reading.contacts,
        "in_profile": list(reading.profile_owners),
    }
    changed = {name: read for name, (read, written) in texts.items() if read != (written or "")}
    return changed | {name: each for name, each in found.items() if each}


def _review(post_id: str, referral: Referral, transaction: Transaction) -> Reply:
    if referral.finding is None:
        return {"status": "requested", "transcript": []}
    finding, transcript = decode_finding(referral.finding), TRANSCRIPTS.get(transaction, post_id)
    return {
        "status": "reviewed" if referral.verdict else "abstained",
        **describe(post_id, finding, referral.weight),
        "failure": finding.opinion.failure,
        "votes": {name: round(vote, 4) for name, vote in finding.opinion.votes.items()},
        "transcript": read_transcript(transcript) if transcript else [],
    }


def why_passed(post: bytes, case: Case, models: Models, settings: Settings, budget: Budget) -> str:
    """No text is stored for a pass, so it is judged again by the version that judged it."""
    model = models.load(case.model_version)
    if model.version != case.model_version:
        return _from_votes(case, "is no longer held")
    features = features_of([Example("", post, case.snapshot, False, 1)])
    ruling = judge_with_passages(model, features, settings.policy, settings.rating_scale)
    if abs(ruling.probability[0] - case.probability) > _SAME_SCORE:
        return _from_votes(case, "scores it differently since an upgrade or a change of settings")
    is_withheld = bool(ruling.flagged[0] and budget.per_day)
    if not is_withheld:
        ruling = replace(ruling, cut=np.maximum(ruling.cut, ruling.log_odds))
    [explanation] = explain(model, features, ruling, np.arange(1))
    return f"{WITHHELD} {explanation.text}" if is_withheld else explanation.text


def _from_votes(case: Case, why: str) -> str:
    votes = decode_snapshot(case.snapshot).votes
    sides = []
    for sign, side in ((-1, "truthful"), (1, "deceptive")):
        names = [name for name, vote in votes.items() if sign * vote > _LEAST_VOTE]
        names.sort(key=lambda name: -abs(votes[name]))
        sides.append(f"{', '.join(names[:_VOTES_NAMED]) or 'none'} for {side}")
    return (
        f"Not flagged, at a probability of {case.probability:.1%}. Version {case.model_version} of "
        f"the model judged it, and {why}. Its strongest votes were: {'; '.join(sides)}."
    )
