"""An agent that puts a question to its group of auditors and weighs their answers."""

from collections.abc import Callable, Sequence

import numpy as np

from pamas.agents.auditor import Auditor
from pamas.agents.routing import Poll, poll
from pamas.agents.trust import Trust
from pamas.state.compiled import Bools, Floats, Ints
from pamas.state.features import Features

AskAuditor = Callable[[Auditor, Ints], Floats]


class Coordinator:
    def __init__(self, name: str, auditors: Sequence[Auditor]) -> None:
        self.name = name
        self.auditors = auditors
        self.trust = Trust(len(auditors))

    def able(self, features: Features) -> Bools:
        """By row and auditor, who has something to see. The others abstain."""
        return np.array([features.has_any(auditor.dimensions) for auditor in self.auditors]).T

    def consult(self, able: Bools, rows: Ints, ask: AskAuditor, routed: bool) -> Poll:
        """Poll the group about `rows`. The poll's lead is this coordinator's own vote."""
        return poll(
            self.trust.weights,
            np.ascontiguousarray(able[rows]),
            lambda member, asked: ask(self.auditors[member], rows[asked]),
            routed,
        )
