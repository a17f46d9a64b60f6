"""Which of a post's images can tie it to other posts, and the late answers about fetched ones."""

from collections.abc import Iterable, Sequence
from itertools import islice

from msgspec.structs import replace

from pamas.engine.campaigns.ring import LIKENESSES
from pamas.engine.messages import Message, Visit
from pamas.records import HOUR

MOST_IMAGES = 4
LONGEST_REFERENCE = 2048
# The campaign stage remembers an erasure for an hour, so an older answer could undo one.
REQUEST_SECONDS = HOUR - 300

_MATCHING_BITS = 256 - LIKENESSES["image"].least
_FEWEST_ROWS = 12
_SET_BITS = range(64, 193)


def is_degenerate(image_hash: str) -> bool:
    """A picture sets about half of the bits, in 16 rows that differ. A blank repeats a few rows.

    >>> is_degenerate("0" * 64), is_degenerate("2c4b1134" * 8)
    (True, True)
    """
    rows = {image_hash[start : start + 4].lower() for start in range(0, 64, 4)}
    return len(rows) < _FEWEST_ROWS or int(image_hash, 16).bit_count() not in _SET_BITS


def telling_hashes(hashes: Iterable[str]) -> tuple[str, ...]:
    """The first few that are not degenerate. A post that shows a picture twice counts once."""
    kept: dict[int, str] = {}
    for each in hashes:
        bits = int(each, 16)
        if not is_degenerate(each) and all((bits ^ x).bit_count() > _MATCHING_BITS for x in kept):
            kept[bits] = each
            if len(kept) == MOST_IMAGES:
                break
    return tuple(kept.values())


def first_references(references: Iterable[str], per_post: int) -> tuple[str, ...]:
    """Those that are opened or fetched for their hashes."""
    fitting = (each for each in dict.fromkeys(references) if len(each) <= LONGEST_REFERENCE)
    return tuple(islice(fitting, min(per_post, MOST_IMAGES)))


def answer_to(request: Visit, hashes: Sequence[str]) -> Visit:
    return replace(request, image_references=(), image_hashes=telling_hashes(hashes))


def is_too_late(message: Message, now: float) -> bool:
    return type(message) is Visit and message.is_fetched and message.at < now - REQUEST_SECONDS
