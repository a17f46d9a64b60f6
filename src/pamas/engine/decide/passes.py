"""Says why a post passed. No text is stored for a pass, so its snapshot is judged again."""

from dataclasses import replace

import numpy as np

from pamas.agents.passages import judge_with_passages
from pamas.agents.reasons.explanation import WITHHELD, explain
from pamas.agents.versions.archive import Models
from pamas.engine.budget.controller import Budget
from pamas.settings import Settings
from pamas.state.examples import Example, features_of
from pamas.state.posts import Case, decode_snapshot

# In probability. Other settings, or a release that reads posts differently, can move a score.
_SAME_SCORE = 1e-6
_VOTES_NAMED, _LEAST_VOTE = 3, 0.1


def why_passed(post: bytes, case: Case, models: Models, settings: Settings, budget: Budget) -> str:
    """The reasons of the version that judged it, and never those of another."""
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
