"""Questions to the cluster, which change nothing."""

import re
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from aiokafka import errors
from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType

from pamas.errors import PamasError
from pamas.feeds.parsing import MAX_RECORD_BYTES
from pamas.settings import Settings
from pamas.stream.connection import connection
from pamas.stream.diagnosis import why_unreachable
from pamas.stream.topics.layout import MAX_MESSAGE_BYTES, Internal

_KAFKAS_MESSAGE_BYTES = 1 << 20


@asynccontextmanager
async def admin_client(settings: Settings) -> AsyncIterator[AIOKafkaAdminClient]:
    """A failure of Kafka anywhere inside the block becomes a one-line error."""
    client = AIOKafkaAdminClient(**connection(settings))
    try:
        try:
            await client.start()
        except (errors.KafkaError, ValueError):
            cause = await why_unreachable(settings)
            raise PamasError(f"cannot reach Kafka at {settings.brokers}: {cause}") from None
        yield client
    except errors.KafkaError as error:
        raise PamasError(f"Kafka failed, and it is safe to run this again: {error}") from None
    finally:
        await client.close()


async def obstacle(settings: Settings) -> str | None:
    """Why Kafka cannot be reached, if it cannot."""
    try:
        async with admin_client(settings):
            return None
    except PamasError as error:
        return str(error)


async def layouts(admin: AIOKafkaAdminClient, settings: Settings) -> list[Internal]:
    """One for each changelog, the one in use first. A second is an unfinished repartition."""
    pattern = re.compile(re.escape(settings.name) + r"-state-(\d+)")
    matches = filter(None, map(pattern.fullmatch, await admin.list_topics()))
    return [Internal(settings.name, count) for count in sorted(int(each[1]) for each in matches)]


async def in_use(admin: AIOKafkaAdminClient, settings: Settings) -> Internal:
    match await layouts(admin, settings):
        case [only]:
            return only
        case [old, *_, new]:
            raise PamasError(
                f"a repartition is unfinished: `pamas repartition {new.partitions}` "
                f"finishes it, and `pamas repartition {old.partitions}` calls it off"
            )
    raise PamasError(
        f'no deployment named "{settings.name}" is at {settings.brokers}: start `pamas run`, '
        "give --shadow for a shadow, or --state for a folder that `pamas score` keeps"
    )


async def member_count(admin: AIOKafkaAdminClient, group: str) -> int:
    [answer] = await admin.describe_consumer_groups([group])
    return len(answer.to_object()["groups"][0]["members"])


async def partition_counts(admin: AIOKafkaAdminClient, topics: list[str]) -> dict[str, int]:
    """Of those that exist. Only they are asked about, since asking can create a topic."""
    existing = sorted(set(topics) & set(await admin.list_topics()))
    described = await admin.describe_topics(existing) if existing else []
    return {each["topic"]: len(each["partitions"]) for each in described if each["partitions"]}


async def topic_config(admin: AIOKafkaAdminClient, topic: str) -> dict[str, str]:
    """Empty if Kafka will not say."""
    [answer] = await admin.describe_configs([ConfigResource(ConfigResourceType.TOPIC, topic)])
    [(*_, entries)] = answer.resources
    return {name: value for name, value, *_ in entries}


async def message_limit(admin: AIOKafkaAdminClient, topic: str) -> int:
    """The most bytes that may be written to it at once; Kafka's default if it will not say."""
    limit = (await topic_config(admin, topic)).get("max.message.bytes", _KAFKAS_MESSAGE_BYTES)
    return min(MAX_MESSAGE_BYTES, int(limit))


async def check_outputs(admin: AIOKafkaAdminClient, settings: Settings) -> None:
    """Refuse topics that a full batch could not be written to."""
    names = settings.topics
    outputs = names.flagged, names.audit, names.verdicts, names.campaigns, names.dead_letters
    for topic in filter(None, outputs):
        if (limit := await message_limit(admin, topic)) < MAX_RECORD_BYTES:
            raise PamasError(
                f"the topic {topic} has max.message.bytes={limit}: "
                f"raise it to {MAX_RECORD_BYTES} or more"
            )
