"""Sends the feed to Kafka. Records are encoded beforehand, to leave the cores to the workers."""

import asyncio
from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import orjson
from aiokafka import AIOKafkaProducer
from aiokafka.partitioner import DefaultPartitioner

PARTITIONS = 6


class Encoded(NamedTuple):
    kind: str
    partition: int
    key: bytes
    value: bytes


def encode(records: Iterable[dict]) -> list[Encoded]:
    encoded, choose, numbers = [], DefaultPartitioner(), list(range(PARTITIONS))
    for record in records:
        kind, field = ("labels", "post_id") if "label" in record else ("posts", "id")
        key = record[field].encode()
        # orjson's result keeps its whole buffer, which a copy does not.
        value = bytes(memoryview(orjson.dumps(record)))
        encoded.append(Encoded(kind, choose(key, numbers, numbers), key, value))
    return encoded


def posts_in(records: Iterable[Encoded]) -> int:
    return sum(record.kind == "posts" for record in records)


def new_producer(brokers: str) -> AIOKafkaProducer:
    return AIOKafkaProducer(
        bootstrap_servers=brokers, compression_type="snappy", max_batch_size=256 << 10
    )


async def send(producer: AIOKafkaProducer, name: str, records: Sequence[Encoded]) -> None:
    """Returns when Kafka has them all."""
    batches = defaultdict(lambda: [producer.create_batch()])
    for kind, partition, key, value in records:
        filled = batches[kind, partition]
        while not filled[-1].append(timestamp=None, key=key, value=value):
            filled.append(producer.create_batch())

    async def deliver(kind: str, partition: int) -> None:
        for batch in batches[kind, partition]:
            await (await producer.send_batch(batch, f"{name}-{kind}", partition=partition))

    await asyncio.gather(*(deliver(*place) for place in batches))
