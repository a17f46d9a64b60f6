"""The crowds that one batch has read, and writes back."""

from collections.abc import Iterable

from pamas.engine.campaigns.tables import CROWDS, Crowd
from pamas.settings import Retention
from pamas.state.store import Transaction
from pamas.state.windows import DAY


class Touched:
    def __init__(self, retention: Retention, transaction: Transaction) -> None:
        self.crowds: dict[str, Crowd] = {}
        self.at: dict[str, float] = {}
        self._retention = retention
        self._transaction = transaction

    def load(self, names: Iterable[str]) -> None:
        self.crowds |= CROWDS.load(self._transaction, (x for x in names if x not in self.crowds))

    def get(self, name: str, at: float) -> tuple[str, Crowd] | None:
        """The crowd of that name, or the campaign that it is part of."""
        if name not in self.crowds:
            self.load([name])
        if (crowd := self.crowds.get(name)) is None:
            return None
        self.at[name] = at
        return (crowd.part_of and self.get(crowd.part_of, at)) or (name, crowd)

    def save(self) -> None:
        for name, at in self.at.items():
            CROWDS.put(
                self._transaction, name, self.crowds[name], self.expiry(self.crowds[name], at)
            )

    def expiry(self, crowd: Crowd, at: float) -> float:
        keep = self._retention
        is_shown = crowd.revision >= 0 or crowd.is_audited
        days = keep.profile_days if crowd.labels else keep.flagged_days * is_shown
        return at + max(days, keep.passed_days) * DAY
