"""Keeps the feed's clock, and forecasts how many posts the rest of its day will bring.

Time within a day is a position from 0 to 1: the share of a usual day's posts that has gone by.
"""

from math import exp
from statistics import median_low

from msgspec import field

from pamas.records import DAY, HOUR
from pamas.state.encoding import Stored

# The clock is the median of this many dates, so a stray one cannot move it.
_CLOCK_DATES = 5
# Spans, as shares of a day's traffic.
_SHORTEST_MEMORY, _RECENT_MEMORY, _FIRST_SPAN, _SPAN_WORTH_LEARNING = 0.04, 0.02, 0.01, 0.2
# What earlier days count for when a day begins. Flags come in waves that pass, while a quiet or
# busy day tends to stay so.
_USUAL_FLAGS_SPAN, _USUAL_PASSES_SPAN = 0.25, 0.03
_DAYS_KEPT = 3
_FEWEST_FOR_PROFILE = 24


class Rate(Stored):
    """Posts of one kind a day, from a fading count over a fading span."""

    count: float = 0.0
    span: float = _FIRST_SPAN
    recent_count: float = 0.0
    recent_span: float = _FIRST_SPAN
    today: int = 0
    earlier_days: list[float] = field(default_factory=list)

    @property
    def per_day(self) -> float:
        """Never far above what has come just now, so that a wave is forgotten once it is over."""
        return min(self.count / self.span, 1.5 * (self.recent_count + 2) / self.recent_span)

    @property
    def usual(self) -> float:
        return median_low(self.earlier_days) if self.earlier_days else 0.0

    def add(self) -> None:
        self.count += 1
        self.recent_count += 1
        self.today += 1

    def advance(self, step: float, memory: float) -> None:
        kept, recently = exp(-step / memory), exp(-step / _RECENT_MEMORY)
        self.count *= kept
        self.span += (memory - self.span) * (1 - kept)
        self.recent_count *= recently
        self.recent_span += (_RECENT_MEMORY - self.recent_span) * (1 - recently)

    def remember_day(self, span: float) -> None:
        self.earlier_days = [*self.earlier_days, self.today / span][-_DAYS_KEPT:]

    def begin_day(self, span: float) -> None:
        self.today = 0
        if self.earlier_days:
            self.count, self.span = self.usual * span, span


class Traffic(Stored):
    """One partition's posts, as those that the model's cut would flag and those it would pass."""

    flags: Rate = field(default_factory=Rate)
    passes: Rate = field(default_factory=Rate)
    dates: list[float] = field(default_factory=list)
    day: int | None = None
    # Where the day was joined, and how far it has got.
    start: float = 0.0
    position: float = 0.0
    # By hour: a usual day's share of the passes, and today's count.
    profile: list[float] = field(default_factory=lambda: [1 / 24] * 24)
    hours: list[int] = field(default_factory=lambda: [0] * 24)

    @property
    def now(self) -> float | None:
        return median_low(self.dates) if self.dates else None

    @property
    def per_day(self) -> float:
        return self.flags.per_day + self.passes.per_day

    def tick(self, date: float, guess: float) -> None:
        """Move the clock. `guess` is a day's posts, for a first day whose dates have no times."""
        self.dates = [*self.dates, date][-_CLOCK_DATES:]
        day, seconds = divmod(median_low(self.dates), DAY)
        if day != self.day:
            self._begin(int(day), self._position_at(seconds))
        position = self._position_at(seconds) if seconds else self._position_by_count(guess)
        if position > self.position:
            # The nearer the end of the day, the more its last hours say about the rest.
            memory = max((1 - position) / 2, _SHORTEST_MEMORY)
            self.flags.advance(position - self.position, memory)
            self.passes.advance(position - self.position, memory)
            self.position = position

    def add(self, date: float, is_flag: bool) -> None:
        """Count a post of the clock's day."""
        (self.flags if is_flag else self.passes).add()
        self.hours[int(date % DAY // HOUR)] += not is_flag

    def scale(self, factor: float) -> None:
        """For a partition that now gets this many times its former posts."""
        for rate in (self.flags, self.passes):
            rate.count *= factor
            rate.recent_count *= factor
            rate.today = round(rate.today * factor)
            rate.earlier_days = [factor * each for each in rate.earlier_days]
        self.hours = [round(factor * each) for each in self.hours]

    def _position_at(self, seconds: float) -> float:
        hour, part = divmod(seconds / HOUR, 1)
        return min(sum(self.profile[: int(hour)]) + part * self.profile[int(hour)], 1.0)

    def _position_by_count(self, guess: float) -> float:
        """Nine tenths after a usual day's posts, and never the end, since more may come."""
        usual = self.flags.usual + self.passes.usual or guess
        ratio = 1.2 * (self.flags.today + self.passes.today) / usual
        return float(ratio / (1 + ratio**4) ** 0.25)

    def _begin(self, day: int, position: float) -> None:
        is_later = self.day is not None and day > self.day
        if is_later and self.position - self.start > _SPAN_WORTH_LEARNING:
            self._learn_profile()
            self.flags.remember_day(1 - self.start)
            self.passes.remember_day(1 - self.start)
        self.flags.begin_day(_USUAL_FLAGS_SPAN)
        self.passes.begin_day(_USUAL_PASSES_SPAN)
        self.start = self.position = 0.0 if is_later else position
        self.day, self.hours = day, [0] * 24

    def _learn_profile(self) -> None:
        """The hours before the day was joined, and the one in which it was, keep their shares."""
        first = sum(self._position_at(hour * HOUR) < self.start for hour in range(24))
        posts, share = sum(self.hours[first:]), sum(self.profile[first:])
        weight = _FEWEST_FOR_PROFILE + posts * len(self.passes.earlier_days)
        self.profile[first:] = [
            (weight * usual + share * count) / (weight + posts)
            for usual, count in zip(self.profile[first:], self.hours[first:], strict=True)
        ]
