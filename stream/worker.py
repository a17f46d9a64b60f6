"""Drives one worker's partitions, a round of batches at a time."""

import asyncio
import logging
import time
from collections.abc import AsyncIterator, Sequence
from contextlib import AsyncExitStack, asynccontextmanager
from pathlib import Path
from tempfile import TemporaryFile
from typing import Self

from aiokafka import TopicPartition
from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.errors import KafkaError

from pamas.errors import PamasError
from pamas.feeds.reader import OutageError, Reader
from pamas.settings import Settings
from pamas.state.store import Transaction
from pamas.stream import topics
from pamas.stream.clients import stop_in_time
from pamas.stream.faust_app import StateTable
from pamas.stream.fetch import Fetched, Inputs, ModelFeed
from pamas.stream.health import Health
from pamas.stream.metrics import Metrics
from pamas.stream.outputs import Outputs
from pamas.stream.ownership import Ownership
from pamas.stream.partition import Batch, KafkaPartition
from pamas.stream.step import run_in_turn, run_together

# Rounds start at least this far apart, so that light traffic still forms batches.
_ROUND_SECONDS = 0.025
_REPORT_SECONDS = 1.0
_CHECK_SECONDS = 10.0
_CHORE_SECONDS = 5.0

log = logging.getLogger(__name__)


class Worker:
    """One that is `draining` finishes what is between stages, and takes in nothing new."""

    def __init__(
        self,
        settings: Settings,
        admin: AIOKafkaAdminClient,
        internal: topics.Internal,
        metrics: Metrics,
        health: Health,
        draining: bool = False,
    ) -> None:
        self.shards: dict[int, KafkaPartition] = {}
        self._settings = settings
        self._admin = admin
        self._internal = internal
        self._metrics = metrics
        self._health = health
        self._draining = draining
        self._inputs = Inputs(settings, internal)
        self._models = ModelFeed(settings, internal)
        self._ownership = Ownership(settings, internal)
        # Where the hops end, while a sole owner finishes what was between stages when it came.
        self._backlog: dict[TopicPartition, int] = {}
        self._reader = Reader(settings)
        self._in_round = asyncio.Lock()
        self._report_at = self._check_at = 0.0

    @asynccontextmanager
    async def running(self) -> AsyncIterator[Self]:
        folder = await self._folder()
        self._table = StateTable(self._settings, self._internal, folder, self, self._health.beat)
        async with AsyncExitStack() as stack:
            for service in (self._inputs, self._models, self._table):
                stack.push_async_callback(stop_in_time, service)
                await service.start()
            stack.push_async_callback(self.release_all)
            yield self

    async def work(self) -> None:
        """One round, or a wait for partitions."""
        started = time.monotonic()
        self._table.check()
        async with self._in_round:
            if self.shards or await self._open():
                await self._round()
        await asyncio.sleep(started + _ROUND_SECONDS - time.monotonic())

    async def report(self) -> None:
        async with self._in_round:
            await self._report()

    async def is_caught_up(self) -> bool:
        async with self._in_round:
            # The brokers' answer leaves out a commit whose markers are still being written.
            has_read_own = bool(self.shards) and await self._inputs.has_read(self._backlog)
            return has_read_own and await self._inputs.is_caught_up()

    async def claim(self, partitions: Sequence[int]) -> dict[int, int]:
        async with self._in_round:
            return await self._ownership.claim(partitions)

    async def release_all(self) -> None:
        async with self._in_round:
            self.shards, self._health.is_ready = {}, False
            self._metrics.show_partitions({}, {})
            await self._ownership.release()

    async def _folder(self) -> Path:
        """One for each cluster and changelog, so that another deployment's state is never read."""
        cluster = (await self._admin.describe_cluster())["cluster_id"]
        folder = self._settings.state_dir / f"{self._internal.state}-{cluster}"
        try:
            folder.mkdir(parents=True, exist_ok=True)
            TemporaryFile(dir=folder).close()
        except OSError as error:
            raise PamasError(f"cannot write the state folder {folder}: {error.strerror}") from None
        return folder

    async def _round(self) -> None:
        if self._backlog and not self._draining and await self._inputs.has_read(self._backlog):
            self._backlog = {}
        fetched = await self._inputs.fetch(
            with_feed=not self._backlog, from_peers=not self._is_alone
        )
        if self._settings.registry.url:
            await self._prepare(fetched)
        now = time.time()
        batches = await self._process(fetched, now)
        parts = [batches] if self._ownership.is_sole else [{n: b} for n, b in batches.items()]
        # None may still be running when a failure of another is acted on.
        outcomes = await asyncio.gather(
            *map(self._commit, filter(None, parts)), return_exceptions=True
        )
        for failure in filter(None, outcomes):
            self.shards = {}
            raise failure
        if fetched:
            self._health.beat()
        try:
            async with asyncio.timeout(_CHORE_SECONDS):
                if now >= self._report_at:
                    await self._report()
                if now >= self._check_at:
                    await self._check()
        except (KafkaError, TimeoutError) as error:
            log.warning("Kafka did not answer, and will be asked again: %r", error)

    async def _prepare(self, fetched: dict[int, Fetched]) -> None:
        """If the schemas of the feed's records cannot be had, they are put back to wait."""
        feed = [
            (share, p)
            for share in fetched.values()
            for p in share
            if p.topic != self._internal.hops
        ]
        records = [(r.value, r.headers) for share, place in feed for r in share[place]]
        try:
            if records:
                await asyncio.to_thread(self._reader.prepare, records)
        except OutageError as error:
            log.warning("the feed waits: %s", error)
            self._metrics.events.labels("registry", "outage").inc()
            self._inputs.put_back({place: share.pop(place)[0].offset for share, place in feed})

    @property
    def _is_alone(self) -> bool:
        """Whether stages may hand over in memory: nothing can then overtake an earlier hop."""
        return self._ownership.is_sole and not self._backlog and not self._draining

    async def _process(self, fetched: dict[int, Fetched], now: float) -> dict[int, Batch]:
        """Returns the batches that have anything to commit."""
        maintenance = {
            n
            for n, shard in self.shards.items()
            if shard.needs_maintenance(now) and not self._draining
        }
        busy = maintenance | fetched.keys()
        numbers = sorted(self.shards if busy and self._is_alone else busy & self.shards.keys())
        round_ = [(self.shards[n], self.shards[n].begin(fetched.get(n, {}))) for n in numbers]
        for shard, batch in round_:
            await self._models.wait_for(batch.model_needed)
            shard.take_in(batch, now)
        (run_together if self._is_alone else run_in_turn)(round_)
        for shard, batch in round_:
            shard.finish(batch, now, shard.number in maintenance)
        return {shard.number: batch for shard, batch in round_ if batch.output}

    async def _commit(self, batches: dict[int, Batch]) -> None:
        """The order of commitment, and what a crash after each step leaves."""
        # 1. Outputs, state changes and the checkpoint, as one transaction. Before its end, nothing
        #    has happened, and the next owner does the batch again.
        offsets = await self._ownership.commit({n: batch.output for n, batch in batches.items()})
        committed_at = time.time()
        # 2. The same changes in RocksDB. Without them, recovery reads them from the changelog.
        for number, batch in batches.items():
            self._table.save(
                number, batch.transaction.changes, offsets[self._internal.state, number]
            )
            self._metrics.count(batch, committed_at)
        if self._backlog:
            hops = self._internal.hops
            self._backlog |= {
                TopicPartition(*p): at + 1 for p, at in offsets.items() if p[0] == hops
            }

    async def _open(self) -> bool:
        owned = self._table.recovered
        if owned:
            archive, internal = self._models.archive, self._internal
            outputs = await Outputs.found(
                self._admin,
                self._settings.topics,
                internal.review_requests,
                internal.image_requests,
            )
            self.shards = {
                n: KafkaPartition(
                    self._settings,
                    internal,
                    n,
                    self._table.store(n),
                    archive,
                    outputs,
                    self._reader,
                )
                for n in owned
            }
            await self._models.wait_for(max(s.begin({}).model_needed for s in self.shards.values()))
            await self._follow_topics(reassign=True)
            self._backlog = await self._inputs.ends_of_hops() if self._ownership.is_sole else {}
            if expired := await self._inputs.expired(self._checkpoints()):
                log.error("the feeds' retention ran out on about %d unread records", expired)
                self._metrics.events.labels("record", "expired").inc(expired)
            self._report_at = 0
            log.info(
                "working on partitions %s of %d", ", ".join(map(str, owned)), internal.partitions
            )
        # A worker beyond the number of partitions has none, and is as ready as it can be.
        if owned is not None:
            self._health.has_recovered = self._health.is_ready = True
            self._health.beat()
        return bool(owned)

    async def _check(self) -> None:
        self._check_at = time.time() + _CHECK_SECONDS
        await self._follow_topics()
        if await self._inputs.is_caught_up():
            self._health.beat()
        done = {
            p: offset for p, offset in self._checkpoints().items() if p.topic == self._internal.hops
        }
        await topics.delete_before(self._admin, done)

    async def _follow_topics(self, reassign: bool = False) -> None:
        """Take up partitions that have been added to the public topics."""
        names = self._settings.topics
        sizes = await topics.partition_counts(self._admin, [names.posts, names.labels])
        feeds = {name: sizes.get(name, 0) for name in (names.posts, names.labels)}
        places = self._inputs.places_for(list(self.shards), {} if self._draining else feeds)
        if reassign or places - self._inputs.places:
            self._inputs.assign(places, self._checkpoints())

    async def _report(self) -> None:
        self._report_at = time.time() + _REPORT_SECONDS
        for warning in self._reader.warnings():
            log.warning(warning)
        if self.shards:
            partition = next(iter(self.shards.values())).partition
            self._metrics.show_model(partition.decide.model(Transaction(partition.store)))
            sizes = {number: shard.partition.store.size for number, shard in self.shards.items()}
            self._metrics.show_partitions(sizes, await self._inputs.lag())
            await self._inputs.report(self._checkpoints())

    def _checkpoints(self) -> dict[TopicPartition, int]:
        return {k: v for s in self.shards.values() for k, v in s.checkpoint.positions().items()}
