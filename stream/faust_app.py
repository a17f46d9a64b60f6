"""The Faust app: group membership, the RocksDB table and its recovery from the changelog.

Every use of Faust's private names is in this file, and tests/stream/test_faust_app.py fails if a
release of Faust changes one.
"""

import asyncio
import time
from collections.abc import Awaitable, Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, Protocol, cast

import faust
from faust.transport.drivers import aiokafka as driver
from faust.types import TP
from rocksdict import WriteOptions

from pamas.errors import PamasError
from pamas.settings import Settings
from pamas.state.store import Changes, Store, store_options
from pamas.stream.checkpoint import CHECKPOINT_KEY, Checkpoint
from pamas.stream.connection import connection
from pamas.stream.topics import TOMBSTONE_SECONDS, Internal, workers_group

# An idle partition's changelog grows by a few offsets at each restart.
_FEW_OFFSETS = 20


class RestartNeededError(Exception):
    """Faust cannot go on in this process, but would in a new one."""


class Owner(Protocol):
    """What the table asks of the worker as partitions come and go."""

    async def claim(self, partitions: Sequence[int]) -> dict[int, int]:
        """Shut out earlier owners, append to each changelog, and return those records' offsets."""

    async def release_all(self) -> None:
        """Finish the batch in hand, and let go of every partition."""


class StateTable:
    """A Faust table of raw bytes, which is read and written a batch at a time."""

    def __init__(
        self,
        settings: Settings,
        internal: Internal,
        folder: Path,
        owner: Owner,
        on_progress: Callable[[], None],
    ) -> None:
        self._owner = owner
        self._topic = internal.state
        self._on_progress = on_progress
        self._folder = folder
        self._claims: dict[int, int] = {}
        self._lineages: dict[int, str] = {}
        self._failure: Exception | None = None
        app = faust.App(
            workers_group(settings),
            broker=[f"kafka://{broker.strip()}" for broker in settings.brokers.split(",")],
            broker_credentials=_credentials(settings),
            store="rocksdb://",
            datadir=folder,
            broker_session_timeout=settings.session_seconds,
            broker_request_timeout=max(90.0, settings.session_seconds),
            broker_heartbeat_interval=1.0,
            broker_max_poll_records=20_000,
            consumer_group_instance_id=settings.instance,
            recovery_consistency_check=False,  # `_inspect_disk` makes it, with no traceback
            stream_recovery_delay=0.0,
            table_standby_replicas=0,
            topic_allow_declare=False,
            topic_disable_leader=True,
            topic_partitions=internal.partitions,
            web_enabled=False,
        )
        self.app = cast(Any, app)
        self._table = self.app.Table(
            "state",
            partitions=internal.partitions,
            changelog_topic=self.app.topic(
                self._topic, key_serializer="raw", value_serializer="raw"
            ),
        )
        self._table.data.rocksdb_options.as_options = store_options
        self.app.transport.Consumer = _consumer_class(self._claim_all, self._restore)
        self.app.on_partitions_revoked.connect(self._on_revoked)

    async def start(self) -> None:
        """Faust's own start lasts until it has recovered, which `check` may have to cut short."""
        self._starting = asyncio.create_task(self.app.start())

    async def stop(self) -> None:
        await self.app.stop()
        self._starting.cancel()

    def check(self) -> None:
        """Raise what has gone wrong in Faust's own tasks."""
        if self._failure:
            raise self._failure
        if self._starting.done():
            self._starting.result()
        if isinstance(self.app.crash_reason, PamasError):
            raise self.app.crash_reason
        if self.app.should_stop or self.app.crashed:
            raise RestartNeededError(f"Faust stopped: {self.app.crash_reason!r}")

    @property
    def recovered(self) -> list[int] | None:
        """This worker's partitions, or None until they are assigned and up to date."""
        self.check()
        if not self._starting.done() or self.app.rebalancing or not self.app.tables.actives_ready:
            return None
        assigned = {tp.partition for tp in self.app.assignor.assigned_actives()}
        ready = all(p in self._claims and self._applied(p) >= self._claims[p] for p in assigned)
        return sorted(assigned) if ready else None

    def store(self, partition: int) -> Store:
        return Store(self._table.data._db_for_partition(partition))

    def save(self, partition: int, changes: Changes, changelog_offset: int) -> None:
        """Apply changes that the changelog holds up to that offset; recovery resumes there."""
        position = {self._table.data.offset_key: b"%d" % changelog_offset}
        self.store(partition).write(changes | position, logged_elsewhere=True)

    def _applied(self, partition: int) -> int:
        offset = self._table.data.persisted_offset(TP(self._topic, partition))
        return -1 if offset is None else int(offset)

    async def _on_revoked(self, *_: Any, **__: Any) -> None:
        self._claims = {}
        await self._owner.release_all()

    async def _claim_all(self, places: tuple[TP, ...]) -> Mapping[TP, int]:
        """Recovery ends at the claim, as it never sees the commit marker that comes last."""
        claims = self._claims = {}
        for place in places:
            self._skip_write_ahead_log(place.partition)
        claims |= await self._owner.claim([place.partition for place in places])
        for partition, claim in claims.items():
            self._inspect_disk(partition, claim)
        return {place: claims[place.partition] + 1 for place in places}

    def _inspect_disk(self, partition: int, claim: int) -> None:
        store, missed = self.store(partition), claim - self._applied(partition)
        if missed <= 0:
            self._refuse_disk()
        elif checkpoint := Checkpoint.of(store):
            self._lineages[partition] = checkpoint.lineage
            if (
                missed > _FEW_OFFSETS
                and time.time() - checkpoint.saved_at > 0.9 * TOMBSTONE_SECONDS
            ):
                store.clear()
                self._failure = RestartNeededError(
                    "a partition on the disk was too old to catch up"
                )

    def _refuse_disk(self) -> None:
        self._failure = PamasError(
            f"the state in {self._folder} does not fit the topic {self._topic}, which must have "
            "been deleted or cut short: delete that folder too"
        )

    def _skip_write_ahead_log(self, partition: int) -> None:
        """Faust's offset must not outlive a crash that undoes the unlogged changes before it."""
        options = WriteOptions()
        options.disable_wal = True  # type: ignore[assignment, method-assign]
        self._table.data._db_for_partition(partition).set_write_options(options)

    def _restore(self, partition: int, records: list[Any]) -> list[Any]:
        """Apply a fetch of the changelog in one write; leave Faust the claim, to end on."""
        claim = self._claims.get(partition)
        if claim is None:
            return []
        applied = self._applied(partition)
        if missing := [record for record in records if applied < record.offset < claim]:
            changes = {record.key: record.value for record in missing}
            if CHECKPOINT_KEY in changes and partition in self._lineages:
                lineage = Checkpoint.decode(changes[CHECKPOINT_KEY]).lineage
                if lineage != self._lineages[partition]:
                    self._refuse_disk()
            if self._failure:
                return []
            self.save(partition, changes, missing[-1].offset)
            self._on_progress()
        return [record for record in records if record.offset == claim]


def _credentials(settings: Settings) -> faust.SASLCredentials | faust.SSLCredentials | None:
    options = connection(settings)
    if settings.security.uses_sasl:
        return faust.SASLCredentials(
            username=options["sasl_plain_username"],
            password=options["sasl_plain_password"],
            mechanism=options["sasl_mechanism"],
            ssl_context=options["ssl_context"],
        )
    return faust.SSLCredentials(options["ssl_context"]) if settings.security.uses_tls else None


def _consumer_class(
    claim_all: Callable[[tuple[TP, ...]], Awaitable[Mapping[TP, int]]],
    restore: Callable[[int, list[Any]], list[Any]],
) -> type:
    class Thread(driver.AIOKafkaConsumerThread):
        def _create_worker_consumer(self, transport: Any) -> Any:
            consumer = super()._create_worker_consumer(transport)
            consumer._isolation_level = "read_committed"
            return consumer

    class Consumer(driver.Consumer):
        def _new_consumer_thread(self) -> Thread:
            return Thread(self, loop=self.loop, beacon=self.beacon)

        async def highwaters(self, *partitions: TP) -> Mapping[TP, int]:
            return await claim_all(partitions)

        async def _getmany(self, active_partitions: set[TP] | None, timeout: float) -> Any:
            fetched = await super()._getmany(active_partitions, timeout)
            return {tp: restore(tp.partition, list(records)) for tp, records in fetched.items()}

        def verify_event_path(self, now: float, tp: TP) -> None:
            """Faust would report the changelog, idle after recovery, as a stalled stream."""

    # A subclass is given a logger of its own module, whatever its body says.
    Thread.logger = Consumer.logger = driver.logger
    return Consumer
