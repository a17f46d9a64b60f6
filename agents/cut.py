"""From a probability to a flag, or to a place in the audit sample."""

from typing import NamedTuple

import numpy as np

from pamas.agents.calibration import PRIOR_LOG_ODDS, fade, sigmoid
from pamas.state.compiled import Floats, Ints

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
        by_removals = deceptive >= _FEWEST_REMOVALS and self.median < 0
        return bool(min(truthful, deceptive) >= FEWEST_LABELS or by_removals)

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
        if policy and policy.precision is not None and self.is_calibrated:
            return self._for_precision(policy.precision)
        cut = self._for_macro_f1() if self.is_calibrated else self._uncalibrated()
        if self.median > 0 and not self.is_calibrated:
            # Such a model finds most posts likely, so only its ranking can be used.
            return cut
        # A rank alone is no reason to flag a post that is less likely than one drawn blind.
        return float(np.clip(cut, PRIOR_LOG_ODDS, 0))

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
        passes = np.where(np.arange(BINS) <= EDGES.searchsorted(cut), self.recent, 0)
        if not passes.any():
            return np.full(len(log_odds), max(even, rate))
        least = rate * _EVEN_AUDIT_SHARE
        room = (rate - least) / (1 - least) * passes.sum() - (passes[::-1].cumsum()[::-1] - passes)
        # Posts in the bin where the room runs out share what is left of it.
        chosen = np.clip(room / np.maximum(passes, 1e-9), 0, 1)
        chances: Floats = even + (1 - even) * chosen[bins_of(log_odds)]
        return chances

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
        self.recent *= fade(np.clip(self.posts_seen / 4, FEWEST_POSTS, _POST_MEMORY), posts)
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
        share = (self.labelled[1] + _PROBABILITIES) / (self.labelled.sum(axis=0) + 1)
        posts = self.recent if self.recent.any() else self.labelled.sum(axis=0)
        return np.array([posts * (1 - share), posts * share])

    def _for_macro_f1(self) -> float:
        classes = self._classes()
        truthful, deceptive = classes.sum(axis=1)
        rightly_passed, missed = classes.cumsum(axis=1)[:, :-1]
        caught = deceptive - missed
        mistakes = missed + truthful - rightly_passed + 1e-9
        f1 = caught / (2 * caught + mistakes) + rightly_passed / (2 * rightly_passed + mistakes)
        # The peak is flat and moves about. Along it, the cut nearest 0 makes the fewest mistakes.
        near_best = EDGES[f1 >= f1.max() - _PLATEAU]
        return float(near_best[abs(near_best).argmin()])

    def _for_precision(self, target: float) -> float:
        """The lowest cut that meets the target; failing that, where each flag alone would."""
        wrong, right = self._classes()[:, ::-1].cumsum(axis=1)[:, -2::-1]
        meeting = np.flatnonzero(right >= target * (right + wrong + 1))
        return float(EDGES[meeting[0]] if len(meeting) else np.log(target / (1 - target)))
