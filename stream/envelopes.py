"""Messages between stages, packed as one Kafka record for each stage and partition."""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from zlib import crc32

import msgspec

from pamas.engine.messages import EVERYWHERE, TRAINER_KEY, Message, Outbox, Stage
from pamas.errors import check_format

# The first byte of every envelope. Covers the structs in engine/messages/ and `partition_of`.
ENVELOPE_FORMAT = 2

_SPLIT_BYTES = 512 * 1024
_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(tuple[Stage, list[Message]]).decode


def partition_of(key: str, partitions: int) -> int:
    return crc32(key.encode()) % partitions


# The empty key hashes to 0 at any number of partitions.
TRAINER_PARTITION = crc32(TRAINER_KEY.encode())


def pack(out: Outbox, partitions: int) -> Iterator[tuple[int, bytes]]:
    """Each envelope, with the partition that it goes to."""
    for stage, hops in out.hops.items():
        sorted_out: defaultdict[int, list[Message]] = defaultdict(list)
        for key, message in hops:
            if key is EVERYWHERE:
                for partition in range(partitions):
                    sorted_out[partition].append(message)
            else:
                sorted_out[partition_of(key, partitions)].append(message)
        for partition, messages in sorted_out.items():
            yield from ((partition, envelope) for envelope in _seal(stage, messages))


def unpack(envelopes: Iterable[bytes]) -> dict[Stage, list[Message]]:
    """The inbox of each stage."""
    inboxes: dict[Stage, list[Message]] = {stage: [] for stage in Stage}
    for envelope in envelopes:
        check_format("a message from another worker", envelope[0], ENVELOPE_FORMAT)
        stage, messages = _decode(memoryview(envelope)[1:])
        inboxes[stage] += messages
    return inboxes


def _seal(stage: Stage, messages: list[Message]) -> Iterator[bytes]:
    body = _encode((stage, messages))
    if len(body) <= _SPLIT_BYTES or len(messages) == 1:
        yield bytes([ENVELOPE_FORMAT]) + body
    else:
        half = len(messages) // 2
        yield from _seal(stage, messages[:half])
        yield from _seal(stage, messages[half:])
