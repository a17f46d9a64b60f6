"""Writes all that a batch produces as one Kafka transaction."""

import asyncio
import time
from collections import defaultdict
from collections.abc import Iterable

from aiokafka import AIOKafkaProducer, TopicPartition

from pamas.settings import Settings
from pamas.stream.connection import connection
from pamas.stream.topics import MAX_MESSAGE_BYTES

# Key, value and headers.
Entry = tuple[bytes | None, bytes | None, list[tuple[str, bytes]]]
NO_HEADERS: list[tuple[str, bytes]] = []

_BATCH_BYTES = 512 * 1024


class OutputRecords(defaultdict[tuple[str, int], list[Entry]]):
    """Records to write, by topic and partition."""

    def __init__(self) -> None:
        super().__init__(list)


class Writer:
    """The one writer of a partition's state. Starting it shuts out every earlier one."""

    def __init__(self, settings: Settings, state_topic: str, partition: int | str) -> None:
        self._producer = AIOKafkaProducer(
            **connection(settings),
            client_id=settings.name,
            transactional_id=f"{state_topic}-{partition}",
            compression_type="snappy",
            max_batch_size=_BATCH_BYTES,
            max_request_size=MAX_MESSAGE_BYTES,
            retry_backoff_ms=50,
        )

    async def start(self) -> None:
        await self._producer.start()

    async def stop(self) -> None:
        await self._producer.stop()

    async def commit(self, output: OutputRecords) -> dict[tuple[str, int], int]:
        """Write all of it or none. Returns the offset of the last record in each partition."""
        await self._producer.begin_transaction()
        offsets = await asyncio.gather(
            *(self._send(TopicPartition(*place), entries) for place, entries in output.items())
        )
        await self._producer.commit_transaction()
        return dict(zip(output, offsets, strict=True))

    async def _send(self, place: TopicPartition, entries: Iterable[Entry]) -> int:
        now = int(time.time() * 1000)
        batches = [self._producer.create_batch()]
        append = batches[-1].append
        for key, value, headers in entries:
            while append(timestamp=now, key=key, value=value, headers=headers) is None:
                batches.append(self._producer.create_batch())
                append = batches[-1].append
        # A commit does not notice a failed send, so every one is awaited.
        for batch in batches:
            sent = await self._producer.send_batch(batch, place.topic, partition=place.partition)
            receipt = await sent
        return int(receipt.offset + batches[-1].record_count() - 1)
