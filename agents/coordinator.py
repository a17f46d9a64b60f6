"""An agent that puts a question to its group of auditors and weighs their answers."""

from collections.abc import Callable, Sequence

import numpy as np

from pamas.agents.auditor import Auditor
from pamas.agents.routing import Panel, Poll, poll
from pamas.agents.trust import Trust
from pamas.state.compiled import Floats, Ints
from pamas.state.features import Features

# How many times the sleeping auditors' reach a lead must be, to end the poll.
SURE = 2.0

AskAuditor = Callable[[Auditor, Ints], Floats]


class Coordinator:
    def __init__(self, name: str, auditors: Sequence[Auditor], seats: slice) -> None:
        self.name = name
        self.auditors = auditors
        # Where its auditors are among all of the hierarchy's.
        self.seats = seats
        self.trust = Trust(len(auditors))

    def panel(self, features: Features, weights: Floats) -> Panel:
        """An auditor with nothing to see abstains."""
        able = np.array([features.has_any(auditor.dimensions) for auditor in self.auditors]).T
        reach = weights * [auditor.loudness for auditor in self.auditors]
        return Panel(weights, np.where(able, reach, np.nan))

    def consult(self, panel: Panel, rows: Ints, ask: AskAuditor, routed: bool) -> Poll:
        """Poll the group about `rows`. The poll's lead is this coordinator's own vote."""
        return poll(
            Panel(*(np.ascontiguousarray(each[rows]) for each in panel)),
            self.trust.ranking,
            lambda member, asked: ask(self.auditors[member], rows[asked]),
            SURE if routed else np.inf,
        )
