"""`pamas send` and `pamas watch`: the two ends of the feed."""

import asyncio
import time
from collections import Counter
from collections.abc import AsyncGenerator, Iterator

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer

from pamas.records import Event, Label
from pamas.settings import Settings
from pamas.stream.connection import connection
from pamas.stream.topics import admin_client, create_public_topics

# A send that has fallen behind its rate catches up by no more than this.
_BURST_SECONDS = 0.05


async def send(
    settings: Settings, blocks: Iterator[list[tuple[Event, bytes]]], rate: float | None
) -> Counter[str]:
    """Send each record's own bytes to its topic; return how many went to each."""
    sent: Counter[str] = Counter()
    due = 0.0
    async with admin_client(settings) as admin:
        await create_public_topics(admin, settings)
        async with AIOKafkaProducer(
            **connection(settings),
            enable_idempotence=True,
            compression_type="snappy",
            max_batch_size=256 << 10,
        ) as producer:
            while (block := await asyncio.to_thread(next, blocks, None)) is not None:
                receipts = []
                for event, record in block:
                    # Keyed by author, one author's posts keep their order.
                    if isinstance(event, Label):
                        topic, key = settings.topics.labels, event.post_id
                    else:
                        topic, key = settings.topics.posts, event.author_id or event.id
                    if rate:
                        await asyncio.sleep(due - time.monotonic())
                        due = max(due, time.monotonic() - _BURST_SECONDS) + 1 / rate
                    receipts.append(await producer.send(topic, record, key.encode()))
                    sent[topic] += 1
                await asyncio.gather(*receipts)
    return sent


async def watch(settings: Settings, topic: str, from_start: bool) -> AsyncGenerator[bytes, None]:
    """The committed records of a topic. No offsets are committed."""
    async with admin_client(settings) as admin:
        await create_public_topics(admin, settings)
        async with AIOKafkaConsumer(
            topic,
            **connection(settings),
            auto_offset_reset="earliest" if from_start else "latest",
            isolation_level="read_committed",
        ) as consumer:
            async for record in consumer:
                yield record.value
