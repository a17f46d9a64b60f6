"""Recognises an input that begins as the last one did, so that an interrupted run can go on."""

import struct
from collections.abc import Iterable, Iterator
from tempfile import SpooledTemporaryFile
from typing import IO
from zlib import crc32

import msgspec

from pamas.records import Event

_SPOOLED_IN_MEMORY = 8 << 20
_LENGTH = struct.Struct("<I")
_encode = msgspec.msgpack.Encoder().encode
_decode = msgspec.msgpack.Decoder(list[Event]).decode


class InputChecksum(msgspec.Struct, frozen=True):
    """A running checksum of one run's events."""

    events: int = 0
    checksum: int = 0
    # The checksum after 1, 2, 4... events, by which another input is told apart early.
    marks: tuple[int, ...] = ()

    def extended(self, events: Iterable[Event]) -> "InputChecksum":
        count, checksum, marks = self.events, self.checksum, self.marks
        for event in events:
            count, checksum = count + 1, crc32(_encode(event), checksum)
            if count.bit_count() == 1:
                marks += (checksum,)
        return InputChecksum(count, checksum, marks)


def skip_done(
    blocks: Iterable[list[Event]], done: InputChecksum
) -> tuple[bool, Iterator[list[Event]]]:
    """Whether the input begins with all of the `done` events; and then the rest, or else all."""
    remaining, seen, after = iter(blocks), InputChecksum(), list[Event]()
    # Standard input cannot be read twice.
    spool = SpooledTemporaryFile(_SPOOLED_IN_MEMORY)  # noqa: SIM115
    while seen.events < done.events and seen.marks == done.marks[: len(seen.marks)]:
        if (block := next(remaining, None)) is None:
            break
        packed, wanted = _encode(block), done.events - seen.events
        spool.write(_LENGTH.pack(len(packed)) + packed)
        seen, after = seen.extended(block[:wanted]), block[wanted:]
    is_same = done.events > 0 and seen == done

    def rest() -> Iterator[list[Event]]:
        with spool:
            yield from [after] if is_same else _unspool(spool)
        yield from remaining

    return is_same, rest()


def _unspool(spool: IO[bytes]) -> Iterator[list[Event]]:
    spool.seek(0)
    while header := spool.read(_LENGTH.size):
        yield _decode(spool.read(*_LENGTH.unpack(header)))
