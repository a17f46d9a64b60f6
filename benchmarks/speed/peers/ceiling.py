"""aiokafka reads, parses and writes back. Arguments: BROKERS NAME PARTITIONS FOLDER."""

import asyncio
import sys
from pathlib import Path

import orjson
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, ConsumerRecord

from benchmarks.speed.peers.progress import shared_count

brokers, name, _, folder = sys.argv[1:]


async def main() -> None:
    finished = shared_count(Path(folder))
    async with (
        AIOKafkaConsumer(
            f"{name}-posts",
            f"{name}-labels",
            bootstrap_servers=brokers,
            group_id=name,
            auto_offset_reset="earliest",
            enable_auto_commit=False,
        ) as consumer,
        AIOKafkaProducer(
            bootstrap_servers=brokers, compression_type="snappy", max_batch_size=512 << 10
        ) as producer,
    ):
        while True:
            if fetched := await consumer.getmany(timeout_ms=1000):
                await asyncio.gather(*(echo(producer, records) for records in fetched.values()))
                await consumer.commit()
                finished[0] += sum(len(fetched[p]) for p in fetched if p.topic == f"{name}-posts")


async def echo(producer: AIOKafkaProducer, records: list[ConsumerRecord]) -> None:
    batches = [producer.create_batch()]
    for record in records:
        value = orjson.dumps(orjson.loads(record.value))
        while not batches[-1].append(timestamp=None, key=record.key, value=value):
            batches.append(producer.create_batch())
    for batch in batches:
        await (await producer.send_batch(batch, f"{name}-flagged", partition=records[0].partition))


asyncio.run(main())
