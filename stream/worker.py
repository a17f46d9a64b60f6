"""Drives one worker's partitions, a round at a time: fetch, run the engine, commit."""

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
from pamas.stream import topics
from pamas.stream.clients import stop_in_time
from pamas.stream.faust_app import StateTable
from pamas.stream.fetch import Fetched, Inputs, ModelFeed
from pamas.stream.health import Health
from pamas.stream.metrics import Metrics
from pamas.stream.outputs import Outputs
from pamas.stream.ownership import Ownership
from pamas.stream.round import Partitions, Round

# Rounds start at least this far apart, so that light traffic between workers forms batches.
_ROUND_SECONDS = 0.02
_REPORT_SECONDS = 1.0
_CHECK_SECONDS = 10.0
_ASKING_SECONDS = 5.0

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
        self.partitions: Partitions | None = None
        self._settings = settings
        self._admin = admin
        self._internal = internal
        self._metrics = metrics
        self._health = health
        self._draining = draining
        self._inputs = Inputs(settings, internal)
        self._models = ModelFeed(settings, internal)
        self._ownership = Ownership(settings, internal)
        # Where the hops end, until what was between stages has been read. Only then may stages
        # hand over in memory, since nothing must overtake an earlier hop.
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
            if partitions := self.partitions or await self._open():
                await self._round(partitions)
        await asyncio.sleep(started + _ROUND_SECONDS - time.monotonic())

    async def report(self) -> None:
        async with self._in_round:
            await self._report()

    async def is_caught_up(self) -> bool:
        async with self._in_round:
            # The brokers' answer leaves out a commit whose markers are still being written.
            has_read_own = bool(self.partitions) and await self._inputs.has_read(self._backlog)
            return has_read_own and await self._inputs.is_caught_up()

    async def claim(self, partitions: Sequence[int]) -> dict[int, int]:
        async with self._in_round:
            return await self._ownership.claim(partitions)

    async def release_all(self) -> None:
        async with self._in_round:
            await self._drop_partitions()
            self._health.is_ready = False
            self._metrics.show_partitions({}, {})
            self._metrics.show_reach({})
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

    async def _round(self, partitions: Partitions) -> None:
        fetched, now = await self._fetch(partitions), time.time()
        is_due = partitions.needs_maintenance(now) and not self._draining
        if fetched or is_due or partitions.engine.may_need_migration:
            try:
                round_ = partitions.begin(fetched)
                await self._models.wait_for(partitions.model_needed)
                partitions.run(round_, now, not self._backlog, maintenance=not self._draining)
                await self._commit(round_)
            except BaseException:
                await self._drop_partitions()
                raise
            await partitions.upkeep.compact()
        if fetched:
            self._health.beat()
        try:
            async with asyncio.timeout(_ASKING_SECONDS):
                if now >= self._report_at:
                    await self._report()
                if now >= self._check_at:
                    await self._check()
        except (KafkaError, TimeoutError) as error:
            log.warning("Kafka did not answer, and will be asked again: %r", error)

    async def _fetch(self, partitions: Partitions) -> Fetched:
        hops = await self._inputs.fetch_hops(up_to=self._backlog)
        if self._backlog and not self._draining and await self._inputs.has_read(self._backlog):
            self._backlog = {}
        feed = {} if self._backlog else await self._inputs.fetch_feed(hops, partitions.posts_away)
        if feed and self._settings.registry.url:
            records = [(each.value, each.headers) for some in feed.values() for each in some]
            try:
                await asyncio.to_thread(self._reader.prepare, records)
            except OutageError as error:
                log.warning("the feed waits: %s", error)
                self._metrics.events.labels("registry", "outage").inc()
                self._inputs.put_back({place: some[0].offset for place, some in feed.items()})
                return hops
        return hops | feed

    async def _commit(self, round_: Round) -> None:
        """The order of commitment, and what a crash after each step leaves."""
        # 1. Outputs, state changes and checkpoints, as one transaction. Before its end, nothing
        #    has happened, and the next owner does the round again.
        offsets = await self._ownership.commit(round_.output) if round_.output else {}
        self._metrics.count(round_, time.time())
        # 2. The same changes in RocksDB. Without them, recovery reads them from the changelog.
        for number, each in round_.step.state.items():
            if each.changes:
                self._table.save(number, each.changes, offsets[self._internal.state, number])
        for place in self._backlog.keys() & offsets.keys():
            self._backlog[TopicPartition(*place)] = offsets[place] + 1

    async def _drop_partitions(self) -> None:
        partitions, self.partitions = self.partitions, None
        if partitions:
            await partitions.upkeep.stop()

    async def _open(self) -> Partitions | None:
        owned = self._table.recovered
        if owned:
            settings, internal = self._settings, self._internal
            requests = internal.review_requests, internal.image_requests
            outputs = await Outputs.found(self._admin, settings.topics, *requests)
            stores = {number: self._table.store(number) for number in owned}
            self.partitions = Partitions(
                settings, internal, stores, self._models.archive, outputs, self._reader
            )
            await self._models.wait_for(self.partitions.model_needed)
            await self._follow_topics(reassign=True)
            self._backlog = await self._inputs.ends_of_hops()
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
        return self.partitions

    async def _check(self) -> None:
        self._check_at = time.time() + _CHECK_SECONDS
        if self.partitions:
            self._metrics.show_reach(self.partitions.upkeep.reaches(time.time()))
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
        owned = list(self.partitions.checkpoints) if self.partitions else []
        places = self._inputs.places_for(owned, {} if self._draining else feeds)
        if reassign or places - self._inputs.places:
            self._inputs.assign(places, self._checkpoints())

    async def _report(self) -> None:
        self._report_at = time.time() + _REPORT_SECONDS
        for warning in self._reader.warnings():
            log.warning(warning)
        if self.partitions:
            self._metrics.show_model(self.partitions.engine.model)
            sizes = {number: store.size for number, store in self.partitions.engine.stores.items()}
            self._metrics.show_partitions(sizes, await self._inputs.lag())
            await self._inputs.report(self._checkpoints())

    def _checkpoints(self) -> dict[TopicPartition, int]:
        checkpoints = self.partitions.checkpoints.values() if self.partitions else ()
        return {place: at for each in checkpoints for place, at in each.positions().items()}
