"""The two ends of the feed: sending events, and reading what is published."""

import asyncio
import time
from collections import Counter
from collections.abc import AsyncGenerator, Iterator
from typing import NamedTuple

from aiokafka import AIOKafkaConsumer, ConsumerRecord
from cachetools import FIFOCache

from pamas.errors import PamasError, suggestion
from pamas.records import CampaignLabel, Delete, Edit, Erase, Event, Label, Post
from pamas.settings import Settings
from pamas.stream.clients import (
    PATIENCE_SECONDS,
    assign_whole,
    committed_reader,
    fetches_until,
    publisher,
)
from pamas.stream.connection import connection
from pamas.stream.topics import admin_client, create_public_topics, partition_counts

# A send that has fallen behind its rate catches up by no more than this.
_BURST_SECONDS = 0.05
_POSTS_REMEMBERED = 200_000


class Published(NamedTuple):
    """A record whose value is None is a tombstone."""

    key: bytes | None
    value: bytes | None
    written_at: float


class Keys:
    """Keys a record by its author, so that one author's events keep their order.

    >>> keys = Keys()
    >>> keys.of(Post("p1", "a1")), keys.of(Delete("p1")), keys.of(Delete("p2"))
    ('a1', 'a1', 'p2')
    """

    def __init__(self) -> None:
        # An edit or a deletion may not name the author, and must still follow its post.
        self._recent: FIFOCache[str, str] = FIFOCache(_POSTS_REMEMBERED)

    def of(self, event: Event) -> str:
        match event:
            case Label():
                return event.post_id
            case CampaignLabel():
                return event.campaign_id
            case Erase():
                return event.author_id
            case Delete():
                return self._of_post(event.post_id)
            case Edit(post=post):
                return post.author_id or self._of_post(post.id)
            case Post():
                key = event.author_id or event.id
                for name in filter(None, (event.id, event.alias)):
                    self._recent[name] = key
                return key

    def _of_post(self, post_id: str) -> str:
        in_address = post_id.split("/")[2] if post_id.startswith("at://") else None
        return self._recent.get(post_id) or in_address or post_id


async def send(
    settings: Settings, blocks: Iterator[list[tuple[list[Event], bytes]]], rate: float | None
) -> Counter[str]:
    """Send each record's own bytes to the topic for its events; return how many went to each."""
    sent: Counter[str] = Counter()
    keys, due = Keys(), 0.0
    async with admin_client(settings) as admin:
        await create_public_topics(admin, settings)
        async with publisher(settings) as out:
            while (block := await asyncio.to_thread(next, blocks, None)) is not None:
                for events, record in block:
                    are_labels = events and all(type(x) in (Label, CampaignLabel) for x in events)
                    topic = settings.topics.labels if are_labels else settings.topics.posts
                    if rate:
                        await asyncio.sleep(due - time.monotonic())
                        due = max(due, time.monotonic() - _BURST_SECONDS) + 1 / rate
                    await out.send(topic, keys.of(events[0]) if events else None, record)
                    sent[topic] += 1
                await out.flush()
    return sent


async def watch(
    settings: Settings, topic: str, from_start: bool
) -> AsyncGenerator[Published, None]:
    """The committed records of a topic, as they come. No offsets are committed."""
    async with admin_client(settings) as admin:
        await create_public_topics(admin, settings)
        async with AIOKafkaConsumer(
            topic,
            **connection(settings),
            auto_offset_reset="earliest" if from_start else "latest",
            isolation_level="read_committed",
        ) as consumer:
            async for record in consumer:
                yield _published(record)


async def read_topic(settings: Settings, topic: str) -> AsyncGenerator[Published, None]:
    """The committed records that a topic holds now. Nothing is created or committed."""
    async with admin_client(settings) as admin:
        if not (count := (await partition_counts(admin, [topic])).get(topic)):
            hint = suggestion(topic, await admin.list_topics())
            raise PamasError(f"there is no topic {topic}.{hint}")
        async with committed_reader(settings) as reader:
            ends = await assign_whole(reader, topic, count)
            async for records in fetches_until(reader, ends, PATIENCE_SECONDS):
                for record in records:
                    yield _published(record)


def _published(record: ConsumerRecord) -> Published:
    return Published(record.key, record.value, record.timestamp / 1000)
