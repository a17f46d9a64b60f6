"""Puts verdicts, campaigns and requests for review on the topics that they belong on."""

from collections.abc import Mapping
from dataclasses import dataclass

import msgspec
import orjson
from aiokafka.admin import AIOKafkaAdminClient

from pamas.engine.messages import EVERYWHERE, Outbox
from pamas.settings import Topics
from pamas.state.store import partition_of
from pamas.stream.commit import NO_HEADERS, Entry, OutputRecords
from pamas.stream.envelopes import ENVELOPE_FORMAT
from pamas.stream.topics import message_limit, partition_counts, topic_config


@dataclass(frozen=True)
class Outputs:
    """The public topics that a worker writes, as they were when it took its partitions."""

    topics: Topics
    sizes: Mapping[str, int]
    # Those that would keep an erased post's verdict for ever.
    compacted: list[str]
    dead_letter_bytes: int
    # Missing from `sizes` unless review has been configured at some time.
    review_requests: str
    image_requests: str

    @classmethod
    async def found(
        cls, admin: AIOKafkaAdminClient, topics: Topics, review_requests: str, image_requests: str
    ) -> "Outputs":
        names = [name for name in (topics.flagged, topics.audit, topics.verdicts) if name]
        policies = {n: (await topic_config(admin, n)).get("cleanup.policy", "") for n in names}
        compacted = [name for name, policy in policies.items() if "compact" in policy]
        others = [topics.campaigns, topics.dead_letters, review_requests, image_requests]
        sizes = await partition_counts(admin, names + others)
        letter_bytes = await message_limit(admin, topics.dead_letters)
        return cls(topics, sizes, compacted, letter_bytes, review_requests, image_requests)

    def add(self, out: Outbox, output: OutputRecords) -> None:
        self._add_verdicts(out, output)
        self._add_campaigns(out, output)
        self._add_for_reviewers(out, output)
        self._add_image_requests(out, output)

    def _add_verdicts(self, out: Outbox, output: OutputRecords) -> None:
        for _, verdict in out.verdicts:
            post_id = verdict["post_id"]
            entry: Entry = post_id.encode(), orjson.dumps(verdict), NO_HEADERS
            for topic in (
                verdict["action"] != "pass" and self.topics.flagged,
                verdict["audit"] and self.topics.audit,
                self.topics.verdicts,
            ):
                if topic:
                    output[topic, partition_of(post_id, self.sizes[topic])].append(entry)
        for topic in self.compacted:
            for post_id in out.erased_posts:
                tombstone = post_id.encode(), None, NO_HEADERS
                output[topic, partition_of(post_id, self.sizes[topic])].append(tombstone)

    def _add_campaigns(self, out: Outbox, output: OutputRecords) -> None:
        topic = self.topics.campaigns
        for campaign in out.campaigns:
            key = campaign["campaign_id"]
            entry: Entry = key.encode(), orjson.dumps(campaign), NO_HEADERS
            output[topic, partition_of(key, self.sizes[topic])].append(entry)

    def _add_image_requests(self, out: Outbox, output: OutputRecords) -> None:
        """They go by their first image, so that its copies meet one cache."""
        if count := self.sizes.get(self.image_requests):
            for request in out.image_requests:
                value = bytes([ENVELOPE_FORMAT]) + msgspec.msgpack.encode(request)
                number = partition_of(request.image_references[0], count)
                output[self.image_requests, number].append((None, value, NO_HEADERS))

    def _add_for_reviewers(self, out: Outbox, output: OutputRecords) -> None:
        """Erasures still go there after review is turned off, for what reviewers have kept."""
        if count := self.sizes.get(self.review_requests):
            for key, message in out.for_reviewers:
                value = bytes([ENVELOPE_FORMAT]) + msgspec.msgpack.encode(message)
                for number in range(count) if key is EVERYWHERE else [partition_of(key, count)]:
                    output[self.review_requests, number].append((None, value, NO_HEADERS))
