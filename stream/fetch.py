"""Fetches the records that a worker's partitions are to process."""

import time
from collections.abc import Mapping

from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition

from pamas.agents.versions.archive import Archive
from pamas.errors import PamasError
from pamas.settings import Settings
from pamas.stream.clients import committed_reader
from pamas.stream.connection import connection
from pamas.stream.topics import Internal

_MOST_FEED_RECORDS = 2500
# A round has a fixed cost, so the brokers hold a light feed back this long, to make a batch.
_GATHER_MS, _GATHER_BYTES = 100, 256 << 10
# With more posts than this at other workers, the feed is fetched only this often.
_MOST_AWAY, _AHEAD_SECONDS = 4000, 2
_TOP_UP_MS, _TOP_UPS = 50, 4
_PUT_BACK_SECONDS = 3
_MODEL_WAIT_SECONDS = 120

Fetched = dict[TopicPartition, list[ConsumerRecord]]
Offsets = Mapping[TopicPartition, int]


def _consumer(
    settings: Settings, fetch_bytes: int, group: str | None, gathers: bool = False
) -> AIOKafkaConsumer:
    return AIOKafkaConsumer(
        **connection(settings),
        client_id=settings.name,
        group_id=group,
        enable_auto_commit=False,
        auto_offset_reset="earliest",
        isolation_level="read_committed",
        max_partition_fetch_bytes=fetch_bytes,
        fetch_max_wait_ms=_GATHER_MS if gathers else 500,
        fetch_min_bytes=_GATHER_BYTES if gathers else 1,
    )


class Inputs:
    """Partition `p` of the state reads partition `p` of the hops, and every partition of the
    posts and labels whose number leaves the remainder `p`.
    """

    def __init__(self, settings: Settings, internal: Internal) -> None:
        self._settings = settings
        self._partitions = internal.partitions
        self._hops_topic = internal.hops
        self._feed = _consumer(settings, 512 << 10, settings.name, gathers=True)
        self._hops = _consumer(settings, 2 << 20, settings.name)
        self.places: set[TopicPartition] = set()
        self._feed_waits_until = self._fetched_at = 0.0

    async def start(self) -> None:
        await self._feed.start()
        await self._hops.start()

    async def stop(self) -> None:
        await self._feed.stop()
        await self._hops.stop()

    def places_for(self, owned: list[int], feeds: Mapping[str, int]) -> set[TopicPartition]:
        return {
            TopicPartition(topic, partition)
            for topic, count in {**feeds, self._hops_topic: self._partitions}.items()
            for partition in range(count)
            if partition % self._partitions in owned
        }

    def assign(self, places: set[TopicPartition], checkpoints: Offsets) -> None:
        """A feed with no checkpoint starts at the group's offset, or else at its beginning."""
        self.places = places
        hops = {place for place in places if place.topic == self._hops_topic}
        self._hops.assign(hops)
        self._feed.assign(places - hops)
        for place in places:
            if place in hops or place in checkpoints:
                self._reader(place).seek(place, checkpoints.get(place, 0))

    async def fetch_hops(self, up_to: Offsets) -> Fetched:
        """What has come. Waits only a little, and only to get `up_to` those offsets."""
        fetched: Fetched = await self._hops.getmany()
        for _ in range(_TOP_UPS):
            if await self.has_read(up_to):
                break
            for place, records in (await self._hops.getmany(timeout_ms=_TOP_UP_MS)).items():
                fetched.setdefault(place, []).extend(records)
        return fetched

    async def fetch_feed(self, hops: Fetched, posts_away: int) -> Fetched:
        """New posts wait while earlier ones queue, here or at another worker.

        That bounds labels' delay, and a post comes back while its reading is still in memory.
        """
        now, is_busy = time.monotonic(), any([await self._behind(place) for place in hops])
        is_ahead = posts_away > _MOST_AWAY and now < self._fetched_at + _AHEAD_SECONDS
        if is_busy or is_ahead or now < self._feed_waits_until:
            return {}
        self._fetched_at = now
        return dict(await self._feed.getmany(max_records=_MOST_FEED_RECORDS))

    async def ends_of_hops(self) -> dict[TopicPartition, int]:
        """Another worker's open transaction would hide the latest from a reader of commits."""
        async with committed_reader(self._settings, isolation_level="read_uncommitted") as reader:
            reader.assign(places := list(self._hops.assignment()))
            return dict(await reader.end_offsets(places))

    async def has_read(self, hops: Offsets) -> bool:
        return all([await self._hops.position(place) >= end for place, end in hops.items()])

    def put_back(self, offsets: Offsets) -> None:
        """Read the feed again from there, in a while."""
        self._feed_waits_until = time.monotonic() + _PUT_BACK_SECONDS
        for place, offset in offsets.items():
            self._feed.seek(place, offset)

    async def lag(self) -> dict[TopicPartition, int]:
        return {place: await self._behind(place) for place in self.places}

    async def is_caught_up(self) -> bool:
        """Asks the brokers, so it also notices a reader that has silently stopped fetching."""
        for reader in (self._feed, self._hops):
            for place, end in (await reader.end_offsets(list(reader.assignment()))).items():
                if await reader.position(place) < end:
                    return False
        return True

    async def expired(self, checkpoints: Offsets) -> int:
        """How many records of the feeds Kafka deleted before they were read."""
        places = list(self._feed.assignment() & checkpoints.keys())
        starts = await self._feed.beginning_offsets(places)
        return sum(max(0, start - checkpoints[place]) for place, start in starts.items())

    async def report(self, checkpoints: Offsets) -> None:
        """Commit to the consumer group, for tools that watch lag. Restarts use the checkpoints."""
        for reader in (self._feed, self._hops):
            # With no batch in hand the position is as safe, and is also past commit markers.
            if places := reader.assignment() & checkpoints.keys():
                await reader.commit({place: await reader.position(place) for place in places})

    def _reader(self, place: TopicPartition) -> AIOKafkaConsumer:
        return self._hops if place.topic == self._hops_topic else self._feed

    async def _behind(self, place: TopicPartition) -> int:
        reader = self._reader(place)
        end = reader.last_stable_offset(place)
        return 0 if end is None else max(0, int(end - await reader.position(place)))


class ModelFeed:
    """Keeps an archive up to date with the model topic."""

    def __init__(self, settings: Settings, internal: Internal) -> None:
        self.archive = Archive(settings.topology)
        self._topic = internal.model
        self._reader = _consumer(settings, 8 << 20, None)

    async def start(self) -> None:
        await self._reader.start()
        self._reader.assign([TopicPartition(self._topic, 0)])

    async def stop(self) -> None:
        await self._reader.stop()

    async def wait_for(self, version: int) -> None:
        """A version is committed with the messages that name it, so it is never far behind."""
        deadline = time.monotonic() + _MODEL_WAIT_SECONDS
        while self.archive.latest < version:
            if time.monotonic() > deadline:
                raise PamasError(f"model version {version} is missing from the topic {self._topic}")
            for records in (await self._reader.getmany(timeout_ms=1000)).values():
                self.archive.absorb({record.key: record.value for record in records})
