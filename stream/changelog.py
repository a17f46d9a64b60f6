"""Reads a deployment's state from its changelog, without joining a group or writing anything."""

from collections.abc import Callable

from pamas.settings import Settings
from pamas.stream.reading import assign_whole, committed_reader, fetches_until
from pamas.stream.topics import admin_client, in_use

_PATIENCE_SECONDS = 60


async def read_state(settings: Settings, take: Callable[[bytes, bytes | None], None]) -> None:
    """Hand over each change, in its partition's order. None deletes the key."""
    async with admin_client(settings) as admin:
        internal = await in_use(admin, settings)
        async with committed_reader(settings) as reader:
            ends = await assign_whole(reader, internal.state, internal.partitions)
            async for records in fetches_until(reader, ends, _PATIENCE_SECONDS):
                for record in records:
                    take(record.key, record.value)
