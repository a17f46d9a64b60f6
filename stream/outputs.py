"""Puts verdicts on the topics that they belong on."""

from collections.abc import Mapping
from dataclasses import dataclass

import orjson
from aiokafka.admin import AIOKafkaAdminClient
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType

from pamas.settings import Topics
from pamas.stages.messages import Outbox
from pamas.stream.envelopes import partition_of
from pamas.stream.topics import message_limit, partition_counts
from pamas.stream.writer import NO_HEADERS, Entry, Parcel


@dataclass(frozen=True)
class Outputs:
    """The public topics that a worker writes, as they were when it took its partitions."""

    topics: Topics
    sizes: Mapping[str, int]
    # Those that would keep an erased post's verdict for ever.
    compacted: list[str]
    dead_letter_bytes: int

    @classmethod
    async def found(cls, admin: AIOKafkaAdminClient, topics: Topics) -> "Outputs":
        names = [name for name in (topics.flagged, topics.audit, topics.verdicts) if name]
        wanted = [
            ConfigResource(ConfigResourceType.TOPIC, n, {"cleanup.policy": None}) for n in names
        ]
        [answer] = await admin.describe_configs(wanted)
        compacted = [
            name for *_, name, found in answer.resources if found and "compact" in found[0][1]
        ]
        sizes = await partition_counts(admin, [*names, topics.dead_letters])
        return cls(topics, sizes, compacted, await message_limit(admin, topics.dead_letters))

    def add_verdicts(self, out: Outbox, parcel: Parcel) -> None:
        for _, verdict in out.verdicts:
            post_id = verdict["post_id"]
            entry: Entry = post_id.encode(), orjson.dumps(verdict), NO_HEADERS
            for topic in (
                verdict["action"] != "pass" and self.topics.flagged,
                verdict["audit"] and self.topics.audit,
                self.topics.verdicts,
            ):
                if topic:
                    parcel[topic, partition_of(post_id, self.sizes[topic])].append(entry)
        for topic in self.compacted:
            for post_id in out.erased_posts:
                tombstone = post_id.encode(), None, NO_HEADERS
                parcel[topic, partition_of(post_id, self.sizes[topic])].append(tombstone)
