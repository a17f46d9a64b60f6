"""The writers of a worker's partitions, and how earlier owners are shut out."""

import asyncio
from collections.abc import Mapping, Sequence

from pamas.settings import Settings
from pamas.stream.clients import stop_in_time
from pamas.stream.commit import OutputRecords, Writer
from pamas.stream.topics import Internal

_CLAIM_KEY = b"#claim"
_ALL = "all"


class Ownership:
    """Each partition has a writer. A worker that owns them all has one more, for all at once."""

    def __init__(self, settings: Settings, internal: Internal) -> None:
        self._settings = settings
        self._internal = internal
        self._writers: dict[int | str, Writer] = {}

    @property
    def is_sole(self) -> bool:
        return _ALL in self._writers

    async def claim(self, partitions: Sequence[int]) -> dict[int, int]:
        """Returns the offset of a mark in each changelog, after which only this worker writes.

        A sole owner starts the common writer before the others, and any other owner after them.
        So however two claims interleave, one of them shuts the other out.
        """
        await self.release()
        is_sole = len(partitions) == self._internal.partitions
        if is_sole:
            await self._start(_ALL)
        for partition in partitions:
            await self._start(partition)
        if partitions and not is_sole:
            await self._start(_ALL)
            await stop_in_time(self._writers.pop(_ALL))
        marks = {}
        for partition in partitions:
            output, place = OutputRecords(), (self._internal.state, partition)
            output[place].append((_CLAIM_KEY, b"", []))
            marks[partition] = (await self._writers[partition].commit(output))[place]
        return marks

    async def release(self) -> None:
        writers, self._writers = self._writers, {}
        await asyncio.gather(*map(stop_in_time, writers.values()))

    async def commit(self, parcels: Mapping[int, OutputRecords]) -> dict[tuple[str, int], int]:
        """One partition's output, or a sole owner's several, as one transaction."""
        if not self.is_sole:
            [(partition, output)] = parcels.items()
            return await self._writers[partition].commit(output)
        whole = OutputRecords()
        for output in parcels.values():
            for place, entries in output.items():
                whole[place] += entries
        return await self._writers[_ALL].commit(whole)

    async def _start(self, name: int | str) -> None:
        self._writers[name] = Writer(self._settings, self._internal.state, name)
        await self._writers[name].start()
