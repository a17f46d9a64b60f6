"""What is remembered about each author, item, text and link, and the statistics that it gives.

A batch's profiles are unpacked into arrays, counted in compiled code and packed again. A post sees
the statistics as they stood when it came. NaN means that there is nothing to see. The catalogue
defines each statistic.
"""

from collections.abc import Iterable, Sequence
from itertools import accumulate, islice, pairwise
from typing import Any

import numpy as np

from pamas.records import DAY, HOUR
from pamas.state.compiled import Floats, Ints, compiled, compiled_in_place
from pamas.state.encoding import decoder, encode
from pamas.state.store import Transactions
from pamas.state.table import EXPIRY, Table

TIMES_KEPT = 100
ITEMS_KEPT = 50
RECENT_POSTS = 20
BURST_POSTS = 5
_MIN_RATING_SD = 0.5

# The little of a post that profiles need, so that its text does not travel. AT is when it arrived.
FACTS = AT, TIME, RATING, EXTREME, LENGTH, NEWCOMER = range(6)
# What a post is told, in the order in which it meets the profiles.
HISTORY = (
    *("author_labels_deceptive", "author_labels_truthful"),
    *("author_posts", "author_length_variance", "posts_1h", "posts_24h", "posts_30d", "gap"),
    *("author_mean_rating", "author_rating_variance", "author_extreme_share"),
    *("item_labels_deceptive", "item_labels_truthful"),
    *("item_posts", "item_burst", "item_new_authors", "item_mean_rating", "rating_deviation"),
    *("text_repeats", "link_repeats", "domain_labels_deceptive", "domain_labels_truthful"),
)
_OF_ITEM, _OF_TEXT = HISTORY.index("item_labels_deceptive"), HISTORY.index("text_repeats")

# A profile is a row: these counts, then its latest times in order. Ratings and lengths each have a
# count, a mean and a sum of squares. NEWCOMERS has a bit for each recent post with a known author,
# set if it was that author's first.
DECEPTIVE, TRUTHFUL, POSTS, _RATINGS, _LENGTHS = 0, 1, 2, 3, 6
_EXTREMES, _NEWCOMERS, _AUTHORED, _UNDATED, _DATED, _TIMES = range(9, 15)
_WIDTH = _TIMES + TIMES_KEPT + 2

# A stored profile is its expiry, this byte, the row, and for an author the items as MessagePack.
# MessagePack never uses the byte, so a profile of format 1 is told apart.
_PACKED = 0xC1
_START = EXPIRY.size + 1
_MOST_BYTES = _START + 9 * _WIDTH
_decode_items, _decode_format_1 = decoder(tuple[str, ...]), decoder(list[Any])

SUBJECTS = AUTHORS, ITEMS, TEXTS, LINKS = tuple(Table(letter, bytes) for letter in "AITL")


class Profiles:
    """Those of these keys, from every partition. `places` has the row of each."""

    def __init__(self, table: Table[bytes], keys: Iterable[str], state: Transactions) -> None:
        self._table, self._shares = table, state.share_out(dict.fromkeys(keys))
        self.places = {x: n for n, x in enumerate(x for _, some in self._shares for x in some)}
        values = [x for each, some in self._shares for x in table.read(each, some)]
        self.rows, self._items = unpack_profiles(table, values)
        self._is_known = np.array(list(map(bool, values)), bool)
        self._touched = np.full(len(values), np.nan)

    def add_labels(self, key: str, deceptive: int, truthful: int, at: float) -> None:
        """Labels make no profile, or they would bring back an erased one."""
        if self._is_known[place := self.places[key]]:
            row, self._touched[place] = self.rows[place], at
            # A withdrawal may outlive the profile that held its label.
            row[DECEPTIVE] = max(0, row[DECEPTIVE] + deceptive)
            row[TRUTHFUL] = max(0, row[TRUTHFUL] + truthful)

    def count(self, keys: Sequence[str | None], facts: Floats, history: Floats) -> None:
        """Count each post that has a key, in order, and fill in its part of `history`."""
        places = np.array([self.places[key] if key else -1 for key in keys], np.int64)
        _count(SUBJECTS.index(self._table), self.rows, places, facts, history, self._touched)

    def note_items(
        self, authors: Sequence[str | None], items: Sequence[str | None]
    ) -> list[tuple[str, ...]]:
        """For each post, the items that its author has posted on, the latest last."""
        known, seen = self._items, list[tuple[str, ...]]()
        for author, item in zip(authors, items, strict=True):
            theirs: tuple[str, ...] = ()
            if author:
                if packed := known[place := self.places[author]]:
                    theirs = _decode_items(packed)
                if item is not None:
                    others = [x for x in theirs if x != item] if item in theirs else theirs
                    known[place] = encode(theirs := (*others[1 - ITEMS_KEPT :], item))
            seen.append(theirs)
        return seen

    def save(self, keep: float, keep_briefly: float) -> None:
        """Nearly every post brings a text and a link that will never be seen again."""
        posts = self.rows[:, _DATED] + self.rows[:, _UNDATED]
        is_one_off = (posts <= 1) & (self._table in (TEXTS, LINKS))
        expiries = self._touched + np.where(is_one_off, keep_briefly, keep)
        packed, ends = np.empty(len(expiries) * _MOST_BYTES, np.uint8), np.empty(len(expiries), int)
        _pack(self.rows, expiries, packed, ends)
        data, edges = packed[: ends.max(initial=0)].tobytes(), pairwise([0, *ends.tolist()])
        values = (data[a:b] + items for (a, b), items in zip(edges, self._items, strict=True))
        is_touched = iter((expiries == expiries).tolist())
        for transaction, keys in self._shares:
            entries = zip(keys, islice(values, len(keys)), is_touched, strict=False)
            changed = {key: value for key, value, is_changed in entries if is_changed}
            self._table.write(transaction, changed, changed.values())


def unpack_profiles(
    table: Table[bytes], values: Sequence[bytes | None]
) -> tuple[Floats, list[bytes]]:
    """A row for each stored value, empty for None; and each one's encoded items."""
    packed = [x if x and x[EXPIRY.size] == _PACKED else b"" for x in values]
    edges, data = np.array([*accumulate(map(len, packed), initial=0)]), b"".join(packed)
    rows, ends = np.empty((len(values), _WIDTH)), np.empty(len(values), int)
    _unpack(np.frombuffer(data, np.uint8), edges, rows, ends)
    items = [data[a:b] for a, b in zip(ends.tolist(), edges[1:].tolist(), strict=True)]
    if len(data) != sum(map(len, filter(None, values))):
        for place, value in enumerate(values):
            if value and not packed[place]:
                items[place] = _of_format_1(table, value, rows[place])
    return rows, items


def _of_format_1(table: Table[bytes], value: bytes, row: Floats) -> bytes:
    """Fills in the row, and returns the items."""
    fields, items = _decode_format_1(value[EXPIRY.size :]), []
    if table is AUTHORS:
        *row[:_RATINGS], times, ratings, row[_EXTREMES], lengths, items = fields
        row[_RATINGS:_EXTREMES] = *ratings, *lengths
    elif table is ITEMS:
        *row[:_RATINGS], times, row[_RATINGS:_LENGTHS], row[_NEWCOMERS], row[_AUTHORED] = fields
    else:
        times, row[_UNDATED] = fields
    row[_DATED], row[_TIMES : _TIMES + len(times)] = len(times), times
    return encode(items) if items else b""


@compiled
def _pack(rows: Floats, expiries: Floats, packed: Ints, ends: Ints) -> None:
    """A whole number takes a byte for each seven bits, and a time is what it adds to the last."""
    at, number = 0, np.empty(1)
    octets = number.view(np.uint8)
    for place, row in enumerate(rows):
        number[0] = expiries[place]
        packed[at : at + 8], packed[at + 8] = octets, _PACKED
        at += _START
        for column in range(_TIMES + int(row[_DATED])):
            value = row[column] - (row[column - 1] if column > _TIMES else 0)
            if 0 <= value < 2**53 and value == np.floor(value):
                bits = 2 * int(value)
                while bits > 127:
                    packed[at], at, bits = bits & 127 | 128, at + 1, bits >> 7
                packed[at], at = bits, at + 1
            else:
                number[0] = value
                packed[at], packed[at + 1 : at + 9] = 1, octets
                at += 9
        ends[place] = at


@compiled
def _unpack(packed: Ints, edges: Ints, rows: Floats, ends: Ints) -> None:
    number = np.empty(1)
    octets = number.view(np.uint8)
    for place, row in enumerate(rows):
        at, column, row[:_TIMES] = min(edges[place] + _START, edges[place + 1]), 0, 0
        while at < edges[place + 1] and column < _TIMES + row[_DATED]:
            if packed[at] == 1:
                octets[:] = packed[at + 1 : at + 9]
                value, at = number[0], at + 9
            else:
                bits = shift = 0
                while not shift or packed[at - 1] > 127:
                    bits, shift, at = bits | (packed[at] & 127) << shift, shift + 7, at + 1
                value = bits >> 1
            row[column] = value + (row[column - 1] if column > _TIMES else 0)
            column += 1
        ends[place] = at


@compiled
def _count(
    subject: int, rows: Floats, places: Ints, facts: Floats, history: Floats, touched: Floats
) -> None:
    for post, place in enumerate(places):
        if place < 0:
            continue
        row, touched[place] = rows[place], facts[post, AT]
        kept = TIMES_KEPT + (subject > 1)
        times = row[_TIMES : _TIMES + _add_time(row, facts[post, TIME], kept)]
        if subject == 0:
            _count_author(row, times, facts[post], history[post])
        elif subject == 1:
            _count_item(row, times, facts[post], history[post, _OF_ITEM:])
        elif np.isnan(facts[post, TIME]):
            row[_UNDATED] += 1
            history[post, _OF_TEXT + subject - 2] = row[_DATED] + row[_UNDATED] - 1
        elif len(times):
            history[post, _OF_TEXT + subject - 2] = min(_within(times, 30 * DAY) - 1, TIMES_KEPT)
        if row[_DATED] > kept:
            row[_DATED] = kept
            for column in range(_TIMES, _TIMES + kept):
                row[column] = row[column + 1]


@compiled_in_place
def _add_time(row: Floats, time: float, kept: int) -> int:
    """Put a time in its place, and return how many times there are up to and including it.

    A late post sees only what came before it and displaces nothing newer. One that is older than
    all of a full row sees nothing, not even itself: what came before it may be forgotten.
    """
    if np.isnan(time) or (row[_DATED] >= kept and time < row[_TIMES]):
        return 0
    place = _TIMES + int(row[_DATED])
    while place > _TIMES and row[place - 1] > time:
        row[place], place = row[place - 1], place - 1
    row[place] = time
    row[_DATED] += 1
    return place + 1 - _TIMES


@compiled_in_place
def _within(times: Floats, seconds: int) -> int:
    """How many times fall in the window that ends at the last one."""
    count = 0
    for time in times:
        count += time > times[-1] - seconds
    return count


@compiled_in_place
def _add(moments: Floats, value: float) -> float:
    """To a count, a mean and a sum of squares, by Welford's algorithm. Returns the variance."""
    moments[0] += 1
    step = value - moments[1]
    moments[1] += step / moments[0]
    moments[2] += step * (value - moments[1])
    return float(moments[2] / (moments[0] - 1) if moments[0] > 1 else np.nan)


@compiled_in_place
def _count_author(row: Floats, times: Floats, post: Floats, seen: Floats) -> None:
    row[POSTS] += 1
    post[NEWCOMER] = row[POSTS] == 1
    seen[0], seen[1], seen[2] = row[DECEPTIVE], row[TRUTHFUL], row[POSTS]
    if not np.isnan(post[LENGTH]):
        seen[3] = _add(row[_LENGTHS:], post[LENGTH])
    if len(times):
        seen[4], seen[5] = _within(times, HOUR), _within(times, DAY)
        seen[6] = _within(times, 30 * DAY)
        seen[7] = times[-1] - times[-2] if len(times) > 1 else np.nan
    if not np.isnan(post[RATING]):
        seen[9] = _add(row[_RATINGS:], post[RATING])
        row[_EXTREMES] += post[EXTREME]
        seen[8], seen[10] = row[_RATINGS + 1], row[_EXTREMES] / row[_RATINGS]


@compiled
def _count_item(row: Floats, times: Floats, post: Floats, seen: Floats) -> None:
    row[POSTS] += 1
    seen[0], seen[1], seen[2] = row[DECEPTIVE], row[TRUTHFUL], row[POSTS]
    if len(times) > 4 * BURST_POSTS:
        # The usual pace is the median over earlier runs, so that one wild date cannot set it.
        ends = times[::-BURST_POSTS]
        earlier = np.sort(ends[1:-1] - ends[2:])
        seen[3] = (earlier[len(earlier) // 2] + 1) / (ends[0] - ends[1] + 1)
    if not np.isnan(post[NEWCOMER]):
        row[_NEWCOMERS] = bits = int(2 * row[_NEWCOMERS] + post[NEWCOMER]) % (1 << RECENT_POSTS)
        row[_AUTHORED] = min(row[_AUTHORED] + 1, RECENT_POSTS)
        newcomers = 0
        for bit in range(RECENT_POSTS):
            newcomers += bits >> bit & 1
        seen[4] = newcomers / row[_AUTHORED] if row[_AUTHORED] >= BURST_POSTS else np.nan
    count, mean, squares = row[_RATINGS], row[_RATINGS + 1], row[_RATINGS + 2]
    seen[5] = mean if count else np.nan
    if not np.isnan(post[RATING]):
        if count > 1:
            seen[6] = (post[RATING] - mean) / max(np.sqrt(squares / (count - 1)), _MIN_RATING_SD)
        _add(row[_RATINGS:], post[RATING])
