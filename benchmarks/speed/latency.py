"""The time from producing a post to reading its flag, under a steady load."""

import asyncio
import gc
import time
from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import orjson
from aiokafka import AIOKafkaConsumer, TopicPartition

from benchmarks.speed.load import PARTITIONS, Encoded, new_producer, posts_in, send

# The load goes on past the least time, up to the most, until there are flags enough.
LEAST_SECONDS, MOST_SECONDS, FLAGS_WANTED = 15, 45, 300
_TICK_SECONDS = 0.01


class Latency(NamedTuple):
    posts_a_second: float
    milliseconds: list[float]

    def percentile(self, which: float) -> float:
        return float(np.percentile(self.milliseconds or [np.nan], which))


async def measure(
    brokers: str, name: str, records: Sequence[Encoded], rate: float, finish: Callable
) -> Latency:
    """`finish(posts)` waits until the system has worked through so many further posts."""
    waits: list[float] = []
    # A post counts from when it was due, so a stalled producer hides no delay.
    numbers = {record.key: n for n, record in enumerate(records) if record.kind == "posts"}
    gc.freeze()  # a pass over the whole feed would show as latency
    async with (
        AIOKafkaConsumer(bootstrap_servers=brokers, isolation_level="read_committed") as consumer,
        new_producer(brokers) as producer,
    ):
        consumer.assign([TopicPartition(f"{name}-flagged", n) for n in range(PARTITIONS)])
        await consumer.seek_to_end()
        for kind in ("posts", "labels"):
            await producer.partitions_for(f"{name}-{kind}")

        async def read() -> None:
            async for record in consumer:
                flag = orjson.loads(record.value)
                if record.key in numbers and not flag.get("revision"):
                    tick = numbers.pop(record.key) // each_tick
                    waits.append(1000 * (time.monotonic() - started - tick * _TICK_SECONDS))

        each_tick = max(1, round(rate * _TICK_SECONDS * len(records) / len(numbers)))
        reading, started = asyncio.create_task(read()), time.monotonic()
        sent = 0
        while sent < len(records):
            # After a slow send, the ticks that it overran go together.
            stop = each_tick * (1 + int((time.monotonic() - started) / _TICK_SECONDS))
            await send(producer, name, records[sent:stop])
            sent = stop
            due = sent / each_tick * _TICK_SECONDS
            await asyncio.sleep(started + due - time.monotonic())
            if due >= (LEAST_SECONDS if len(waits) >= FLAGS_WANTED else MOST_SECONDS):
                break
        seconds, posts = time.monotonic() - started, posts_in(records[:sent])
        await finish(posts)
        await asyncio.wait([reading], timeout=1)
        if not reading.cancel():
            reading.result()
    return Latency(posts / seconds, waits)
