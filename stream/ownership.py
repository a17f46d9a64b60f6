"""The one writer of a worker's partitions, and how earlier owners are shut out."""

import asyncio
from collections.abc import Sequence
from uuid import uuid4

import orjson
from aiokafka import TopicPartition
from aiokafka.errors import IllegalOperation, ProducerFenced

from pamas.settings import Settings
from pamas.stream.clients import PATIENCE_SECONDS, committed_reader, fetches_until, stop_in_time
from pamas.stream.commit import NO_HEADERS, OutputRecords, Writer
from pamas.stream.topics import Internal

_CLAIM_KEY = b"#claim"


class Ownership:
    """Each claim has a writer with a new name. The topic of writers lists those not yet fenced."""

    def __init__(self, settings: Settings, internal: Internal) -> None:
        self._settings = settings
        self._internal = internal
        self._writer: Writer | None = None

    async def claim(self, partitions: Sequence[int]) -> dict[int, int]:
        """Returns the offset of a mark in each changelog, after which only this worker writes.

        The list puts all claims in one order. Of two that share a partition, the later fences the
        earlier before it writes its marks, however they interleave and wherever a third has died.
        """
        await self.release()
        if not partitions:
            return {}
        name, state, listed = uuid4().hex, self._internal.state, (self._internal.writers, 0)
        # 1. Start the writer before it is listed, since starting would undo a fence.
        self._writer = Writer(self._settings, state, name)
        await self._writer.start()
        entry = OutputRecords()
        entry[listed].append((name.encode(), orjson.dumps(partitions), NO_HEADERS))
        rivals = await self._listed_before((await self.commit(entry))[listed], set(partitions))
        # 2. Fence. Release 0.1.0 listed no writers: it had one for each partition, and one for all.
        await asyncio.gather(*map(self._fence, [*rivals, *map(str, partitions), "all"]))
        # 3. Write the marks, and only now take the fenced writers off the list.
        marks = OutputRecords()
        for partition in partitions:
            marks[state, partition].append((_CLAIM_KEY, b"", NO_HEADERS))
        for rival in rivals:
            marks[listed].append((rival.encode(), None, NO_HEADERS))
        offsets = await self.commit(marks)
        return {partition: offsets[state, partition] for partition in partitions}

    async def release(self) -> None:
        writer, self._writer = self._writer, None
        if writer:
            await stop_in_time(writer)

    async def commit(self, output: OutputRecords) -> dict[tuple[str, int], int]:
        """The output of all the claimed partitions, as one transaction."""
        assert self._writer
        try:
            return await self._writer.commit(output)
        except IllegalOperation as error:
            # What aiokafka raises for one topic's records once another's have been refused.
            raise ProducerFenced from error

    async def _listed_before(self, offset: int, partitions: set[int]) -> list[str]:
        """The writers that may still write to any of those partitions."""
        place, claims = TopicPartition(self._internal.writers, 0), dict[str, list[int]]()
        # Not waiting for commits, which a dead claimer would hold up. An aborted entry costs a
        # needless fence, and an aborted deletion was still written after its fence.
        async with committed_reader(self._settings, isolation_level="read_uncommitted") as reader:
            reader.assign([place])
            async for records in fetches_until(reader, {place: offset}, PATIENCE_SECONDS):
                claims |= {each.key.decode(): orjson.loads(each.value or b"[]") for each in records}
        return [name for name, claimed in claims.items() if partitions.intersection(claimed)]

    async def _fence(self, name: str) -> None:
        """Kafka ends that writer's open transaction before it lets another start in its name."""
        writer = Writer(self._settings, self._internal.state, name)
        try:
            await writer.start()
        finally:
            await stop_in_time(writer)
