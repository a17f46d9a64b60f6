"""What is remembered about an author, an item, a text and a link.

A profile observes one post at a time and returns a view: its statistics as they stood at that post,
packed in the order of its `VIEW`. NaN means that there is nothing to see. The catalogue defines
each statistic.
"""

from itertools import pairwise
from math import nan, sqrt
from struct import Struct
from typing import ClassVar

from msgspec import field

from pamas.state.windows import DAY, HOUR, Moments, Stored, count_within, record_time

TIMES_KEPT = 100
ITEMS_KEPT = 50
RECENT_POSTS = 20
BURST_POSTS = 5
_MIN_RATING_SD = 0.5


class Sighting(Stored):
    """The little of a post that profiles need, so that its text does not travel."""

    time: int | None
    item: str | None
    rating: float | None
    extreme: bool
    length: int | None
    # The author's profile fills these in.
    newcomer: bool | None
    author_items: tuple[str, ...]


class View:
    """The names of a profile's statistics, and their packed form."""

    def __init__(self, *names: str) -> None:
        self.names = names
        self.pack = Struct(f"<{len(names)}f").pack
        self.blank = self.pack(*[nan] * len(names))


class Labels(Stored):
    """How moderators have labelled the posts that share a key."""

    deceptive: int = 0
    truthful: int = 0

    def add(self, deceptive: int, truthful: int) -> None:
        # A withdrawal may outlive the profile that held its label.
        self.deceptive = max(0, self.deceptive + deceptive)
        self.truthful = max(0, self.truthful + truthful)


class DomainProfile(Labels):
    VIEW: ClassVar = View("domain_labels_deceptive", "domain_labels_truthful")

    def view(self) -> bytes:
        return self.VIEW.pack(self.deceptive, self.truthful)


class AuthorProfile(Labels):
    VIEW: ClassVar = View(
        "author_labels_deceptive",
        "author_labels_truthful",
        "author_posts",
        "author_length_variance",
        *("posts_1h", "posts_24h", "posts_30d", "gap"),
        *("author_mean_rating", "author_rating_variance", "author_extreme_share"),
    )

    posts: int = 0
    times: list[int] = field(default_factory=list)
    ratings: Moments = field(default_factory=Moments)
    extremes: int = 0
    lengths: Moments = field(default_factory=Moments)
    items: list[str] = field(default_factory=list)

    def observe(self, post: Sighting) -> bytes:
        self.posts += 1
        if post.item is not None:
            if post.item in self.items:
                self.items.remove(post.item)
            self.items.append(post.item)
            del self.items[:-ITEMS_KEPT]
        post.newcomer, post.author_items = self.posts == 1, tuple(self.items)

        length_variance, tempo, habits = nan, (nan, nan, nan, nan), (nan, nan, nan)
        if post.length is not None:
            self.lengths.add(post.length)
            length_variance = self.lengths.variance
        if post.time is not None and (history := record_time(self.times, post.time, TIMES_KEPT)):
            tempo = (
                count_within(history, HOUR),
                count_within(history, DAY),
                count_within(history, 30 * DAY),
                post.time - history[-2] if len(history) > 1 else nan,
            )
        if post.rating is not None:
            self.ratings.add(post.rating)
            self.extremes += post.extreme
            habits = self.ratings.mean, self.ratings.variance, self.extremes / self.ratings.count
        labels = self.deceptive, self.truthful
        return self.VIEW.pack(*labels, self.posts, length_variance, *tempo, *habits)


class ItemProfile(Labels):
    VIEW: ClassVar = View(
        *("item_labels_deceptive", "item_labels_truthful"),
        *("item_posts", "item_burst", "item_new_authors", "item_mean_rating", "rating_deviation"),
    )

    posts: int = 0
    times: list[int] = field(default_factory=list)
    ratings: Moments = field(default_factory=Moments)
    # One bit per recent post with a known author, set if it was that author's first.
    newcomers: int = 0
    authored: int = 0

    def observe(self, post: Sighting) -> bytes:
        self.posts += 1
        burst = new_authors = deviation = nan
        if post.time is not None:
            burst = _burst(record_time(self.times, post.time, TIMES_KEPT))
        if post.newcomer is not None:
            self.newcomers = (self.newcomers << 1 | post.newcomer) % (1 << RECENT_POSTS)
            self.authored += self.authored < RECENT_POSTS
            if self.authored >= BURST_POSTS:
                new_authors = self.newcomers.bit_count() / self.authored
        mean = self.ratings.mean
        if post.rating is not None:
            if self.ratings.count > 1:
                deviation = (post.rating - mean) / max(sqrt(self.ratings.variance), _MIN_RATING_SD)
            self.ratings.add(post.rating)
        labels = self.deceptive, self.truthful
        return self.VIEW.pack(*labels, self.posts, burst, new_authors, mean, deviation)


class RepeatProfile(Stored):
    """The posts that share one text, or one link."""

    VIEW: ClassVar = View("repeats")

    times: list[int] = field(default_factory=list)
    undated: int = 0

    @property
    def is_one_off(self) -> bool:
        return len(self.times) + self.undated <= 1

    def observe(self, post: Sighting) -> bytes:
        if post.time is None:
            self.undated += 1
            return self.VIEW.pack(len(self.times) + self.undated - 1)
        history = record_time(self.times, post.time, TIMES_KEPT + 1)
        if not history:
            return self.VIEW.blank
        return self.VIEW.pack(min(count_within(history, 30 * DAY) - 1, TIMES_KEPT))


# A post's history is its five views, joined in the order in which it meets the profiles.
HISTORY = (
    *AuthorProfile.VIEW.names,
    *ItemProfile.VIEW.names,
    "text_repeats",
    "link_repeats",
    *DomainProfile.VIEW.names,
)


def _burst(history: list[int]) -> float:
    """How many times faster the last few posts came than is usual for their item.

    The usual pace is the median over earlier runs of as many posts, so that one post with a wild
    date cannot set it.
    """
    if len(history) <= 4 * BURST_POSTS:
        return nan
    latest, *earlier = [end - start for end, start in pairwise(history[::-BURST_POSTS])]
    earlier.sort()
    return (earlier[len(earlier) // 2] + 1) / (latest + 1)
