"""Creates the topics that are missing."""

import asyncio
import logging

from aiokafka import errors
from aiokafka.admin import AIOKafkaAdminClient, NewTopic

from pamas.errors import PamasError
from pamas.settings import Settings
from pamas.state.windows import DAY, HOUR
from pamas.stream.topics.cluster import in_use, layouts, partition_counts
from pamas.stream.topics.layout import MAX_MESSAGE_BYTES, TOMBSTONE_SECONDS, Internal

_LARGE = {"max.message.bytes": str(MAX_MESSAGE_BYTES)}
# Kafka compacts and deletes only closed segments, and by default closes one a week.
_SHORT_SEGMENTS = {"segment.bytes": str(128 << 20), "segment.ms": str(HOUR * 1000)}
_COMPACTED = (
    _LARGE
    | _SHORT_SEGMENTS
    | {
        "cleanup.policy": "compact",
        "max.compaction.lag.ms": str(DAY * 1000),
        "delete.retention.ms": str(TOMBSTONE_SECONDS * 1000),
    }
)

log = logging.getLogger(__package__)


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
