"""Messages between stages, packed as one Kafka record for each stage and partition."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import chain, groupby
from zlib import crc32

from pamas.engine.campaigns.signatures import batch_of
from pamas.engine.messages import TRAINER_KEY, FeedSample, Inbox, Message, Outbox, Stage, Visit
from pamas.engine.step import route
from pamas.errors import check_format
from pamas.state.encoding import Columns, compress, decoder, decompress, encode

# The first byte of every envelope. Covers the structs in engine/messages.py and `partition_of`.
ENVELOPE_FORMAT = 2
# The empty key hashes to 0 at any number of partitions.
TRAINER_PARTITION = crc32(TRAINER_KEY.encode())

_SPLIT_BYTES = 512 * 1024
_decode = decoder(tuple[Stage, list[Message]])


def pack(
    out: Outbox, partitions: int, routed: Mapping[Stage, Inbox] | None = None
) -> Iterator[tuple[int, bytes]]:
    """Each envelope, with the partition that it goes to. What is `routed` already goes first."""
    for stage, hops in out.hops.items():
        shares: defaultdict[int, list[Message]] = defaultdict(list)
        for partition, each in chain(
            routed[stage] if routed else (), route(stage, hops, partitions)
        ):
            shares[partition].append(each)
        for partition, messages in shares.items():
            yield from ((partition, envelope) for envelope in _seal(stage, messages))


def unpack(envelope: bytes) -> tuple[Stage, list[Message]]:
    check_format("a message from another worker", envelope[0], ENVELOPE_FORMAT)
    body = memoryview(envelope)[1:]
    stage, messages = _decode(body if envelope[0] == 1 else decompress(body))
    if envelope[0] == 1 and stage is not Stage.CAMPAIGN:
        runs = groupby(messages, lambda each: type(each) is Visit)
        messages = [x for is_post, run in runs for x in ([batch_of([*run])] if is_post else run)]
    return stage, messages


def _seal(stage: Stage, messages: list[Message]) -> Iterator[bytes]:
    body, first = encode((stage, messages)), messages[0]
    if len(body) > _SPLIT_BYTES and (half := len(messages) // 2):
        yield from _seal(stage, messages[:half])
        yield from _seal(stage, messages[half:])
    elif len(body) > _SPLIT_BYTES and isinstance(first, Columns) and (half := len(first) // 2):
        yield from _seal(stage, [first.take(range(half))])
        yield from _seal(stage, [first.take(range(half, len(first)))])
    elif len(body) > _SPLIT_BYTES and type(first) is FeedSample and len(first.samples) > 1:
        half = len(first.samples) // 2
        yield from _seal(stage, [FeedSample(first.at, first.tally, first.samples[:half])])
        yield from _seal(stage, [FeedSample(first.at, {}, first.samples[half:])])
    else:
        yield bytes([ENVELOPE_FORMAT]) + compress(body)
