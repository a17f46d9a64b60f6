"""What is remembered about an author, an item, a text and a link.

A profile observes one post at a time and returns a view: its statistics as they stood at that
post. NaN means that there is nothing to see. The catalogue defines each statistic.
"""

from math import nan, sqrt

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
    item_id: str | None
    rating: float | None
    extreme: bool
    length: int | None


class Labels(Stored):
    """How moderators have labelled the posts that share a key."""

    deceptive: int = 0
    truthful: int = 0

    def add(self, change: "Labels") -> None:
        # A withdrawal may outlive the profile that held its label.
        self.deceptive = max(0, self.deceptive + change.deceptive)
        self.truthful = max(0, self.truthful + change.truthful)


class View(Stored):
    deceptive: int = 0
    truthful: int = 0


class AuthorView(View):
    items: tuple[str, ...] = ()
    author_posts: float = nan
    posts_1h: float = nan
    posts_24h: float = nan
    posts_30d: float = nan
    gap: float = nan
    author_mean_rating: float = nan
    author_rating_variance: float = nan
    author_extreme_share: float = nan
    author_length_variance: float = nan


class ItemView(View):
    item_posts: float = nan
    item_burst: float = nan
    item_new_authors: float = nan
    item_mean_rating: float = nan
    rating_deviation: float = nan


class EchoView(View):
    repeats: float = nan


class Context(Stored):
    """Everything that history said about a post at the time of its verdict."""

    author: AuthorView | None = None
    item: ItemView | None = None
    text: EchoView | None = None
    link: EchoView | None = None
    domain: View | None = None


class AuthorProfile(Labels):
    posts: int = 0
    times: list[int] = field(default_factory=list)
    ratings: Moments = field(default_factory=Moments)
    extremes: int = 0
    lengths: Moments = field(default_factory=Moments)
    items: list[str] = field(default_factory=list)

    def observe(self, post: Sighting, context: Context) -> AuthorView:
        self.posts += 1
        if post.item_id is not None and post.item_id not in self.items:
            self.items.append(post.item_id)
            del self.items[:-ITEMS_KEPT]
        view = AuthorView(self.deceptive, self.truthful, tuple(self.items), self.posts)
        if post.time is not None:
            history = record_time(self.times, post.time, TIMES_KEPT)
            view.posts_1h = count_within(history, HOUR)
            view.posts_24h = count_within(history, DAY)
            view.posts_30d = count_within(history, 30 * DAY)
            if len(history) > 1:
                view.gap = post.time - history[-2]
        if post.rating is not None:
            self.ratings.add(post.rating)
            self.extremes += post.extreme
            view.author_mean_rating = self.ratings.mean
            view.author_rating_variance = self.ratings.variance
            view.author_extreme_share = self.extremes / self.ratings.count
        if post.length is not None:
            self.lengths.add(post.length)
            view.author_length_variance = self.lengths.variance
        return view


class ItemProfile(Labels):
    posts: int = 0
    times: list[int] = field(default_factory=list)
    ratings: Moments = field(default_factory=Moments)
    # One bit per recent post with a known author, set if it was that author's first.
    newcomers: int = 0
    authored: int = 0

    def observe(self, post: Sighting, context: Context) -> ItemView:
        self.posts += 1
        view = ItemView(self.deceptive, self.truthful, self.posts)
        if post.time is not None:
            view.item_burst = _burst(record_time(self.times, post.time, TIMES_KEPT))
        if context.author is not None:
            is_new = context.author.author_posts == 1
            self.newcomers = (self.newcomers << 1 | is_new) % (1 << RECENT_POSTS)
            self.authored = min(self.authored + 1, RECENT_POSTS)
            if self.authored >= BURST_POSTS:
                view.item_new_authors = self.newcomers.bit_count() / self.authored
        view.item_mean_rating = self.ratings.mean
        if post.rating is not None:
            if self.ratings.count > 1:
                spread = max(sqrt(self.ratings.variance), _MIN_RATING_SD)
                view.rating_deviation = (post.rating - self.ratings.mean) / spread
            self.ratings.add(post.rating)
        return view


class EchoProfile(Labels):
    """The posts that share one text, or one link."""

    times: list[int] = field(default_factory=list)
    undated: int = 0

    @property
    def is_one_off(self) -> bool:
        return len(self.times) + self.undated + self.deceptive + self.truthful <= 1

    def observe(self, post: Sighting, context: Context) -> EchoView:
        if post.time is None:
            self.undated += 1
            copies = self.undated
        else:
            copies = count_within(record_time(self.times, post.time, TIMES_KEPT), 30 * DAY)
        return EchoView(self.deceptive, self.truthful, copies - 1)


def _burst(history: list[int]) -> float:
    """How many times faster the last few posts came than is usual for their item.

    The usual pace is the median over earlier runs of as many posts, so that one post with a wild
    date cannot set it.
    """
    marks = history[::-BURST_POSTS]
    spans = [later - earlier for later, earlier in zip(marks, marks[1:], strict=False)]
    if len(spans) < 4:
        return nan
    usual = sorted(spans[1:])[(len(spans) - 1) // 2]
    return (usual + 1) / (spans[0] + 1)
