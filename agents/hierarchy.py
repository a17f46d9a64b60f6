"""The whole hierarchy, which is the model, and how it judges a batch of posts."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from pamas.agents.auditor import Auditor
from pamas.agents.calibration import sigmoid
from pamas.agents.coordinator import Coordinators, Deliberation
from pamas.agents.cut import CutPolicy
from pamas.agents.decision_maker import FIRST_SEAT, DecisionMaker
from pamas.agents.memory import Recall
from pamas.agents.norms import FeedHistograms
from pamas.agents.priors import Fallback
from pamas.agents.routing import EVERYONE, Sureness
from pamas.agents.scorecard import Scorecard
from pamas.agents.term_counts import TermCounts
from pamas.agents.topology import Topology
from pamas.agents.trust import Trust
from pamas.agents.versions.journal import Journal, Origin
from pamas.agents.window import Window
from pamas.state.compiled import Bools, Floats, Ints
from pamas.state.features.catalogue import BAGS, NUMBERS
from pamas.state.features.matrix import Features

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
    polls: Deliberation
    # The decision-maker's own evidence, by row and numeric dimension.
    own: Floats
    # The gains that applied to each row.
    gains: Floats
    recall: Recall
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
        leads, votes = self.polls.leads, self.polls.votes
        woken: Ints = 1 + (leads == leads).sum(axis=1) + (votes == votes).sum(axis=1)
        return woken

    def take(self, rows: Ints) -> "Scores":
        """Those of these rows, without their passages."""
        polls = Deliberation._make([each[rows] for each in self.polls])
        recall = Recall._make([each[rows] for each in self.recall])
        arrays = {name: x[rows] for name, x in vars(self).items() if isinstance(x, np.ndarray)}
        return Scores(polls=polls, recall=recall, passages=None, **arrays)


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

    @property
    def scorecards(self) -> list[Scorecard]:
        """The decision-maker's, the seated auditors', and then the reserve's."""
        return [self.decision_maker.scorecard, *(x.scorecard for x in self.auditors + self.reserve)]

    def rearrange(self, topology: Topology) -> None:
        """Change the auditors and their seats. Those that stay keep all that they have learned."""
        decision_maker, before, trust = self.decision_maker, self.topology, self.coordinators.trust
        staying = dict(before.auditors.items() & topology.auditors.items())
        kept = {each.name: each for each in self.auditors + self.reserve if each.name in staying}
        seats = {name: seat for seat, name in enumerate(before.seated) if name in kept}
        if list(topology.groups) != list(before.groups):
            known, decision_maker.trust = decision_maker.trust.record, Trust(len(topology.groups))
            if list(topology.groups)[: len(known)] == list(before.groups):
                decision_maker.trust.record[: len(known)] = known
        self._build(topology, kept)
        for seat, name in enumerate(topology.seated):
            if name in seats:
                self.coordinators.trust.record[seat] = trust.record[seats[name]]
        columns = [FIRST_SEAT + seats[name] if name in seats else None for name in topology.seated]
        for gains in decision_maker.gains:
            gains.keep([*range(FIRST_SEAT), *columns])

    def judge(self, features: Features, policy: Policy) -> Scores:
        decision_maker, rows = self.decision_maker, np.arange(len(features))
        gains, scorecard = decision_maker.gains_for(features), decision_maker.scorecard
        own = scorecard.score(features.inputs(scorecard.dimensions, rows))
        recall = decision_maker.memory.recall(features.traits)
        sure = [Sureness(*each) if policy.routed else EVERYONE for each in self.sureness.tolist()]
        polls = self.coordinators.deliberate(
            features, gains[:, FIRST_SEAT:], own, decision_maker.trust, sure
        )
        log_odds = decision_maker.decide(gains, polls.lead, own.sum(axis=1), recall.evidence)
        priors = self.fallback.assess(features.positions)
        floor = self.fallback.log_odds(priors)
        by_priors, log_odds = floor > log_odds, np.maximum(floor, log_odds)
        cut = np.full(len(rows), decision_maker.cut.log_odds(policy.cut))
        return Scores(log_odds, cut, polls, own, gains, recall, by_priors, priors)

    def votes_cast(self, ruling: Scores) -> tuple[tuple[str, ...], Floats]:
        """The decision-maker's and auditors' names, and by row their evidence; NaN if not woken."""
        decision_maker = ruling.own.sum(axis=1), ruling.recall.evidence
        votes = np.column_stack([*decision_maker, ruling.polls.votes])
        if ruling.passages:
            deciding, theirs = ruling.passages.deciding, self.votes_cast(ruling.passages.ruling)[1]
            votes[list(deciding)] = theirs[list(deciding.values())]
        return (OWN_READING, EXPERIENCE, *self.topology.seated), votes

    def seat_trust(self) -> Floats:
        """The factor that trust at both levels puts on each seated auditor's vote."""
        groups = self.coordinators
        factors: Floats = groups.trust.factors * self.decision_maker.trust.factors[groups.group_of]
        return factors

    def trust(self) -> dict[str, dict[str, float]]:
        """Trust in each agent, by level and name."""
        coordinators = self.decision_maker.trust.weights.tolist()
        auditors = self.coordinators.trust.weights.tolist()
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
        groups = {group: [by_name[x] for x in names] for group, names in topology.groups.items()}
        self.dimensions = (*NUMBERS, *BAGS, *topology.own)
        self.coordinators = Coordinators(groups, self.dimensions)
        self.auditors = self.coordinators.auditors
        self.reserve = [by_name[name] for name in topology.reserve]
