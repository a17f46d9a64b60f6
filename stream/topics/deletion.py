"""Deletes a layout's topics, and records that have been dealt with."""

import asyncio
from collections.abc import Mapping

from aiokafka import TopicPartition, errors
from aiokafka.admin import AIOKafkaAdminClient, RecordsToDelete

from pamas.errors import PamasError
from pamas.stream.topics.layout import Internal


async def delete_layout(admin: AIOKafkaAdminClient, internal: Internal) -> None:
    for topic in (internal.state, internal.hops):
        for _, code in (await admin.delete_topics([topic])).topic_error_codes:
            if code not in (errors.NoError.errno, errors.UnknownTopicOrPartitionError.errno):
                raise PamasError(
                    f"cannot delete the topic {topic}: {errors.for_code(code).message}"
                )
        while topic in await admin.list_topics():
            await asyncio.sleep(0.1)


async def delete_before(admin: AIOKafkaAdminClient, offsets: Mapping[TopicPartition, int]) -> None:
    if offsets:
        await admin.delete_records({place: RecordsToDelete(at) for place, at in offsets.items()})
