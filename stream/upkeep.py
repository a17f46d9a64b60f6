"""When a worker sweeps its partitions, and how it holds each to its size limit."""

import asyncio
from collections.abc import Mapping
from dataclasses import dataclass

from pamas.engine.retention import Sweeper
from pamas.engine.step import Step
from pamas.settings import Retention
from pamas.state.store import Store

_SWEEP_SECONDS = 10.0
# A busy partition sweeps for so many new entries at a time, so as not to hold up a round.
_LEAST_SWEPT, _MOST_SWEPT = 2000, 20_000
# How many entries are looked at for each new one. The first keeps up with expiry at any rate. At
# the second, a full partition grows by a twentieth during a sweep.
_PACE, _PACE_WHEN_FULL = 2, 20
# Of the limit.
_FULL = 0.95
# A longer compaction goes on beside the rounds.
_COMPACTION_WAIT_SECONDS = 0.2


@dataclass
class _Partition:
    store: Store
    sweeper: Sweeper
    sweep_at: float = 0.0
    unswept: int = 0
    # A full partition is swept to its end, and then compacted, which tells how much must go.
    awaits_compaction: bool = False
    # If what is never shed fills it, haste would gain nothing.
    can_shed: bool = True

    @property
    def is_full(self) -> bool:
        return self.store.size > _FULL * self.sweeper.limit


class Upkeep:
    def __init__(self, retention: Retention, stores: Mapping[int, Store]) -> None:
        self._partitions = {n: _Partition(store, Sweeper(retention)) for n, store in stores.items()}
        self._compacting: asyncio.Task[None] | None = None
        self._is_stopping = False
        self._times_over = 0

    def is_due(self, now: float) -> bool:
        return any(now >= each.sweep_at for each in self._partitions.values())

    def sweep(self, step: Step, now: float) -> None:
        step.out.counts["state", "over_limit"] += self._times_over
        self._times_over = 0
        for number, each in self._partitions.items():
            transaction = step.state[number]
            each.unswept += transaction.growth
            if each.awaits_compaction:
                each.sweep_at = now + 1
                continue
            is_full = (now >= each.sweep_at or bool(transaction.changes)) and each.is_full
            is_urgent = is_full and each.can_shed
            if is_urgent or now >= each.sweep_at or each.unswept >= _LEAST_SWEPT:
                owed = min(max(each.unswept, _LEAST_SWEPT), _MOST_SWEPT)
                budget = owed * (_PACE_WHEN_FULL if is_urgent else _PACE)
                each.unswept = max(0, each.unswept - owed)
                each.sweep_at = now + (0 if is_urgent else _SWEEP_SECONDS)
                each.sweeper.merge(transaction, now)
                is_done = each.sweeper.sweep(transaction, now, budget, step.out)
                each.awaits_compaction = is_done and is_full

    async def compact(self) -> None:
        """After a round's changes have been saved."""
        if self._compacting and self._compacting.done():
            done, self._compacting = self._compacting, None
            done.result()
        if not self._compacting and any(x.awaits_compaction for x in self._partitions.values()):
            self._compacting = asyncio.create_task(self._compact())
            await asyncio.wait([self._compacting], timeout=_COMPACTION_WAIT_SECONDS)

    async def stop(self) -> None:
        """A store cannot be closed during a compaction."""
        self._is_stopping = True
        if self._compacting:
            await asyncio.wait([self._compacting])

    def reaches(self, now: float) -> dict[int, float]:
        found = {n: each.sweeper.reach(each.store, now) for n, each in self._partitions.items()}
        return {number: reach for number, reach in found.items() if reach is not None}

    async def _compact(self) -> None:
        for each in self._partitions.values():
            if each.awaits_compaction:
                await asyncio.to_thread(each.store.compact, lambda: self._is_stopping)
                will_shed = each.sweeper.plan(each.store.size)
                each.can_shed, each.awaits_compaction = will_shed or not each.is_full, False
                self._times_over += will_shed or each.is_full
