"""From a probability to a flag, or to a place in the audit sample."""

from typing import NamedTuple

import numpy as np

from pamas.agents.calibration import fade, sigmoid
from pamas.state.compiled import Floats, Ints
from pamas.state.windows import HOUR

# Log-odds are tallied in bins with these upper edges, and one above them all.
EDGES = np.linspace(-12, 12, 481)
BINS = len(EDGES) + 1
# With fewer labels than this of either class, the model is not yet calibrated.
FEWEST_LABELS = 10
FEWEST_POSTS = 100

_PROBABILITIES = sigmoid(np.append(EDGES, EDGES[-1]) - (EDGES[1] - EDGES[0]) / 2)
_LABEL_MEMORY = 2000
_POST_MEMORY = 5000
_UNCALIBRATED_SHARE = 0.01
_PLATEAU = 0.005
# When nearly all is deceptive, macro-F1 would pass even sure cases, to have some of each class.
_HIGHEST_CUT = 3.0
_EVEN_AUDIT_SHARE = 0.3
_LEAST_SAMPLE_SHARE = 0.02
_FIRST_SAMPLES = 200


class CutPolicy(NamedTuple):
    """An operator's targets. With none the cut is the best for macro-F1; with both, the higher."""

    precision: float | None = None
    flags_per_hour: float | None = None


def bins_of(log_odds: Floats) -> Ints:
    return EDGES.searchsorted(log_odds)


class Cut:
    """Fading tallies of the log-odds of labelled posts and of the whole feed."""

    def __init__(self) -> None:
        self.labelled = np.zeros((2, BINS))
        self.label_counts = np.zeros(2)
        self.recent = np.zeros(BINS)
        self.hourly = np.zeros(BINS)
        # Posts seen, and the hours that `hourly` spans.
        self.extent = np.zeros(2)

    @property
    def is_calibrated(self) -> bool:
        return bool(self.label_counts.min() >= FEWEST_LABELS)

    @property
    def posts_seen(self) -> int:
        return int(self.extent[0])

    def log_odds(self, policy: CutPolicy) -> float:
        """Posts above this are flagged."""
        cuts = []
        if policy.flags_per_hour is not None and self.extent[1] > 0:
            cuts.append(_admitting(self.hourly, policy.flags_per_hour * self.extent[1]))
        if policy.precision is not None and self.is_calibrated:
            cuts.append(self._for_precision(policy.precision))
        elif policy.precision is not None or not cuts:
            cuts.append(self._for_macro_f1() if self.is_calibrated else self._uncalibrated())
        return max(cuts)

    @property
    def sample_share(self) -> float:
        """The share of posts that the trainer is sent: all at first, then fewer."""
        return max(_LEAST_SAMPLE_SHARE, _FIRST_SAMPLES / (1 + self.posts_seen))

    def audit_chances(self, log_odds: Floats, cut: float, rate: float) -> Floats:
        """Chances that average `rate` over passes. Each has some, and the suspicious have most."""
        probability = sigmoid(log_odds)
        passes = np.where(np.arange(BINS) <= EDGES.searchsorted(cut), self.recent, 0)
        if not passes.any():
            return np.full(len(probability), rate)
        least, scale = rate * _EVEN_AUDIT_SHARE, 0.0
        for _ in range(8):  # Newton's method, since chances stop at 1
            chances = np.minimum(least + scale * _PROBABILITIES**2, 1)
            slope = passes @ (_PROBABILITIES**2 * (chances < 1))
            scale += float(passes @ (rate - chances) / (slope + 1e-18))
        return np.minimum(least + scale * probability**2, 1)

    def learn(self, log_odds: Floats, deceptive: Floats, weight: Floats) -> None:
        sides = deceptive.astype(int)
        self.labelled *= fade(_LABEL_MEMORY, len(sides))
        np.add.at(self.labelled, (sides, bins_of(log_odds)), weight)
        self.label_counts += np.bincount(sides, np.minimum(weight, 1), minlength=2)

    def survey(self, tally: Floats, seconds: float) -> None:
        """Take in the bins of all the posts that were judged in `seconds`."""
        posts = tally.sum()
        self.extent[0] += posts
        # The first versions differ most from the next, so early on the memory is short.
        self.recent *= fade(np.clip(self.extent[0] / 4, FEWEST_POSTS, _POST_MEMORY), posts)
        self.recent += tally
        kept = max(np.exp(-seconds / HOUR), fade(_POST_MEMORY, posts))
        self.hourly *= kept
        self.hourly += tally
        self.extent[1] = self.extent[1] * kept + seconds / HOUR

    def resurvey(self, log_odds: Floats) -> None:
        """Replace the feed's scores with those of a sample."""
        self.extent[1] *= len(log_odds) / max(self.hourly.sum(), 1)
        self.recent[:] = self.hourly[:] = np.bincount(bins_of(log_odds), minlength=BINS)

    def inherit_survey(self, other: "Cut") -> None:
        self.recent[:], self.hourly[:], self.extent[:] = other.recent, other.hourly, other.extent

    def _uncalibrated(self) -> float:
        if self.posts_seen < FEWEST_POSTS:
            return 0.0
        return _admitting(self.recent, _UNCALIBRATED_SHARE * self.recent.sum())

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
        return min(float(near_best[abs(near_best).argmin()]), _HIGHEST_CUT)

    def _for_precision(self, target: float) -> float:
        """The lowest cut that meets the target; failing that, where each flag alone would."""
        wrong, right = self._classes()[:, ::-1].cumsum(axis=1)[:, -2::-1]
        meeting = np.flatnonzero(right >= target * (right + wrong + 1))
        return float(EDGES[meeting[0]] if len(meeting) else np.log(target / (1 - target)))


def _admitting(tally: Floats, posts: float) -> float:
    """The lowest cut with no more than that many of the tallied posts above it.

    It is never below the middle post, so that a quota is not filled with ordinary ones.
    """
    above = tally[::-1].cumsum()[-2::-1]
    too_many = int(np.count_nonzero(above > min(posts, tally.sum() / 2)))
    return float(np.append(EDGES, np.inf)[too_many])
