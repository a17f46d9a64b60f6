"""The topics that pamas uses: their names, questions about them, their creation and deletion."""

import asyncio
import logging
import re
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager

from aiokafka import TopicPartition, errors
from aiokafka.admin import AIOKafkaAdminClient, NewTopic, RecordsToDelete
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType

from pamas.errors import PamasError
from pamas.feeds.parsing import MAX_RECORD_BYTES
from pamas.records import DAY, HOUR
from pamas.settings import Settings
from pamas.stream.connection import connection, why_unreachable

# Room for the largest post with its context, and for a dead letter that was too large to be one.
MAX_MESSAGE_BYTES = 8_000_000
# A disk that has missed this much of its changelog may have missed deletions too.
TOMBSTONE_SECONDS = DAY
_KAFKAS_MESSAGE_BYTES = 1 << 20
_LARGE = {"max.message.bytes": str(MAX_MESSAGE_BYTES)}
# Kafka compacts and deletes only closed segments, and by default closes one a week.
_SHORT_SEGMENTS = {"segment.bytes": str(128 << 20), "segment.ms": str(HOUR * 1000)}
_COMPACTED = {
    **_LARGE,
    **_SHORT_SEGMENTS,
    "cleanup.policy": "compact",
    "max.compaction.lag.ms": str(DAY * 1000),
    "delete.retention.ms": str(TOMBSTONE_SECONDS * 1000),
}

log = logging.getLogger(__name__)


class Internal:
    """The topics that belong to one deployment, whose state is split into `partitions`."""

    def __init__(self, name: str, partitions: int) -> None:
        self.name = name
        self.partitions = partitions
        self.hops = f"{name}-hops-{partitions}"
        self.state = f"{name}-state-{partitions}"
        self.model = f"{name}-model"
        self.writers = f"{name}-writers"
        self.replies = f"{name}-replies"
        self.review_requests = f"{name}-review-requests"
        self.review_state = f"{name}-review-state"
        self.review_experience = f"{name}-review-experience"
        self.image_requests = f"{name}-image-requests"


def reviewers_group(settings: Settings) -> str:
    return f"{settings.name}-reviewers"


def image_services_group(settings: Settings) -> str:
    return f"{settings.name}-images"


def workers_group(settings: Settings) -> str:
    return f"{settings.name}-workers"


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


async def create_public_topics(admin: AIOKafkaAdminClient, settings: Settings) -> dict[str, int]:
    """Create those that are missing; return the number of partitions of each."""
    configs: dict[str, dict[str, str]] = {topic: _LARGE for _, topic in settings.topics if topic}
    configs[settings.topics.posts] = configs[settings.topics.labels] = {}
    configs[settings.topics.dead_letters] = _LARGE | {"retention.ms": str(30 * DAY * 1000)}
    wanted = {topic: (settings.partitions, config) for topic, config in configs.items()}
    return await _ensure(admin, settings, wanted)


async def create_cursor_topic(admin: AIOKafkaAdminClient, settings: Settings) -> str:
    """Where bridges keep their places."""
    topic = f"{settings.name}-cursors"
    await _ensure(admin, settings, {topic: (1, _COMPACTED)})
    return topic


async def create_internal_topics(admin: AIOKafkaAdminClient, settings: Settings) -> Internal:
    internal = Internal(settings.name, settings.partitions)
    if await layouts(admin, settings):
        internal = await in_use(admin, settings)
    if internal.partitions < settings.partitions:
        log.warning(
            "the state has %d partitions; `pamas repartition` raises that", internal.partitions
        )
    await create_layout(admin, settings, internal)
    if settings.review.is_configured:
        await create_review_topics(admin, settings, internal)
    if settings.hashes_images:
        # A request is of no use after an hour, and names an author who may since have been erased.
        config = {"retention.ms": str(HOUR * 1000), "segment.ms": str(HOUR * 1000 // 6)}
        await _ensure(admin, settings, {internal.image_requests: (internal.partitions, config)})
    return internal


async def create_review_topics(
    admin: AIOKafkaAdminClient, settings: Settings, internal: Internal
) -> int:
    """Returns the number of their partitions, which a repartition leaves as it is."""
    seconds = max(DAY, int(settings.review.queue_hours * HOUR))
    config = _LARGE | _SHORT_SEGMENTS | {"retention.ms": str(seconds * 1000)}
    name = internal.review_requests
    count = (await _ensure(admin, settings, {name: (internal.partitions, config)}))[name]
    kept = {internal.review_state: (count, _COMPACTED), internal.review_experience: (1, _COMPACTED)}
    if (await _ensure(admin, settings, kept))[internal.review_state] != count:
        raise PamasError(f"{name} and {internal.review_state} need the same number of partitions")
    return count


async def create_layout(admin: AIOKafkaAdminClient, settings: Settings, internal: Internal) -> None:
    wanted = {
        internal.state: (internal.partitions, _COMPACTED),
        # Workers delete what they have done, so nothing is lost however long they are stopped.
        internal.hops: (internal.partitions, _LARGE | _SHORT_SEGMENTS | {"retention.ms": "-1"}),
        internal.model: (1, _COMPACTED),
        internal.writers: (1, _COMPACTED),
        internal.replies: (1, _LARGE | _SHORT_SEGMENTS | {"retention.ms": str(HOUR * 1000)}),
    }
    for topic, count in (await _ensure(admin, settings, wanted)).items():
        if count != wanted[topic][0]:
            log.warning("%s has been given more partitions, which are not used", topic)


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


async def delete_layout(admin: AIOKafkaAdminClient, internal: Internal) -> None:
    for topic in (internal.state, internal.hops):
        for _, code in (await admin.delete_topics([topic])).topic_error_codes:
            if code not in (errors.NoError.errno, errors.UnknownTopicOrPartitionError.errno):
                cause = errors.for_code(code).message
                raise PamasError(f"cannot delete the topic {topic}: {cause}")
        while topic in await admin.list_topics():
            await asyncio.sleep(0.1)


async def delete_before(admin: AIOKafkaAdminClient, offsets: Mapping[TopicPartition, int]) -> None:
    if offsets:
        await admin.delete_records({place: RecordsToDelete(at) for place, at in offsets.items()})
