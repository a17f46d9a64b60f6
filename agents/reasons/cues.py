"""Puts dimensions of posts into words and numbers that a moderator can check."""

from collections.abc import Sequence

import numpy as np

from pamas.agents.hierarchy import Hierarchy
from pamas.agents.memory import Recall
from pamas.agents.reasons.number_cues import NumberCues
from pamas.agents.reasons.quotes import harmless
from pamas.agents.reasons.term_cues import Cue, keyword_cues, word_cues
from pamas.records import Post
from pamas.state.compiled import Bools, Floats, Ints
from pamas.state.features.catalogue import CATALOGUE, NUMBERS
from pamas.state.features.contents import CHARACTER_BAGS, WORD_BAGS
from pamas.state.features.matrix import Features

# Stands for the experience memory, where an index into the topology's dimensions would.
RECALLED = -1

_INDEX = {name: index for index, name in enumerate(CATALOGUE)}
_NUMERIC = np.array([_INDEX[name] for name in NUMBERS])
# Dimensions that would cite the same thing.
FAMILIES = [
    np.array([_INDEX[name] for name in names])
    for names in (
        ("words", "characters"),
        ("title_words", "title_characters"),
        ("domain_labels", "domains", "link_text"),
    )
]


class Cues:
    """For one batch. `places` are the fields that its texts are from, if they are passages.

    A sign of 1 cites a dimension as evidence of deception, and -1 as evidence against.
    """

    def __init__(
        self, model: Hierarchy, features: Features, recall: Recall, places: Sequence[str] = ()
    ) -> None:
        self._model, self._features, self._recall = model, features, recall
        self._origins = list(places) or ["text"] * len(features)
        self._numbers = NumberCues(model, features, self._origins)

    def by_cause(self, support: Floats, rows: Ints, signs: Ints) -> tuple[Floats, Bools]:
        """Credits the dimensions that say one thing, and all faint signs, to the strongest of them.

        `support` is by row and dimension. Also gives where the faint signs are.
        """
        faint, is_faint = self._numbers.is_faint, np.zeros(support.shape, bool)
        is_faint[:, _NUMERIC] = np.where(signs[:, None] > 0, faint[1][rows], faint[-1][rows])
        support = _pooled(support, is_faint)
        for family in FAMILIES:
            support[:, family] = _pooled(support[:, family], ~is_faint[:, family])
        return support, is_faint

    def is_local(self, rows: Ints, dimensions: Ints) -> Bools:
        """For each pair, whether it is a number that no general sign of spam makes suspect."""
        local = np.zeros((len(rows), len(self._model.topology.dimensions) + 1), bool)
        local[:, _NUMERIC] = self._numbers.is_local[rows]
        return local[np.arange(len(rows)), dimensions]

    def make(self, rows: Ints, dimensions: Ints, signs: Ints) -> list[Cue]:
        """A sentence and its values for each (row, dimension's index, sign)."""
        size, names = len(self._features), self._model.topology.dimensions
        wanted, order = np.unique((2 * dimensions + (signs > 0)) * size + rows, return_inverse=True)
        kinds, wanted_rows = np.divmod(wanted, size)
        cues: list[Cue] = []
        for kind in np.unique(kinds).tolist():
            sign, these = 1 if kind % 2 else -1, wanted_rows[kinds == kind]
            if kind // 2 == RECALLED:
                cues += [self._experience(row, sign) for row in these.tolist()]
            else:
                cues += self._of(names[kind // 2], these, sign)
        return list(map(cues.__getitem__, order.tolist()))

    def _of(self, name: str, rows: Ints, sign: int) -> list[Cue]:
        model, contents = self._model, self._features.contents
        if name in NUMBERS:
            return self._numbers.cues(name, rows, sign)
        if name in WORD_BAGS or name in CHARACTER_BAGS:
            return word_cues(model, contents, rows, name, sign, self._origins)
        if name in CATALOGUE:
            return keyword_cues(model, contents, rows, name, sign)
        cues = [_own(name, contents.posts[row]) for row in rows.tolist()]
        if texts := [at for at, row in enumerate(rows) if name in contents.readings[row].own_texts]:
            worded = word_cues(model, contents, rows[texts], name, sign, self._origins)
            for at, cue in zip(texts, worded, strict=True):
                cues[at] = cue
        return cues

    def _experience(self, row: int, sign: int) -> Cue:
        entry = int(self._recall.entry[row])
        traits, mistakes = self._model.decision_maker.memory.size_of(entry)
        post_id = self._model.journal.remembered[entry]
        past = f'post "{post_id}"' if mistakes == 1 else f'{mistakes} posts such as "{post_id}"'
        truth = "deceptive" if sign > 0 else "truthful"
        shared = f"{self._recall.shared[row]} of {traits} traits"
        return f"it resembles {past}, once misjudged and then labelled {truth} ({shared})", {}


def _pooled(support: Floats, members: Bools) -> Floats:
    rows, leaders = np.arange(len(support)), np.where(members, support, -np.inf).argmax(axis=1)
    pooled: Floats = np.where(members, 0, support)
    pooled[rows, leaders] += (support * members).sum(axis=1)
    return pooled


def _own(name: str, post: Post) -> Cue:
    value = (post.fields or {}).get(name)
    if value is None:
        return f"{name} is unknown", {}
    if isinstance(value, str):
        return f'{name} is "{harmless(value)}"', {name: [harmless(value)]}
    return f"{name} is {value:.10g}", {name: value}
