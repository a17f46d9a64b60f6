"""A review's transcript, as it is sent and archived."""

import zlib
from collections.abc import Sequence
from typing import Any

import msgspec

from pamas.review.methods.records import Turn

# Of JSON. A review, and the reply to `pamas explain`, must each fit in one Kafka message.
MOST_BYTES = 4_000_000
_CUT = " […]"


def pack_transcript(turns: Sequence[Turn]) -> bytes:
    """Whole if it fits. Otherwise every turn stays, and the longest texts lose their ends."""
    data, characters = msgspec.json.encode(turns), MOST_BYTES
    while len(data) > MOST_BYTES and characters:
        characters //= 2
        data = msgspec.json.encode([_shortened(turn, characters) for turn in turns])
    return zlib.compress(data)


def read_transcript(packed: bytes) -> list[dict[str, Any]]:
    return msgspec.json.decode(zlib.decompress(packed), type=list[dict[str, Any]])


def _shortened(turn: Turn, characters: int) -> Turn:
    def cut(text: str) -> str:
        return text if len(text) <= characters else text[:characters] + _CUT

    reply = turn.reply and cut(turn.reply)
    return msgspec.structs.replace(turn, prompt=cut(turn.prompt), reply=reply)
