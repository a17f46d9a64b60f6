"""Which of a post's images can tie it to other posts."""

from collections.abc import Iterable
from itertools import islice

from pamas.engine.campaigns.ring import LIKENESSES

MOST_IMAGES = 4
LONGEST_REFERENCE = 2048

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
