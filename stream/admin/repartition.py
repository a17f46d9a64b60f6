"""`pamas repartition`: moves all state into internal topics with more partitions.

The new topics are created first, and no worker starts while there are two changelogs. Deleting the
old changelog is the one step that switches over, so an interrupted run can simply be repeated.
"""

import asyncio
import logging
import time
from collections.abc import Iterator, Mapping
from itertools import islice

from aiokafka.admin import AIOKafkaAdminClient

from pamas.errors import PamasError
from pamas.settings import Settings
from pamas.state.blocks import BLOCKS, Block
from pamas.state.store import Store, partition_of
from pamas.state.table import EXPIRY, FIRST_KEY, FORMAT_KEY, LAST_KEY, STATE_FORMAT, route_of
from pamas.stream import topics
from pamas.stream.checkpoint import CHECKPOINT_KEY, Checkpoint
from pamas.stream.commit import NO_HEADERS, OutputRecords, Writer
from pamas.stream.health import Health
from pamas.stream.metrics import Metrics
from pamas.stream.round import Partitions
from pamas.stream.topics import Internal
from pamas.stream.worker import Worker

_ENTRIES_AT_ONCE = 5000

log = logging.getLogger(__name__)


async def repartition(settings: Settings, partitions: int) -> int:
    """Returns the number of entries that were written."""
    async with topics.admin_client(settings) as admin:
        old, *unfinished = await topics.layouts(admin, settings) or [
            await topics.in_use(admin, settings)
        ]
        if partitions <= old.partitions and not unfinished:
            raise PamasError(f"the state already has {old.partitions} partitions: ask for more")
        await _wait_for_workers_to_go(admin, settings)
        for layout in unfinished:
            await topics.delete_layout(admin, layout)
        if partitions <= old.partitions:
            return 0
        new = Internal(settings.name, partitions)
        await topics.create_public_topics(admin, settings)
        await topics.create_layout(admin, settings, new)
        alone = settings.model_copy(update={"instance": None})
        worker = Worker(alone, admin, old, Metrics(), Health(float("inf")), draining=True)
        async with worker.running():
            while not await worker.is_caught_up():
                await worker.work()
            owned = worker.partitions
            assert owned
            written = await _write(settings, new, _moved(owned, old, new))
            if len(owned.checkpoints) < old.partitions or worker.partitions is not owned:
                raise PamasError("a worker joined during the move: stop it, and run this again")
        await topics.delete_layout(admin, old)
    return written


async def _wait_for_workers_to_go(admin: AIOKafkaAdminClient, settings: Settings) -> None:
    """One with a fixed `instance` stays a member until its session runs out."""
    deadline = time.monotonic() + settings.session_seconds + 5
    # Reviewers and `pamas images` would go on answering into the old hops.
    groups = {"workers": topics.workers_group, "reviewers": topics.reviewers_group}
    groups["`pamas images` processes"] = topics.image_services_group
    for who, group in groups.items():
        while members := await topics.member_count(admin, group(settings)):
            if time.monotonic() > deadline:
                raise PamasError(f"stop all {who} first; still running: {members}")
            await asyncio.sleep(1)


def _moved(owned: Partitions, old: Internal, new: Internal) -> Iterator[tuple[int, bytes, bytes]]:
    """Each entry with its new partition."""
    checkpoints = [Checkpoint(saved_at=time.time()) for _ in range(new.partitions)]
    for number, store in owned.engine.stores.items():
        log.info("moving partition %d of %d", number + 1, old.partitions)
        checkpoints[0].count(owned.checkpoints[number].totals)
        for place, offset in owned.checkpoints[number].positions().items():
            if place.topic != old.hops:
                checkpoints[place.partition % new.partitions].advance(place, offset)
        for key, value in store.scan(FIRST_KEY):
            if key >= LAST_KEY:
                break
            if key.startswith(BLOCKS.prefix):
                yield from _shared_out(key, number, owned.engine.stores, new.partitions)
            elif isinstance(route := route_of(key), int):
                yield route % new.partitions, key, value
            elif route is not None:
                yield partition_of(route, new.partitions), key, value
            elif number == 0:  # every partition has the same copy
                yield from ((partition, key, value) for partition in range(new.partitions))
    for partition, checkpoint in enumerate(checkpoints):
        yield partition, FORMAT_KEY, b"%d" % STATE_FORMAT
        yield partition, CHECKPOINT_KEY, checkpoint.encode()


def _shared_out(
    key: bytes, number: int, stores: Mapping[int, Store], partitions: int
) -> Iterator[tuple[int, bytes, bytes]]:
    """Each new partition's part of a block. The parts keep its key, by which posts find them.

    An earlier move may have left parts on several partitions. The lowest moves them all.
    """
    parts = {n: value for n, store in stores.items() if (value := store.read([key])[0])}
    if number == min(parts):
        block = Block.joined(list(map(BLOCKS.decode, parts.values())))
        homes = [partition_of(post_id, partitions) for post_id in block.ids]
        for home in set(homes):
            part = block.take([row for row, each in enumerate(homes) if each == home])
            yield home, key, BLOCKS.encode(part, *EXPIRY.unpack_from(parts[number]))


async def _write(
    settings: Settings, new: Internal, entries: Iterator[tuple[int, bytes, bytes]]
) -> int:
    writer, written = Writer(settings, new.state, 0), 0
    await writer.start()
    try:
        while some := list(islice(entries, _ENTRIES_AT_ONCE)):
            output = OutputRecords()
            for partition, key, value in some:
                output[new.state, partition].append((key, value, NO_HEADERS))
            await writer.commit(output)
            written += len(some)
    finally:
        await writer.stop()
    return written
