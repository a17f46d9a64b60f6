"""The latest posts of one kind, in memory, and how each new one finds its crowd among them.

Posts are numbered as they come, and a post's place is its number modulo the size. Signatures are
cut into bands, and the posts that share a band form a chain from the newest back. A search walks
only the start of each chain, so the 100,000th copy of a text costs no more than the tenth.
"""

import mmap
from math import prod
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from pamas.engine.campaigns.sketches import ITEMS_BYTES, PASSAGE_BANDS, TEXT_BYTES
from pamas.state.compiled import Ints, compiled, compiled_in_place

# So many different authors make a crowd, and it is known again by so many of its first posts.
FEWEST_AUTHORS, KNOWN_BY = 5, 4
# A post brings at most so many signatures of one kind.
MOST_OF_A_KIND = 12
# The most posts that are added at once. The ring has this much room beyond what it searches.
SLICE = 4096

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
        # Format 1 ends here. These two are its `side` and `is_signed` in the ring of ratings.
        ("is_low", "i1"),
        ("has_items", "i1"),
        # Its number less that of the post that joined its crowd just before.
        ("previous", "<i4"),
    ]
)
OFFSETS = {name: field[1] for name, field in dict(ROW.fields or {}).items()}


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
    # Whether `least` counts whole bands of four bytes. One of zeros is empty, and like no other.
    by_bands: bool = False
    # Its ring holds one post for so many that the settings ask for.
    scale: int = 1
    forms_crowds: bool = True


# Two copies that each change a fifth of the words share about half of them.
_WORDS = Likeness(TEXT_BYTES, bands=12, band_bytes=3, least=25)
_EXACT = Likeness(8, bands=1, band_bytes=8, least=8)
# The closer ties come first, so that they name a campaign that has several.
LIKENESSES = {
    # These posts are kept so that a label can find its post's earlier copies.
    "copy": Likeness(12, bands=3, band_bytes=4, least=4, forms_crowds=False),
    "text": _WORDS,
    # PDQ hashes match within 31 of their 256 bits.
    "image": Likeness(32, bands=16, band_bytes=2, least=256 - 31, by_bits=True),
    "link": _EXACT,
    "site": _EXACT._replace(scale=4),
    "contact": _EXACT._replace(scale=4),
    "profile": _EXACT._replace(scale=8),
    "phrase": _EXACT._replace(scale=8),
    "passage": Likeness(4 * PASSAGE_BANDS, PASSAGE_BANDS, 4, least=1, by_bands=True, scale=8),
    "attached": _WORDS._replace(scale=8),
    "items": Likeness(ITEMS_BYTES, bands=8, band_bytes=3, least=18, by_author=True),
}


class Ring(NamedTuple):
    rows: np.ndarray
    # By place, in words of four bytes.
    signatures: Ints
    # The low half of each row's crowd, since the rows themselves are slow to scan.
    crowds: Ints
    # Each holds the low half of a post's number. After the signature's bands come that of the
    # author, if there is one, and that of the post's id.
    heads: Ints
    # Its last column has the last search that met the post. A copy is met again in every band.
    older: Ints
    likeness: Likeness
    # How far back a search goes: in posts, by their own times, and by their arrival.
    span: int
    window: float
    keep: float


def new_ring(likeness: Likeness, span: int, window: float, keep: float) -> Ring:
    size, bands = span + SLICE, likeness.bands + likeness.by_author + 1
    return Ring(
        _reserved(ROW, size),
        _reserved(np.uint32, size, likeness.width // 4),
        _reserved(np.uint32, size),
        _reserved(np.uint32, bands, 1 << (span - 1).bit_length()),
        _reserved(np.uint32, size, bands + 1),
        likeness,
        span,
        float(window),
        float(keep),
    )


def _reserved(kind: DTypeLike, *shape: int) -> np.ndarray:
    """Zeros that take memory only as they are written. NumPy's take it megabytes at a time."""
    pages = mmap.mmap(-1, prod(shape) * np.dtype(kind).itemsize, access=mmap.ACCESS_COPY)
    return np.frombuffer(pages, kind).reshape(shape)


def as_signatures(data: bytes, kind: str) -> Ints:
    return np.frombuffer(bytearray(data), "<u4").reshape(-1, LIKENESSES[kind].width // 4)


@compiled_in_place
def _agreement(likeness: Likeness, one: Ints, other: Ints) -> int:
    count = 0
    if likeness.by_bands:
        for word in range(len(one)):
            count += (one[word] == other[word]) & (one[word] != 0)
    elif likeness.by_bits:
        for word in range(len(one)):
            for shift in range(0, 32, 8):
                count += 8 - _BITS[((one[word] ^ other[word]) >> shift) & 0xFF]
    else:
        for word in range(len(one)):
            bits = one[word] ^ other[word]
            count += (bits & 0xFF == 0) + (bits & 0xFF00 == 0)
            count += (bits & 0xFF0000 == 0) + (bits >> 24 == 0)
    return count


@compiled_in_place
def first_alike(likeness: Likeness, known: Ints, wanted: Ints) -> int:
    """The first of the `known` signatures that at least half of those `wanted` are like, or -1."""
    for row in range(len(known)):
        count = 0
        for each in wanted:
            count += _agreement(likeness, known[row], each) >= likeness.least
        if 2 * count >= len(wanted):
            return row
    return -1


@compiled_in_place
def _band_slots(ring: Ring, signature: Ints, side: int, slots: Ints) -> None:
    """-1 for an empty band."""
    size = ring.likeness.band_bytes
    for band in range(ring.likeness.bands):
        digest = 1 + side
        if ring.likeness.by_bands and not signature[band]:
            slots[band] = -1
            continue
        for at in range(band * size, (band + 1) * size):
            byte = (signature[at >> 2] >> 8 * (at & 3)) & 0xFF
            digest = (digest ^ (digest >> 32) ^ byte) * _MIX
        slots[band] = (digest >> 32) & (ring.heads.shape[1] - 1)


@compiled_in_place
def _neighbours(
    ring: Ring, of: int, now: int, slots: Ints, found: Ints, count: int
) -> tuple[int, int]:
    """Add the places of the posts that are like the one at `of` to the first `count` in `found`.

    Returns how many there are now, and the crowd of the closest that is in one.
    """
    rows, here = ring.rows, now % len(ring.rows)
    one, oldest, search = rows[of], rows[here].at - ring.keep, ((now * _MIX >> 32) + of) & _WRAP
    earlier, enough, crowd, best = count, count + _ENOUGH, 0, 0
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
            place, last = here - back + len(rows) * (back > here), back
            pointer, depth = int(ring.older[place, band]), depth + 1
            if ring.older[place, -1] == search:
                continue
            ring.older[place, -1], other = search, rows[place]
            likeness = _agreement(ring.likeness, ring.signatures[of], ring.signatures[place])
            if likeness < ring.likeness.least or other.number != now - back or other.at < oldest:
                continue
            is_new = other.side == one.side and not abs(other.time - one.time) > ring.window
            for each in range(earlier):
                is_new &= found[each] != place
            found[count] = place
            count += is_new
            if is_new and other.crowd and likeness > best:
                crowd, best = other.crowd, likeness
    return count, crowd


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


@compiled_in_place
def _put(ring: Ring, number: int, post: Any, signature: Ints, slots: Ints) -> None:
    """Give a post its place. Nothing finds it until it is chained."""
    place, likeness, mask = number % len(ring.rows), ring.likeness, ring.heads.shape[1] - 1
    ring.rows[place], ring.crowds[place] = post, 0
    for word in range(len(signature)):
        ring.signatures[place, word] = signature[word]
    row = ring.rows[place]
    row.number, row.is_signed = number * (row.post != 0), 1
    row.side *= likeness.forms_crowds
    if likeness.by_author:
        row.side, row.is_signed, slots[-2] = row.is_low, row.has_items, (row.author >> 32) & mask
    _band_slots(ring, signature, int(row.side), slots)
    slots[-1] = (row.post >> 32) & mask


@compiled_in_place
def _chain(ring: Ring, number: int, slots: Ints) -> None:
    place = number % len(ring.rows)
    for band in range(0 if ring.rows[place].is_signed else ring.likeness.bands, len(slots)):
        if slots[band] >= 0:
            ring.older[place, band] = ring.heads[band, slots[band]]
            ring.heads[band, slots[band]] = number & _WRAP


@compiled
def keep(ring: Ring, last: int, posts: np.ndarray, owners: Ints, signatures: Ints) -> None:
    """Add signatures after the number `last`. `owners` has the place of each among the `posts`."""
    slots = np.empty(len(ring.heads), np.int64)
    for row in range(len(owners)):
        _put(ring, last + 1 + row, posts[owners[row]], signatures[row], slots)
        if posts[owners[row]].post:
            _chain(ring, last + 1 + row, slots)


@compiled
def add(
    ring: Ring, last: int, posts: np.ndarray, owners: Ints, signatures: Ints, salt: int, known: Ints
) -> tuple[Ints, Ints]:
    """The same for up to `SLICE`, each of which looks for its crowd.

    Returns the numbers of those that have thereby joined one, each run ending with the post that
    brought it in; and by run, whether it founded a crowd that is like none of those `known`.
    """
    slots, further = np.empty((2, len(ring.heads)), np.int64)
    found, chosen = np.empty(_MOST_NEIGHBOURS, np.int64), np.empty(_SEARCHED_FURTHER, np.int64)
    joiners = np.empty(min(len(ring.rows), (_MOST_NEIGHBOURS + 1) * len(owners)), np.int64)
    is_new = np.zeros(len(owners), np.uint8)
    joined = runs = earlier = 0
    for row in range(len(owners)):
        # A post with several links may found a crowd with each, and they need their own names.
        earlier = earlier + 1 if row and owners[row - 1] == owners[row] else 0
        now = last + 1 + row
        place = now % len(ring.rows)
        _put(ring, now, posts[owners[row]], signatures[row], slots)
        count = crowd = 0
        if ring.rows[place].is_signed:
            count, crowd = _neighbours(ring, place, now, slots, found, 0)
        if count and not crowd:
            # Two copies may miss each other, and both be like a third.
            for other in chosen[: _by_other_authors(ring, place, found[:count], chosen)]:
                _band_slots(ring, ring.signatures[other], int(ring.rows[other].side), further)
                count, _ = _neighbours(ring, other, now, further, found, count)
            if _by_other_authors(ring, place, found[:count], chosen) >= FEWEST_AUTHORS - 1:
                name = (ring.rows[place].post ^ (salt + earlier)) * _MIX
                crowd, is_new[runs] = (name >> 16) & 0xFFFFFFFFFFFF | 1, True
        _chain(ring, now, slots)
        if not crowd:
            continue
        start = joined
        for index in range(count + 1):
            member = found[index] if index < count else place
            if not ring.rows[member].crowd:
                ring.rows[member].crowd, ring.rows[member].joined = crowd, now
                ring.crowds[member], at = crowd & _WRAP, joined
                while at > start and joiners[at - 1] > ring.rows[member].number:
                    joiners[at], at = joiners[at - 1], at - 1
                joiners[at], joined = ring.rows[member].number, joined + 1
        if is_new[runs] and len(known):
            first = joiners[start : start + KNOWN_BY] % len(ring.rows)
            is_new[runs] = first_alike(ring.likeness, known, ring.signatures[first]) < 0
        runs += 1
    return joiners[:joined], is_new[:runs]


@compiled_in_place
def amend(ring: Ring, amendments: np.ndarray) -> None:
    """Put back what became of posts after they were added."""
    for each in amendments:
        place = each.number % len(ring.rows)
        row = ring.rows[place]
        row.previous = each.previous
        if row.number == each.number:
            row.crowd, row.joined, row.label = each.crowd, each.joined, each.label
            ring.crowds[place] = each.crowd & _WRAP


@compiled
def find(ring: Ring, keys: Ints, by_author: bool, latest: int, now: int, most: int) -> Ints:
    """By row, the places of the last posts up to `now` whose ids or authors have these digests.

    The rest of each row is -1.
    """
    places, band = np.full((len(keys), most), -1), len(ring.heads) - 1 - by_author
    for row, key in enumerate(keys):
        pointer, last, count = int(ring.heads[band, (key >> 32) % ring.heads.shape[1]]), -1, 0
        while last < (latest - pointer) & _WRAP < latest - now + ring.span and count < most:
            last = (latest - pointer) & _WRAP
            place = (latest - last) % len(ring.rows)
            post, pointer = ring.rows[place], int(ring.older[place, band])
            if (
                post.number == latest - last <= now
                and (post.author if by_author else post.post) == key
            ):
                places[row, count], count = place, count + 1
    return places


@compiled
def sharing_a_band(
    ring: Ring, signatures: Ints, posts: Ints, authors: Ints, latest: int, room: int
) -> Ints:
    """The places of the latest posts that share a word with one of these, oldest first.

    Each search leaves out its own post, and keeps to its author unless that is 0. It takes at
    most half of the `room` that is left, but may always take a few.
    """
    found, slots = {-1}, np.empty(len(ring.heads), np.int64)  # the -1 gives the set its type
    for row in range(len(signatures)):
        most, count = min(max(room // 2, _FEWEST_FOUND), _MOST_FOUND), 0
        _band_slots(ring, signatures[row], 0, slots)
        for band in range(ring.likeness.bands):
            pointer, last = int(ring.heads[band, slots[band]]), -1
            for _ in range(most + _MOST_PASSED if not authors[row] else _MOST_PASSED):
                if count == most or not last < (latest - pointer) & _WRAP < ring.span:
                    break
                last = (latest - pointer) & _WRAP
                place = (latest - last) % len(ring.rows)
                post, pointer = ring.rows[place], int(ring.older[place, band])
                is_wanted = post.number == latest - last and post.post != posts[row]
                is_wanted &= authors[row] in (0, post.author)
                is_wanted &= ring.signatures[place, band] == signatures[row, band]
                if is_wanted and post.number not in found:
                    found.add(post.number)
                    count += 1
        room -= count
    places: Ints = np.array(sorted(found))[1:] % len(ring.rows)
    return places
