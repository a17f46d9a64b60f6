"""Sends the feed to Kafka. Records are encoded beforehand, to leave the cores to the workers."""

import asyncio
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path
from typing import NamedTuple

import orjson
from aiokafka import AIOKafkaProducer
from aiokafka.partitioner import murmur2

from benchmarks.speed import feed


class Encoded(NamedTuple):
    kind: str
    key_hash: int
    key: bytes
    value: bytes


class Load:
    def __init__(self, data: Path, posts: int, labelled_share: float = feed.LABELLED_SHARE) -> None:
        self._data, self._posts, self._labelled_share = data, posts, labelled_share

    @cached_property
    def records(self) -> list[Encoded]:
        return self.further(0, self._posts, feed.DECEPTIVE_SHARE)

    def further(self, first: int, posts: int, deceptive_share: float) -> list[Encoded]:
        records = feed.records(self._data, posts, first, deceptive_share, self._labelled_share)
        return list(map(_encode, records))


def _encode(record: dict) -> Encoded:
    kind, field = ("labels", "post_id") if "label" in record else ("posts", "id")
    key = record[field].encode()
    # orjson's result keeps its whole buffer, which a copy does not.
    return Encoded(kind, murmur2(key) & 0x7FFFFFFF, key, bytes(memoryview(orjson.dumps(record))))


def posts_in(records: Iterable[Encoded]) -> int:
    return sum(record.kind == "posts" for record in records)


def new_producer(brokers: str) -> AIOKafkaProducer:
    return AIOKafkaProducer(
        bootstrap_servers=brokers, compression_type="snappy", max_batch_size=256 << 10
    )


async def send(
    producer: AIOKafkaProducer, name: str, partitions: int, records: Sequence[Encoded]
) -> None:
    """Returns when Kafka has them all."""
    batches = defaultdict(lambda: [producer.create_batch()])
    for kind, key_hash, key, value in records:
        filled = batches[kind, key_hash % partitions]
        while not filled[-1].append(timestamp=None, key=key, value=value):
            filled.append(producer.create_batch())

    async def deliver(kind: str, partition: int) -> None:
        for batch in batches[kind, partition]:
            await (await producer.send_batch(batch, f"{name}-{kind}", partition=partition))

    await asyncio.gather(*(deliver(*place) for place in batches))
