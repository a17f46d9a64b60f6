"""Measures a worker as it drains the feed from Kafka, a part at a time, and then under load."""

import asyncio
import re
import time
from collections.abc import Awaitable, Callable, Sequence
from itertools import pairwise
from typing import NamedTuple

from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.admin import AIOKafkaAdminClient, NewTopic

from benchmarks.speed import feed, latency
from benchmarks.speed.costs import PARTS, Cost, Part, peak_mib
from benchmarks.speed.load import Encoded, Load, new_producer, posts_in, send
from benchmarks.speed.log_sizes import Growth
from benchmarks.speed.workers import Worker
from pamas.stream.topics import MAX_MESSAGE_BYTES, partition_counts

# Records that go first and are not counted, so that start-up is over.
WARM_UP = 1000
_PATIENCE_SECONDS = 180
_FEEDS = "posts", "labels"
# The topics that a system has to read to the end.
_READ = re.compile(r"repartition__.*|bench-\w+-(posts|labels|hops-.*|by-.*)")


class Steady(NamedTuple):
    title: str
    seconds: float
    # Without one, half the rate at which the feed was drained.
    rate: float | None = None
    deceptive_share: float = feed.DECEPTIVE_SHARE


STEADY = {
    "quiet": Steady("50 posts a second", 10, 50),
    # The usual feed would need minutes at this rate to have enough flags for a p99.
    "light": Steady("50 posts a second, a third of them deceptive", 25, 50, 1 / 3),
    "half": Steady("half the top rate", 10),
}


class Result(NamedTuple):
    cost: Cost
    posts_a_second: float
    # These two are bytes per post.
    written: dict[str, float]
    state: float
    steady: dict[str, latency.Latency]

    @property
    def kafka_bytes(self) -> float:
        return sum(self.written.values())


async def measure(worker: Worker, load: Load, steady: Sequence[str]) -> Result:
    """`steady` names the loads that follow the feed."""
    admin = AIOKafkaAdminClient(bootstrap_servers=worker.brokers)
    await admin.start()
    try:
        large = {"max.message.bytes": str(MAX_MESSAGE_BYTES)}
        names = [f"{worker.name}-{kind}" for kind in (*_FEEDS, *latency.TIMED_TOPICS)]
        topics = [NewTopic(name, worker.partitions, 1, topic_configs=large) for name in names]
        await admin.create_topics(topics)
        with worker.running():
            async with AIOKafkaConsumer(bootstrap_servers=worker.brokers) as consumer:
                return await _Run(worker, admin, consumer).measure(load, steady)
    finally:
        await admin.delete_topics([t for t in await admin.list_topics() if worker.name in t])
        await admin.close()


class _Run:
    def __init__(
        self, worker: Worker, admin: AIOKafkaAdminClient, consumer: AIOKafkaConsumer
    ) -> None:
        self._worker, self._admin, self._consumer = worker, admin, consumer
        self._feeds = [f"{worker.name}-{kind}" for kind in _FEEDS]
        self._growth = Growth(admin, {})
        self._sent, self._look_at = 0, 0.0

    async def measure(self, load: Load, steady: Sequence[str]) -> Result:
        worker, records = self._worker, load.records
        await asyncio.sleep(1)  # new topics take a moment to have leaders
        await self._drain(records[:WARM_UP])
        outputs = {t: n for t, n in (await self._topics()).items() if t not in self._feeds}
        self._growth = Growth(self._admin, outputs)
        await self._growth.look()

        edges = [WARM_UP + (len(records) - WARM_UP) * n // PARTS for n in range(PARTS + 1)]
        drains = [await self._drain(records[start:stop]) for start, stop in pairwise(edges)]
        parts, seconds = zip(*drains, strict=True)
        posts = sum(part.posts for part in parts)
        await self._growth.look()
        written = {
            topic.removeprefix(f"{worker.name}-"): size / posts
            for topic, size in self._growth.written.most_common()
        }

        top_rate, waits = posts / sum(seconds), {}
        for name in steady:
            _, duration, rate, deceptive_share = STEADY[name]
            more = load.further(self._sent, int((rate or top_rate / 2) * duration), deceptive_share)
            waits[name] = await latency.measure(worker, more, duration, self._judge)
        cost = Cost(list(parts), max(map(peak_mib, worker.processes)))
        return Result(cost, top_rate, written, worker.stop() / self._sent, waits)

    async def _drain(self, records: Sequence[Encoded]) -> tuple[Part, float]:
        """Wall time runs to the last verdict; CPU time goes on until all is committed."""
        worker, posts = self._worker, posts_in(records)
        async with new_producer(worker.brokers) as producer:
            with worker.paused():
                await send(producer, worker.name, worker.partitions, records)
                cpu, started = worker.cpu_seconds(), time.monotonic()
        await self._judge(posts)
        seconds = time.monotonic() - started
        await self._wait(self._is_committed, 0.2)
        return Part(posts, worker.cpu_seconds() - cpu), seconds

    async def _judge(self, posts: int) -> None:
        self._sent += posts

        async def is_judged() -> bool:
            return await asyncio.to_thread(self._worker.finished) >= self._sent

        await self._wait(is_judged, self._worker.poll_seconds)

    async def _is_committed(self) -> bool:
        # Offsets first: by the time one is committed, what it led to is within the ends.
        done = await self._admin.list_consumer_group_offsets(self._worker.name)
        places = [
            TopicPartition(topic, number)
            for topic, count in (await self._topics()).items()
            if _READ.fullmatch(topic)
            for number in range(count)
        ]
        self._consumer.assign(places)
        self._consumer.pause(*places)
        ends = await self._consumer.end_offsets(places)
        return all(end <= (done[p].offset if p in done else 0) for p, end in ends.items() if end)

    async def _topics(self) -> dict[str, int]:
        names = [topic for topic in await self._admin.list_topics() if self._worker.name in topic]
        return await partition_counts(self._admin, names)

    async def _wait(self, condition: Callable[[], Awaitable[bool]], poll_seconds: float) -> None:
        deadline = time.monotonic() + _PATIENCE_SECONDS + self._sent / 1000
        while not await condition():
            self._worker.check(deadline, condition.__name__)
            if (now := time.monotonic()) >= self._look_at:
                self._look_at = now + 0.5
                await self._growth.look()
            await asyncio.sleep(poll_seconds)
