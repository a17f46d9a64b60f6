"""Remembers a source's answers for a while, in memory."""

import time
from collections.abc import Awaitable, Callable
from contextlib import suppress
from typing import Generic, TypeVar

from cachetools import TTLCache

T = TypeVar("T")


class Cache(Generic[T]):
    def __init__(
        self, entries: int, hours: float, clock: Callable[[], float] = time.monotonic
    ) -> None:
        self._kept: TTLCache[str, T] = TTLCache(entries, hours * 3600, clock)

    async def get(self, key: str, ask: Callable[[], Awaitable[T]]) -> T:
        """If `ask` raises, nothing is kept."""
        with suppress(KeyError):
            return self._kept[key]
        answer = await ask()
        if self._kept.maxsize:
            self._kept[key] = answer
        return answer
