"""Reads the committed records of topics, outside the workers' rounds."""

import asyncio
from collections.abc import AsyncIterator, Mapping

from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition

from pamas.errors import PamasError
from pamas.settings import Settings
from pamas.stream.connection import connection
from pamas.stream.topics import MAX_MESSAGE_BYTES

Ends = Mapping[TopicPartition, int]


def committed_reader(settings: Settings, **options: object) -> AIOKafkaConsumer:
    return AIOKafkaConsumer(
        **connection(settings),
        auto_offset_reset="earliest",
        enable_auto_commit=False,
        isolation_level="read_committed",
        max_partition_fetch_bytes=MAX_MESSAGE_BYTES,
        fetch_max_wait_ms=100,
        **options,
    )


def group_reader(settings: Settings, group: str) -> AIOKafkaConsumer:
    session = int(settings.session_seconds * 1000)
    return committed_reader(
        settings, group_id=group, session_timeout_ms=session, heartbeat_interval_ms=session // 6
    )


async def assign_whole(reader: AIOKafkaConsumer, topic: str, partitions: int) -> Ends:
    """Returns where each partition ends now."""
    places = [TopicPartition(topic, number) for number in range(partitions)]
    reader.assign(places)
    ends: Ends = await reader.end_offsets(places)
    return ends


async def fetches_until(
    reader: AIOKafkaConsumer, ends: Ends, patience: float | None = None
) -> AsyncIterator[list[ConsumerRecord]]:
    """The records before `ends`. The reader may move past later ones, so it is of no more use."""
    while (records := await _next_records(reader, ends, patience)) is not None:
        yield records


async def _next_records(
    reader: AIOKafkaConsumer, ends: Ends, patience: float | None
) -> list[ConsumerRecord] | None:
    try:
        async with asyncio.timeout(patience):
            while unread := [p for p, end in ends.items() if await reader.position(p) < end]:
                if fetched := await reader.getmany(*unread, timeout_ms=100):
                    return [r for p, each in fetched.items() for r in each if r.offset < ends[p]]
    except TimeoutError:
        raise PamasError(f"Kafka has sent nothing for {patience:g} seconds") from None
    return None
