"""What is measured about a crowd. docs/dimensions.md is written from this file too."""

from pamas.engine.campaigns.ring import FEWEST_AUTHORS
from pamas.engine.campaigns.weighing import SAMPLE
from pamas.records import DAY
from pamas.state.features.dimension import Number

_LATEST = f"last {SAMPLE} posts"


def _share(name: str, meaning: str, phrase: str, *prior: tuple[float, float]) -> Number:
    return Number(name, "share", _LATEST, meaning, phrase, span=(0, 1), prior=prior)


# In the order of the columns in weighing.py.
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
