"""Looks at the end of a topic, without joining a group, committing or creating anything."""

import asyncio
from contextlib import suppress

from aiokafka import ConsumerRecord

from pamas.errors import PamasError, suggestion
from pamas.settings import Settings
from pamas.stream.clients import assign_whole, committed_reader, fetches_until
from pamas.stream.topics import admin_client, partition_counts

_PATIENCE_SECONDS = 20


async def latest(settings: Settings, topic: str, most: int) -> list[ConsumerRecord]:
    """Up to `most` of the last committed records, the newest first."""
    found: list[ConsumerRecord] = []
    async with admin_client(settings) as admin:
        count = (await partition_counts(admin, [topic])).get(topic)
        if count is None:
            raise PamasError(
                f'there is no topic "{topic}" at {settings.brokers}: name yours in pamas.toml '
                "under [topics]." + suggestion(topic, await admin.list_topics())
            )
        async with committed_reader(settings) as consumer:
            ends = await assign_whole(consumer, topic, count)
            starts = await consumer.beginning_offsets(list(ends))
            for place in ends:
                consumer.seek(place, max(starts[place], ends[place] - max(20, most // count)))
            with suppress(TimeoutError):
                async with asyncio.timeout(_PATIENCE_SECONDS):
                    async for records in fetches_until(consumer, ends):
                        found += records
    return sorted(found, key=lambda record: (record.timestamp, record.offset), reverse=True)[:most]
