"""`pamas review` on Kafka: a member of the reviewers' group."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager, suppress
from typing import Self

import msgspec
from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition
from aiokafka.admin import AIOKafkaAdminClient as Admin
from aiokafka.errors import CommitFailedError, IllegalStateError

from pamas.engine.messages import ForReviewer, Outbox, Stage
from pamas.errors import check_format
from pamas.review.methods.methods import open_reviewing_method
from pamas.review.methods.records import Method
from pamas.review.service.reviewer import Reviewer
from pamas.review.service.state import EXPERIENCE_PREFIX, ReviewerMemory, ReviewState
from pamas.settings import Settings
from pamas.state.table import STATE_FORMAT
from pamas.stream import clients, topics
from pamas.stream.clients import committed_reader, group_reader, plain_producer
from pamas.stream.commit import NO_HEADERS, OutputRecords, Writer
from pamas.stream.envelopes import ENVELOPE_FORMAT
from pamas.stream.health import Health
from pamas.stream.metrics import ProcessMetrics
from pamas.stream.process import supervise
from pamas.stream.topics import Internal

# Served from the start, so that a rule sees the first of each as an increase.
_ALERTED_ON = ("reviewed", "shed_full", "shed_old", "out_of_budget")
_POLL_MS = 100
_REPORT_SECONDS = 1.0
_TRIM_SECONDS = 10.0
# How long reviews under way may take after SIGTERM.
_GRACE_SECONDS = 15.0
_FORMAT_KEY, _OFFSET_KEY = b"#format", b"#offset"
_decode = msgspec.msgpack.Decoder(ForReviewer).decode

log = logging.getLogger(__name__)


class ReviewMetrics(ProcessMetrics):
    def __init__(self) -> None:
        super().__init__()
        counter, gauge = self.counter, self.gauge
        self._outcomes = counter("reviews", "What became of requests and lessons.", "outcome")
        self._spent = counter("review_spent", "Tokens and requests used.", "unit")
        self._left = gauge(
            "review_budget_left", "Of this reviewer's share, in this period.", "unit"
        )
        self._queued = gauge("review_queued", "Posts that wait for a review.")
        self._running = gauge("review_running", "Reviews and lessons under way.")
        self._outage = gauge("review_outage", "1 while the model server is failing.")
        self._partitions = gauge("review_partitions", "Partitions of the requests that it owns.")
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

    async def work(admin: Admin, health: Health, stopping: asyncio.Event) -> None:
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
        self, settings: Settings, admin: Admin, internal: Internal, partitions: int, method: Method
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
        async with self._answers, self._experience, self._requests, AsyncExitStack() as stack:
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
            out.hops[Stage.DECIDE] += [(x.post_id, x) for x in self.reviewer.take_answers()]
            outputs = [(each, each.take_output()) for each in self._logs.values()]
            try:
                # 1. The answers. Without the next step, a post is reviewed again and paid for
                #    again, and decide ignores the second answer.
                await clients.send_hops(self._answers, self._internal, out)
                # 2. Each partition's queue, findings, spending and offset, as one transaction.
                await asyncio.gather(*(each.commit(*changes) for each, changes in outputs))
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
                await clients.stop_in_time(self._logs.pop(number).writer)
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


async def read_to_end(reader: AIOKafkaConsumer, saved: dict[bytes, bytes]) -> None:
    for place, end in (await reader.end_offsets(list(reader.assignment()))).items():
        while await reader.position(place) < end:
            for record in (await reader.getmany(place, timeout_ms=100)).get(place, []):
                if record.value is None:
                    saved.pop(record.key, None)
                else:
                    saved[record.key] = record.value


class ReviewLog:
    """Keeps one partition's review state in compacted topics."""

    def __init__(
        self, internal: Internal, number: int, writer: Writer, state: ReviewState, offset: int
    ) -> None:
        self.state = state
        self.writer = writer
        # The next request to read, and the same as it was last saved.
        self.offset = self.saved_offset = offset
        self._internal = internal
        self._number = number

    @classmethod
    async def claim(
        cls, settings: Settings, internal: Internal, number: int, partitions: int
    ) -> Self:
        """Shut out the last owner, so that it can spend no more, and read what it left."""
        writer, saved = Writer(settings, internal.review_state, number), dict[bytes, bytes]()
        await writer.start()
        places = [TopicPartition(internal.review_state, number)]
        places += [TopicPartition(internal.review_experience, 0)] * (number == 0)
        requests = TopicPartition(internal.review_requests, number)
        async with committed_reader(settings) as reader:
            reader.assign(places)
            await read_to_end(reader, saved)
            reader.assign([requests])
            first = (await reader.beginning_offsets([requests]))[requests]
        check_format("the reviewers' state", int(saved.get(_FORMAT_KEY, 0)), STATE_FORMAT)
        state = ReviewState(settings.review, saved, number, partitions)
        offset = int(saved.get(_OFFSET_KEY, 0))
        if offset < first and saved:
            log.warning("requests expired unread; dropping notes and findings, as if erased")
            state.erase_all()
        return cls(internal, number, writer, state, offset)

    def take(self, records: list[ConsumerRecord]) -> None:
        """The group's offset may be behind the saved one, so some may have been taken before."""
        values = [record.value for record in records if record.offset >= self.offset]
        for value in values:
            check_format("a request for review", value[0], ENVELOPE_FORMAT)
        self.state.take(_decode(value[1:]) for value in values)
        self.offset = max(self.offset, records[-1].offset + 1)

    def take_output(self) -> tuple[OutputRecords, int]:
        """What has changed, and the offset that goes with it."""
        output, changes = OutputRecords(), self.state.take_changes()
        if changes or self.offset != self.saved_offset:
            changes |= {_FORMAT_KEY: b"%d" % STATE_FORMAT, _OFFSET_KEY: b"%d" % self.offset}
        own = self._internal.review_state, self._number
        for key, value in changes.items():
            is_shared = key.startswith(EXPERIENCE_PREFIX)
            place = (self._internal.review_experience, 0) if is_shared else own
            output[place].append((key, value, NO_HEADERS))
        return output, self.offset

    async def commit(self, output: OutputRecords, offset: int) -> None:
        if output:
            await self.writer.commit(output)
        self.saved_offset = offset
