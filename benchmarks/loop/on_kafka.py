"""Runs the script's loop through a real broker and two workers, in place of the file engine."""

import asyncio
import time
from collections.abc import Sequence
from contextlib import ExitStack
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Self
from unittest.mock import patch

import orjson
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer

import pamas
from benchmarks.loop.streams import Figures, Stream, load
from pamas import Label, Post, Settings, parse_event
from pamas.records import Event, Verdict
from pamas.stream.admin.client import Keys
from pamas.stream.clients import assign_whole
from pamas.stream.connection import connection
from tests.support.deployment import Deployment

WORKERS = 2
# Revisions, such as a campaign's, follow the first verdicts by a few rounds.
_QUIET_MILLISECONDS = 400
_PATIENCE_SECONDS = 120


class KafkaEngine:
    """What the script asks of `Replay`. It takes records as the feed would carry them."""

    def __init__(self, brokers: str, wait: float) -> None:
        self._brokers, self._wait = brokers, wait
        self._keys = Keys()
        self._judged: set[str] = set()

    def __enter__(self) -> Self:
        defaults = Settings()
        with ExitStack() as stack:
            folder = Path(stack.enter_context(TemporaryDirectory()))
            deployment = stack.enter_context(Deployment(self._brokers, folder, defaults.partitions))
            for number in range(WORKERS):
                # The tests' deployment shortens it.
                session = str(defaults.session_seconds)
                deployment.launch(f"disk-{number}", PAMAS_SESSION_SECONDS=session)
            deployment.wait_until_balanced()
            self._settings, self._topics = deployment.settings, deployment.topics
            self._runner = stack.enter_context(asyncio.Runner())
            self._runner.run(self._connect())
            stack.callback(lambda: self._runner.run(self._disconnect()))
            self._resources = stack.pop_all()
        return self

    def __exit__(self, *_: object) -> None:
        self._resources.close()

    def run(self, records: Sequence[bytes]) -> list[Verdict]:
        return self._runner.run(self._shift([(parse_event(each), each) for each in records]))

    async def _connect(self) -> None:
        options = connection(self._settings)
        self._producer = AIOKafkaProducer(**options, enable_idempotence=True)
        self._consumer = AIOKafkaConsumer(
            **options,
            auto_offset_reset="earliest",
            isolation_level="read_committed",
            fetch_max_wait_ms=50,
        )
        await self._producer.start()
        await self._consumer.start()
        await assign_whole(self._consumer, self._topics.verdicts, self._settings.partitions)

    async def _disconnect(self) -> None:
        await self._producer.stop()
        await self._consumer.stop()

    async def _shift(self, records: list[tuple[Event, bytes]]) -> list[Verdict]:
        await self._send(self._topics.labels, [x for x in records if isinstance(x[0], Label)])
        await asyncio.sleep(self._wait)
        await self._send(self._topics.posts, [x for x in records if isinstance(x[0], Post)])
        awaited = {event.id for event, _ in records if isinstance(event, Post)}
        verdicts: list[Verdict] = []
        deadline = time.monotonic() + _PATIENCE_SECONDS
        while True:
            fetched = await self._consumer.getmany(timeout_ms=_QUIET_MILLISECONDS)
            verdicts += [orjson.loads(each.value) for some in fetched.values() for each in some]
            self._judged.update(each["post_id"] for each in verdicts)
            if not fetched and awaited <= self._judged:
                return verdicts
            if time.monotonic() > deadline:
                raise TimeoutError(f"{len(awaited - self._judged)} posts of a shift had no verdict")

    async def _send(self, topic: str, records: list[tuple[Event, bytes]]) -> None:
        send, key_of = self._producer.send, self._keys.of
        await asyncio.gather(*[await send(topic, raw, key_of(x).encode()) for x, raw in records])


def measure(stream: Stream, brokers: str, wait: float) -> Figures:
    """`wait` is the seconds that a shift's labels have before its posts are sent."""
    with (
        patch.object(pamas, "Replay", lambda: KafkaEngine(brokers, wait)),
        patch.object(pamas, "parse_event", bytes),
    ):
        return Figures(*load(stream.script).measure(stream.folder, stream.seed, stream.mode))
