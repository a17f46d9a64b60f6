"""One partition of the engine on Kafka: turns a fetch into one transaction."""

from dataclasses import dataclass, field
from itertools import repeat
from math import inf, nextafter

import orjson
from aiokafka import ConsumerRecord, TopicPartition

from pamas.agents.versions.archive import Models
from pamas.engine.budget.accounts import Place
from pamas.engine.campaigns.fetched import is_too_late
from pamas.engine.intake import admit
from pamas.engine.messages import MakeVersion, Message, Outbox, Stage, UseVersion
from pamas.engine.partition import Partition
from pamas.errors import BadRecordError
from pamas.feeds.reader import Reader
from pamas.settings import Settings
from pamas.state.examples import TRAINER
from pamas.state.posts import MODEL_IN_USE
from pamas.state.store import Store, Transaction
from pamas.state.windows import DAY
from pamas.stream.checkpoint import CHECKPOINT_KEY, Checkpoint
from pamas.stream.commit import NO_HEADERS, OutputRecords
from pamas.stream.dead_letters import dead_letter
from pamas.stream.envelopes import TRAINER_PARTITION, pack, unpack
from pamas.stream.fetch import Fetched
from pamas.stream.outputs import Outputs
from pamas.stream.topics import Internal

# However fast labels come, versions are at least this far apart.
_RELEASE_SECONDS = 1.0
_SWEEP_SECONDS = 10.0
# A busy partition sweeps after this many new entries, so that no sweep holds up a round for long.
_LEAST_SWEPT = 2000
# Over its size limit, a partition expires entries early, by this share of `passed_days` a pass.
_EARLY_EXPIRY_STEP, _MOST_EARLY_EXPIRY = 0.05, 0.95


@dataclass
class Batch:
    """One fetch on its way to a commit."""

    fetched: Fetched
    inboxes: dict[Stage, list[Message]]
    transaction: Transaction
    out: Outbox = field(default_factory=Outbox)
    output: OutputRecords = field(default_factory=OutputRecords)

    @property
    def model_needed(self) -> int:
        """The latest version that this batch, or the state under it, names."""
        switches = [m.version for m in self.inboxes[Stage.DECIDE] if type(m) is UseVersion]
        trainer = TRAINER.get(self.transaction, "")
        return max(
            MODEL_IN_USE.get(self.transaction, "") or 0,
            trainer.version if trainer else 0,
            *switches,
        )


class KafkaPartition:
    def __init__(
        self,
        settings: Settings,
        internal: Internal,
        number: int,
        store: Store,
        models: Models,
        outputs: Outputs,
        reader: Reader,
    ) -> None:
        self.number = number
        explain_passes = settings.topics.verdicts is not None
        place = Place(number, internal.partitions, has_arrival_times=True)
        self.partition = Partition(settings, store, models, explain_passes, place)
        self.checkpoint = Checkpoint.of(store) or Checkpoint()
        self._topics = settings.topics
        self._retention = settings.retention
        self._outputs = outputs
        self._reader = reader
        self._internal = internal
        self._release_at = self._sweep_at = self._early_expiry = 0.0
        self._unswept = 0

    def needs_maintenance(self, now: float) -> bool:
        """Whether a batch is worth beginning even if nothing has come."""
        is_sweep_due = now >= self._sweep_at or self._unswept >= _LEAST_SWEPT
        return is_sweep_due or (self.number == TRAINER_PARTITION and now >= self._release_at)

    def begin(self, fetched: Fetched) -> Batch:
        hops = fetched.get(TopicPartition(self._internal.hops, self.number), [])
        return Batch(fetched, unpack(record.value for record in hops), self.partition.transaction())

    def take_in(self, batch: Batch, now: float) -> None:
        for place, records in batch.fetched.items():
            if place.topic != self._internal.hops:
                self._admit(records, batch, now)
            self.checkpoint.advance(place, records[-1].offset + 1)
        if self._internal.image_requests in self._outputs.sizes:
            # An answer that was in time may have waited among the hops while no worker ran.
            inbox = batch.inboxes[Stage.CAMPAIGN]
            inbox[:] = [each for each in inbox if not is_too_late(each, now)]

    def finish(self, batch: Batch, now: float, maintenance: bool) -> None:
        """Fill the batch's output with its records, its state changes and the checkpoint."""
        self._unswept += batch.transaction.growth
        if maintenance:
            self._maintain(batch, now)
        if batch.fetched or batch.transaction.changes or any(batch.inboxes.values()):
            self.checkpoint.count({"/".join(k): n for k, n in batch.out.counts.items() if n})
            self.checkpoint.saved_at = now
            batch.transaction.changes[CHECKPOINT_KEY] = self.checkpoint.encode()
            self._wrap(batch)

    def _admit(self, records: list[ConsumerRecord], batch: Batch, now: float) -> None:
        is_label, out = records[0].topic == self._topics.labels, batch.out
        sent, last_stamp = 0.0, None
        for record in records:
            # Records of one millisecond keep their order.
            is_tied, last_stamp = record.timestamp == last_stamp, record.timestamp
            sent = nextafter(sent, inf) if is_tied else record.timestamp / 1000
            try:
                for event in self._reader.read(record.value, record.headers, is_label):
                    admit(event, now, sent, now, out)
            except BadRecordError as error:
                topic = self._topics.dead_letters
                letters = batch.output[topic, record.partition % self._outputs.sizes[topic]]
                letters.append(dead_letter(record, str(error), self._outputs.dead_letter_bytes))
                out.counts["record", "dead_letter"] += 1
        out.counts.update(self._reader.counts)
        self._reader.counts.clear()

    def _maintain(self, batch: Batch, now: float) -> None:
        if self.number == TRAINER_PARTITION and now >= self._release_at:
            self._release_at = now + _RELEASE_SECONDS
            if self.partition.trainer.is_due(batch.transaction, now):
                self.partition.trainer([MakeVersion(now)], batch.transaction, batch.out)
        if now >= self._sweep_at or self._unswept >= _LEAST_SWEPT:
            self._sweep(batch, now)

    def _sweep(self, batch: Batch, now: float) -> None:
        # Looking at twice as many entries as are added keeps up with any rate.
        budget = max(_LEAST_SWEPT, 2 * self._unswept)
        self._sweep_at, self._unswept = now + _SWEEP_SECONDS, 0
        early = self._early_expiry * self._retention.passed_days * DAY
        if self.partition.expire(batch.transaction, now + early, budget, batch.out):
            is_over = self.partition.store.size > self._retention.partition_gib * 2**30
            self._early_expiry = max(
                0,
                min(
                    self._early_expiry + (1 if is_over else -1) * _EARLY_EXPIRY_STEP,
                    _MOST_EARLY_EXPIRY,
                ),
            )
            if is_over:
                batch.out.counts["state", "over_limit"] += 1

    def _wrap(self, batch: Batch) -> None:
        output, out = batch.output, batch.out
        out.send_label_counts()
        for partition, envelope in pack(out, self._internal.partitions):
            output[self._internal.hops, partition].append((None, envelope, NO_HEADERS))
        self._outputs.add_verdicts(out, output)
        self._outputs.add_campaigns(out, output)
        self._outputs.add_for_reviewers(out, output)
        self._outputs.add_image_requests(out, output)
        for key, value in out.model_entries.items():
            output[self._internal.model, 0].append((key, value, NO_HEADERS))
        for token, reply in out.replies.items():
            output[self._internal.replies, 0].append((token.encode(), orjson.dumps(reply), []))
        changes = batch.transaction.changes
        output[self._internal.state, self.number] = list(
            zip(changes, changes.values(), repeat(NO_HEADERS))
        )
