"""Rolling statistics that fit in a table value of bounded size."""

from bisect import bisect_right
from math import nan

from msgspec import Struct

HOUR = 3600
DAY = 24 * HOUR


class Stored(Struct, array_like=True, gc=False):
    """Base of what is stored or sent by position: append fields with defaults, never reorder."""


class Moments(Stored):
    """Count, mean and sample variance, by Welford's algorithm.

    >>> ratings = Moments()
    >>> for rating in (1, 3, 5):
    ...     ratings.add(rating)
    >>> ratings.mean, ratings.variance
    (3.0, 4.0)
    """

    count: int = 0
    centre: float = 0.0
    squares: float = 0.0

    def add(self, value: float) -> None:
        self.count += 1
        step = value - self.centre
        self.centre += step / self.count
        self.squares += step * (value - self.centre)

    @property
    def mean(self) -> float:
        return self.centre if self.count else nan

    @property
    def variance(self) -> float:
        return self.squares / (self.count - 1) if self.count > 1 else nan


def record_time(times: list[int], time: int, capacity: int) -> list[int]:
    """Add `time` to a sorted list of the latest times; return the times up to and including it.

    A late post sees only what came before it and displaces nothing newer. One that is older
    than all of a full list sees nothing, not even itself: what came before it may be forgotten.

    >>> times = [10, 20, 30]
    >>> record_time(times, 15, capacity=3), times
    ([10, 15], [15, 20, 30])
    >>> record_time(times, 12, capacity=3), times
    ([], [15, 20, 30])
    """
    if (not times or times[-1] <= time) and len(times) < capacity:
        times.append(time)
        return times
    place = bisect_right(times, time)
    if place == 0 and len(times) >= capacity:
        return []
    times.insert(place, time)
    history = times[: place + 1]
    del times[:-capacity]
    return history


def count_within(history: list[int], seconds: int) -> int:
    """How many times fall in the window that ends at the last one.

    >>> count_within([0, 3000, 3900], HOUR)
    2
    """
    return len(history) - bisect_right(history, history[-1] - seconds)
