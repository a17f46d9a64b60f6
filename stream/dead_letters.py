"""Records that could not be read: how they are written, listed and sent back."""

from collections.abc import AsyncGenerator
from contextlib import aclosing
from itertools import chain
from typing import NamedTuple

from aiokafka import ConsumerRecord

from pamas.feeds.parsing import MAX_RECORD_BYTES
from pamas.settings import Settings
from pamas.stream.clients import assign_whole, committed_reader, fetches_until, plain_producer
from pamas.stream.commit import Entry
from pamas.stream.topics import admin_client, create_public_topics

# Room for headers, and for what compression adds to bytes that do not compress.
_MARGIN = 20_000
_EXCERPT_BYTES = 100_000
_CUT_SHORT = "; this copy is cut short, and the whole is at its origin"


class Letter(NamedTuple):
    topic: str
    partition: str
    offset: str
    cause: str
    key: bytes | None
    value: bytes | None
    # The record's own, which may name its schema.
    headers: list[tuple[str, bytes]]


def dead_letter(record: ConsumerRecord, cause: str, limit: int) -> Entry:
    """The record's own key and bytes, with its origin and the cause as headers."""
    key, value, own = record.key, record.value, list(record.headers)
    size = sum(len(part or b"") for part in (key, value, *chain.from_iterable(own)))
    if size > limit - _MARGIN:
        key, value, own, cause = None, (value or b"")[:_EXCERPT_BYTES], [], cause + _CUT_SHORT
    origin = record.topic, record.partition, record.offset
    facts = zip(Letter._fields, (*origin, cause), strict=False)
    return key, value, [*((name, str(fact).encode()) for name, fact in facts), *own]


async def read_letters(
    settings: Settings, replayed_too: bool = False, mark_replayed: bool = False
) -> AsyncGenerator[Letter, None]:
    """Those that are in the topic now. They are marked only once all have been taken."""
    topic = settings.topics.dead_letters
    async with admin_client(settings) as admin:
        count = (await create_public_topics(admin, settings))[topic]
        group = None if replayed_too else f"{settings.name}-dead-letters"
        async with committed_reader(settings, group_id=group) as consumer:
            ends = await assign_whole(consumer, topic, count)
            async for records in fetches_until(consumer, ends):
                for record in records:
                    yield _letter(record)
            if mark_replayed:
                await consumer.commit(ends)


async def replay(settings: Settings) -> tuple[int, int]:
    """Send the letters back to their topics. Returns how many went, and how many could not."""
    sent = left = 0
    async with (
        admin_client(settings),
        aclosing(read_letters(settings, mark_replayed=True)) as letters,
        plain_producer(settings) as producer,
    ):
        async for letter in letters:
            topic, _, _, cause, key, value, headers = letter
            is_whole = value and len(value) <= MAX_RECORD_BYTES and not cause.endswith(_CUT_SHORT)
            if is_whole and topic in (settings.topics.posts, settings.topics.labels):
                await producer.send_and_wait(topic, value, key, headers=headers)
                sent += 1
            else:
                left += 1
    return sent, left


def _letter(record: ConsumerRecord) -> Letter:
    headers = {name: (value or b"").decode(errors="replace") for name, value in record.headers[:4]}
    topic, partition, offset, cause = (headers.get(name, "") for name in Letter._fields[:4])
    own = list(record.headers[4:])
    return Letter(topic, partition, offset, cause, record.key, record.value, own)
