"""Requests to one source. Whatever goes wrong becomes an `OutageError`, in our own words."""

import asyncio
import time
from collections import deque
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager, suppress
from typing import Any, Generic, TypeVar

import httpx
import msgspec
from cachetools import TTLCache

from pamas.http import capped_body, retry_after
from pamas.review.evidence.records import OutageError
from pamas.settings.review import SHORTEST_SECRET, Key, RemoteOptions

MOST_PAGES = 3
# Wikidata's largest entities are a few megabytes.
_MOST_BYTES = 10_000_000
_AT_ONCE = 3
_ATTEMPTS = 2
# After a 429 that names no time.
_PAUSE_SECONDS = 60
_LONGEST_PAUSE = 3600
_CAUSES = {
    400: "rejected",
    401: "unauthorised",
    403: "forbidden",
    404: "not found",
    429: "rate limited",
}

T = TypeVar("T")
A = TypeVar("A")
Client = httpx.AsyncClient


class Cache(Generic[T]):
    """Remembers a source's answers for a while, in memory."""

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


class Pace:
    """Keeps the requests within a source's rate, and within the pauses that it asks for."""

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


class _Envelope(msgspec.Struct):
    error: Any = None


class Source(Generic[A]):
    """The requests to one source, and its answers of late."""

    def __init__(
        self, client: Client, options: RemoteOptions, url: str, rate: int, key: Key = None
    ) -> None:
        self._client, self._options, self._url, self._key = client, options, url, key
        self._headers = {"User-Agent": "pamas"}
        if key:
            # httpx logs each address, so the key is not part of it.
            self._headers["X-Goog-Api-Key"] = key.get_secret_value()
        self._cache = Cache[A](options.cache_entries, options.cache_hours)
        self._pace = Pace(per_minute=rate)
        self._places = asyncio.Semaphore(_AT_ONCE)

    @asynccontextmanager
    async def in_time(self) -> AsyncIterator[None]:
        """Encloses all the requests for one answer."""
        try:
            async with asyncio.timeout(self._options.timeout_seconds):
                yield
        except TimeoutError:
            raise OutageError("timed out") from None

    async def fetch(
        self, shape: type[T], query: Mapping[str, str | int] | None = None, body: object = None
    ) -> T:
        """A request is repeated only if the server says when."""
        for _ in range(_ATTEMPTS):
            response, content = await self._exchange(query, body)
            if not (fault := _fault(response.status_code, content)):
                return _decoded(content, shape)
            wait = retry_after(response.headers, time.time())
            if wait is None:
                self._pace.pause(_PAUSE_SECONDS if response.status_code == 429 else 0)
                break
            self._pace.pause(wait)
            if wait > self._options.longest_wait_seconds:
                break
        raise OutageError(fault)

    async def _exchange(
        self, query: Mapping[str, str | int] | None, body: object
    ) -> tuple[httpx.Response, bytes]:
        method = "GET" if body is None else "POST"
        async with self._places:
            await self._wait_for_turn()
            try:
                async with self._client.stream(
                    method, self._url, params=query, json=body, headers=self._headers
                ) as response:
                    content = await capped_body(response, _MOST_BYTES)
            except (httpx.HTTPError, httpx.InvalidURL, UnicodeError):
                raise OutageError("unreachable") from None
        if content is None:
            raise OutageError("reply too large")
        if self._key and len(key := self._key.get_secret_value()) >= SHORTEST_SECRET:
            content = content.replace(key.encode(), b"(key)")
        return response, content

    async def _wait_for_turn(self) -> None:
        patience = self._options.longest_wait_seconds
        while wait := self._pace.take():
            if (patience := patience - wait) < 0:
                raise OutageError("rate limited")
            await asyncio.sleep(wait)


def _fault(status: int, content: bytes) -> str | None:
    """Nothing of an error's body is kept, since servers quote keys there."""
    if status == 200:
        return "answered with an error" if _decoded(content, _Envelope).error else None
    cause = "redirected" if 300 <= status < 400 else _CAUSES.get(status, "unavailable")
    return f"{cause} (HTTP {status})"


def _decoded(content: bytes, shape: type[T]) -> T:
    try:
        return msgspec.json.decode(content, type=shape)
    except (msgspec.DecodeError, ValueError, RecursionError):
        raise OutageError("unreadable reply") from None
