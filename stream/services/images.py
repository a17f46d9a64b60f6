"""`pamas images`: hashes the images that workers ask about, and answers at least once."""

import asyncio
import logging
import time
from asyncio import FIRST_COMPLETED
from collections import defaultdict, deque
from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager, suppress
from typing import Self

import msgspec
from aiokafka import TopicPartition
from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.errors import CommitFailedError, IllegalStateError

from pamas.engine.campaigns.images import answer_to, is_too_late
from pamas.engine.campaigns.tables import CAMPAIGN_KEY
from pamas.engine.messages import Outbox, Stage, Visit
from pamas.errors import PamasError, check_format
from pamas.images.hashing import Hashing
from pamas.settings import Settings
from pamas.stream import topics
from pamas.stream.clients import group_reader, plain_producer, send_hops
from pamas.stream.envelopes import ENVELOPE_FORMAT
from pamas.stream.health import Health
from pamas.stream.metrics import ProcessMetrics
from pamas.stream.process import supervise

_POLL_MS = 100
_POSTS_AT_ONCE = 64
_COMMIT_SECONDS = 1.0
# How long fetches under way may take after SIGTERM. The next process repeats the rest.
_GRACE_SECONDS = 5.0
_OUTCOMES = ("answered", "no_hash", "too_old")

_decode = msgspec.msgpack.Decoder(Visit).decode

log = logging.getLogger(__name__)


class ImageMetrics(ProcessMetrics):
    def __init__(self) -> None:
        super().__init__()
        counter, gauge = self.counter, self.gauge
        self.images = counter("images", "Images hashed, or skipped for that cause.", "outcome")
        self.requests = counter(
            "image_requests", "What became of the posts asked about.", "outcome"
        )
        self.running = gauge("image_running", "Posts whose images are being fetched.")
        self.partitions = gauge("image_partitions", "Partitions of the requests that it owns.")
        for outcome in _OUTCOMES:
            self.requests.labels(outcome)


async def run_image_service(settings: Settings) -> None:
    if not settings.images.is_configured:
        raise PamasError("no image may be read: set images.folder or images.hosts")
    if not settings.campaigns.enabled:
        raise PamasError("images are hashed only to find campaigns, and campaigns.enabled is false")
    metrics = ImageMetrics()

    async def work(admin: AIOKafkaAdminClient, health: Health, stopping: asyncio.Event) -> None:
        internal = await topics.create_internal_topics(admin, settings)
        async with ImageService(settings, internal, hashing, metrics).running() as service:
            log.info("hashing the images that %s asks for", internal.image_requests)
            while not stopping.is_set():
                await service.work()
                health.has_recovered, health.is_ready = True, not stopping.is_set()
                health.beat()
            await service.finish()

    async with aclosing(Hashing(settings.images)) as hashing:
        await supervise(settings, metrics, work)


class ImageService:
    def __init__(
        self, settings: Settings, internal: topics.Internal, hashing: Hashing, metrics: ImageMetrics
    ) -> None:
        self._internal = internal
        self._hashing = hashing
        self._metrics = metrics
        self._running: set[asyncio.Task[Visit | None]] = set()
        # From the oldest request of each partition that is yet to be answered.
        self._taken: defaultdict[TopicPartition, deque[tuple[int, asyncio.Task[Visit | None]]]]
        self._taken = defaultdict(deque)
        self._commit_at = 0.0
        self._requests = group_reader(settings, topics.image_services_group(settings))
        self._answers = plain_producer(settings)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[Self]:
        async with self._answers, self._requests:
            self._requests.subscribe([self._internal.image_requests])
            try:
                yield self
            finally:
                for task in self._running:
                    task.cancel()

    async def work(self) -> None:
        """A slow image keeps one place, and the requests behind it go on."""
        if self._running:
            await asyncio.wait(self._running, timeout=_POLL_MS / 1000, return_when=FIRST_COMPLETED)
        await self._answer()
        if room := _POSTS_AT_ONCE - len(self._running):
            wait = 0 if self._running else _POLL_MS
            fetched = await self._requests.getmany(timeout_ms=wait, max_records=room)
            for place, records in fetched.items():
                for record in records:
                    task = asyncio.create_task(self._hash(record.value))
                    self._running.add(task)
                    self._taken[place].append((record.offset, task))
        if time.monotonic() >= self._commit_at:
            await self._commit()

    async def finish(self) -> None:
        if self._running:
            await asyncio.wait(self._running, timeout=_GRACE_SECONDS)
        await self._answer()
        await self._commit()

    async def _hash(self, record: bytes) -> Visit | None:
        check_format("a request from a worker", record[0], ENVELOPE_FORMAT)
        request = _decode(record[1:])
        if is_too_late(request, time.time()):
            self._metrics.requests.labels("too_old").inc()
            return None
        answer = answer_to(request, await self._hashing.hashes_of(request.image_references))
        self._metrics.requests.labels("answered" if answer.image_hashes else "no_hash").inc()
        return answer if answer.image_hashes else None

    async def _answer(self) -> None:
        done, out = {task for task in self._running if task.done()}, Outbox()
        answers = sorted(filter(None, (task.result() for task in done)), key=lambda x: x.at)
        out.hops[Stage.CAMPAIGN] += [(CAMPAIGN_KEY, each) for each in answers]
        await send_hops(self._answers, self._internal, out)
        self._running -= done
        for outcome, count in self._hashing.counts.items():
            self._metrics.images.labels(outcome).inc(count)
        self._hashing.counts.clear()
        self._metrics.running.set(len(self._running))

    async def _commit(self) -> None:
        """Only what Kafka has the answers to. A crash before this repeats them, and loses none."""
        self._commit_at = time.monotonic() + _COMMIT_SECONDS
        for taken in self._taken.values():
            while taken and taken[0][1] not in self._running:
                taken.popleft()
        owned = self._requests.assignment()
        self._metrics.partitions.set(len(owned))
        # Both are raised during a rebalance, and the next commit does as well.
        with suppress(CommitFailedError, IllegalStateError):
            offsets = {place: await self._next_offset(place) for place in owned}
            if offsets:
                await self._requests.commit(offsets)

    async def _next_offset(self, place: TopicPartition) -> int:
        # The position is also past the markers of transactions.
        taken = self._taken[place]
        return taken[0][0] if taken else int(await self._requests.position(place))
