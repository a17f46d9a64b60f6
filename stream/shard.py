"""One partition of the engine on Kafka: turns a fetch into one transaction."""

from collections.abc import Mapping
from dataclasses import dataclass, field

import msgspec
import orjson
from aiokafka import ConsumerRecord, TopicPartition

from pamas.agents.archive import Models
from pamas.errors import BadRecordError, PamasError
from pamas.parsing import parse_event, parse_label
from pamas.settings import Settings
from pamas.stages.intake import admit
from pamas.stages.messages import Message, Outbox, Release, Stop, Switch
from pamas.stages.partition import Partition
from pamas.state.examples import TRAINER
from pamas.state.ledger import MODEL_IN_USE
from pamas.state.store import Draft, Store
from pamas.stream.envelopes import TRAINER_PARTITION, pack, partition_of, unpack
from pamas.stream.inputs import Fetched
from pamas.stream.topics import Internal
from pamas.stream.writer import NO_HEADERS, Entry, Parcel

_CHECKPOINT_KEY = b"#checkpoint"
# However fast labels come, versions are at least this far apart.
_RELEASE_SECONDS = 1.0
_SWEEP_SECONDS = 10.0
_LEAST_SWEPT = 2000
# Room for headers, and for what compression adds to bytes that do not compress.
_DEAD_LETTER_MARGIN = 20_000
_EXCERPT_BYTES = 100_000


class _Checkpoint(msgspec.Struct):
    partitions: int
    # The next offset to read, by topic and partition.
    offsets: dict[str, dict[int, int]] = {}


@dataclass
class Batch:
    """One fetch on its way to a commit."""

    fetched: Fetched
    inboxes: dict[Stop, list[Message]]
    draft: Draft
    out: Outbox = field(default_factory=Outbox)
    parcel: Parcel = field(default_factory=Parcel)

    @property
    def model_needed(self) -> int:
        """The latest version that this batch, or the state under it, names."""
        switches = [m.version for m in self.inboxes[Stop.DECIDE] if type(m) is Switch]
        trainer = TRAINER.get(self.draft, "")
        return max(
            MODEL_IN_USE.get(self.draft, "") or 0, trainer.version if trainer else 0, *switches
        )


class Shard:
    def __init__(
        self,
        settings: Settings,
        number: int,
        partitions: int,
        store: Store,
        models: Models,
        dead_letter_bytes: int,
    ) -> None:
        self.number = number
        self.partition = Partition(settings, store, models, settings.topics.verdicts is not None)
        self._topics = settings.topics
        self._dead_letter_bytes = dead_letter_bytes
        self._internal = Internal.of(settings)
        [saved] = store.read([_CHECKPOINT_KEY])
        self._checkpoint = (
            msgspec.json.decode(saved, type=_Checkpoint) if saved else _Checkpoint(partitions)
        )
        if self._checkpoint.partitions != partitions:
            raise PamasError(
                f"the state was split into {self._checkpoint.partitions} partitions, but "
                f"{self._internal.state} now has {partitions}, so keys would go astray"
            )
        self._release_at = self._sweep_at = 0.0
        self._unswept = 0

    @property
    def offsets(self) -> dict[TopicPartition, int]:
        return {
            TopicPartition(topic, partition): offset
            for topic, offsets in self._checkpoint.offsets.items()
            for partition, offset in offsets.items()
        }

    def has_chores(self, now: float) -> bool:
        """Whether a batch is worth beginning even if nothing has come."""
        return now >= self._sweep_at or (
            self.number == TRAINER_PARTITION and now >= self._release_at
        )

    def begin(self, fetched: Fetched) -> Batch:
        hops = fetched.get(TopicPartition(self._internal.hops, self.number), [])
        return Batch(fetched, unpack(record.value for record in hops), self.partition.draft())

    def process(self, batch: Batch, now: float, sizes: Mapping[str, int]) -> None:
        """Fill the batch's parcel with its outputs, its state changes and the checkpoint."""
        for place, records in batch.fetched.items():
            if place.topic != self._internal.hops:
                self._admit(records, batch, now, sizes)
            offsets = self._checkpoint.offsets.setdefault(place.topic, {})
            offsets[place.partition] = records[-1].offset + 1
        for stop, stage in self.partition.stages.items():
            if batch.inboxes[stop]:
                stage(batch.inboxes[stop], batch.draft, batch.out)
        self._do_chores(batch, now)
        if batch.fetched or batch.draft.changes:
            batch.draft.changes[_CHECKPOINT_KEY] = msgspec.json.encode(self._checkpoint)
            self._wrap(batch, sizes)

    def _admit(
        self, records: list[ConsumerRecord], batch: Batch, now: float, sizes: Mapping[str, int]
    ) -> None:
        parse = parse_label if records[0].topic == self._topics.labels else parse_event
        for record in records:
            try:
                if record.value is None:
                    raise BadRecordError("the record has no value")
                admit(parse(record.value), now, now, batch.out)
            except BadRecordError as error:
                topic = self._topics.dead_letters
                letters = batch.parcel[topic, record.partition % sizes[topic]]
                letters.append(_dead_letter(record, str(error), self._dead_letter_bytes))
                batch.out.counts["record", "dead_letter"] += 1

    def _do_chores(self, batch: Batch, now: float) -> None:
        if self.number == TRAINER_PARTITION and now >= self._release_at:
            self._release_at = now + _RELEASE_SECONDS
            if self.partition.trainer.is_due(batch.draft, now):
                self.partition.trainer([Release(now)], batch.draft, batch.out)
        self._unswept += len(batch.draft.changes)
        if now >= self._sweep_at:
            # Looking at twice as many entries as are written keeps up with any rate.
            self.partition.expire(batch.draft, now, _LEAST_SWEPT + 2 * self._unswept, batch.out)
            self._sweep_at, self._unswept = now + _SWEEP_SECONDS, 0

    def _wrap(self, batch: Batch, sizes: Mapping[str, int]) -> None:
        parcel, out = batch.parcel, batch.out
        out.send_lessons()
        for partition, envelope in pack(out, self._checkpoint.partitions):
            parcel[self._internal.hops, partition].append((None, envelope, NO_HEADERS))
        for _, verdict in out.verdicts:
            post_id = verdict["post_id"]
            entry: Entry = post_id.encode(), orjson.dumps(verdict), NO_HEADERS
            for topic in (
                verdict["action"] != "pass" and self._topics.flagged,
                verdict["audit"] and self._topics.audit,
                self._topics.verdicts,
            ):
                if topic:
                    parcel[topic, partition_of(post_id, sizes[topic])].append(entry)
        for key, value in out.model_entries.items():
            parcel[self._internal.model, 0].append((key, value, NO_HEADERS))
        for token, reply in out.replies.items():
            parcel[self._internal.replies, 0].append((token.encode(), orjson.dumps(reply), []))
        changes = batch.draft.changes.items()
        parcel[self._internal.state, self.number] = [
            (key, value, NO_HEADERS) for key, value in changes
        ]


def _dead_letter(record: ConsumerRecord, cause: str, limit: int) -> Entry:
    """The record's own key and bytes, with its origin and the cause as headers."""
    key, value = record.key, record.value
    if len(key or b"") + len(value or b"") > limit - _DEAD_LETTER_MARGIN:
        key, value = None, (value or b"")[:_EXCERPT_BYTES]
        cause += "; this copy is cut short, and the whole is at its origin"
    origin = {"topic": record.topic, "partition": record.partition, "offset": record.offset}
    return (
        key,
        value,
        [(name, str(fact).encode()) for name, fact in (origin | {"cause": cause}).items()],
    )
