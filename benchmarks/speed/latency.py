"""The time from producing a post to reading its verdict, under a steady load.

Flags and audits are timed. An audit is a random post's verdict, and leaves with the flags.
"""

import asyncio
import gc
import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import orjson
from aiokafka import AIOKafkaConsumer, TopicPartition

from benchmarks.speed.load import Encoded, new_producer, posts_in, send
from benchmarks.speed.workers import Worker

TIMED_TOPICS = "flagged", "audit"
_TICK_SECONDS = 0.01
_QUIET_SECONDS = 1


class Latency(NamedTuple):
    posts_a_second: float
    milliseconds: list[float]
    # The workers' CPU-seconds a second.
    cores: float

    def percentile(self, which: float) -> float:
        return float(np.percentile(self.milliseconds or [np.nan], which))


async def measure(
    worker: Worker, records: Sequence[Encoded], seconds: float, finish: Callable
) -> Latency:
    """Spread over `seconds`. `finish(posts)` waits until so many further posts are judged."""
    waits: list[float] = []
    each_tick = max(1, round(len(records) / seconds * _TICK_SECONDS))
    tick = seconds * each_tick / len(records)
    # A post counts from when it was due, so a stalled producer hides no delay.
    due = {r.key: n // each_tick * tick for n, r in enumerate(records) if r.kind == "posts"}
    gc.freeze()  # a pass over the whole feed would show as latency
    brokers, name = worker.brokers, worker.name
    async with (
        AIOKafkaConsumer(bootstrap_servers=brokers, isolation_level="read_committed") as consumer,
        new_producer(brokers) as producer,
    ):
        numbers = range(worker.partitions)
        consumer.assign([TopicPartition(f"{name}-{t}", n) for t in TIMED_TOPICS for n in numbers])
        await consumer.seek_to_end()
        for kind in ("posts", "labels"):
            await producer.partitions_for(f"{name}-{kind}")

        async def read() -> None:
            async for record in consumer:
                if record.key in due and not orjson.loads(record.value).get("revision"):
                    waits.append(1000 * (time.monotonic() - started - due.pop(record.key)))

        reading, started, cpu = asyncio.create_task(read()), time.monotonic(), worker.cpu_seconds()
        sent = 0
        while sent < len(records):
            # After a slow send, the ticks that it overran go together.
            stop = each_tick * (1 + int((time.monotonic() - started) / tick))
            await send(producer, name, worker.partitions, records[sent:stop])
            sent = stop
            await asyncio.sleep(started + sent / each_tick * tick - time.monotonic())
        elapsed, posts = time.monotonic() - started, posts_in(records)
        cores = (worker.cpu_seconds() - cpu) / elapsed
        await finish(posts)
        await asyncio.wait([reading], timeout=_QUIET_SECONDS)
        if not reading.cancel():
            reading.result()
    return Latency(posts / elapsed, waits, cores)
