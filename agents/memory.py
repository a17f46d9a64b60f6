"""The decision-maker's experience: its past mistakes, recalled when a post resembles one."""

from typing import NamedTuple

import numpy as np

from pamas.agents.versions.journal import Action, ActionKind, Journal
from pamas.state.compiled import Floats, Ints, compiled
from pamas.state.features.matrix import TRAITS, UNKNOWN

CAPACITY = 200
# A post resembles an entry when it has more than this share of the entry's traits.
RESEMBLES = 0.6
FEWEST_TRAITS = 6
STRENGTH = 2.0

_SIDE, _MISTAKES, _WRITTEN = range(3)


class Recall(NamedTuple):
    """By row, the entry that a post resembles most."""

    entry: Ints  # -1 for none
    shared: Ints
    evidence: Floats


class Memory:
    """An entry holds what set a misjudged post apart; a merged one, what its posts shared."""

    def __init__(self) -> None:
        self.traits = np.zeros((CAPACITY, TRAITS), np.int16)
        # The true side (1 for deceptive, -1 for truthful, 0 for a free place), the mistakes that
        # the entry stands for, and when it was last written.
        self.entries = np.zeros((CAPACITY, 3))

    def __len__(self) -> int:
        return int(np.count_nonzero(self.entries[:, _SIDE]))

    def size_of(self, entry: int) -> tuple[int, int]:
        """The entry's number of traits, and of mistakes."""
        return int(np.count_nonzero(self.traits[entry])), int(self.entries[entry, _MISTAKES])

    def recall(self, traits: Ints) -> Recall:
        return Recall(*_closest(traits, self.traits, self.entries))

    def learn(self, post_id: str, traits: Ints, deceptive: bool, journal: Journal) -> None:
        """Take in one mistake, given the traits that set its post apart."""
        side = 1 if deceptive else -1
        journal.remembered += [""] * (CAPACITY - len(journal.remembered))
        misleading = int(self.recall(traits[None]).entry[0])
        if misleading >= 0 and self.entries[misleading, _SIDE] != side:
            self._free(misleading, "forgot", f"it misled about {post_id}", journal)
        if np.count_nonzero(traits) < FEWEST_TRAITS:
            return
        place = int(self.entries[:, _WRITTEN].argmin())
        if self.entries[place, _SIDE]:
            self._retire(place, journal)
        self.traits[place] = traits
        self.entries[place] = side, 1, self.entries[:, _WRITTEN].max() + 1
        journal.remembered[place] = post_id
        mistake = "it was passed, and is deceptive" if deceptive else "it was wrongly flagged"
        journal.actions.append(Action(journal.labels, "remembered", post_id, mistake))

    def _retire(self, oldest: int, journal: Journal) -> None:
        """Merge the oldest entry into the one most like it, if they have enough in common."""
        common = np.where(self.traits == self.traits[oldest], self.traits, UNKNOWN)
        sizes = np.count_nonzero(common, axis=1)
        sizes[self.entries[:, _SIDE] != self.entries[oldest, _SIDE]] = sizes[oldest] = 0
        kin = int(sizes.argmax())
        if sizes[kin] < max(FEWEST_TRAITS, RESEMBLES * self.size_of(kin)[0]):
            self._free(oldest, "forgot", "it was the oldest, and like no other", journal)
            return
        self.traits[kin] = common[kin]
        self.entries[kin, _MISTAKES] += self.entries[oldest, _MISTAKES]
        pattern = f"into a pattern of {sizes[kin]} traits with {journal.remembered[kin]}"
        self._free(oldest, "merged", pattern, journal)

    def _free(self, entry: int, kind: ActionKind, why: str, journal: Journal) -> None:
        journal.actions.append(Action(journal.labels, kind, journal.remembered[entry], why))
        self.traits[entry], self.entries[entry], journal.remembered[entry] = UNKNOWN, 0, ""


@compiled
def _closest(posts: Ints, traits: Ints, entries: Floats) -> tuple[Ints, Ints, Floats]:
    closest, shared = np.full(len(posts), -1), np.full(len(posts), 0)
    evidence = np.zeros(len(posts))
    # By trait, so that the processor compares a post with many entries at once.
    by_trait, (sizes, counts) = traits.T.copy(), np.zeros((2, len(traits)), np.int16)
    for trait in range(len(by_trait)):
        for entry in range(len(sizes)):
            sizes[entry] += by_trait[trait, entry] != UNKNOWN
    for row in range(len(posts)):
        counts[:], best = 0, RESEMBLES
        for trait, value in enumerate(posts[row]):
            for entry in range(len(counts) if value != UNKNOWN else 0):
                counts[entry] += by_trait[trait, entry] == value
        for entry, count in enumerate(counts):
            if count > best * sizes[entry]:
                best, closest[row], shared[row] = count / sizes[entry], entry, count
                closeness = (best - RESEMBLES) / (1 - RESEMBLES)
                evidence[row] = STRENGTH * closeness * entries[entry, _SIDE]
    return closest, shared, evidence
