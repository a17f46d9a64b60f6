"""Puts dimensions of posts into words and numbers that a moderator can check."""

from functools import lru_cache

import numpy as np

from pamas.agents.hierarchy import Hierarchy
from pamas.state.catalogue import CATALOGUE, NUMBERS
from pamas.state.compiled import Ints
from pamas.state.dimension import LabelRecord
from pamas.state.features import Features
from pamas.state.measures import MEASURES

DIMENSIONS = list(CATALOGUE)

_TERMS_QUOTED = 3

Cue = tuple[str, dict[str, float | list[str]]]


def make_cues(
    model: Hierarchy, features: Features, rows: Ints, dimensions: Ints, signs: Ints
) -> list[Cue]:
    """A sentence and its values for each (row, index into `DIMENSIONS`, sign).

    A sign of 1 cites the dimension as evidence of deception, and -1 as evidence against.
    """
    typical = model.norms.typical()
    wanted, order = np.unique(
        (2 * dimensions + (signs > 0)) * len(features) + rows, return_inverse=True
    )
    kinds, wanted_rows = np.divmod(wanted, len(features))
    cues: list[Cue] = []
    for kind in np.unique(kinds).tolist():
        name, sign, these = DIMENSIONS[kind // 2], 1 if kind % 2 else -1, wanted_rows[kinds == kind]
        if name not in NUMBERS:
            cues += _terms(model, features, these, name, sign)
        elif isinstance(record := NUMBERS[name], LabelRecord):
            cues += _label_counts(features, these, record)
        else:
            usual = NUMBERS[name].show(typical[name]) if name in typical else None
            values = features.measures[these, MEASURES.index(name)].tolist()
            cues += [(said, {name: n}) for said, n in [_number(name, v, usual) for v in values]]
    return [cues[index] for index in order.tolist()]


@lru_cache(maxsize=16_384)
def _number(name: str, value: float, usual: str | None) -> tuple[str, float]:
    return NUMBERS[name].describe(value, usual), int(value) if value.is_integer() else round(
        value, 3
    )


def _label_counts(features: Features, rows: Ints, record: LabelRecord) -> list[Cue]:
    names = f"{record.name}_deceptive", f"{record.name}_truthful"
    counts = features.measures[rows][:, [MEASURES.index(name) for name in names]].astype(int)
    return [
        (record.describe_counts(deceptive, truthful), {names[0]: deceptive, names[1]: truthful})
        for deceptive, truthful in counts.tolist()
    ]


def _terms(model: Hierarchy, features: Features, rows: Ints, name: str, sign: int) -> list[Cue]:
    readers = [auditor.scorecard for auditor in model.auditors if name in auditor.dimensions]
    first, *others = [scorecard.term_weights(name) for scorecard in readers]
    quotes = features.contents.bag(name).strongest(rows, sum(others, first), sign, _TERMS_QUOTED)
    opening = CATALOGUE[name].phrase.format("deceptive" if sign > 0 else "truthful")
    return [
        (opening + ': "' + '", "'.join(terms) + '"' if terms else opening, {name: terms})
        for terms in quotes
    ]
