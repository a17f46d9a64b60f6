"""An agent that puts a question to its group of auditors and weighs their answers."""

from collections.abc import Callable, Sequence

import numpy as np

from pamas.agents.auditor import Auditor
from pamas.agents.routing import Panel, Poll, Sureness, poll
from pamas.agents.trust import Trust
from pamas.state.compiled import Floats, Ints
from pamas.state.features.matrix import Features
from pamas.state.features.scales import COLUMN

AskAuditor = Callable[[Auditor, Ints], Floats]


class Coordinator:
    def __init__(self, name: str, auditors: Sequence[Auditor], seats: slice) -> None:
        self.name = name
        self.auditors = auditors
        # Where its auditors are among all of the hierarchy's.
        self.seats = seats
        self.trust = Trust(len(auditors))

    def panel(self, features: Features, weights: Floats, direct_evidence: Floats) -> Panel:
        """An auditor with nothing to see abstains.

        `direct_evidence` is the decision-maker's own reading of each numeric dimension. Where it
        finds an auditor's dimensions odd, a strong vote is expected, however weak the usual one.
        """
        reach = np.empty_like(weights)
        for member, auditor in enumerate(self.auditors):
            columns = [COLUMN[name] for name in auditor.scorecard.numbers]
            expected = np.maximum(auditor.vote_rms, direct_evidence[:, columns].sum(axis=1))
            reach[:, member] = np.where(features.has_any(auditor.dimensions), expected, np.nan)
        return Panel(weights, weights * reach)

    def consult(self, panel: Panel, rows: Ints, ask: AskAuditor, sure: Sureness) -> Poll:
        """Poll the group about `rows`. The poll's lead is this coordinator's own vote."""
        return poll(
            Panel(*(np.ascontiguousarray(each[rows]) for each in panel)),
            self.trust.ranking,
            lambda member, asked: ask(self.auditors[member], rows[asked]),
            sure,
        )
