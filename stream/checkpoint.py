"""How far one partition has got. It is stored with the state, in the same transaction."""

from collections.abc import Mapping
from uuid import uuid4

import msgspec
from aiokafka import TopicPartition

from pamas.state.store import Store

CHECKPOINT_KEY = b"#checkpoint"


class Checkpoint(msgspec.Struct):
    # The same for as long as the changelog lives, so that a disk from another is recognised.
    lineage: str = msgspec.field(default_factory=lambda: uuid4().hex)
    saved_at: float = 0.0
    # The next offset to read, by topic and partition.
    offsets: dict[str, dict[int, int]] = {}
    # What has become of the input, ever, by "kind/outcome". Metrics start again with the process.
    totals: dict[str, int] = {}

    @classmethod
    def decode(cls, saved: bytes) -> "Checkpoint":
        return msgspec.json.decode(saved, type=cls)

    @classmethod
    def of(cls, store: Store) -> "Checkpoint | None":
        [saved] = store.read([CHECKPOINT_KEY])
        return cls.decode(saved) if saved else None

    def encode(self) -> bytes:
        return msgspec.json.encode(self)

    def advance(self, place: TopicPartition, offset: int) -> None:
        self.offsets.setdefault(place.topic, {})[place.partition] = offset

    def count(self, counts: Mapping[str, int]) -> None:
        for name, count in counts.items():
            self.totals[name] = self.totals.get(name, 0) + count

    def positions(self) -> dict[TopicPartition, int]:
        return {
            TopicPartition(topic, partition): offset
            for topic, offsets in self.offsets.items()
            for partition, offset in offsets.items()
        }
