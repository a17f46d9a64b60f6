"""Runs one round's batches through the stages."""

from collections.abc import Sequence
from typing import cast
from zlib import crc32

from pamas.engine.messages import EVERYWHERE, ForDecide, Stage
from pamas.stream.partition import Batch, KafkaPartition

_STAGES = list(Stage)


def run_in_turn(round_: Sequence[tuple[KafkaPartition, Batch]]) -> None:
    """Each stage's messages for the next go through Kafka."""
    for stage in _STAGES:
        _run(stage, round_)


def run_together(round_: Sequence[tuple[KafkaPartition, Batch]]) -> None:
    """For every partition, in order, when all will commit as one.

    Messages for a later stage are handed over at once, so a post has its verdict within the round.
    What one stage sends is thus ahead of all that a later one does, as it is through Kafka.
    """
    batches = [batch for _, batch in round_]
    for place, stage in enumerate(_STAGES):
        for later in _STAGES[place:]:
            _hand_over(later, batches)
        _run(stage, round_)


def _run(stage: Stage, round_: Sequence[tuple[KafkaPartition, Batch]]) -> None:
    busy = [(shard.partition, batch) for shard, batch in round_ if batch.inboxes[stage]]
    if stage is Stage.DECIDE and busy:
        sittings = [
            partition.decide.sitting(cast(list[ForDecide], x.inboxes[stage]), x.transaction, x.out)
            for partition, x in busy
        ]
        busy[0][0].decide.hold(sittings)
    else:
        for partition, batch in busy:
            partition.stages[stage](batch.inboxes[stage], batch.transaction, batch.out)


def _hand_over(stage: Stage, batches: Sequence[Batch]) -> None:
    inboxes = [batch.inboxes[stage] for batch in batches]
    for batch in batches:
        for key, message in batch.out.hops[stage]:
            if key is EVERYWHERE:
                for inbox in inboxes:
                    inbox.append(message)
            else:
                # As `partition_of`, which would cost a call for each.
                inboxes[crc32(key.encode()) % len(inboxes)].append(message)
        batch.out.hops[stage] = []
