"""What each day has spent, and one partition's share of what it may."""

from math import floor
from typing import NamedTuple

from pamas.records import DAY
from pamas.state.encoding import Stored
from pamas.state.posts import MODEL_IN_USE
from pamas.state.store import Transaction
from pamas.state.table import Table, everywhere

_KEPT_DAYS = 35


class Place(NamedTuple):
    """Which partition this is, of how many. A file is one, and has no real arrival times."""

    number: int = 0
    partitions: int = 1
    has_arrival_times: bool = False

    def share(self, total: float, day: int) -> int:
        """Whole shares that add up to `total`. The odd ones go round from day to day.

        >>> [Place(number, 3).share(200, day=0) for number in range(3)]
        [66, 67, 67]
        """
        turn = day * self.partitions + (self.number + day) % self.partitions
        return floor(total * (turn + 1) / self.partitions) - floor(total * turn / self.partitions)


class Account(Stored):
    """One partition's decisions on one day."""

    partitions: int
    model_version: int
    shown: float = 0.0
    # Of those, the passes that were chosen for their scores.
    audits: float = 0.0
    # Those shown after their first verdict. A batch's first verdicts are all given before any of
    # these, so they join `shown` only with the next model version, whose place no batch can move.
    extras: float = 0.0
    extras_in_shown: float = 0.0


# Repartitioning copies the first partition's entries to all, and they are scaled when read.
ACCOUNTS = Table("Jb", Account, everywhere)


class Accounts:
    """The days that one batch touches."""

    def __init__(self, transaction: Transaction, partitions: int) -> None:
        self._transaction = transaction
        self._partitions = partitions
        self._version = MODEL_IN_USE.get(transaction, "") or 0
        self._days: dict[int, tuple[Account, float]] = {}

    def of(self, day: int, at: float) -> Account:
        account = self._days[day][0] if day in self._days else self._load(day)
        self._days[day] = account, at
        return account

    def save(self) -> None:
        for day, (account, at) in self._days.items():
            ACCOUNTS.put(self._transaction, str(day), account, at + _KEPT_DAYS * DAY)

    def _load(self, day: int) -> Account:
        old = ACCOUNTS.get(self._transaction, str(day)) or Account(self._partitions, self._version)
        if old.model_version != self._version:
            old.shown += old.extras - old.extras_in_shown
            old.extras_in_shown = old.extras
        counts = old.shown, old.audits, old.extras, old.extras_in_shown
        factor = old.partitions / self._partitions
        return Account(self._partitions, self._version, *(factor * each for each in counts))
