"""Keeps one partition's review state in compacted topics."""

import logging
from typing import Self

import msgspec
from aiokafka import AIOKafkaConsumer, ConsumerRecord, TopicPartition

from pamas.engine.messages import ForReviewer
from pamas.errors import check_format
from pamas.review.service.state import EXPERIENCE_PREFIX, ReviewState
from pamas.settings import Settings
from pamas.state.table import STATE_FORMAT
from pamas.stream.clients import committed_reader, stop_in_time
from pamas.stream.commit import NO_HEADERS, OutputRecords, Writer
from pamas.stream.envelopes import ENVELOPE_FORMAT
from pamas.stream.topics import Internal

_FORMAT_KEY, _OFFSET_KEY = b"#format", b"#offset"
_decode = msgspec.msgpack.Decoder(ForReviewer).decode

log = logging.getLogger(__name__)


async def read_to_end(reader: AIOKafkaConsumer, saved: dict[bytes, bytes]) -> None:
    for place, end in (await reader.end_offsets(list(reader.assignment()))).items():
        while await reader.position(place) < end:
            for record in (await reader.getmany(place, timeout_ms=100)).get(place, []):
                if record.value is None:
                    saved.pop(record.key, None)
                else:
                    saved[record.key] = record.value


class ReviewLog:
    def __init__(
        self, internal: Internal, number: int, writer: Writer, state: ReviewState, offset: int
    ) -> None:
        self.state = state
        self.writer = writer
        # The next request to read, and the same as it was last saved.
        self.offset = self.saved_offset = offset
        self._internal = internal
        self._number = number

    @classmethod
    async def claim(
        cls, settings: Settings, internal: Internal, number: int, partitions: int
    ) -> Self:
        """Shut out the last owner, so that it can spend no more, and read what it left."""
        writer, saved = Writer(settings, internal.review_state, number), dict[bytes, bytes]()
        await writer.start()
        places = [TopicPartition(internal.review_state, number)]
        places += [TopicPartition(internal.review_experience, 0)] * (number == 0)
        requests = TopicPartition(internal.review_requests, number)
        async with committed_reader(settings) as reader:
            reader.assign(places)
            await read_to_end(reader, saved)
            reader.assign([requests])
            first = (await reader.beginning_offsets([requests]))[requests]
        check_format("the reviewers' state", int(saved.get(_FORMAT_KEY, 0)), STATE_FORMAT)
        state = ReviewState(settings.review, saved, number, partitions)
        offset = int(saved.get(_OFFSET_KEY, 0))
        if offset < first and saved:
            log.warning("requests expired unread; dropping notes and findings, as if erased")
            state.erase_all()
        return cls(internal, number, writer, state, offset)

    def take(self, records: list[ConsumerRecord]) -> None:
        """The group's offset may be behind the saved one, so some may have been taken before."""
        values = [record.value for record in records if record.offset >= self.offset]
        for value in values:
            check_format("a request for review", value[0], ENVELOPE_FORMAT)
        self.state.take(_decode(value[1:]) for value in values)
        self.offset = max(self.offset, records[-1].offset + 1)

    def take_parcel(self) -> tuple[OutputRecords, int]:
        """What has changed, and the offset that goes with it."""
        output, changes = OutputRecords(), self.state.take_changes()
        if changes or self.offset != self.saved_offset:
            changes |= {_FORMAT_KEY: b"%d" % STATE_FORMAT, _OFFSET_KEY: b"%d" % self.offset}
        own = self._internal.review_state, self._number
        for key, value in changes.items():
            is_shared = key.startswith(EXPERIENCE_PREFIX)
            place = (self._internal.review_experience, 0) if is_shared else own
            output[place].append((key, value, NO_HEADERS))
        return output, self.offset

    async def commit(self, output: OutputRecords, offset: int) -> None:
        if output:
            await self.writer.commit(output)
        self.saved_offset = offset

    async def close(self) -> None:
        await stop_in_time(self.writer)
