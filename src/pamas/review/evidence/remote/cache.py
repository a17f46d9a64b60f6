"""Remembers a source's answers for a while, in memory."""

import time
from collections import OrderedDict
from collections.abc import Awaitable, Callable
from typing import Generic, TypeVar

T = TypeVar("T")


class Cache(Generic[T]):
    def __init__(
        self, entries: int, hours: float, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._entries, self._seconds, self._clock = entries, hours * 3600, clock
        # The oldest first, each with the time at which it expires.
        self._kept: OrderedDict[str, tuple[float, T]] = OrderedDict()

    async def get(self, key: str, ask: Callable[[], Awaitable[T]]) -> T:
        """If `ask` raises, nothing is kept."""
        self._trim()
        if key in self._kept:
            return self._kept[key][1]
        answer = await ask()
        self._kept[key] = (self._clock() + self._seconds, answer)
        self._kept.move_to_end(key)
        self._trim()
        return answer

    def _trim(self) -> None:
        now, kept = self._clock(), self._kept
        while kept and (len(kept) > self._entries or next(iter(kept.values()))[0] <= now):
            kept.popitem(last=False)
