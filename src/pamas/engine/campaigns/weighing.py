"""Measures and scores crowds, and keeps a tally of each for as long as nobody need hear of it.

Most crowds are reposts and popular links, and are never more than a tally. A crowd's posts are
linked through the ring, so what was measured of it can be measured again, and is not kept.
"""

from typing import Any, NamedTuple

import numpy as np

from pamas.engine.campaigns.ring import FEWEST_AUTHORS, Ring
from pamas.records import DAY
from pamas.state.compiled import Floats, Ints, Records, compiled, compiled_in_place

# A crowd is measured by so many of its latest posts, one for each author.
SAMPLE = 50
YOUNG = 30 * DAY
# A crowd is suspected from the first of these log-odds, and its posts are told again at the second.
# One flag stands for many posts, so the bar is a chance of 0.8. It is let off below even odds.
LEVELS, LET_OFF = (1.4, 3.0), 0.0
LARGE_POSTS = 15
# An earlier time cannot be written as a date.
YEAR_ONE = -62_135_596_800
# What `count` leaves to its caller: posts to be counted, a crowd to be weighed, or a large one.
UNCOUNTED, SUSPECT, LARGE = range(3)

_COLUMNS = 11
(_YOUNG, _SPREAD, _FOLLOWERS, _NEW, _RECORDS, _POSTS, _GAP, _UNEVEN, _REWORDED, _DENY, _EXTREME) = (
    range(_COLUMNS)
)
# What is usual on the feed is taken from so many posts before, outside the crowd, and these guesses
# count as a few more.
_BACKGROUND, _GUESSES = 200, 10
_GUESSED_YOUNG, _GUESSED_NEW = 0.05, 0.9
# A share among few counts for less: as if so many more were ordinary.
_SHARE_DOUBT = 2
_FEWEST_ESTABLISHED = 8
# Labels on a crowd's posts are votes on the crowd. The hierarchy learns from the deceptive ones
# too, and flags by itself what they teach, so those count for less here.
_MOST_FOR, _MOST_AGAINST, _LABEL_DOUBT = 2.0, 7.0, 4
# A crowd is weighed whenever it has grown by this share, or by a whole sample.
_GROWTH, _HARMLESS_GROWTH, _FAR_FROM_SUSPECT = 0.15, 0.6, -2.0
_PROBES = 16

# A tally has these fields of a `Crowd`.
TALLIED = {
    **dict.fromkeys(("posts", "weigh_at", "offered_at"), "<i8"),
    **dict.fromkeys(("deceptive", "truthful"), "<i4"),
    **dict.fromkeys(("is_ordinary", "is_audited", "is_tallied"), "?"),
    "log_odds": "<f4",
    "side": "i1",
}
# The last three are the numbers of its last post, and of the one that it was last measured at; and
# its size then.
TALLY = np.dtype(
    [*TALLIED.items(), ("first_time", "<f8"), ("last_time", "<f8")]
    + [(name, "<i8") for name in ("name", "newest", "measured_at", "measured_posts")]
)
# The log-odds of a kind of crowd, and the `curves` and `scales` of its dimensions.
Scoring = tuple[float, Floats, Floats]


class Rules(NamedTuple):
    """How the crowds of one kind are weighed."""

    is_text: bool
    is_loose: bool
    has_decoys: bool


class Measured:
    """Each row has a column for each dimension, NaN where it is unknown."""

    def __init__(self, stored: bytes) -> None:
        table = np.frombuffer(bytearray(stored)).reshape(3, -1)
        # As they are said; what is usual on the feed, for some shares; and as auditors read them.
        self.values, self.usual, self.inputs = table[0], table[1], table[2]
        said: list[float] = self.values.tolist()
        self.posts, self.young_share, self.newcomer_share = (
            said[x] for x in (_POSTS, _YOUNG, _NEW)
        )


@compiled_in_place
def is_ordinary(values: Floats) -> bool:
    """Whether most of a crowd, and more than a few, have older accounts or, ageless, are known."""
    new = values[_NEW] if np.isnan(values[_YOUNG]) else values[_YOUNG]
    return bool(new < 0.5 and (1 - new) * min(values[_POSTS], SAMPLE) >= _FEWEST_ESTABLISHED)


@compiled_in_place
def evidence_of_labels(deceptive: int, truthful: int) -> float:
    votes = _MOST_FOR * deceptive - _MOST_AGAINST * truthful
    return votes / (deceptive + truthful + _LABEL_DOUBT)


@compiled_in_place
def next_weighing(posts: int, log_odds: float) -> int:
    growth = _GROWTH if log_odds > _FAR_FROM_SUSPECT else _HARMLESS_GROWTH
    return posts + min(SAMPLE, 1 + int(growth * posts))


@compiled
def read_curves(curves: Floats, scales: Floats, inputs: Floats) -> Floats:
    """By row and dimension, the log-odds of these inputs; 0 where one is unknown."""
    result, steps = np.zeros(inputs.shape), curves.shape[1] - 1
    for row in range(len(inputs)):
        for column in range(len(curves)):
            value, low, high = inputs[row, column], scales[column, 1], scales[column, 2]
            if not np.isnan(value):
                value = np.log(max(value, 0.0)) if scales[column, 0] else value
                along = (min(max(value, low), high) - low) / (high - low) * steps
                left = min(int(along), steps - 1)
                rise = curves[column, left + 1] - curves[column, left]
                result[row, column] = curves[column, left] + (along - left) * rise
    return result


@compiled_in_place
def _note_usual(rows: Records, now: int, oldest: int, crowd: int, own: Ints, table: Floats) -> None:
    """From the posts just before `now`, less those in this `crowd`, or whose digests are `own`."""
    young = aged = newcomers = known = 0
    is_inside = has_crowd = False
    first = max(now - _BACKGROUND, oldest + 1)
    place = first % len(rows)
    for number in range(first, now):
        row, place = rows[place], (place + 1) * (place + 1 < len(rows))
        theirs = row.crowd * (row.joined <= now)
        is_inside, has_crowd = is_inside | (theirs == crowd), has_crowd | (theirs != 0)
        # A post counts once, at its last link, or a wave's own decoys would pass for the feed.
        if rows[place].post == row.post:
            continue
        counts = (row.number == number) & (row.is_signed != 0) & (not is_inside)
        for post in own:
            counts &= post != row.post
        # When a feed starts, everyone is a newcomer, in any crowd or none.
        newcomers += counts & (row.is_newcomer > 0)
        known += counts & (row.is_newcomer >= 0)
        young += counts & (not has_crowd) & (row.account_age < YOUNG)
        aged += counts & (not has_crowd) & (row.account_age >= 0)
        is_inside = has_crowd = False
    usual = table[1]
    usual[_YOUNG] = np.fmin(usual[_YOUNG], (young + _GUESSES * _GUESSED_YOUNG) / (aged + _GUESSES))
    usual[_NEW] = np.fmin(usual[_NEW], (newcomers + _GUESSES * _GUESSED_NEW) / (known + _GUESSES))


@compiled
def _in_order(values: Floats) -> Floats:
    """Those that are known, sorted in place. They are few, and often sorted already."""
    count = 0
    for value in values:
        at = count
        while at and values[at - 1] > value:
            values[at], at = values[at - 1], at - 1
        values[at], count = value, count + (not np.isnan(value))
    return values[:count]


@compiled_in_place
def _quantile(ordered: Floats, share: float) -> float:
    return float(ordered[round(share * (len(ordered) - 1))])


@compiled_in_place
def _has_copy(signatures: Ints, places: Ints, of: int) -> bool:
    for place in places:
        word = 0
        while place != of and signatures[place, word] == signatures[of, word]:
            word += 1
            if word == signatures.shape[1]:
                return True
    return False


@compiled_in_place
def _note(table: Floats, column: int, has: int, is_known: bool) -> None:
    table[0, column] += has * is_known
    table[2, column] += is_known


@compiled
def _measure_posts(ring: Ring, places: Ints, is_text: bool, table: Floats) -> None:
    series = np.empty((3, len(places)))
    # At first these rows count how many have each trait, and of how many it is known.
    table[0], table[2] = 0, 0
    for index, place in enumerate(places):
        row = ring.rows[place]
        series[0, index], series[1, index] = row.time - row.account_age, row.followers
        series[2, index] = row.time
        _note(table, _YOUNG, row.account_age < YOUNG, row.account_age >= 0)
        _note(table, _NEW, row.is_newcomer > 0, row.is_newcomer >= 0)
        _note(table, _RECORDS, row.record, True)
        _note(table, _REWORDED, is_text and not _has_copy(ring.signatures, places, place), is_text)
        _note(table, _DENY, row.side > 0, not ring.likeness.by_author)
        _note(table, _EXTREME, row.is_extreme > 0, row.is_extreme >= 0)
    for column in range(_COLUMNS):
        count, known = table[0, column], table[2, column] or np.nan
        usual = 0.0 if np.isnan(table[1, column]) else table[1, column]
        table[0, column] = count / known
        table[2, column] = (count - usual * known) / (known + _SHARE_DOUBT)
    opened, followers, times = _in_order(series[0]), _in_order(series[1]), _in_order(series[2])
    if len(opened) >= FEWEST_AUTHORS:
        table[0, _SPREAD] = _quantile(opened, 0.75) - _quantile(opened, 0.25)
    if len(followers) >= FEWEST_AUTHORS:
        table[0, _FOLLOWERS] = _quantile(followers, 0.5)
    if len(times) >= FEWEST_AUTHORS:
        for index in range(len(times) - 1):
            times[index] = times[index + 1] - times[index]
        gaps = _in_order(times[:-1])
        table[0, _GAP] = _quantile(gaps, 0.5)
        # A few gaps are even by chance, and so are times that were rounded.
        if len(gaps) >= 2 * FEWEST_AUTHORS - 2 and gaps[0] > 0:
            table[0, _UNEVEN] = gaps.std() / gaps.mean()


@compiled
def measure(
    ring: Ring, rules: Rules, numbers: Ints, posts: int, latest: int, feed: Records, on_feed: int
) -> Floats:
    """`Measured`, of a crowd as it was when the last of these, its latest posts, joined it.

    What is usual is taken from the ring. Few posts have a loose tie, so an earlier wave there
    would pass for the feed. The posts before the place `on_feed` say if less is usual.
    """
    rows, oldest, table = ring.rows, latest - ring.span, np.full((3, _COLUMNS), np.nan)
    places, own, count = np.empty(len(numbers), np.int64), np.empty_like(numbers), 0
    for index, number in enumerate(numbers):
        places[count] = place = number % len(rows)
        own[index], is_new = rows[place].post, rows[place].number == number > oldest
        for earlier in range(count):
            is_new &= rows[places[earlier]].author != rows[place].author
        count += is_new
    _note_usual(rows, numbers[-1], oldest, rows[numbers[-1] % len(rows)].crowd, own[:0], table)
    if on_feed >= 0:
        _note_usual(feed, feed[on_feed].number, 0, -1, own, table)
    _measure_posts(ring, places[:count], rules.is_text, table)
    table[0, _POSTS] = posts
    for column in (_SPREAD, _FOLLOWERS, _POSTS, _GAP, _UNEVEN):
        table[2, column] = table[0, column]
    return table


@compiled
def sample_of(rows: Records, newest: int, oldest: int) -> Ints:
    """The numbers of a tallied crowd's latest posts, up to this one, in the order they joined."""
    numbers, start = np.empty(SAMPLE, np.int64), SAMPLE
    for _ in range(SAMPLE):
        start -= 1
        numbers[start], step = newest, rows[newest % len(rows)].previous
        if newest <= oldest or not step:
            break
        newest -= step
    return numbers[start:]


@compiled_in_place
def slot_of(tallies: Records, name: int, oldest: int) -> int:
    """Where that crowd's tally is; or else a slot whose crowd has left the ring; or else -1."""
    home, free = (name >> 1) % (len(tallies) - _PROBES), -1
    for slot in range(home, home + _PROBES):
        if tallies[slot].name == name:
            return slot
        if free < 0 and tallies[slot].newest < oldest:
            free = slot
        if not tallies[slot].name:
            break
    return free


@compiled_in_place
def restore(tallies: Records, saved: Records, oldest: int) -> None:
    for tally in saved:
        slot = slot_of(tallies, tally.name, oldest)
        if slot >= 0:
            tallies[slot] = tally


@compiled_in_place
def _count_in(tally: Any, rows: Records, joiners: Ints) -> None:
    last, now = rows[tally.newest % len(rows)], rows[joiners[-1] % len(rows)]
    # With two ties to a crowd, a post comes twice.
    is_new = not tally.newest or last.post != now.post
    for number in joiners:
        row = rows[number % len(rows)]
        row.previous, tally.newest = number - (tally.newest or number), number
        tally.posts += is_new
        tally.deceptive += row.label > 0
        tally.truthful += row.label < 0
        if is_new and row.time >= YEAR_ONE:
            tally.first_time = np.fmin(tally.first_time, row.time)
            tally.last_time = np.fmax(tally.last_time, row.time)


@compiled
def _weigh(
    tally: Any, ring: Ring, rules: Rules, scoring: Scoring, feed: Records, on_feed: int
) -> float:
    now, (base, curves, scales) = tally.newest, scoring
    sample = sample_of(ring.rows, now, now - ring.span)
    table = measure(ring, rules, sample, tally.posts, now, feed, on_feed)
    seems_ordinary = rules.has_decoys and is_ordinary(table[0])
    if seems_ordinary or not tally.is_ordinary:
        tally.is_ordinary = seems_ordinary
        tally.measured_at, tally.measured_posts = now, tally.posts
    else:
        # A wave is using it as a decoy.
        sample = sample_of(ring.rows, tally.measured_at, now - ring.span)
        table = measure(ring, rules, sample, tally.measured_posts, now, feed, -1)
    own: float = base + read_curves(curves, scales, table[2:]).sum()
    return own + evidence_of_labels(tally.deceptive, tally.truthful)


@compiled
def count(
    tallies: Records,
    ring: Ring,
    rules: Rules,
    joiners: Ints,
    is_new: Ints,
    scoring: Scoring,
    feed: Records,
    on_feed: Ints,
) -> tuple[Ints, list[tuple[int, int, int]]]:
    """Tally what `ring.add` returned. `on_feed` has each joiner's place there, for a loose tie.

    Returns the slots that have changed; and what is left to do, each with its run of joiners.
    """
    rows, blank = ring.rows, np.zeros(1, TALLY)
    slots, left, end = np.full(len(is_new), -1), [], 0
    # A tally with a post from this number on has been changed already.
    first = rows[joiners[0] % len(rows)].joined if len(joiners) else 0
    for run in range(len(is_new)):
        start, now = end, rows[joiners[end] % len(rows)].joined
        while joiners[end] != now:
            end += 1
        end, row = end + 1, rows[now % len(rows)]
        slot = slot_of(tallies, row.crowd, now - len(rows))
        if is_new[run] and slot >= 0:
            tallies[slot], tally = blank[0], tallies[slot]
            tally.name, tally.side, tally.is_tallied = row.crowd, row.side, True
            tally.first_time = tally.last_time = np.nan
        tally = tallies[slot]
        if tally.name != row.crowd or not tally.is_tallied:
            left.append((UNCOUNTED, start, end))
            continue
        slots[run] = slot if tally.newest < first else -1
        _count_in(tally, rows, joiners[start:end])
        if tally.posts >= tally.weigh_at and not (rules.is_loose and tally.is_ordinary):
            place = on_feed[end - 1] if rules.is_loose else -1
            log_odds = _weigh(tally, ring, rules, scoring, feed, place)
            if log_odds > LEVELS[0] and not (rules.is_loose and tally.is_ordinary):
                tally.is_tallied = False
                left.append((SUSPECT, start, end))
                continue
            tally.log_odds, tally.weigh_at = log_odds, next_weighing(tally.posts, log_odds)
        if tally.posts >= max(LARGE_POSTS, 2 * tally.offered_at):
            tally.offered_at, is_commonplace = tally.posts, rules.is_loose and tally.is_ordinary
            if not (is_commonplace or tally.is_audited or tally.deceptive or tally.truthful):
                left.append((LARGE, start, end))
    return slots[slots >= 0], left
