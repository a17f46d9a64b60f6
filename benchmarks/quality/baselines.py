"""The figures to meet. docs/benchmarks.md says where each comes from."""

from typing import NamedTuple


class Baseline(NamedTuple):
    river_auc: float
    river_macro_f1: float
    offline_auc: float


BASELINES = {
    "amazon-spammers": Baseline(0.976, 0.932, 0.985),
    "yelp-chi": Baseline(0.739, 0.483, 0.729),
    "mediaeval-tweets": Baseline(0.880, 0.764, 0.869),
    "weibo-ced": Baseline(0.779, 0.696, 0.947),
    "youtube-spam": Baseline(0.964, 0.907, 0.991),
    "ott-hotels": Baseline(0.941, 0.874, 0.966),
    "covid-tweets": Baseline(0.990, 0.953, 0.993),
    "politifact": Baseline(0.953, 0.892, 0.987),
    "gossipcop": Baseline(0.834, 0.769, 0.918),
    "liar": Baseline(0.687, 0.622, 0.641),
}
# The delayed AUC of release 0.1.0. No set may fall further below it than `MOST_FALL`.
RELEASED_AUC = dict(
    zip(BASELINES, (1, 0.784, 0.904, 0.964, 0.989, 0.96, 0.994, 0.993, 0.917, 0.692), strict=True)
)
MOST_FALL = 0.005
LEAST_ACCURACIES = {"politifact": 0.94}
# Amazon's is by author.
PUBLISHED_ACCURACIES = {"amazon-spammers": 0.9715, "politifact": 0.9643, "gossipcop": 0.9343}
# The lowest AUC allowed with no labels, and the lowest mean.
UNLABELLED = {
    "judol-youtube": 0.85,
    "honeypot-tweets": 0.65,
    "spamassassin": 0.65,
    "youtube-spam": 0.65,
    "weibo-ced": 0.65,
    "yelp-chi": 0.65,
}
UNLABELLED_MEAN = 0.78
