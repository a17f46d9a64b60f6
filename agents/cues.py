"""Puts one dimension of one post into words and numbers that a moderator can check."""

from typing import NamedTuple

from pamas.agents.hierarchy import Hierarchy
from pamas.state.catalogue import CATALOGUE
from pamas.state.compiled import Ints
from pamas.state.dimension import LabelRecord, Number
from pamas.state.features import Features
from pamas.state.scales import COLUMN

_TERMS_QUOTED = 3


class Cue(NamedTuple):
    sentence: str
    values: dict[str, float | list[str]]


class Cues:
    """Cues for the posts at `rows`, which are addressed by their place in `rows`."""

    def __init__(self, model: Hierarchy, features: Features, rows: Ints) -> None:
        self._model = model
        self._features = features
        self._rows = rows
        self._values = features.values[rows].tolist()
        self._typical = model.norms.typical()
        self._quotes: dict[tuple[str, int], list[list[str]]] = {}
        self._made: dict[tuple[int, str, int], Cue] = {}

    def cue(self, place: int, name: str, sign: int) -> Cue:
        """The dimension `name`, as evidence for deception (`sign` 1) or against it (-1)."""
        key = place, name, sign
        if key not in self._made:
            self._made[key] = self._make(*key)
        return self._made[key]

    def _make(self, place: int, name: str, sign: int) -> Cue:
        dimension = CATALOGUE[name]
        if isinstance(dimension, LabelRecord):
            context = self._features.contexts[self._rows[place]]
            seen = getattr(context, name.removesuffix("_labels"))
            return Cue(
                dimension.describe_counts(seen.deceptive, seen.truthful),
                {f"{name}_deceptive": seen.deceptive, f"{name}_truthful": seen.truthful},
            )
        if isinstance(dimension, Number):
            value = self._values[place][COLUMN[name]]
            shown = int(value) if value.is_integer() else round(value, 3)
            return Cue(dimension.describe(value, self._typical.get(name)), {name: shown})
        terms = [" ".join(term.split()) for term in self._quoted(name, sign)[place]]
        terms = [term for term in dict.fromkeys(terms) if term]
        side = "deceptive" if sign > 0 else "truthful"
        quoted = ", ".join([f'"{term}"' for term in terms]) or "its spacing"
        return Cue(dimension.phrase.format(side=side, terms=quoted), {name: terms})

    def _quoted(self, bag: str, sign: int) -> list[list[str]]:
        if (bag, sign) not in self._quotes:
            readers = [auditor for auditor in self._model.auditors if bag in auditor.dimensions]
            first, *others = [auditor.scorecard.term_weights(bag) for auditor in readers]
            self._quotes[bag, sign] = self._features.bag(bag).strongest(
                self._rows, sum(others, first), sign, _TERMS_QUOTED
            )
        return self._quotes[bag, sign]
