"""What the commands do on Kafka: send events, read what is published, and ask the workers."""

import asyncio
import time
from collections import Counter
from collections.abc import AsyncGenerator, Iterator, Sequence
from contextlib import suppress

import orjson
from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition
from cachetools import FIFOCache

from pamas.agents.versions.archive import Archive
from pamas.engine.messages import Command, Outbox, Reply
from pamas.errors import PamasError, suggestion
from pamas.records import CampaignLabel, Delete, Edit, Erase, Event, Label, Post
from pamas.settings import Settings
from pamas.stream import clients
from pamas.stream.clients import committed_reader, plain_producer, read_whole
from pamas.stream.connection import connection
from pamas.stream.topics import admin_client, create_public_topics, in_use, partition_counts

# A send that has fallen behind its rate catches up by no more than this.
_BURST_SECONDS = 0.05
_POSTS_REMEMBERED = 200_000
_PEEK_SECONDS = 20
_REPLY_SECONDS = 90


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
        async with clients.publisher(settings) as out:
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
) -> AsyncGenerator[ConsumerRecord, None]:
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
                yield record


async def read_topic(settings: Settings, topic: str) -> AsyncGenerator[ConsumerRecord, None]:
    """The committed records that a topic holds now. Nothing is created or committed."""
    async with admin_client(settings) as admin:
        if not (count := (await partition_counts(admin, [topic])).get(topic)):
            hint = suggestion(topic, await admin.list_topics())
            raise PamasError(f"there is no topic {topic}.{hint}")
        async for record in read_whole(settings, topic, count):
            yield record


async def latest(settings: Settings, topic: str, most: int) -> list[ConsumerRecord]:
    """Up to `most` of the last committed records, the newest first. Nothing is created."""
    found: list[ConsumerRecord] = []
    async with admin_client(settings) as admin:
        count = (await partition_counts(admin, [topic])).get(topic)
        if count is None:
            raise PamasError(
                f'there is no topic "{topic}" at {settings.brokers}: name yours in pamas.toml '
                "under [topics]." + suggestion(topic, await admin.list_topics())
            )
        async with committed_reader(settings) as consumer:
            ends = await clients.assign_whole(consumer, topic, count)
            starts = await consumer.beginning_offsets(list(ends))
            for place in ends:
                consumer.seek(place, max(starts[place], ends[place] - max(20, most // count)))
            with suppress(TimeoutError):
                async with asyncio.timeout(_PEEK_SECONDS):
                    async for records in clients.fetches_until(consumer, ends):
                        found += records
    return sorted(found, key=lambda record: (record.timestamp, record.offset), reverse=True)[:most]


async def ask(settings: Settings, commands: Sequence[Command]) -> list[Reply]:
    """Send commands, and wait for one reply to each of their tokens."""
    out = Outbox()
    tokens = dict.fromkeys(command.token.encode() for command in commands)
    answers: dict[bytes, Reply] = {}
    for command in commands:
        command.at = time.time()
        out.send_command(command)
    async with admin_client(settings) as admin:
        topics = await in_use(admin, settings)
        async with committed_reader(settings) as replies, plain_producer(settings) as producer:
            replies.assign([TopicPartition(topics.replies, 0)])
            await replies.seek_to_end()
            await clients.send_hops(producer, topics, out)
            try:
                async with asyncio.timeout(_REPLY_SECONDS):
                    while len(answers) < len(tokens):
                        if (record := await replies.getone()).key in tokens:
                            answers[record.key] = orjson.loads(record.value)
            except TimeoutError:
                raise PamasError(
                    f"no worker answered in {_REPLY_SECONDS} seconds: is `pamas run` running? "
                    "The command is queued, and takes effect when a worker reaches it"
                ) from None
    return [answers[token] for token in tokens]


async def read_archive(settings: Settings) -> Archive:
    """Every version in the model topic. This needs no worker."""
    archive = Archive(settings.topology, with_older=True)
    async with admin_client(settings) as admin:
        topic = (await in_use(admin, settings)).model
        async for record in read_whole(settings, topic, 1):
            archive.absorb({record.key: record.value})
    return archive
