"""`pamas run`: drives this worker's partitions, a round of batches at a time."""

import asyncio
import gc
import logging
import os
import signal
import time
from contextlib import AsyncExitStack

from aiokafka import TopicPartition
from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.errors import InvalidProducerEpoch, KafkaError, ProducerFenced

from pamas.errors import PamasError
from pamas.settings import Settings
from pamas.stages.warm_up import warm_up
from pamas.state.store import Draft
from pamas.stream import topics
from pamas.stream.faust_app import StateTable
from pamas.stream.inputs import Inputs, ModelFeed
from pamas.stream.metrics import Metrics
from pamas.stream.shard import Batch, Shard
from pamas.stream.writer import Parcel, Writer

# Rounds start at least this far apart, so that light traffic still forms batches.
_ROUND_SECONDS = 0.025
_REPORT_SECONDS = 1.0
_TOPIC_CHECK_SECONDS = 30.0
_STOP_SECONDS = 10.0
_EXIT_SECONDS = 30.0
_CLAIM_KEY = b"#claim"

log = logging.getLogger(__name__)


class Worker:
    def __init__(
        self, settings: Settings, admin: AIOKafkaAdminClient, partitions: int, metrics: Metrics
    ) -> None:
        self._settings = settings
        self._admin = admin
        self._partitions = partitions
        self._metrics = metrics
        self._changelog = topics.Internal.of(settings).state
        self._inputs = Inputs(settings, partitions)
        self._models = ModelFeed(settings)
        self._writers: dict[int, Writer] = {}
        self._shards: dict[int, Shard] = {}
        self._sizes: dict[str, int] = {}
        self._in_round = asyncio.Lock()
        self._report_at = self._check_topics_at = 0.0

    async def run(self, stopping: asyncio.Event) -> None:
        # A folder for each cluster and name, so that another deployment's state is never read.
        cluster = (await self._admin.describe_cluster())["cluster_id"]
        folder = self._settings.state_dir / f"{self._settings.name}-{cluster}"
        try:
            folder.mkdir(parents=True, exist_ok=True)
        except OSError as error:
            raise PamasError(f"cannot write the state folder {folder}: {error.strerror}") from None
        self._table = StateTable(self._settings, folder, self._partitions, self)
        app = self._table.app
        async with AsyncExitStack() as stack:
            for service in (self._inputs, self._models, app):
                stack.push_async_callback(_stop, service)
                await service.start()
            stack.push_async_callback(self.release_all)
            while not stopping.is_set():
                if app.should_stop or app.crashed:
                    raise PamasError(f"Faust stopped: {app.crash_reason!r}")
                started = time.monotonic()
                async with self._in_round:
                    await self._round()
                await asyncio.sleep(started + _ROUND_SECONDS - time.monotonic())
            async with self._in_round:
                await self._report()

    async def claim(self, partition: int) -> int:
        async with self._in_round:
            if earlier := self._writers.pop(partition, None):
                await _stop(earlier)
            writer = self._writers[partition] = Writer(self._settings, partition)
            await writer.start()
            parcel = Parcel()
            parcel[self._changelog, partition].append((_CLAIM_KEY, b"", []))
            return (await writer.commit(parcel))[self._changelog, partition]

    async def release_all(self) -> None:
        async with self._in_round:
            self._shards = {}
            self._metrics.partitions.set(0)
            self._metrics.show_lag({})
            writers, self._writers = self._writers, {}
            await asyncio.gather(*map(_stop, writers.values()))

    async def _round(self) -> None:
        if not self._shards and not await self._open():
            return
        fetched = await self._inputs.fetch()
        now = time.time()
        batches = {}
        for number, shard in self._shards.items():
            if number in fetched or shard.has_chores(now):
                batch = batches[number] = shard.begin(fetched.get(number, {}))
                await self._models.wait_for(batch.model_needed)
                shard.process(batch, now, self._sizes)
        await asyncio.gather(*(self._commit(*each) for each in batches.items() if each[1].parcel))
        if now >= self._check_topics_at:
            await self._follow_topics()
        if now >= self._report_at:
            await self._report()

    async def _commit(self, partition: int, batch: Batch) -> None:
        """The order of commitment, and what a crash after each step leaves."""
        # 1. Outputs, state changes and the checkpoint, as one transaction. Before its end, nothing
        #    has happened, and the next owner does the batch again.
        offsets = await self._writers[partition].commit(batch.parcel)
        # 2. The same changes in RocksDB. Without them, recovery reads them from the changelog.
        self._table.save(partition, batch.draft.changes, offsets[self._changelog, partition])
        self._metrics.count(batch, time.time())

    async def _open(self) -> bool:
        if not (owned := self._table.recovered):
            return False
        archive = self._models.archive
        limit = await topics.message_limit(self._admin, self._settings.topics.dead_letters)
        self._shards = {
            number: Shard(
                self._settings, number, self._partitions, self._table.store(number), archive, limit
            )
            for number in owned
        }
        await self._follow_topics(reassign=True)
        self._metrics.partitions.set(len(owned))
        log.info("working on partitions %s of %d", ", ".join(map(str, owned)), self._partitions)
        return True

    async def _follow_topics(self, reassign: bool = False) -> None:
        """Take up partitions that have been added to the public topics."""
        names = self._settings.topics
        self._check_topics_at = time.time() + _TOPIC_CHECK_SECONDS
        sizes = await topics.partition_counts(self._admin, [name for _, name in names if name])
        # An output keeps its first size here, so a post's revisions stay in one partition.
        self._sizes = sizes | self._sizes
        feeds = {name: sizes.get(name, 0) for name in (names.posts, names.labels)}
        places = self._inputs.places_for(list(self._shards), feeds)
        if reassign or places - self._inputs.places:
            self._inputs.assign(places, self._checkpoints())

    async def _report(self) -> None:
        self._report_at = time.time() + _REPORT_SECONDS
        if self._shards:
            partition = next(iter(self._shards.values())).partition
            self._metrics.show_model(partition.decide.model(Draft(partition.store)))
            self._metrics.show_lag(await self._inputs.lag())
            await self._inputs.report(self._checkpoints())

    def _checkpoints(self) -> dict[TopicPartition, int]:
        return {k: v for shard in self._shards.values() for k, v in shard.offsets.items()}


async def run_worker(settings: Settings) -> None:
    """Work until SIGTERM or SIGINT, which let the round in hand finish."""
    metrics = Metrics()
    async with topics.admin_client(settings) as admin:
        stopping = asyncio.Event()
        for signal_number in (signal.SIGTERM, signal.SIGINT):
            asyncio.get_running_loop().add_signal_handler(signal_number, _wind_down, stopping)
        metrics.serve(settings.metrics)
        await topics.create_public_topics(admin, settings)
        await topics.check_outputs(admin, settings)
        partitions = await topics.create_internal_topics(admin, settings)
        warm_up()
        # Batches make many short-lived objects and no cycles; the default would scan constantly.
        gc.freeze()
        gc.set_threshold(200_000)
        try:
            await Worker(settings, admin, partitions, metrics).run(stopping)
        except (ProducerFenced, InvalidProducerEpoch):
            raise PamasError("another worker took over this one's partitions: restart it") from None


def _wind_down(stopping: asyncio.Event) -> None:
    stopping.set()
    asyncio.get_running_loop().call_later(_EXIT_SECONDS, _give_up)


def _give_up() -> None:
    """aiokafka retries for as long as Kafka is away. Leaving abruptly is as safe as a crash."""
    log.error("could not stop in %d seconds; the batch in hand will be redone", _EXIT_SECONDS)
    os._exit(2)


async def _stop(service: Inputs | ModelFeed | Writer) -> None:
    try:
        await asyncio.wait_for(service.stop(), _STOP_SECONDS)
    except (TimeoutError, KafkaError) as error:
        log.warning("%s did not stop cleanly: %r", type(service).__name__, error)
