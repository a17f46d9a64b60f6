"""The whole hierarchy, which is the model, and how it judges a batch of posts."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from pamas.agents.auditor import Auditor
from pamas.agents.calibration import sigmoid
from pamas.agents.coordinator import AskAuditor, Coordinator
from pamas.agents.cut import CutPolicy
from pamas.agents.decision_maker import FIRST_SEAT, DecisionMaker
from pamas.agents.memory import Recall
from pamas.agents.norms import FeedHistograms
from pamas.agents.priors import Fallback
from pamas.agents.routing import EVERYONE, Panel, Poll, Sureness, poll
from pamas.agents.term_counts import TermCounts
from pamas.agents.topology import Topology
from pamas.agents.trust import Trust
from pamas.agents.versions.journal import Journal, Origin
from pamas.agents.window import Window
from pamas.state.compiled import Bools, Floats, Ints
from pamas.state.features.matrix import Features
from pamas.state.features.traits import traits_of

# The names under which the decision-maker's evidence is recorded beside the auditors' votes.
OWN_READING, EXPERIENCE = "(own reading)", "(experience)"
# To end a poll of the coordinators, and one of a group. A flag should have all of its reasons.
_SURENESS = Sureness(0.7, 4.2), Sureness(0.8, 4.8)


class Policy(NamedTuple):
    """What an operator can choose about how a model judges."""

    routed: bool = True
    cut: CutPolicy = CutPolicy()


class Passages(NamedTuple):
    """Parts of some posts, which were judged by themselves."""

    # By the row of each post that its passage decided, the passage's row here.
    deciding: dict[int, int]
    # The field that each is in.
    places: Sequence[str]
    features: Features
    ruling: "Scores"
    # The posts that object to words which would be flagged as their own.
    quoting_spam: Ints


@dataclass(frozen=True)
class Scores:
    """The outcome for a batch, with all that is needed to explain it."""

    log_odds: Floats
    # By row, since a budget moves it from post to post.
    cut: Floats
    # Who was asked and what they said. Each group has a row for every post, asked or not.
    top: Poll
    groups: list[Poll]
    # Evidence by row and dimension: each woken auditor's, and the decision-maker's own.
    evidence: dict[str, Floats]
    own: Floats
    # The gains that applied to each row.
    gains: Floats
    recall: Recall
    # By row, the agents that had something to see.
    able: Ints
    # The posts that the priors decided, since labels have not covered their like, and by row and
    # numeric dimension what each prior says.
    by_priors: Bools
    priors: Floats
    passages: Passages | None = None

    @property
    def probability(self) -> Floats:
        return sigmoid(self.log_odds)

    @property
    def flagged(self) -> Bools:
        return self.log_odds > self.cut

    @property
    def woken(self) -> Ints:
        votes = np.hstack([each.votes for each in (self.top, *self.groups)])
        woken: Ints = 1 + np.count_nonzero(~np.isnan(votes), axis=1)
        return woken


class Hierarchy:
    def __init__(self, declared: Topology) -> None:
        self.version = 0
        # What the operator asked for. `topology` is what reviews have made of it.
        self.declared = declared
        self.origin = Origin()
        # Part of the model, so that a version always gives the same verdicts.
        self.sureness = np.array(_SURENESS)
        self.norms = FeedHistograms()
        self.fallback = Fallback()
        self.window = Window()
        self.journal = Journal()
        self.term_counts = TermCounts()
        self.decision_maker = DecisionMaker(len(declared.groups), len(declared.seated))
        self._build(declared, {})

    def rearrange(self, topology: Topology) -> None:
        """Change the auditors and their seats. Those that stay keep all that they have learned."""
        records = np.concatenate([each.trust.record for each in self.coordinators])
        decision_maker, before = self.decision_maker, self.topology
        staying = dict(before.auditors.items() & topology.auditors.items())
        kept = {each.name: each for each in (*self.auditors, *self.reserve) if each.name in staying}
        seats = {name: seat for seat, name in enumerate(before.seated) if name in kept}
        if list(topology.groups) != list(before.groups):
            known, decision_maker.trust = decision_maker.trust.record, Trust(len(topology.groups))
            if list(topology.groups)[: len(known)] == list(before.groups):
                decision_maker.trust.record[: len(known)] = known
        self._build(topology, kept)
        for coordinator in self.coordinators:
            for member, auditor in enumerate(coordinator.auditors):
                if auditor.name in seats:
                    coordinator.trust.record[member] = records[seats[auditor.name]]
        columns = [FIRST_SEAT + seats[name] if name in seats else None for name in topology.seated]
        for gains in decision_maker.gains:
            gains.keep([*range(FIRST_SEAT), *columns])

    def judge(self, features: Features, policy: Policy) -> Scores:
        evidence: dict[str, Floats] = {}

        def ask(auditor: Auditor, rows: Ints) -> Floats:
            parts = auditor.assess(features.inputs(auditor.dimensions, rows))
            evidence[auditor.name] = np.zeros((len(features), len(auditor.dimensions)))
            evidence[auditor.name][rows] = parts
            votes: Floats = parts.sum(axis=1)
            return votes

        decision_maker = self.decision_maker
        gains = decision_maker.gains_for(features)
        context = features.inputs(decision_maker.scorecard.dimensions, np.arange(len(features)))
        own, recall = (
            decision_maker.scorecard.score(context),
            decision_maker.memory.recall(traits_of(features)),
        )
        top, groups, able = self._deliberate(features, gains, own, ask, policy.routed)
        log_odds = decision_maker.decide(gains, top.lead, own.sum(axis=1), recall.evidence)
        priors = self.fallback.assess(features.positions)
        floor = self.fallback.log_odds(priors)
        by_priors, log_odds = floor > log_odds, np.maximum(floor, log_odds)
        cut = np.full(len(features), decision_maker.cut.log_odds(policy.cut))
        return Scores(
            log_odds, cut, top, groups, evidence, own, gains, recall, able, by_priors, priors
        )

    def votes_cast(self, ruling: Scores) -> tuple[tuple[str, ...], Floats]:
        """The decision-maker's and auditors' names, and by row their evidence; NaN if not woken."""
        decision_maker = ruling.own.sum(axis=1), ruling.recall.evidence
        votes = np.column_stack([*decision_maker, *(group.votes for group in ruling.groups)])
        if ruling.passages:
            deciding, theirs = ruling.passages.deciding, self.votes_cast(ruling.passages.ruling)[1]
            votes[list(deciding)] = theirs[list(deciding.values())]
        return (OWN_READING, EXPERIENCE, *self.topology.seated), votes

    def auditor_weights(self, gains: Floats) -> Floats:
        """By row, what each seated auditor's vote is multiplied by in its coordinator's."""
        factors = np.concatenate([each.trust.factors for each in self.coordinators])
        return factors * gains[:, FIRST_SEAT:]

    def seat_trust(self) -> Floats:
        """The factor that trust at both levels puts on each seated auditor's vote."""
        groups = zip(self.coordinators, self.decision_maker.trust.factors, strict=True)
        return np.concatenate([each.trust.factors * factor for each, factor in groups])

    def trust(self) -> dict[str, dict[str, float]]:
        """Trust in each agent, by level and name."""
        coordinators = self.decision_maker.trust.weights.tolist()
        auditors = np.concatenate([each.trust.weights for each in self.coordinators]).tolist()
        return {
            "coordinator": dict(zip(self.topology.groups, coordinators, strict=True)),
            "auditor": dict(zip(self.topology.seated, auditors, strict=True)),
        }

    def _build(self, topology: Topology, veterans: dict[str, Auditor]) -> None:
        self.topology = topology
        by_name = {
            name: veterans.get(name) or Auditor(name, dimensions)
            for name, dimensions in topology.auditors.items()
        }
        self.auditors = [by_name[name] for name in topology.seated]
        self.reserve = [by_name[name] for name in topology.reserve]
        ends = accumulate(map(len, topology.groups.values()))
        self.coordinators = [
            Coordinator(group, [by_name[name] for name in names], slice(end - len(names), end))
            for (group, names), end in zip(topology.groups.items(), ends, strict=True)
        ]

    def _deliberate(
        self, features: Features, gains: Floats, own: Floats, ask: AskAuditor, routed: bool
    ) -> tuple[Poll, list[Poll], Ints]:
        among_coordinators, in_groups = (
            Sureness(*each) if routed else EVERYONE for each in self.sureness.tolist()
        )
        weights = self.auditor_weights(gains)
        panels = [each.panel(features, weights[:, each.seats], own) for each in self.coordinators]
        groups = [
            Poll(np.full(panel.reach.shape, np.nan), np.full(len(features), np.nan))
            for panel in panels
        ]

        def ask_coordinator(index: int, rows: Ints) -> Floats:
            answer = self.coordinators[index].consult(panels[index], rows, ask, in_groups)
            groups[index].votes[rows], groups[index].lead[rows] = answer
            return answer.lead

        able = np.column_stack([(~np.isnan(panel.reach)).sum(axis=1) for panel in panels])
        reach = np.column_stack([np.nansum(panel.reach, axis=1) for panel in panels])
        weights = np.tile(self.decision_maker.trust.factors, (len(features), 1))
        top = poll(
            Panel(weights, np.where(able > 0, weights * reach, np.nan)),
            self.decision_maker.trust.ranking,
            ask_coordinator,
            among_coordinators,
        )
        return top, groups, 1 + (able + (able > 0)).sum(axis=1)
