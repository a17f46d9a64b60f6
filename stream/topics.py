"""The topics that pamas uses, and their creation."""

import asyncio
import logging
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from typing import NamedTuple

from aiokafka import errors
from aiokafka.admin import AIOKafkaAdminClient, NewTopic
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType

from pamas.errors import PamasError
from pamas.parsing import MAX_RECORD_BYTES
from pamas.settings import Settings

# Room for the largest post with its context, and for a dead letter that was too large to be one.
MAX_MESSAGE_BYTES = 8_000_000
_KAFKAS_MESSAGE_BYTES = 1 << 20

_LARGE = {"max.message.bytes": str(MAX_MESSAGE_BYTES)}
# Kafka compacts only closed segments, and by default closes one a week.
_COMPACTED = _LARGE | {"cleanup.policy": "compact", "segment.bytes": str(128 << 20)}
_COMPACTED |= {"segment.ms": str(3600 * 1000)}

log = logging.getLogger(__name__)


class Internal(NamedTuple):
    """The topics that belong to one deployment."""

    hops: str
    state: str
    model: str
    replies: str

    @classmethod
    def of(cls, settings: Settings) -> "Internal":
        return cls(*(f"{settings.name}-{suffix}" for suffix in cls._fields))


@asynccontextmanager
async def admin_client(settings: Settings) -> AsyncIterator[AIOKafkaAdminClient]:
    """A failure of Kafka anywhere inside the block becomes a one-line error."""
    client = AIOKafkaAdminClient(bootstrap_servers=settings.brokers)
    try:
        try:
            await client.start()
        except (errors.KafkaError, ValueError):
            raise PamasError(
                f"cannot reach Kafka at {settings.brokers}: start it, or set PAMAS_BROKERS"
            ) from None
        yield client
    except errors.KafkaError as error:
        raise PamasError(f"Kafka failed, and it is safe to run this again: {error}") from None
    finally:
        await client.close()


async def create_public_topics(admin: AIOKafkaAdminClient, settings: Settings) -> dict[str, int]:
    """Create those that are missing; return the number of partitions of each."""
    configs: dict[str, dict[str, str]] = {topic: _LARGE for _, topic in settings.topics if topic}
    configs[settings.topics.posts] = configs[settings.topics.labels] = {}
    configs[settings.topics.dead_letters] = _LARGE | {"retention.ms": str(30 * 86_400_000)}
    wanted = {topic: (settings.partitions, config) for topic, config in configs.items()}
    return await _ensure(admin, settings, wanted)


async def create_internal_topics(admin: AIOKafkaAdminClient, settings: Settings) -> int:
    """Create those that are missing; return the number of partitions that state is split into."""
    topics = Internal.of(settings)
    count = (await _ensure(admin, settings, {topics.state: (settings.partitions, _COMPACTED)}))[
        topics.state
    ]
    if count != settings.partitions:
        log.warning("%s has %d partitions, so that number stands", topics.state, count)
    others = {topics.hops: (count, _LARGE), topics.model: (1, _COMPACTED)}
    others[topics.replies] = 1, _LARGE | {"retention.ms": "3600000", "segment.ms": "3600000"}
    if (await _ensure(admin, settings, others))[topics.hops] != count:
        raise PamasError(f"{topics.hops} and {topics.state} must have as many partitions")
    return count


async def partition_counts(admin: AIOKafkaAdminClient, topics: list[str]) -> dict[str, int]:
    """Of those that exist. Only they are asked about, since asking can create a topic."""
    existing = sorted(set(topics) & set(await admin.list_topics()))
    described = await admin.describe_topics(existing) if existing else []
    return {each["topic"]: len(each["partitions"]) for each in described if each["partitions"]}


async def message_limit(admin: AIOKafkaAdminClient, topic: str) -> int:
    """The most bytes that may be written to it at once; Kafka's default if it will not say."""
    resource = ConfigResource(ConfigResourceType.TOPIC, topic, {"max.message.bytes": None})
    [answer] = await admin.describe_configs([resource])
    [(*_, entries)] = answer.resources
    return min(MAX_MESSAGE_BYTES, int(entries[0][1]) if entries else _KAFKAS_MESSAGE_BYTES)


async def check_outputs(admin: AIOKafkaAdminClient, settings: Settings) -> None:
    """Refuse topics that a full batch could not be written to."""
    names = settings.topics
    for topic in filter(None, (names.flagged, names.audit, names.verdicts, names.dead_letters)):
        if (limit := await message_limit(admin, topic)) < MAX_RECORD_BYTES:
            raise PamasError(
                f"the topic {topic} has max.message.bytes={limit}: "
                f"raise it to {MAX_RECORD_BYTES} or more"
            )


async def _ensure(
    admin: AIOKafkaAdminClient, settings: Settings, wanted: dict[str, tuple[int, dict[str, str]]]
) -> dict[str, int]:
    # A new topic takes a moment to show, and another worker may be creating it too.
    for _ in range(100):
        counts = await partition_counts(admin, list(wanted))
        if len(counts) == len(wanted):
            return counts
        copies = settings.replication or min(3, len((await admin.describe_cluster())["brokers"]))
        missing = [
            NewTopic(topic, partitions, copies, topic_configs=config)
            for topic, (partitions, config) in wanted.items()
            if topic not in counts
        ]
        for topic, code, *detail in (await admin.create_topics(missing)).topic_errors:
            if code not in (errors.NoError.errno, errors.TopicAlreadyExistsError.errno):
                cause = detail[0] if detail else errors.for_code(code).message
                raise PamasError(f"cannot create the topic {topic}: {cause}")
        await asyncio.sleep(0.1)
    raise PamasError(f"Kafka did not finish creating the topics {', '.join(wanted)}")
