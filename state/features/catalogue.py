"""Every dimension that an auditor can be given. docs/dimensions.md is written from this file."""

from functools import partial
from typing import Any

from pamas.records import DAY
from pamas.state.features.dimension import Dimension, LabelRecord, Number, Terms
from pamas.state.features.style import WORDS_COMPARED
from pamas.state.profiles import BURST_POSTS, ITEMS_KEPT, RECENT_POSTS, TIMES_KEPT
from pamas.state.reading.posts import OTHER_LIMIT

_POST = "this post"
_HISTORY = "while the profile is kept"
POSTS_A_HABIT = 4
_PER_100 = "per 100 words"


def _linear(
    name: str, unit: str, meaning: str, phrase: str, window: str = _POST, **more: Any
) -> Number:
    return Number(name, unit, window, meaning, phrase, **more)


_logarithmic = partial(_linear, log=True)


def _frequency(name: str, window: str, prior: tuple[tuple[float, float], ...] = ()) -> Number:
    return Number(
        name,
        "posts",
        window,
        "The author's posts in the window that ends at this one, itself included.",
        f"{{}} by this author in {window}",
        span=(1, TIMES_KEPT),
        log=True,
        prior=prior,
        ceiling=TIMES_KEPT,
    )


def _repeats(subject: str, meaning: str) -> Number:
    """These have no prior, since popular is not deceptive."""
    return Number(
        f"{subject}_repeats",
        "posts",
        "30 days; for undated posts, " + _HISTORY,
        meaning,
        f"the same {subject} was in {{}} before",
        span=(0.5, TIMES_KEPT),
        log=True,
        ceiling=TIMES_KEPT,
    )


def _words(place: str, where: str, what: str) -> Terms:
    return Terms(
        f"{place}_words",
        "word 1-2-grams",
        f"{OTHER_LIMIT:,} characters",
        f"The words of {where}, and their pairs.",
        what,
    )


def _labels(subject: str, posts: str, strength: float) -> LabelRecord:
    return LabelRecord(
        f"{subject}_labels",
        "odds",
        _HISTORY,
        f"Deceptive against truthful labels on {posts}.",
        f"earlier labels on {posts}",
        span=(1 / 100, 100),
        log=True,
        prior=((1 / 100, -2 * strength), (1 / 3, -strength), (3, strength), (100, 2 * strength)),
    )


_AUTHOR: list[Dimension] = [
    _frequency("posts_1h", "1 hour", prior=((4, 0), (12, 1.2), (48, 2.3))),
    # A regular posts much in a day, so only a burst has a prior.
    _frequency("posts_24h", "24 hours"),
    _frequency("posts_30d", "30 days"),
    _logarithmic(
        "gap",
        "seconds",
        "Time since the author's previous post.",
        "{} since this author's previous post",
        span=(1, 365 * DAY),
        window=f"last {TIMES_KEPT} posts",
        prior=((10, 0.7), (600, 0)),
    ),
    _logarithmic(
        "author_posts",
        "posts",
        "The author's posts on this feed, this one included.",
        "{} seen from this author",
        span=(1, 200),
        window=_HISTORY,
        prior=((1, 0.3), (5, -0.3)),
    ),
    _linear(
        "author_mean_rating",
        "stars",
        "Mean of the author's ratings, this one included.",
        "this author's mean rating is {}",
        span=(0, 6),
        window=_HISTORY,
    ),
    _logarithmic(
        "author_rating_variance",
        "stars squared",
        "Variance of the author's ratings; needs two.",
        "the variance of this author's ratings is {}",
        span=(0.05, 8),
        window=_HISTORY,
    ),
    _linear(
        "author_extreme_share",
        "share",
        "Share of the author's ratings that are at either end of the scale.",
        "{} of this author's ratings are the highest or lowest possible",
        span=(0, 1),
        window=_HISTORY,
        prior=((0, -0.4), (1, 0.4)),
    ),
    _logarithmic(
        "author_length_variance",
        "characters squared",
        "Variance of the length of the author's texts; needs two.",
        "the variance of this author's text lengths is {}",
        span=(1, 1e6),
        window=_HISTORY,
        prior=((1, 2), (10, 1), (50, 0)),
    ),
    Terms(
        "author_items",
        "item ids",
        f"last {ITEMS_KEPT} items",
        "The items that the author has rated or posted on.",
        "the items that this author has posted on",
    ),
]

_ITEM: list[Dimension] = [
    _logarithmic(
        "item_posts",
        "posts",
        "Posts on the item, this one included.",
        "{} seen on this item",
        span=(1, 2000),
        window=_HISTORY,
    ),
    _linear(
        "item_mean_rating",
        "stars",
        "Mean of the item's earlier ratings.",
        "this item's mean rating is {}",
        span=(0, 6),
        window=_HISTORY,
    ),
    _logarithmic(
        "item_burst",
        "ratio",
        f"Pace of the item's last {BURST_POSTS} posts against its median; needs 21.",
        f"this item's last {BURST_POSTS} posts came at {{}} times its usual pace",
        span=(1 / 30, 100),
        window=f"last {TIMES_KEPT} posts",
        prior=((3, 0), (50, 0.7)),
    ),
    _linear(
        "item_new_authors",
        "share",
        "Share of the item's recent posts that were their author's first; needs five.",
        "{} of this item's recent posts are from first-time authors",
        span=(0, 1),
        window=f"last {RECENT_POSTS} posts",
    ),
    _linear(
        "rating_deviation",
        "SD",
        "Distance from the item's earlier ratings, whose SD counts as 0.5 or more; needs two.",
        "the rating is {} this item's mean",
        span=(-4, 4),
        window=_HISTORY,
        prior=((-4, 1), (-1, 0), (1, 0), (4, 1)),
    ),
]

_REPEATS_AND_LABELS: list[Dimension] = [
    _repeats("text", "Earlier posts with the same words, if there are four or more."),
    _repeats("link", "Earlier posts with the same first link, less its tracking parameters."),
    _labels("author", "this author's posts", strength=1.5),
    _labels("item", "this item's posts", strength=0.3),
    _labels("domain", "posts with this link or contact", strength=0.3),
]

_CONTENT: list[Dimension] = [
    Terms(
        "words",
        "word 1-2-grams",
        "first 4,000 tokens",
        "The words of the text, and their pairs.",
        "the wording",
    ),
    Terms(
        "characters",
        "character 1-4-grams",
        "first 2,000 characters",
        "Runs of characters in the text, for spelling and for scripts without spaces.",
        "the spelling",
    ),
    _linear("rating", "stars", "The rating given.", "the rating is {}", span=(0, 6)),
    _logarithmic("length", "words", "Length of the text.", "the text has {}", span=(1, 3000)),
    _linear(
        "sentiment",
        "-1 to 1",
        "Summed valence of the words, with negation. English only.",
        "sentiment is {} on a scale of -1 to 1",
        span=(-1, 1),
    ),
    _logarithmic(
        "emotional_intensity",
        _PER_100,
        "Strongly positive or negative words. English only.",
        "{} strongly emotional words per 100",
        span=(1, 60),
        prior=((10, 0), (40, 0.3)),
    ),
    _linear(
        "sentiment_mismatch",
        "0 to 2",
        "Distance between the sentiment and the rating, both from -1 to 1. English only.",
        "text and rating disagree by {} on a scale of 0 to 2",
        span=(0, 2),
        prior=((1, 0), (2, 0.7)),
    ),
    _logarithmic(
        "shouting",
        _PER_100,
        "Words in capitals, and exclamation marks.",
        "{} words in capitals or exclamation marks per 100 words",
        span=(0.5, 100),
        prior=((3, 0), (40, 0.6)),
    ),
    _linear(
        "readability",
        "Flesch score",
        "Flesch reading ease; higher is easier. English only.",
        "the Flesch reading ease is {}",
        span=(0, 120),
    ),
    _logarithmic(
        "specificity",
        _PER_100,
        "Numbers, and capitalised words inside a sentence.",
        "{} numbers and names per 100 words",
        span=(1, 100),
    ),
    _logarithmic(
        "hedging",
        _PER_100,
        'Words such as "allegedly" and "might". English only.',
        "{} hedging words per 100",
        span=(0.3, 20),
    ),
    _logarithmic(
        "first_person",
        _PER_100,
        'Words such as "I" and "my". English only.',
        "{} first-person words per 100",
        span=(0.5, 30),
    ),
    _logarithmic(
        "solicitation",
        _PER_100,
        'Words such as "subscribe", "click" and "free". English only.',
        "{} soliciting words per 100",
        span=(1, 50),
        prior=((2, 0), (20, 1.5)),
    ),
    Terms(
        "title_words",
        "word 1-2-grams",
        _POST,
        "The words of the title, and their pairs.",
        "the title's wording",
    ),
    Terms(
        "title_characters",
        "character 1-4-grams",
        "first 2,000 characters",
        "Runs of characters in the title.",
        "the title's spelling",
    ),
    _logarithmic(
        "title_shouting",
        _PER_100,
        "Words in capitals, and exclamation marks, in the title.",
        "{} words in capitals or exclamation marks per 100 words of the title",
        span=(2, 100),
        prior=((5, 0), (40, 0.6)),
    ),
    _logarithmic(
        "links",
        "links",
        "Links in `urls`, the text, the title and attached text.",
        "the post has {}",
        span=(0.5, 8),
        prior=((0.5, 0), (4, 0.6)),
    ),
    Terms(
        "domains",
        "owners",
        _POST,
        "The contacts, and the owners of the links: a domain, or a tenant of a shared host.",
        "where its links or contacts lead",
    ),
    Terms(
        "link_text",
        "character 1-5-grams",
        "first 2,000 characters",
        "Runs of characters in the parts of the links that their owners chose.",
        "the spelling of its link",
    ),
]

_ACCOUNT: list[Dimension] = [
    _logarithmic(
        "account_age",
        "seconds",
        "Age of the account when it posted.",
        "the account was {} old",
        span=(DAY / 4, 4000 * DAY),
        prior=((DAY / 4, 2.2), (DAY, 1.2), (90 * DAY, 0)),
    ),
    _logarithmic(
        "followers", "followers", "The account's followers.", "the account has {}", span=(1, 1e7)
    ),
    _logarithmic(
        "follower_ratio",
        "ratio",
        "Followers plus one, over accounts followed plus one.",
        "{} followers for each account followed",
        span=(1 / 100, 1e4),
        prior=((1 / 100, 1.5), (1, 0), (1e3, -0.5)),
    ),
    _logarithmic(
        "account_posts",
        "posts",
        "The account's lifetime posts, as its profile states.",
        "the account's profile shows {}",
        span=(1, 1e6),
    ),
    _linear(
        "verified",
        "yes or no",
        "Whether the account is verified.",
        "the account is {}",
        span=(0, 1),
        prior=((0, 0), (1, -0.5)),
    ),
    _logarithmic(
        "engagement",
        "reactions",
        "Likes, shares and replies together.",
        "the post has {}",
        span=(0.5, 1e5),
    ),
    _logarithmic(
        "shares_per_like",
        "ratio",
        "Shares plus one, over likes plus one.",
        "{} shares for each like",
        span=(1 / 100, 1e3),
        prior=((2, 0), (50, 0.5)),
    ),
]

# Stored features and models list the numbers in this order, so a new one goes last.
_LATER: list[Dimension] = [
    _logarithmic(
        "disguised_letters",
        "letters",
        "Letters in a font, with a look-alike, digit or hidden mark, or spaced out. A font does "
        "not count if it runs through the text, or stresses a whole, common word.",
        "{} in disguise, such as styled or spaced out",
        span=(0.5, 32),
        prior=((0.5, 0), (1, 1), (4, 3)),
    ),
    _logarithmic(
        "repeated_phrases",
        "share",
        "Pairs of words that the text has used before; needs eight words.",
        "{} of the text's pairs of words are repeats",
        span=(0.01, 0.5),
        window=f"first {WORDS_COMPARED} words",
    ),
    _logarithmic(
        "mentioned_accounts",
        "accounts",
        "The accounts in `mentions`, or those that the text names if they are more.",
        "the post mentions {}",
        span=(0.5, 32),
        prior=((4, 0), (10, 1.5), (20, 4.5)),
    ),
    _logarithmic(
        "contact_details",
        "contacts",
        "Phone numbers, e-mail and wallet addresses, and handles other than those addressed.",
        "the post gives {}",
        span=(0.5, 8),
    ),
    _logarithmic(
        "habitual_posts_1h",
        "posts",
        f"The part of `posts_1h` that is in keeping with the author's past: one for every "
        f"{POSTS_A_HABIT} posts before the last 24 hours.",
        "this author's earlier activity accounts for {} in an hour",
        span=(1, TIMES_KEPT),
        window="1 hour",
        # It undoes the priors on tempo, since a regular's burst is a habit, such as a newsletter's.
        prior=((4, 0), (12, -1.5), (48, -3)),
    ),
    _words("attached", "captions, poll options and link cards", "the attached text"),
    _words("quoted", "a quoted post, and quotations that the author objects to", "what it quotes"),
    _words("name", "the author's display name", "the author's name"),
    _words("bio", "the author's bio", "the author's bio"),
]

CATALOGUE = {
    each.name: each for each in _AUTHOR + _ITEM + _REPEATS_AND_LABELS + _CONTENT + _ACCOUNT + _LATER
}
NUMBERS = {name: d for name, d in CATALOGUE.items() if isinstance(d, Number)}
BAGS = tuple(name for name in CATALOGUE if name not in NUMBERS)
