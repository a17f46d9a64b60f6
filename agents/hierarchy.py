"""The whole hierarchy, which is the model: it judges a batch of posts and learns from labels."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from pamas.agents.auditor import Auditor
from pamas.agents.calibration import sigmoid
from pamas.agents.coordinator import AskAuditor, Coordinator
from pamas.agents.decision_maker import DecisionMaker
from pamas.agents.norms import Norms
from pamas.agents.routing import Poll, poll
from pamas.agents.topology import Topology
from pamas.state.compiled import Bools, Floats, Ints
from pamas.state.features import Features, Inputs


@dataclass(frozen=True)
class Deliberation:
    """Who was asked and what they said. `groups` has a row for every post, asked or not."""

    top: Poll
    groups: list[Poll]


@dataclass(frozen=True)
class Ruling:
    """The outcome for a batch, with all that is needed to explain it."""

    probability: Floats
    flagged: Bools
    deliberation: Deliberation
    # Evidence by row and dimension: each woken auditor's, and the decision-maker's own.
    evidence: dict[str, Floats]
    own: Floats


class Hierarchy:
    def __init__(self, topology: Topology, version: int = 0) -> None:
        self.topology = topology
        self.version = version
        self.coordinators = [
            Coordinator(group, [Auditor(name, topology.auditors[name]) for name in names])
            for group, names in topology.groups.items()
        ]
        self.auditors = [auditor for each in self.coordinators for auditor in each.auditors]
        self.decision_maker = DecisionMaker(len(self.coordinators))
        self.norms = Norms()

    def judge(self, features: Features, routed: bool = True) -> Ruling:
        evidence: dict[str, Floats] = {}

        def ask(auditor: Auditor, rows: Ints) -> Floats:
            parts = auditor.assess(features.inputs(auditor.dimensions, rows))
            evidence[auditor.name] = np.zeros((len(features), len(auditor.dimensions)))
            evidence[auditor.name][rows] = parts
            votes: Floats = parts.sum(axis=1)
            return votes

        deliberation = self._deliberate(features, ask, routed)
        log_odds, own = self.decision_maker.decide(self._context(features), deliberation.top.lead)
        flagged = log_odds > self.decision_maker.cut.log_odds
        return Ruling(sigmoid(log_odds), flagged, deliberation, evidence, own)

    def votes_cast(self, ruling: Ruling) -> list[dict[str, float]]:
        """For each post, the evidence of the auditors that were woken."""
        names = [auditor.name for auditor in self.auditors]
        votes = np.hstack([group.votes for group in ruling.deliberation.groups])
        return [
            {name: vote for name, vote in zip(names, row, strict=True) if vote == vote}
            for row in votes.tolist()
        ]

    def learn(
        self,
        features: Features,
        deceptive: Floats,
        weight: Floats,
        recorded: Sequence[Mapping[str, float]],
    ) -> None:
        """Learn from new labels, at every level.

        Trust and the decision-maker learn from the votes `recorded` at verdict time. Auditors
        that were asleep then vote now, before they see these labels, or they could never earn
        trust.
        """
        votes = {auditor: _votes(auditor, features, recorded) for auditor in self.auditors}

        def ask(auditor: Auditor, rows: Ints) -> Floats:
            return votes[auditor][rows]

        routed = self._deliberate(features, ask, routed=True)
        whole = self._deliberate(features, ask, routed=False)
        self.rehearse(features, deceptive, weight)
        self.decision_maker.learn(self._context(features), routed.top.lead, deceptive, weight)
        self.decision_maker.trust.learn(whole.top.votes, deceptive, weight)
        for coordinator, group in zip(self.coordinators, whole.groups, strict=True):
            coordinator.trust.learn(group.votes, deceptive, weight)
        self.norms.learn(features.values, features.positions, weight * (1 - deceptive))

    def rehearse(self, features: Features, deceptive: Floats, weight: Floats) -> None:
        """Teach the auditors alone, which is safe with labels that they have seen before."""
        base = self.decision_maker.base_rate.log_odds
        for auditor in self.auditors:
            rows = features.has_any(auditor.dimensions).nonzero()[0]
            if len(rows):
                inputs = features.inputs(auditor.dimensions, rows)
                auditor.learn(inputs, base, deceptive[rows], weight[rows])

    def trust(self) -> dict[str, dict[str, float]]:
        """Trust in each agent, by level and name."""
        coordinators = zip(self.topology.groups, self.decision_maker.trust.weights, strict=True)
        weights = np.concatenate([coordinator.trust.weights for coordinator in self.coordinators])
        return {
            "coordinator": {name: float(weight) for name, weight in coordinators},
            "auditor": {a.name: float(w) for a, w in zip(self.auditors, weights, strict=True)},
        }

    def arrays(self) -> dict[str, Floats]:
        """Everything that has been learned, by name. These are the live arrays, not copies."""
        top = self.decision_maker
        arrays: dict[str, Floats] = {
            "trust": top.trust.record,
            "base_rate": top.base_rate.counts,
            "gains": top.gains.values,
            "gains/curvature": top.gains.curvature,
            "curves": top.scorecard.curves,
            "cut": top.cut.histogram,
            "norms": self.norms.histogram,
            "norms/sums": self.norms.sums,
        }
        for coordinator in self.coordinators:
            arrays[f"coordinator/{coordinator.name}/trust"] = coordinator.trust.record
        for auditor in self.auditors:
            arrays[f"auditor/{auditor.name}/curves"] = auditor.scorecard.curves
            arrays[f"auditor/{auditor.name}/terms"] = auditor.scorecard.terms
        return arrays

    def _context(self, features: Features) -> Inputs:
        return features.inputs(self.decision_maker.scorecard.dimensions, np.arange(len(features)))

    def _deliberate(self, features: Features, ask: AskAuditor, routed: bool) -> Deliberation:
        able = [coordinator.able(features) for coordinator in self.coordinators]
        groups = [
            Poll(np.full(who.shape, np.nan), np.zeros(who.shape), np.full(len(who), np.nan))
            for who in able
        ]

        def ask_coordinator(index: int, rows: Ints) -> Floats:
            answer = self.coordinators[index].consult(able[index], rows, ask, routed)
            for whole, part in zip(groups[index], answer, strict=True):
                whole[rows] = part
            return answer.lead

        has_work = np.column_stack([who.any(axis=1) for who in able])
        top = poll(self.decision_maker.trust.weights, has_work, ask_coordinator, routed)
        return Deliberation(top, groups)


def _votes(auditor: Auditor, features: Features, recorded: Sequence[Mapping[str, float]]) -> Floats:
    votes = np.array([cast.get(auditor.name, np.nan) for cast in recorded])
    rows = (np.isnan(votes) & features.has_any(auditor.dimensions)).nonzero()[0]
    if len(rows):
        votes[rows] = auditor.assess(features.inputs(auditor.dimensions, rows)).sum(axis=1)
    return votes
