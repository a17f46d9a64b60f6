"""Keeps the requests to one source within its rate, and within the pauses that it asks for."""

import time
from collections import deque
from collections.abc import Callable

_LONGEST_PAUSE = 3600


class Pace:
    def __init__(self, per_minute: int, clock: Callable[[], float] = time.monotonic) -> None:
        self._clock = clock
        self._sent: deque[float] = deque(maxlen=per_minute)
        self._paused_until = clock()

    def take(self) -> float:
        """0 if a request may go now, which is then counted; else the seconds until one may."""
        now, free_at = self._clock(), self._paused_until
        if len(self._sent) == self._sent.maxlen:
            free_at = max(free_at, self._sent[0] + 60)
        if free_at <= now:
            self._sent.append(now)
        return max(0, free_at - now)

    def pause(self, seconds: float) -> None:
        until = self._clock() + min(seconds, _LONGEST_PAUSE)
        self._paused_until = max(self._paused_until, until)
