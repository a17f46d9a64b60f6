"""An operator's commands to running workers, and a look at their models."""

import asyncio
import time
from collections.abc import Sequence

import orjson
from aiokafka import AIOKafkaProducer, TopicPartition

from pamas.agents.versions.archive import Archive
from pamas.engine.messages import Command, Outbox, Reply
from pamas.errors import PamasError
from pamas.settings import Settings
from pamas.stream.clients import assign_whole, committed_reader, fetches_until
from pamas.stream.connection import connection
from pamas.stream.envelopes import pack
from pamas.stream.topics import MAX_MESSAGE_BYTES, admin_client, in_use

_REPLY_SECONDS = 90


async def ask(settings: Settings, commands: Sequence[Command]) -> list[Reply]:
    """Send commands, and wait for one reply to each of their tokens."""
    out = Outbox()
    tokens = dict.fromkeys(command.token.encode() for command in commands)
    answers: dict[bytes, Reply] = {}
    for command in commands:
        command.at = time.time()
        out.send_command(command)
    async with admin_client(settings) as admin:
        topics = await in_use(admin, settings)
        async with (
            committed_reader(settings) as replies,
            AIOKafkaProducer(
                **connection(settings),
                enable_idempotence=True,
                max_request_size=MAX_MESSAGE_BYTES,
            ) as producer,
        ):
            replies.assign([TopicPartition(topics.replies, 0)])
            await replies.seek_to_end()
            for partition, envelope in pack(out, topics.partitions):
                await producer.send_and_wait(topics.hops, envelope, partition=partition)
            try:
                async with asyncio.timeout(_REPLY_SECONDS):
                    while len(answers) < len(tokens):
                        if (record := await replies.getone()).key in tokens:
                            answers[record.key] = orjson.loads(record.value)
            except TimeoutError:
                raise PamasError(
                    f"no worker answered in {_REPLY_SECONDS} seconds: is `pamas run` running? "
                    "The command is queued, and takes effect when a worker reaches it"
                ) from None
    return [answers[token] for token in tokens]


async def read_archive(settings: Settings) -> Archive:
    """Every version in the model topic. This needs no worker."""
    archive = Archive(settings.topology, with_older=True)
    async with admin_client(settings) as admin:
        topic = (await in_use(admin, settings)).model
        async with committed_reader(settings) as reader:
            async for records in fetches_until(reader, await assign_whole(reader, topic, 1)):
                archive.absorb({record.key: record.value for record in records})
    return archive
