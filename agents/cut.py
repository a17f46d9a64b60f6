"""From a probability to a flag, or to a place in the audit sample."""

from typing import NamedTuple

import numpy as np

from pamas.agents.calibration import PRIOR_LOG_ODDS, fade, sigmoid
from pamas.state.compiled import Floats, Ints, compiled

# Log-odds are tallied in bins with these upper edges, and one above them all.
EDGES = np.linspace(-12, 12, 481)
BINS = len(EDGES) + 1
# The model is calibrated with so many labels of each class, or so many deceptive ones alone.
FEWEST_LABELS, _FEWEST_REMOVALS = 10, 30
FEWEST_POSTS = 100

_PROBABILITIES = sigmoid(np.append(EDGES, EDGES[-1]) - (EDGES[1] - EDGES[0]) / 2)
_LABEL_MEMORY = 2000
_POST_MEMORY = 5000
_UNCALIBRATED_SHARE = 0.01
_PLATEAU = 0.005
# So much of the audit rate is spread over all passes. The rest goes to the likeliest.
_EVEN_AUDIT_SHARE = 0.1
# A new feed has so many times the rate more, at random. A quarter is left after so many posts.
_FIRST_AUDITS, _FIRST_AUDIT_POSTS = 7, 100
_LEAST_SAMPLE_SHARE = 0.02
_FIRST_SAMPLES = 500


class CutPolicy(NamedTuple):
    """An operator's target. With none, the cut is the best for macro-F1."""

    precision: float | None = None


def bins_of(log_odds: Floats) -> Ints:
    return EDGES.searchsorted(log_odds)


class Cut:
    """Fading tallies of the log-odds of labelled posts and of the whole feed."""

    def __init__(self) -> None:
        self.labelled = np.zeros((2, BINS))
        self.label_counts = np.zeros(2)
        self.recent = np.zeros(BINS)
        self.posts = np.zeros(1)

    @property
    def is_calibrated(self) -> bool:
        truthful, deceptive = self.label_counts.tolist()
        has_both = min(truthful, deceptive) >= FEWEST_LABELS
        return bool(has_both or (deceptive >= _FEWEST_REMOVALS and self.median < 0))

    @property
    def posts_seen(self) -> int:
        return int(self.posts[0])

    @property
    def median(self) -> float:
        """Of the feed's log-odds; the prior base rate's until there are any."""
        if not self.recent.any():
            return PRIOR_LOG_ODDS
        below = self.recent.cumsum()[:-1]
        return float(EDGES[min(below.searchsorted(self.recent.sum() / 2), len(EDGES) - 1)])

    def log_odds(self, policy: CutPolicy | None = None) -> float:
        """Posts above this are flagged. Without a target, every likely post is."""
        if not self.is_calibrated:
            cut = self._uncalibrated()
            if self.median > 0:
                # Such a model finds most posts likely, so only its ranking can be used.
                return cut
        elif policy and policy.precision is not None:
            return self._for_precision(policy.precision)
        else:
            cut = _for_macro_f1(self._classes())
        # A rank alone is no reason to flag a post that is less likely than one drawn blind.
        return min(max(cut, PRIOR_LOG_ODDS), 0.0)

    @property
    def sample_share(self) -> float:
        """The share of posts that the trainer is sent: all at first, then fewer."""
        return max(_LEAST_SAMPLE_SHARE, _FIRST_SAMPLES / (1 + self.posts_seen))

    def audit_chances(
        self, log_odds: Floats, cut: float, rate: float, is_learning: bool = True
    ) -> Floats:
        """Chances that average `rate` over passes. Each has some; the likeliest are certain."""
        newness = is_learning * _FIRST_AUDIT_POSTS / (_FIRST_AUDIT_POSTS + self.posts_seen)
        even = min(1, rate * (_EVEN_AUDIT_SHARE + _FIRST_AUDITS * newness**2))
        passes = self.recent[: EDGES.searchsorted(cut) + 1]
        if not (total := passes.sum()):
            return np.full(len(log_odds), max(even, rate))
        least = rate * _EVEN_AUDIT_SHARE
        return _chances(passes, (rate - least) / (1 - least) * total, even)[bins_of(log_odds)]

    def learn(self, log_odds: Floats, deceptive: Floats, weight: Floats, fairness: float) -> None:
        """With removals alone `fairness` is 0, since they cannot show how often a score errs."""
        sides = deceptive.astype(int)
        self.labelled *= fade(_LABEL_MEMORY, len(sides))
        np.add.at(self.labelled, (sides, bins_of(log_odds)), weight * fairness)
        self.label_counts += np.bincount(sides, weight, minlength=2)

    def forget_labels(self) -> None:
        self.labelled[:] = self.label_counts[:] = 0

    def feed_sample(self, tally: Floats) -> None:
        """Take in the bins of the posts that were judged since the last sample."""
        self.posts += (posts := tally.sum())
        # The first versions differ most from the next, so early on the memory is short.
        self.recent *= fade(min(max(self.posts_seen / 4, FEWEST_POSTS), _POST_MEMORY), posts)
        self.recent += tally

    def resurvey(self, log_odds: Floats) -> None:
        """Replace the feed's scores with those of a sample."""
        self.recent[:] = np.bincount(bins_of(log_odds), minlength=BINS)

    def doubt_survey(self) -> None:
        """Let the next posts' scores soon outweigh those so far."""
        self.recent *= FEWEST_POSTS / max(self.recent.sum(), FEWEST_POSTS)

    def inherit_survey(self, other: "Cut") -> None:
        self.recent[:], self.posts[:] = other.recent, other.posts

    def _uncalibrated(self) -> float:
        if self.posts_seen < FEWEST_POSTS:
            return 0.0
        above, allowed = self.recent[::-1].cumsum()[-2::-1], _UNCALIBRATED_SHARE * self.recent.sum()
        return float(np.append(EDGES, np.inf)[np.count_nonzero(above > allowed)])

    def _classes(self) -> Floats:
        """The feed's truthful and deceptive posts by bin.

        Labels give only each bin's share, so it does not matter which bins moderators favour.
        """
        labels = self.labelled[0] + self.labelled[1]
        share = (self.labelled[1] + _PROBABILITIES) / (labels + 1)
        posts = self.recent if np.count_nonzero(self.recent) else labels
        return np.array([posts * (1 - share), posts * share])

    def _for_precision(self, target: float) -> float:
        """The lowest cut that meets the target; failing that, where each flag alone would."""
        wrong, right = self._classes()[:, ::-1].cumsum(axis=1)[:, -2::-1]
        meeting = np.flatnonzero(right >= target * (right + wrong + 1))
        return float(EDGES[meeting[0]] if len(meeting) else np.log(target / (1 - target)))


@compiled
def _for_macro_f1(classes: Floats) -> float:
    truthful, deceptive = classes[0].sum(), classes[1].sum()
    f1, rightly_passed, missed = np.empty(len(EDGES)), 0.0, 0.0
    for edge in range(len(EDGES)):
        rightly_passed, missed = rightly_passed + classes[0, edge], missed + classes[1, edge]
        caught, mistakes = deceptive - missed, missed + truthful - rightly_passed + 1e-9
        f1[edge] = caught / (2 * caught + mistakes)
        f1[edge] += rightly_passed / (2 * rightly_passed + mistakes)
    # The peak is flat and moves about. Along it, the cut nearest 0 makes the fewest mistakes.
    cut, near_best = np.inf, f1.max() - _PLATEAU
    for edge, log_odds in enumerate(EDGES):
        if f1[edge] >= near_best and abs(log_odds) < abs(cut):
            cut = log_odds
    return cut


@compiled
def _chances(passes: Floats, room: float, even: float) -> Floats:
    """By bin, from the top down. Posts in the bin where the room runs out share what is left."""
    chances = np.empty(BINS)
    for score in range(BINS - 1, -1, -1):
        posts = passes[score] if score < len(passes) else 0.0
        chances[score] = even + (1 - even) * min(max(room / max(posts, 1e-9), 0), 1)
        room -= posts
    return chances
