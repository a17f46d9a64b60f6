"""What is measured about a crowd. docs/dimensions.md is written from this file too."""

from typing import NamedTuple

import numpy as np

from pamas.engine.campaigns.ring import FEWEST_AUTHORS, Ring
from pamas.state.compiled import Floats, Ints, compiled, compiled_in_place
from pamas.state.features.dimension import Number
from pamas.state.windows import DAY

# A crowd is measured by so many of its latest posts, one for each author.
SAMPLE = 50
YOUNG = 30 * DAY

_LATEST = f"last {SAMPLE} posts"
# What is usual on the feed is taken from so many posts before, outside the crowd, and these guesses
# count as a few more.
BACKGROUND, _GUESSES = 200, 10
_GUESSED_YOUNG, _GUESSED_NEWCOMERS = 0.05, 0.9
# A share among few counts for less: as if so many more were ordinary.
_DOUBT = 2


def _share(name: str, meaning: str, phrase: str, *prior: tuple[float, float]) -> Number:
    return Number(name, "share", _LATEST, meaning, phrase, span=(0, 1), prior=prior)


_DIMENSIONS = [
    _share(
        "crowd_young_accounts",
        "Accounts under 30 days old, beyond the share that is usual on the feed.",
        "{} of the accounts are under 30 days old",
        *((0, -0.7), (0.4, 0), (0.6, 2), (0.8, 4), (1, 4.5)),
    ),
    Number(
        "crowd_account_spread",
        "seconds",
        _LATEST,
        "The time within which the middle half of the accounts were opened.",
        "half of the accounts were opened within {}",
        span=(DAY / 4, 1000 * DAY),
        log=True,
        prior=((DAY, 1.5), (7 * DAY, 1), (60 * DAY, 0), (365 * DAY, -0.5)),
    ),
    Number(
        "crowd_followers",
        "followers",
        _LATEST,
        "The median of the accounts' followers.",
        "the median account has {}",
        span=(1, 1e5),
        log=True,
        prior=((5, 0.5), (100, 0), (5000, -0.5)),
    ),
    _share(
        "crowd_newcomers",
        "Authors who had not posted on this feed before, beyond the usual share.",
        "{} of the authors had never posted here",
        *((0.1, 0), (0.7, 2.5)),
    ),
    Number(
        "crowd_records",
        "-1 to 1",
        _LATEST,
        "The share of authors whose earlier labels lean deceptive, less those that lean truthful.",
        "the authors' earlier labels lean {} on a scale of -1 (truthful) to 1",
        span=(-1, 1),
        prior=((-1, -2), (0, 0), (1, 4)),
    ),
    Number(
        "crowd_posts",
        "posts",
        "while the crowd is kept",
        "The crowd's size. It has no prior, since popular is not deceptive.",
        "the crowd has {}",
        span=(FEWEST_AUTHORS, 5000),
        log=True,
    ),
    Number(
        "crowd_gap",
        "seconds",
        _LATEST,
        "The median time from one post to the next.",
        "the posts came about {} apart",
        span=(1, DAY),
        log=True,
    ),
    Number(
        "crowd_irregularity",
        "ratio",
        _LATEST,
        "The standard deviation of those gaps over their mean. People are near 1, or above.",
        "the gaps between the posts vary by {} of their mean",
        span=(0, 3),
        prior=((0.2, 1.5), (0.6, 0)),
    ),
    _share(
        "crowd_rewording",
        "Texts that are no exact copy of another in the crowd. Reposts and headlines are copies.",
        "{} of the texts are reworded, not copied",
        *((0.3, -0.3), (0.55, 0), (0.85, 2)),
    ),
    _share(
        "crowd_denials",
        'Posts with a word of denial, such as "hoax". They are grouped apart.',
        "{} of the posts have a word of denial",
        *((0, 0), (1, -2)),
    ),
    _share(
        "crowd_extreme_ratings",
        "Ratings at either end of the scale.",
        "{} of the ratings are the highest or lowest possible",
        *((0.5, 0), (1, 1)),
    ),
]
CROWD_NUMBERS = {each.name: each for each in _DIMENSIONS}
(_YOUNG, _SPREAD, _FOLLOWERS, _NEW, _RECORDS, _POSTS, _GAP, _UNEVEN, _REWORDED, _DENY, _EXTREME) = (
    range(len(_DIMENSIONS))
)


class Measured(NamedTuple):
    """Each has a column for each dimension, NaN where it is unknown."""

    # As they are said; what is usual on the feed, for some shares; and as auditors read them.
    values: Floats
    usual: Floats
    inputs: Floats

    @property
    def posts(self) -> float:
        return float(self.values[_POSTS])

    @property
    def young_share(self) -> float:
        return float(self.values[_YOUNG])

    @property
    def newcomer_share(self) -> float:
        return float(self.values[_NEW])


def measure_crowd(
    ring: Ring, kind: str, numbers: list[int], posts: int, now: int, feed: np.ndarray | None = None
) -> Measured:
    """`numbers` are those of its latest posts, and `now` is that of the ring's.

    What is usual is taken from the ring, or from the rows in `feed` where that is less.
    """
    table = np.full((3, len(_DIMENSIONS)), np.nan)
    sample = np.array(numbers, np.int64)
    if feed is not None:
        others = feed[~np.isin(feed["post"], ring.rows["post"][sample % len(ring.rows)])]
        ages, newcomers = others["account_age"], others["is_newcomer"]
        table[1, _YOUNG] = _usual((ages < YOUNG).sum(), (ages >= 0).sum(), _GUESSED_YOUNG)
        table[1, _NEW] = _usual((newcomers > 0).sum(), (newcomers >= 0).sum(), _GUESSED_NEWCOMERS)
    _measure(ring.rows, ring.signatures, sample, now - ring.span, now, kind == "text", table)
    if kind == "items":
        table[:, _DENY] = np.nan
    table[::2, _POSTS] = posts
    return Measured(table[0], table[1], table[2])


@compiled_in_place
def _usual(count: int, known: int, guess: float) -> float:
    return (count + _GUESSES * guess) / (known + _GUESSES)


@compiled_in_place
def _count(tally: Ints, has: int, is_known: bool) -> None:
    tally[0] += has * is_known
    tally[1] += is_known


@compiled_in_place
def _note_share(table: Floats, column: int, count: float, total: int, usual: float) -> None:
    if total:
        table[0, column] = count / total
        table[2, column] = (count - usual * total) / (total + _DOUBT)


@compiled
def _quantile(values: Floats, share: float) -> float:
    return float(values[round(share * (len(values) - 1))])


@compiled
def _measure(
    rows: np.ndarray,
    signatures: Ints,
    numbers: Ints,
    oldest: int,
    now: int,
    is_text: bool,
    table: Floats,
) -> None:
    places, count = np.empty(len(numbers), np.int64), 0
    for number in numbers:
        place = number % len(rows)
        is_new = number > oldest and rows[place].number == number
        for earlier in range(count):
            is_new &= rows[places[earlier]].author != rows[place].author
        places[count] = place
        count += is_new

    young = aged = newcomers = known = 0
    is_inside = has_crowd = False
    for number in range(max(now - BACKGROUND, oldest + 1), now):
        row = rows[number % len(rows)]
        crowd = row.crowd * (row.joined <= now)
        is_inside |= crowd == rows[now % len(rows)].crowd
        has_crowd |= crowd != 0
        # A post counts once, at its last link, or a wave's own decoys would pass for the feed.
        if rows[(number + 1) % len(rows)].post == row.post:
            continue
        if row.number == number and row.is_signed and not is_inside:
            # When a feed starts, everyone is a newcomer, in any crowd or none.
            newcomers, known = newcomers + (row.is_newcomer > 0), known + (row.is_newcomer >= 0)
            if not has_crowd:
                young, aged = young + (row.account_age < YOUNG), aged + (row.account_age >= 0)
        is_inside = has_crowd = False
    table[1, _YOUNG] = np.fmin(table[1, _YOUNG], _usual(young, aged, _GUESSED_YOUNG))
    table[1, _NEW] = np.fmin(table[1, _NEW], _usual(newcomers, known, _GUESSED_NEWCOMERS))

    # How many have each trait, and of how many it is known.
    tally, series = np.zeros((table.shape[1], 2), np.int64), np.empty((3, count))
    for index in range(count):
        row, is_copy = rows[places[index]], False
        series[0, index], series[1, index] = row.time - row.account_age, row.followers
        series[2, index] = row.time
        for other in range(count * is_text):
            at = 0
            while at < signatures.shape[1] and other != index and not is_copy:
                if signatures[places[index], at] != signatures[places[other], at]:
                    break
                at += 1
            is_copy |= at == signatures.shape[1]
        _count(tally[_YOUNG], row.account_age < YOUNG, row.account_age >= 0)
        _count(tally[_NEW], row.is_newcomer > 0, row.is_newcomer >= 0)
        _count(tally[_RECORDS], row.record, True)
        _count(tally[_REWORDED], not is_copy, is_text)
        _count(tally[_DENY], row.side > 0, True)
        _count(tally[_EXTREME], row.is_extreme > 0, row.is_extreme >= 0)
    for column in range(len(tally)):
        usual = 0.0 if np.isnan(table[1, column]) else table[1, column]
        _note_share(table, column, tally[column, 0], tally[column, 1], usual)

    for index in range(3):
        values = np.sort(series[index][~np.isnan(series[index])])
        if len(values) < FEWEST_AUTHORS:
            continue
        if index == 0:
            table[0, _SPREAD] = _quantile(values, 0.75) - _quantile(values, 0.25)
        elif index == 1:
            table[0, _FOLLOWERS] = _quantile(values, 0.5)
        else:
            gaps = np.sort(values[1:] - values[:-1])
            table[0, _GAP] = _quantile(gaps, 0.5)
            # A few gaps are even by chance, and so are times that were rounded.
            if len(gaps) >= 2 * FEWEST_AUTHORS - 2 and gaps[0] > 0:
                table[0, _UNEVEN] = gaps.std() / gaps.mean()
    for column in (_SPREAD, _FOLLOWERS, _GAP, _UNEVEN):
        table[2, column] = table[0, column]
