"""The latest posts of one kind, in memory, and how each new one finds its crowd among them.

Posts are numbered as they come, and a post's place is its number modulo the size. Signatures are
cut into bands, and the posts that share a band form a chain from the newest back. A search walks
only the start of each chain, so the 100,000th copy of a text costs no more than the tenth.
"""

from typing import NamedTuple

import numpy as np

from pamas.engine.campaigns.sketches import ITEMS_BYTES, PASSAGE_BANDS, TEXT_BYTES
from pamas.state.compiled import Ints, compiled, compiled_in_place

# So many different authors make a crowd.
FEWEST_AUTHORS = 5
# The most posts that are added at once. The ring has this much room beyond what it searches.
SLICE = 1024

_DEPTH = 8
_ENOUGH, _MOST_NEIGHBOURS = 12, 128
_SEARCHED_FURTHER = 6
_FEWEST_FOUND, _MOST_FOUND, _MOST_PASSED = 10, 10_000, 2000
_MIX = -7_046_029_254_386_353_131
_WRAP = 0xFFFFFFFF
_BITS = np.array([byte.bit_count() for byte in range(256)], np.uint8)

ROW = np.dtype(
    [
        # 0 for a place that is empty, or whose post was erased.
        ("number", "<i8"),
        ("post", "<i8"),
        ("author", "<i8"),
        ("at", "<f8"),
        ("time", "<f8"),
        # The crowd that it is in, if any, and the number of the post that brought it in.
        ("crowd", "<i8"),
        ("joined", "<i8"),
        ("item", "<i4"),
        ("account_age", "<f4"),
        ("followers", "<f4"),
        # Posts are grouped only with those on the same side: that deny as often, or that rate low.
        ("side", "i1"),
        ("is_signed", "i1"),
        ("is_newcomer", "i1"),
        ("is_extreme", "i1"),
        # 1 for deceptive and -1 for truthful: its author's earlier labels, and its own.
        ("record", "i1"),
        ("label", "i1"),
    ]
)


class Likeness(NamedTuple):
    """What makes two signatures alike."""

    width: int
    bands: int
    band_bytes: int
    # How many of their bytes, or else bits, must agree.
    least: int
    by_bits: bool = False
    # Whether an author's posts are chained too.
    by_author: bool = False
    # Whether `least` counts whole bands. One of zeros is empty, and like no other.
    by_bands: bool = False
    # Its ring holds one post for so many that the settings ask for.
    scale: int = 1


# Two copies that each change a fifth of the words share about half of them.
_WORDS = Likeness(TEXT_BYTES, bands=12, band_bytes=3, least=25)
_EXACT = Likeness(8, bands=1, band_bytes=8, least=8)
LIKENESSES = {
    "text": _WORDS,
    "attached": _WORDS._replace(scale=8),
    "passage": Likeness(4 * PASSAGE_BANDS, PASSAGE_BANDS, 4, least=1, by_bands=True, scale=8),
    # PDQ hashes match within 31 of their 256 bits.
    "image": Likeness(32, bands=16, band_bytes=2, least=256 - 31, by_bits=True),
    "link": _EXACT,
    "site": _EXACT._replace(scale=4),
    "contact": _EXACT._replace(scale=4),
    "profile": _EXACT._replace(scale=8),
    "phrase": _EXACT._replace(scale=8),
    "items": Likeness(ITEMS_BYTES, bands=8, band_bytes=3, least=18, by_author=True),
    # These posts form no crowds. They are kept so that a label can find its post's earlier copies.
    "copy": Likeness(24, bands=3, band_bytes=8, least=8),
}


class Ring(NamedTuple):
    rows: np.ndarray
    signatures: Ints
    # Each holds the low half of a post's number. After the signature's bands come that of the
    # author, if there is one, and that of the post's id.
    heads: Ints
    older: Ints
    likeness: Likeness
    # How far back a search goes: in posts, by their own times, and by their arrival.
    span: int
    window: float
    keep: float


def new_ring(likeness: Likeness, span: int, window: float, keep: float) -> Ring:
    size, bands = span + SLICE, likeness.bands + likeness.by_author + 1
    return Ring(
        np.zeros(size, ROW),
        np.zeros((size, likeness.width), np.uint8),
        np.zeros((bands, 1 << (span - 1).bit_length()), np.uint32),
        np.zeros((size, bands), np.uint32),
        likeness,
        span,
        float(window),
        float(keep),
    )


@compiled_in_place
def agreement(likeness: Likeness, one: Ints, other: Ints) -> int:
    count = 0
    if likeness.by_bits:
        for place in range(len(one)):
            count += 8 - _BITS[one[place] ^ other[place]]
    elif likeness.by_bands:
        for start in range(0, len(one), likeness.band_bytes):
            differing = filled = 0
            for place in range(start, start + likeness.band_bytes):
                differing, filled = differing | (one[place] ^ other[place]), filled | one[place]
            count += filled != 0 and differing == 0
    else:
        for place in range(len(one)):
            count += one[place] == other[place]
    return count


@compiled
def first_alike(likeness: Likeness, known: Ints, wanted: Ints) -> int:
    """The first of the `known` signatures that at least half of those `wanted` are like, or -1."""
    for row in range(len(known)):
        count = 0
        for each in wanted:
            count += agreement(likeness, known[row], each) >= likeness.least
        if 2 * count >= len(wanted):
            return row
    return -1


@compiled_in_place
def _slot(ring: Ring, signature: Ints, side: int, band: int) -> int:
    """-1 for an empty band."""
    digest, size, filled = 1 + side, ring.likeness.band_bytes, 0
    for at in range(band * size, (band + 1) * size):
        digest = (digest ^ (digest >> 32) ^ signature[at]) * _MIX
        filled |= signature[at]
    if ring.likeness.by_bands and not filled:
        return -1
    return int((digest >> 32) & (ring.heads.shape[1] - 1))


@compiled_in_place
def _slots(ring: Ring, place: int, slots: Ints) -> None:
    likeness, mask = ring.likeness, ring.heads.shape[1] - 1
    for band in range(likeness.bands):
        slots[band] = _slot(ring, ring.signatures[place], int(ring.rows[place].side), band)
    if likeness.by_author:
        slots[-2] = (ring.rows[place].author >> 32) & mask
    slots[-1] = (ring.rows[place].post >> 32) & mask


@compiled_in_place
def _chain(ring: Ring, number: int, slots: Ints) -> None:
    place, bands = number % len(ring.rows), len(slots)
    for band in range(0 if ring.rows[place].is_signed else ring.likeness.bands, bands):
        if slots[band] >= 0:
            ring.older[place, band] = ring.heads[band, slots[band]]
            ring.heads[band, slots[band]] = number & _WRAP


@compiled
def restore(ring: Ring, rows: np.ndarray, signatures: Ints) -> None:
    """Put saved posts back, in their order."""
    slots = np.empty(len(ring.heads), np.int64)
    for row in range(len(rows)):
        if rows[row].number:
            place = rows[row].number % len(ring.rows)
            ring.rows[place], ring.signatures[place] = rows[row], signatures[row]
            _slots(ring, place, slots)
            _chain(ring, rows[row].number, slots)


@compiled_in_place
def _neighbours(ring: Ring, of: int, now: int, slots: Ints, found: Ints, count: int) -> int:
    """Add the places of the posts that are like the one at `of` to the first `count` in `found`."""
    rows, size = ring.rows, len(ring.rows)
    one, oldest = rows[of], rows[now % size].at - ring.keep
    enough = count + _ENOUGH
    for band in range(ring.likeness.bands):
        if count >= enough:
            break
        if slots[band] < 0:
            continue
        pointer, depth, last = int(ring.heads[band, slots[band]]), 0, 0
        while depth < _DEPTH and count < len(found):
            back = (now - pointer) & _WRAP
            if not last < back <= ring.span:
                break
            place, last = (now - back) % size, back
            other, pointer = rows[place], int(ring.older[place, band])
            if other.number != now - back:
                continue
            depth += 1
            if (
                other.side != one.side
                or other.at < oldest
                or abs(other.time - one.time) > ring.window
            ):
                continue
            likeness = agreement(ring.likeness, ring.signatures[of], ring.signatures[place])
            if likeness >= ring.likeness.least:
                is_new = True
                for earlier in range(count):
                    is_new &= found[earlier] != place
                found[count] = place
                count += is_new
    return count


@compiled_in_place
def _closest_crowd(ring: Ring, of: int, found: Ints) -> int:
    crowd, best = 0, 0
    for place in found:
        if ring.rows[place].crowd:
            likeness = agreement(ring.likeness, ring.signatures[of], ring.signatures[place])
            if likeness > best:
                crowd, best = ring.rows[place].crowd, likeness
    return crowd


@compiled_in_place
def _by_other_authors(ring: Ring, of: int, found: Ints, chosen: Ints) -> int:
    """Choose one post in no crowd for each author but that of `of`, as far as there is room."""
    count = 0
    for place in found:
        author = ring.rows[place].author
        is_new = count < len(chosen) and not ring.rows[place].crowd
        is_new &= author != ring.rows[of].author
        for earlier in range(count):
            is_new &= ring.rows[chosen[earlier]].author != author
        if is_new:
            chosen[count] = place
            count += 1
    return count


@compiled
def add(ring: Ring, rows: np.ndarray, signatures: Ints, salt: int, joiners: Ints) -> int:
    """Add up to `SLICE` posts. Fills `joiners` with the places of those that now have a crowd."""
    slots, further = np.empty((2, len(ring.heads)), np.int64)
    found, chosen = np.empty(_MOST_NEIGHBOURS, np.int64), np.empty(_SEARCHED_FURTHER, np.int64)
    joined = earlier = 0
    for row in range(len(rows)):
        # A post with several links may found a crowd with each, and they need their own names.
        earlier = earlier + 1 if row and rows[row - 1].post == rows[row].post else 0
        now = rows[row].number
        place = now % len(ring.rows)
        ring.rows[place], ring.signatures[place] = rows[row], signatures[row]
        _slots(ring, place, slots)
        count = _neighbours(ring, place, now, slots, found, 0) if rows[row].is_signed else 0
        crowd = _closest_crowd(ring, place, found[:count])
        if count and not crowd:
            # Two copies may miss each other, and both be like a third.
            for other in chosen[: _by_other_authors(ring, place, found[:count], chosen)]:
                _slots(ring, other, further)
                count = _neighbours(ring, other, now, further, found, count)
            if _by_other_authors(ring, place, found[:count], chosen) >= FEWEST_AUTHORS - 1:
                crowd = (((rows[row].post ^ (salt + earlier)) * _MIX) >> 16) & 0xFFFFFFFFFFFF | 1
        _chain(ring, now, slots)
        if crowd:
            for index in range(count + 1):
                member = found[index] if index < count else place
                if not ring.rows[member].crowd:
                    ring.rows[member].crowd, ring.rows[member].joined = crowd, now
                    joiners[joined] = member
                    joined += 1
    return joined


@compiled
def find(ring: Ring, posts: Ints, latest: int, places: Ints) -> None:
    """The place of each of these posts, by the digests of their ids; -1 if it is not here."""
    for row in range(len(posts)):
        slot = (posts[row] >> 32) & (ring.heads.shape[1] - 1)
        pointer, last, places[row] = int(ring.heads[-1, slot]), -1, -1
        while last < (latest - pointer) & _WRAP < ring.span:
            last = (latest - pointer) & _WRAP
            place = (latest - last) % len(ring.rows)
            if ring.rows[place].number == latest - last and ring.rows[place].post == posts[row]:
                places[row] = place
                break
            pointer = int(ring.older[place, -1])


@compiled
def written_by(ring: Ring, authors: Ints, latest: int, now: int, places: Ints) -> None:
    """Fill each author's row with the places of their last posts up to `now`, as far as it goes."""
    for row in range(len(authors)):
        slot = (authors[row] >> 32) & (ring.heads.shape[1] - 1)
        pointer, last, count = int(ring.heads[-2, slot]), -1, 0
        while last < (latest - pointer) & _WRAP < len(ring.rows) and count < places.shape[1]:
            last = (latest - pointer) & _WRAP
            place = (latest - last) % len(ring.rows)
            post, pointer = ring.rows[place], int(ring.older[place, -2])
            if post.number == latest - last <= now and post.author == authors[row]:
                places[row, count] = place
                count += 1


@compiled
def sharing_a_band(
    ring: Ring, signatures: Ints, posts: Ints, authors: Ints, latest: int, room: int
) -> Ints:
    """The places of the latest posts that share a band with one of these, oldest first.

    Each search leaves out its own post, and keeps to its author unless that is 0. It takes at
    most half of the `room` that is left, but may always take a few.
    """
    found, size = {-1}, ring.likeness.band_bytes  # the -1 gives the set its type
    for row in range(len(signatures)):
        most, count = min(max(room // 2, _FEWEST_FOUND), _MOST_FOUND), 0
        for band in range(ring.likeness.bands):
            pointer, last = int(ring.heads[band, _slot(ring, signatures[row], 0, band)]), -1
            for _ in range(most + _MOST_PASSED if not authors[row] else _MOST_PASSED):
                if count == most or not last < (latest - pointer) & _WRAP < ring.span:
                    break
                last = (latest - pointer) & _WRAP
                place = (latest - last) % len(ring.rows)
                post, pointer = ring.rows[place], int(ring.older[place, band])
                is_wanted = post.number == latest - last and post.post != posts[row]
                is_wanted &= authors[row] in (0, post.author)
                for at in range(band * size, (band + 1) * size if is_wanted else 0):
                    is_wanted &= ring.signatures[place, at] == signatures[row, at]
                if is_wanted and post.number not in found:
                    found.add(post.number)
                    count += 1
        room -= count
    places: Ints = np.array(sorted(found)[1:]) % len(ring.rows)
    return places
