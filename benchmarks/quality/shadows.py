"""Other ways to judge, run beside the hierarchy on the very same features and labels."""

from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager
from unittest.mock import patch

import numpy as np

from pamas.agents import learning
from pamas.agents.decision_maker import MEMORY
from pamas.agents.hierarchy import Hierarchy, Policy, Scores
from pamas.agents.priors import prior_curves
from pamas.agents.reasons.cues import FAMILIES, RECALLED, Cues
from pamas.agents.reasons.explanation import influence
from pamas.agents.scorecard import Scorecard, Targets, usual_knots
from pamas.agents.trust import ALPHA
from pamas.state.compiled import Bools, Floats
from pamas.state.features.catalogue import CATALOGUE, NUMBERS
from pamas.state.features.matrix import Features
from tests.support.features import hide

_FLAGS_PROBED = 500
_judge, _learn, _refit = Hierarchy.judge, learning.learn, learning.refit


class Shadows:
    def __init__(self, test_ids: set[str]) -> None:
        # For each way, the score of every test post, in order.
        self.scores: dict[str, list[float]] = defaultdict(list)
        # For flags spread over the test: whether the first reason was the one that mattered most.
        self.faithful: list[bool] = []
        self._test_posts, self._unseen = len(test_ids), set(test_ids)
        self._flat = Scorecard(list(CATALOGUE))
        self._accuracy: dict[str, float] = defaultdict(lambda: 0.5)

    @contextmanager
    def watching(self) -> Iterator[None]:
        def judge(model: Hierarchy, features: Features, policy: Policy) -> Scores:
            ruling = _judge(model, features, policy)
            self._on_posts(model, features, ruling)
            return ruling

        def learn(model: Hierarchy, batch: learning.Batch, remember: bool) -> None:
            for name, signs in self._signs(model, batch.features).items():
                said = signs[: len(batch.deceptive)]
                for right in (said == 2 * batch.deceptive - 1)[said != 0]:
                    self._accuracy[name] += ALPHA * (right - self._accuracy[name])
            _learn(model, batch, remember)
            self._teach_flat(model, batch, model.decision_maker.current_rate.log_odds)

        def refit(model: Hierarchy, batch: learning.Batch, with_gains: bool) -> None:
            _refit(model, batch, with_gains)
            self._flat.forget(prior_curves(model.norms.shares()))
            self._teach_flat(model, batch, model.decision_maker.base_rate.log_odds)

        with (
            patch.object(Hierarchy, "judge", judge),
            patch.multiple(learning, learn=learn, refit=refit),
        ):
            yield

    def _on_posts(self, model: Hierarchy, features: Features, ruling: Scores) -> None:
        # The trainer judges its samples again.
        ids = [post.id for post in features.contents.posts]
        in_test = np.array([post_id in self._unseen for post_id in ids])
        self._unseen.difference_update(ids)
        if not in_test.any():
            return
        everything = features.inputs(self._flat.dimensions, np.arange(len(features)))
        signs = self._signs(model, features)
        scores = {
            "no routing": _judge(model, features, Policy(routed=False)).log_odds,
            "flat": model.decision_maker.base_rate.log_odds + self._flat.score(everything).sum(1),
            "±1 vote": self._weighted(signs, list(model.topology.groups)),
        }
        for name, values in scores.items():
            self.scores[name] += values[in_test].tolist()
        behind = len(self.faithful) / _FLAGS_PROBED < len(self.scores["flat"]) / self._test_posts
        if behind and (ruling.flagged & in_test).any():
            self.faithful += _is_faithful(model, features, ruling, ruling.flagged & in_test)

    def _teach_flat(self, model: Hierarchy, batch: learning.Batch, base: float) -> None:
        inputs = batch.features.inputs(self._flat.dimensions, np.arange(len(batch.deceptive)))
        targets = Targets(batch.deceptive, batch.weight, base, are_labelled=True)
        self._flat.learn(inputs, targets, usual_knots(model.norms.shares()))

    def _signs(self, model: Hierarchy, features: Features) -> dict[str, Floats]:
        """The paper's decisions: 1 for deceptive, -1 for truthful, 0 for an abstention."""
        signs, rows = {}, np.arange(len(features))
        for auditor in model.auditors:
            evidence = auditor.assess(features.inputs(auditor.dimensions, rows)).sum(axis=1)
            said = np.sign(model.decision_maker.base_rate.log_odds + evidence)
            signs[auditor.name] = said * features.known(auditor.dimensions).any(axis=0)
        for group, names in model.topology.groups.items():
            signs[group] = np.sign(self._weighted(signs, list(names)))
        return signs

    def _weighted(self, signs: dict[str, Floats], names: list[str]) -> Floats:
        return np.array([self._accuracy[name] for name in names]) @ [signs[name] for name in names]


def _is_faithful(model: Hierarchy, features: Features, ruling: Scores, chosen: Bools) -> list[bool]:
    """Hide each dimension in turn and judge again, routing and all."""
    rows = chosen.nonzero()[0]
    drops = np.zeros((len(features), len(model.dimensions) + 1))
    read = {*NUMBERS, *(name for auditor in model.auditors for name in auditor.dimensions)}
    for index, name in enumerate(model.dimensions):
        if name in read and (is_known := features.known((name,))[0]).any():
            without = _judge(model, hide(features, name), Policy())
            drops[is_known, index] = (ruling.log_odds - without.log_odds)[is_known]
    recalled = ruling.recall.entry >= 0
    drops[recalled, RECALLED] = (ruling.gains[:, MEMORY] * ruling.recall.evidence)[recalled]
    theirs, signs = ruling.take(rows), np.ones_like(rows)
    maker = Cues(model, features, rows, theirs)
    pooled, cited = drops[rows], influence(model, theirs)[0]
    is_faint = maker.by_cause(pooled, signs)
    maker.by_cause(cited, signs)
    first = cited.argmax(axis=1)
    family = np.arange(drops.shape[1])
    for members in FAMILIES:
        family[members] = members[0]
    # Any dimension of a cause may be the one that speaks for it.
    causes, places = np.where(is_faint, -1, family), np.arange(len(rows))
    is_same: list[bool] = (causes[places, first] == causes[places, pooled.argmax(axis=1)]).tolist()
    return is_same
