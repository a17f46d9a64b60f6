"""Puts dimensions of posts into words and numbers that a moderator can check."""

from collections import Counter
from collections.abc import Sequence

import numpy as np

from pamas.agents.hierarchy import Hierarchy, Scores
from pamas.agents.reasons.number_cues import NumberCues
from pamas.agents.reasons.quotes import harmless
from pamas.agents.reasons.term_cues import Cue, keyword_cues, word_cues
from pamas.records import Post
from pamas.state.compiled import Bools, Floats, Ints, compiled_in_place
from pamas.state.features.catalogue import BAGS, NUMBERS
from pamas.state.features.contents import CHARACTER_BAGS, WORD_BAGS
from pamas.state.features.matrix import Features

# Stands for the experience memory, where an index into the model's dimensions would.
RECALLED = -1

# Dimensions that would cite the same thing.
FAMILIES = [
    np.array([(*NUMBERS, *BAGS).index(name) for name in names])
    for names in (
        ("words", "characters"),
        ("title_words", "title_characters"),
        ("domain_labels", "domains", "link_text"),
    )
]
_NUMBERS = np.arange(len(NUMBERS))


class Cues:
    """For these `rows` of a batch, each by its place among them. The `ruling` is theirs alone.

    `fields` are where the batch's texts are from, if they are passages. A sign of 1 cites a
    dimension as evidence of deception, and -1 as evidence against.
    """

    def __init__(
        self,
        model: Hierarchy,
        features: Features,
        rows: Ints,
        ruling: Scores,
        fields: Sequence[str] = (),
    ) -> None:
        self._model, self._contents, self._rows = model, features.contents, rows
        self._recall, self._origins = ruling.recall, list(fields) or ["text"] * len(features)
        self.numbers = NumberCues(model, features, rows, ruling.priors, self._origins)

    def by_cause(self, support: Floats, signs: Ints) -> Bools:
        """Credits the dimensions that say one thing, and all faint signs, to the strongest of them.

        `support` is by place and dimension. Returns where the faint signs are.
        """
        is_faint, (in_favour, against) = np.zeros(support.shape, bool), self.numbers.is_faint
        is_faint[:, : len(NUMBERS)] = np.where(signs[:, None] > 0, against, in_favour)
        _pool(support, _NUMBERS, is_faint, True)
        for family in FAMILIES:
            _pool(support, family, is_faint, False)
        return is_faint

    def make(self, places: Ints, dimensions: Ints, signs: Ints) -> list[Cue]:
        """A sentence and its values for each place, dimension and sign. Repeats are made once."""
        size, numbers = len(self._rows), 2 * len(NUMBERS)
        # The memory comes last, and the numbers first.
        kinds = 2 * (dimensions % (len(self._model.dimensions) + 1)) + (signs > 0)
        wanted, order = np.unique(kinds * size + places, return_inverse=True)
        kinds, places = np.divmod(wanted, size)
        done = kinds.searchsorted(numbers)
        cues = self.numbers.cues(places[:done], *np.divmod(kinds[:done], 2))
        for kind, count in Counter(kinds[done:].tolist()).items():
            cues += self._of(kind // 2, places[len(cues) :][:count], 1 if kind % 2 else -1)
        return list(map(cues.__getitem__, order.tolist()))

    def _of(self, dimension: int, places: Ints, sign: int) -> list[Cue]:
        model, contents, rows = self._model, self._contents, self._rows[places]
        if dimension == len(model.dimensions):
            return [self._experience(place, sign) for place in places.tolist()]
        name = model.dimensions[dimension]
        if name in WORD_BAGS or name in CHARACTER_BAGS:
            return word_cues(model, contents, rows, name, sign, self._origins)
        if name in BAGS:
            return keyword_cues(model, contents, rows, name, sign)
        cues = [_own(name, contents.posts[row]) for row in rows.tolist()]
        if texts := [at for at, row in enumerate(rows) if name in contents.readings[row].own_texts]:
            worded = word_cues(model, contents, rows[texts], name, sign, self._origins)
            for at, cue in zip(texts, worded, strict=True):
                cues[at] = cue
        return cues

    def _experience(self, place: int, sign: int) -> Cue:
        entry = int(self._recall.entry[place])
        traits, mistakes = self._model.decision_maker.memory.size_of(entry)
        post_id = self._model.journal.remembered[entry]
        past = f'post "{post_id}"' if mistakes == 1 else f'{mistakes} posts such as "{post_id}"'
        truth = "deceptive" if sign > 0 else "truthful"
        shared = f"{self._recall.shared[place]} of {traits} traits"
        return f"it resembles {past}, once misjudged and then labelled {truth} ({shared})", {}


@compiled_in_place
def _pool(support: Floats, dimensions: Ints, is_faint: Bools, faint_ones: bool) -> None:
    for row in range(len(support)):
        leader, most, total = -1, -np.inf, 0.0
        for dimension in dimensions:
            if is_faint[row, dimension] == faint_ones:
                part = support[row, dimension]
                if part > most:
                    leader, most = dimension, part
                total, support[row, dimension] = total + part, 0
        support[row, leader] += total


def _own(name: str, post: Post) -> Cue:
    value = (post.fields or {}).get(name)
    if value is None:
        return f"{name} is unknown", {}
    if isinstance(value, str):
        return f'{name} is "{harmless(value)}"', {name: [harmless(value)]}
    return f"{name} is {value:.10g}", {name: value}
