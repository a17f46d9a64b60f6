"""`pamas review` on Kafka: a member of the reviewers' group."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from typing import Self

from aiokafka import TopicPartition
from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.errors import CommitFailedError, IllegalStateError
from prometheus_client import Counter, Gauge

from pamas.engine.messages import Outbox, Stage
from pamas.review.methods.records import Method
from pamas.review.service.reviewer import Reviewer
from pamas.review.service.screen import open_reviewing_method
from pamas.review.service.state import ReviewerMemory
from pamas.settings import Settings
from pamas.stream import topics
from pamas.stream.clients import committed_reader, group_reader, plain_producer, send_hops
from pamas.stream.health import Health
from pamas.stream.metrics import ProcessMetrics
from pamas.stream.process import supervise
from pamas.stream.services.review_log import ReviewLog, read_to_end

# Served from the start, so that a rule sees the first of each as an increase.
_ALERTED_ON = ("reviewed", "shed_full", "shed_old", "out_of_budget")
_POLL_MS = 100
_REPORT_SECONDS = 1.0
_TRIM_SECONDS = 10.0
# How long reviews under way may take after SIGTERM.
_GRACE_SECONDS = 15.0

log = logging.getLogger(__name__)


class ReviewMetrics(ProcessMetrics):
    def __init__(self) -> None:
        super().__init__()

        def counter(name: str, meaning: str, label: str) -> Counter:
            return Counter(f"pamas_{name}", meaning, [label], registry=self.registry)

        def gauge(name: str, meaning: str, *labels: str) -> Gauge:
            return Gauge(f"pamas_review_{name}", meaning, labels, registry=self.registry)

        self._outcomes = counter("reviews", "What became of requests and lessons.", "outcome")
        self._spent = counter("review_spent", "Tokens and requests used.", "unit")
        self._left = gauge("budget_left", "Of this reviewer's share, in this period.", "unit")
        self._queued = gauge("queued", "Posts that wait for a review.")
        self._running = gauge("running", "Reviews and lessons under way.")
        self._outage = gauge("outage", "1 while the model server is failing.")
        self._partitions = gauge("partitions", "Partitions of the requests that it owns.")
        for outcome in _ALERTED_ON:
            self._outcomes.labels(outcome)

    def show(self, reviewer: Reviewer) -> None:
        for outcome, count in reviewer.take_counts().items():
            self._outcomes.labels(outcome).inc(count)
        for unit, left in reviewer.shared_budget.left._asdict().items():
            self._spent.labels(unit).inc(reviewer.shared_budget.spent.pop(unit, 0))
            self._left.labels(unit).set(left)
        self._queued.set(sum(len(each.queue.requests) for each in reviewer.states.values()))
        self._running.set(len(reviewer.jobs))
        self._outage.set(reviewer.outage is not None)
        self._partitions.set(len(reviewer.states))


async def run_reviewer(settings: Settings) -> None:
    metrics = ReviewMetrics()

    async def work(admin: AIOKafkaAdminClient, health: Health, stopping: asyncio.Event) -> None:
        internal = await topics.create_internal_topics(admin, settings)
        partitions = await topics.create_review_topics(admin, settings, internal)
        service = ReviewService(settings, admin, internal, partitions, method)
        async with service.running():
            while not stopping.is_set():
                await service.work()
                metrics.show(service.reviewer)
                health.has_recovered, health.is_ready = True, not stopping.is_set()
                health.beat()
            await service.reviewer.stop(_GRACE_SECONDS)
            await service.save()

    async with open_reviewing_method(settings) as method:
        log.info("reviewing as %s", method.name)
        await supervise(settings, metrics, work)


class ReviewService:
    def __init__(
        self,
        settings: Settings,
        admin: AIOKafkaAdminClient,
        internal: topics.Internal,
        partitions: int,
        method: Method,
    ) -> None:
        self.reviewer = Reviewer(settings.review, method, self.save)
        self._settings = settings
        self._admin = admin
        self._internal = internal
        self._partitions = partitions
        self._name = method.name
        self._logs: dict[int, ReviewLog] = {}
        self._shared: dict[bytes, bytes] = {}
        self._saving = asyncio.Lock()
        self._failure: BaseException | None = None
        self._report_at = self._trim_at = 0.0
        self._requests = group_reader(settings, topics.reviewers_group(settings))
        self._experience = committed_reader(settings)
        self._answers = plain_producer(settings)

    @asynccontextmanager
    async def running(self) -> AsyncIterator[Self]:
        async with AsyncExitStack() as stack:
            for client in (self._answers, self._experience, self._requests):
                await stack.enter_async_context(client)
            stack.push_async_callback(self._follow, set())
            self._experience.assign([TopicPartition(self._internal.review_experience, 0)])
            self._requests.subscribe([self._internal.review_requests])
            yield self

    async def work(self) -> None:
        if jobs := self.reviewer.jobs:
            # A review may take only milliseconds, and the next must not wait for the poll.
            await asyncio.wait(jobs, timeout=_POLL_MS / 1000, return_when=asyncio.FIRST_COMPLETED)
        fetched = await self._requests.getmany(timeout_ms=0 if jobs else _POLL_MS)
        await self._follow({place.partition for place in {*self._requests.assignment(), *fetched}})
        for place, records in fetched.items():
            self._logs[place.partition].take(records)
        if time.monotonic() >= self._report_at:
            await self._report()
        self.reviewer.step()
        await self.save()

    async def save(self) -> None:
        # A review that is cancelled must not leave a transaction half done.
        await asyncio.shield(self._save())

    async def _save(self) -> None:
        """The order of commitment, and what a crash after each step leaves."""
        async with self._saving:
            if self._failure:
                raise self._failure
            out = Outbox()
            out.hops[Stage.DECIDE] += [
                (each.post_id, each) for each in self.reviewer.take_answers()
            ]
            parcels = [(each, each.take_parcel()) for each in self._logs.values()]
            try:
                # 1. The answers. Without the next step, a post is reviewed again and paid for
                #    again, and decide ignores the second answer.
                await send_hops(self._answers, self._internal, out)
                # 2. Each partition's queue, findings, spending and offset, as one transaction.
                await asyncio.gather(*(each.commit(*changes) for each, changes in parcels))
            except BaseException as error:
                self._failure = error
                raise

    async def _follow(self, owned: set[int]) -> None:
        """Partitions that stay through a rebalance keep their reviews under way."""
        if owned == self._logs.keys():
            return
        for number in self._logs.keys() - owned:
            await self.reviewer.give_up(number)
            async with self._saving:
                await self._logs.pop(number).close()
        new = sorted(owned - self._logs.keys())
        claims = (ReviewLog.claim(self._settings, self._internal, n, self._partitions) for n in new)
        for number, claimed in zip(new, await asyncio.gather(*claims), strict=True):
            self._logs[number] = claimed
            self.reviewer.adopt(number, claimed.state)
        log.info("reviewing partitions %s of %d", sorted(owned), self._partitions)

    async def _report(self) -> None:
        """Pick up the shared experience, and tell Kafka how far the requests have been read."""
        self._report_at = time.monotonic() + _REPORT_SECONDS
        await read_to_end(self._experience, self._shared)
        memory = ReviewerMemory(self._shared, self.reviewer.counts)
        self.reviewer.shared_experience = memory.experience(self._name)
        places = {TopicPartition(self._internal.review_requests, n): n for n in self._logs}
        done = {place: self._logs[number].saved_offset for place, number in places.items()}
        # Both are raised during a rebalance, and the next report does as well.
        with suppress(CommitFailedError, IllegalStateError):
            for place, number in places.items():
                # The position is also past the markers of transactions.
                position = await self._requests.position(place)
                self._logs[number].offset = max(self._logs[number].offset, position)
            await self._requests.commit(done)
            if time.monotonic() >= self._trim_at:
                self._trim_at = time.monotonic() + _TRIM_SECONDS
                await topics.delete_before(self._admin, done)
