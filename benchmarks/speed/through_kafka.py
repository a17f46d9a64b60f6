"""Measures a worker as it drains the feed from Kafka, a part at a time, and then under load."""

import asyncio
import re
import time
from collections.abc import Awaitable, Callable, Sequence
from itertools import pairwise
from typing import NamedTuple

from aiokafka import AIOKafkaConsumer, TopicPartition
from aiokafka.admin import AIOKafkaAdminClient, NewTopic

from benchmarks.speed import latency
from benchmarks.speed.costs import PARTS, Cost, Part, peak_mib
from benchmarks.speed.load import PARTITIONS, Encoded, new_producer, posts_in, send
from benchmarks.speed.log_sizes import Growth
from benchmarks.speed.workers import Worker
from pamas.stream.topics import MAX_MESSAGE_BYTES, partition_counts

# Records that go first and are not counted, so that start-up is over.
WARM_UP = 1000
_PATIENCE_SECONDS = 180
_FEEDS = "posts", "labels"
# The topics that a system has to read to the end.
_READ = re.compile(r"repartition__.*|bench-\w+-(posts|labels|hops-.*|by-.*)")


class Result(NamedTuple):
    cost: Cost
    posts_a_second: float
    # These two are bytes per post.
    written: dict[str, float]
    state: float
    latency: latency.Latency | None


async def measure(
    worker: Worker, records: Sequence[Encoded], further: Callable[[int], list[Encoded]] | None
) -> Result:
    """`further(posts)` continues the feed. Without it, latency is not measured."""
    admin = AIOKafkaAdminClient(bootstrap_servers=worker.brokers)
    await admin.start()
    try:
        large = {"max.message.bytes": str(MAX_MESSAGE_BYTES)}
        names = [f"{worker.name}-{kind}" for kind in (*_FEEDS, "flagged")]
        await admin.create_topics([NewTopic(n, PARTITIONS, 1, topic_configs=large) for n in names])
        with worker.running():
            async with AIOKafkaConsumer(bootstrap_servers=worker.brokers) as consumer:
                return await _Run(worker, admin, consumer).measure(records, further)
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

    async def measure(self, records: Sequence[Encoded], further: Callable | None) -> Result:
        worker = self._worker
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

        rate, waits = posts / sum(seconds), None
        if further:
            paced = further(int(rate / 2 * latency.MOST_SECONDS))
            waits = await latency.measure(worker.brokers, worker.name, paced, rate / 2, self._judge)
        cost = Cost(list(parts), max(map(peak_mib, worker.processes)))
        return Result(cost, rate, written, worker.stop() / self._sent, waits)

    async def _drain(self, records: Sequence[Encoded]) -> tuple[Part, float]:
        """Wall time runs to the last verdict; CPU time goes on until all is committed."""
        worker, posts = self._worker, posts_in(records)
        async with new_producer(worker.brokers) as producer:
            with worker.paused():
                await send(producer, worker.name, records)
                cpu, started = worker.cpu_seconds(), time.monotonic()
        await self._judge(posts)
        seconds = time.monotonic() - started
        await self._wait(self._is_committed, 0.5)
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
            now = time.monotonic()
            if any(each.poll() is not None for each in self._worker.processes) or now > deadline:
                log = self._worker.log.read_text()[-3000:]
                raise RuntimeError(f"the worker failed {condition.__name__}:\n{log}")
            if now >= self._look_at:
                self._look_at = now + 0.5
                await self._growth.look()
            await asyncio.sleep(poll_seconds)
