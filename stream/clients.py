"""Kafka clients that read and write outside the workers' rounds."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable, Mapping
from contextlib import asynccontextmanager
from typing import Protocol

from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, ConsumerRecord, TopicPartition

from pamas.engine.messages import Outbox
from pamas.errors import PamasError
from pamas.settings import Settings
from pamas.stream.connection import connection
from pamas.stream.envelopes import pack
from pamas.stream.topics import MAX_MESSAGE_BYTES, Internal, admin_client, in_use

PATIENCE_SECONDS = 60.0
_STOP_SECONDS, _PUBLISHER_STOP_SECONDS = 5.0, 2.0

log = logging.getLogger(__name__)

Ends = Mapping[TopicPartition, int]


def committed_reader(
    settings: Settings, isolation_level: str = "read_committed", **options: object
) -> AIOKafkaConsumer:
    return AIOKafkaConsumer(
        **connection(settings),
        auto_offset_reset="earliest",
        enable_auto_commit=False,
        isolation_level=isolation_level,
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


async def read_whole(
    settings: Settings, topic: str, partitions: int
) -> AsyncIterator[ConsumerRecord]:
    """The committed records that a topic holds now, in each partition's order."""
    async with committed_reader(settings) as reader:
        ends = await assign_whole(reader, topic, partitions)
        async for records in fetches_until(reader, ends, PATIENCE_SECONDS):
            for record in records:
                yield record


async def read_state(settings: Settings, take: Callable[[bytes, bytes | None], None]) -> None:
    """Hand over each change in the changelog. None deletes the key."""
    async with admin_client(settings) as admin:
        internal = await in_use(admin, settings)
        async for record in read_whole(settings, internal.state, internal.partitions):
            take(record.key, record.value)


def plain_producer(settings: Settings) -> AIOKafkaProducer:
    """Not transactional: one left open by a crash would hold up the workers' reading."""
    return AIOKafkaProducer(
        **connection(settings), enable_idempotence=True, max_request_size=MAX_MESSAGE_BYTES
    )


async def send_hops(producer: AIOKafkaProducer, internal: Internal, out: Outbox) -> None:
    for partition, envelope in pack(out, internal.partitions):
        await producer.send_and_wait(internal.hops, envelope, partition=partition)


class Publisher:
    """Gives up when Kafka stays away. aiokafka's own producer would retry for ever."""

    def __init__(self, producer: AIOKafkaProducer) -> None:
        self._producer = producer
        self._receipts: list[asyncio.Future[object]] = []

    async def send(self, topic: str, key: str | None, value: bytes) -> None:
        """Queue a record. Only `flush` shows that it has arrived."""
        async with _patience():
            receipt = await self._producer.send(topic, value, key.encode() if key else None)
        self._receipts.append(receipt)

    async def flush(self) -> None:
        """Wait until Kafka has acknowledged every record so far."""
        receipts, self._receipts = self._receipts, []
        async with _patience():
            outcomes = await asyncio.gather(*receipts, return_exceptions=True)
        for outcome in outcomes:
            if isinstance(outcome, BaseException):
                raise outcome


@asynccontextmanager
async def publisher(settings: Settings) -> AsyncIterator[Publisher]:
    producer = AIOKafkaProducer(
        **connection(settings),
        enable_idempotence=True,
        compression_type="snappy",
        max_batch_size=256 << 10,
        request_timeout_ms=int(PATIENCE_SECONDS * 1000),
    )
    try:
        async with _patience():
            await producer.start()
        yield Publisher(producer)
    finally:
        await _stops_within(producer, _PUBLISHER_STOP_SECONDS)


@asynccontextmanager
async def _patience() -> AsyncIterator[None]:
    try:
        async with asyncio.timeout(PATIENCE_SECONDS):
            yield
    except TimeoutError:
        raise PamasError(
            f"Kafka has acknowledged nothing for {PATIENCE_SECONDS:g} seconds; "
            "it is safe to run this again"
        ) from None


class Stoppable(Protocol):
    async def stop(self) -> None: ...


async def stop_in_time(service: Stoppable) -> None:
    """Without waiting for ever on a broker that is gone."""
    if not await _stops_within(service, _STOP_SECONDS):
        log.warning("%s did not stop cleanly", type(service).__name__)


async def _stops_within(service: Stoppable, seconds: float) -> bool:
    stopping = asyncio.ensure_future(service.stop())
    await asyncio.wait([stopping], timeout=seconds)
    return not (stopping.cancel() or stopping.cancelled() or stopping.exception())
