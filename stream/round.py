"""The engine on Kafka: turns one fetch, for all of a worker's partitions, into one transaction."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from itertools import repeat
from math import inf, nextafter

import orjson
from aiokafka import ConsumerRecord

from pamas.agents.versions.archive import Models
from pamas.engine.campaigns.images import is_too_late
from pamas.engine.intake import admit
from pamas.engine.messages import MakeVersion, Publish, Stage, UseVersion
from pamas.engine.step import Engine, Step
from pamas.errors import BadRecordError
from pamas.feeds.reader import Reader
from pamas.settings import Settings
from pamas.state.examples import TRAINER
from pamas.state.posts import MODEL_IN_USE
from pamas.state.store import Store, Transaction
from pamas.stream.checkpoint import CHECKPOINT_KEY, Checkpoint
from pamas.stream.commit import NO_HEADERS, OutputRecords
from pamas.stream.dead_letters import dead_letter
from pamas.stream.envelopes import TRAINER_PARTITION, pack, unpack
from pamas.stream.fetch import Fetched
from pamas.stream.outputs import Outputs
from pamas.stream.topics import Internal
from pamas.stream.upkeep import Upkeep

# However fast labels come, versions are at least this far apart.
_RELEASE_SECONDS = 1.0
# A checkpoint also says how old a disk is, so it is saved this often even if it has not moved.
_CHECKPOINT_SECONDS = 60
_POST_OUTCOMES = ("verdict", "flag"), ("verdict", "pass"), ("post", "expired")


@dataclass
class Round:
    """One fetch on its way to a commit."""

    fetched: Fetched
    step: Step
    output: OutputRecords = field(default_factory=OutputRecords)

    @property
    def published(self) -> list[Publish]:
        return [each for _, each in self.step.inboxes[Stage.PUBLISH]]


class Partitions:
    """Those that a worker owns. They are dropped if a round fails to commit."""

    def __init__(
        self,
        settings: Settings,
        internal: Internal,
        stores: Mapping[int, Store],
        models: Models,
        outputs: Outputs,
        reader: Reader,
    ) -> None:
        explain_passes = settings.topics.verdicts is not None
        self.engine = Engine(settings, stores, internal.partitions, models, explain_passes, True)
        self.checkpoints = {n: Checkpoint.of(store) or Checkpoint() for n, store in stores.items()}
        self.upkeep = Upkeep(settings.retention, stores)
        # The latest version that the state, or a round that has begun, names.
        self.model_needed = max(_model_named(Transaction(store)) for store in stores.values())
        # About how many of these partitions' posts are with other workers' profiles.
        self.posts_away = 0
        self._topics = settings.topics
        self._outputs = outputs
        self._reader = reader
        self._internal = internal
        self._release_at = 0.0 if TRAINER_PARTITION in stores else inf

    def needs_maintenance(self, now: float) -> bool:
        """Whether a round is worth beginning even if nothing has come."""
        return now >= self._release_at or self.upkeep.is_due(now)

    def begin(self, fetched: Fetched) -> Round:
        step = self.engine.begin()
        for place, records in fetched.items():
            if place.topic == self._internal.hops:
                for stage, messages in (unpack(record.value) for record in records):
                    step.inboxes[stage] += zip(repeat(place.partition), messages)
        self._note_versions(step.inboxes[Stage.DECIDE])
        return Round(fetched, step)

    def run(self, round_: Round, now: float, in_memory: bool, maintenance: bool) -> None:
        """Fill the round's output with its records, its state changes and the checkpoints."""
        step = round_.step
        for place, records in round_.fetched.items():
            if place.topic != self._internal.hops:
                self._admit(records, round_, now)
        if self._internal.image_requests in self._outputs.sizes:
            # An answer that was in time may have waited among the hops while no worker ran.
            inbox = step.inboxes[Stage.CAMPAIGN]
            inbox[:] = [each for each in inbox if not is_too_late(each[1], now)]
        self.engine.run(step, in_memory)
        back = sum(step.out.counts[each] for each in _POST_OUTCOMES)
        self.posts_away = max(0, self.posts_away + step.out.new_posts - back)
        if maintenance:
            self._maintain(step, now)
        self._note_versions(step.out.hops[Stage.DECIDE])
        self._add_records(round_)
        self._add_state(round_, now)

    def _note_versions(self, messages: Sequence[tuple[object, object]]) -> None:
        versions = [each.version for _, each in messages if type(each) is UseVersion]
        self.model_needed = max([self.model_needed, *versions])

    def _admit(self, records: list[ConsumerRecord], round_: Round, now: float) -> None:
        is_label, out = records[0].topic == self._topics.labels, round_.step.out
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
                letters = round_.output[topic, record.partition % self._outputs.sizes[topic]]
                letters.append(dead_letter(record, str(error), self._outputs.dead_letter_bytes))
                out.counts["record", "dead_letter"] += 1
        out.counts.update(self._reader.counts)
        self._reader.counts.clear()

    def _maintain(self, step: Step, now: float) -> None:
        if now >= self._release_at:
            self._release_at, transaction = now + _RELEASE_SECONDS, step.state[TRAINER_PARTITION]
            if self.engine.trainer.is_due(transaction, now):
                self.engine.trainer([MakeVersion(now)], transaction, step.out)
        self.upkeep.sweep(step, now)

    def _add_records(self, round_: Round) -> None:
        output, out = round_.output, round_.step.out
        out.send_feedback()
        self._outputs.queue_verdicts(out)
        self._outputs.add_verdicts(round_.published, output)
        for partition, envelope in pack(out, self._internal.partitions, round_.step.leaving):
            output[self._internal.hops, partition].append((None, envelope, NO_HEADERS))
        self._outputs.add(out, output)
        for key, value in out.model_entries.items():
            output[self._internal.model, 0].append((key, value, NO_HEADERS))
        for token, reply in out.replies.items():
            output[self._internal.replies, 0].append((token.encode(), orjson.dumps(reply), []))

    def _add_state(self, round_: Round, now: float) -> None:
        state, moved = round_.step.state, set[int]()
        for place, records in round_.fetched.items():
            moved.add(number := place.partition % self._internal.partitions)
            self.checkpoints[number].advance(place, records[-1].offset + 1)
        # Totals are only ever added up, so any partition may keep them.
        if counts := {"/".join(name): n for name, n in round_.step.out.counts.items() if n}:
            moved.add(number := min(moved or state))
            self.checkpoints[number].count(counts)
        for number, checkpoint in self.checkpoints.items():
            changes = state[number].changes
            if number in moved or (changes and now > checkpoint.saved_at + _CHECKPOINT_SECONDS):
                checkpoint.saved_at = now
                changes[CHECKPOINT_KEY] = checkpoint.encode()
            if changes:
                entries = zip(changes, changes.values(), repeat(NO_HEADERS))
                round_.output[self._internal.state, number] = list(entries)


def _model_named(transaction: Transaction) -> int:
    trainer = TRAINER.get(transaction, "")
    return max(MODEL_IN_USE.get(transaction, "") or 0, trainer.version if trainer else 0)
