"""Ranks a score among recent ones, and starts afresh when their distribution jumps."""

from math import asinh, log, sinh

import numpy as np

from pamas.state.encoding import Stored

# Bins are 0.05 wide near a log-odds of 0, and widen towards ±40.
_BINS, _SCALE, _REACH = 512, 4.0, 3.0
# Past this, a 32-bit count would round away what is added to it.
_LONGEST_MEMORY = 2_000_000
_LATEST_KEPT = 64
# The evidence, in nats, that a jump needs beyond the logarithm of the count that it discards.
_JUMP_EVIDENCE = 5.0
_LOG_HALF = log(0.5)


class StoredScores(Stored):
    counts: bytes = b""
    latest: tuple[int, ...] = ()
    evidence: tuple[float, ...] = (0.0,) * 4
    run_lengths: tuple[int, ...] = (0,) * 4


class RecentScores:
    """A fading histogram of log-odds.

    A new score's rank is uniform while the distribution holds. Four CUSUM tests watch those ranks
    for scores that have risen, fallen, spread or drawn together, as they may with a new model.

    >>> scores = RecentScores(StoredScores())
    >>> [scores.rank(score, tie_break=1, memory=100) for score in (0.0, 2.0, 1.0, -1.0)]
    [1.0, 0.5, 0.6666666666666666, 1.0]
    """

    def __init__(self, stored: StoredScores) -> None:
        # Entry `n` counts the scores in bin `n` and above.
        self._counts = np.frombuffer(stored.counts or bytes(4 * _BINS + 4), "<f4").copy()
        self._latest = list(stored.latest)
        self._evidence, self._run_lengths = list(stored.evidence), list(stored.run_lengths)

    def stored(self) -> StoredScores:
        tests = tuple(self._evidence), tuple(self._run_lengths)
        return StoredScores(self._counts.tobytes(), tuple(self._latest), *tests)

    def rank(self, score: float, tie_break: float, memory: float) -> float:
        """Add a score, and return the share of recent ones that beat it.

        `tie_break`, above 0 and up to 1, places it among its equals.
        """
        counts, place = self._counts, _bin_of(score)
        total, higher = counts.item(0), counts.item(place + 1)
        rank: float = (higher + tie_break * (counts.item(place) - higher + 1)) / (total + 1)
        if total > 1.5 * min(memory, _LONGEST_MEMORY):
            counts *= 0.5
        counts[: place + 1] += 1
        self._latest.append(place)
        del self._latest[:-_LATEST_KEPT]
        self._watch(rank, total)
        return rank

    def score_at(self, rank: float) -> float:
        """The log-odds that this share of recent scores exceed."""
        places = int(np.count_nonzero(self._counts > rank * self._counts.item(0)))
        return _SCALE * sinh((2 * places / _BINS - 1) * _REACH)

    def _watch(self, rank: float, total: float) -> None:
        evidence, lengths, spread = self._evidence, self._run_lengths, abs(2 * rank - 1)
        for test, p_value in enumerate((rank, 1 - rank, 1 - spread, spread)):
            # The likelihood ratio of Beta(1/2, 1) to the uniform distribution.
            gained = evidence[test] + _LOG_HALF - log(max(p_value, 0.5 / (total + 1))) / 2
            evidence[test], lengths[test] = (gained, lengths[test] + 1) if gained > 0 else (0.0, 0)
        if (most := max(evidence)) > _JUMP_EVIDENCE + log(total + 1):
            self._counts[:] = 0
            for place in self._latest[-lengths[evidence.index(most)] :]:
                self._counts[: place + 1] += 1
            self._evidence, self._run_lengths = [0.0] * 4, [0] * 4


def _bin_of(score: float) -> int:
    return min(max(int((asinh(score / _SCALE) / _REACH + 1) * _BINS / 2), 0), _BINS - 1)
