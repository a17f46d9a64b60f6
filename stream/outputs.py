"""Puts verdicts, campaigns and requests for review on the topics that they belong on."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass

import msgspec
import orjson
from aiokafka.admin import AIOKafkaAdminClient

from pamas.engine.messages import EVERYWHERE, Outbox, Publish, Stage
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
        self._add_campaigns(out, output)
        self._add_for_reviewers(out, output)
        self._add_image_requests(out, output)

    def queue_verdicts(self, out: Outbox) -> None:
        """They go through the hops, so that they are committed before any consumer can see them.

        A round that is done again may take other posts together, and so judge them differently.
        """
        hops, has_passes = out.hops[Stage.PUBLISH], self.topics.verdicts is not None
        for at, each in out.verdicts:
            post_id, is_pass = each["post_id"], each["action"] == "pass"
            if has_passes or each["audit"] or not is_pass:
                value = orjson.dumps(each)
                hops.append((post_id, Publish(at, post_id, value, is_pass, each["audit"])))
        if self.compacted:
            hops += [(post_id, Publish(0, post_id, None)) for post_id in out.erased_posts]

    def add_verdicts(self, queued: Iterable[Publish], output: OutputRecords) -> None:
        topics = self.topics
        for each in queued:
            wanted = not each.is_pass and topics.flagged, each.is_audit and topics.audit
            entry: Entry = each.post_id.encode(), each.verdict, NO_HEADERS
            for topic in (*wanted, topics.verdicts) if each.verdict else self.compacted:
                if topic:
                    output[topic, partition_of(each.post_id, self.sizes[topic])].append(entry)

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
