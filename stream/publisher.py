"""A producer that gives up when Kafka stays away. aiokafka's own would retry for ever."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from aiokafka import AIOKafkaProducer

from pamas.errors import PamasError
from pamas.settings import Settings
from pamas.stream.connection import connection

PATIENCE_SECONDS = 60.0
_STOP_SECONDS = 2.0


class Publisher:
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
        stopping = asyncio.ensure_future(producer.stop())
        await asyncio.wait([stopping], timeout=_STOP_SECONDS)
        stopping.cancel()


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
