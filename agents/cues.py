"""Puts dimensions of posts into words and numbers that a moderator can check."""

from functools import lru_cache

import numpy as np

from pamas.agents.hierarchy import Hierarchy
from pamas.agents.memory import Recall
from pamas.records import Post
from pamas.state.catalogue import CATALOGUE, NUMBERS
from pamas.state.compiled import Ints
from pamas.state.dimension import LabelRecord
from pamas.state.features import Features
from pamas.state.measures import MEASURES

# Stands for the experience memory, where an index into the topology's dimensions would.
RECALLED = -1

_TERMS_QUOTED = 3

Cue = tuple[str, dict[str, float | list[str]]]


def make_cues(
    model: Hierarchy, features: Features, recall: Recall, rows: Ints, dimensions: Ints, signs: Ints
) -> list[Cue]:
    """A sentence and its values for each (row, dimension's index, sign).

    A sign of 1 cites the dimension as evidence of deception, and -1 as evidence against.
    """
    typical, names = model.norms.typical(), model.topology.dimensions
    wanted, order = np.unique(
        (2 * dimensions + (signs > 0)) * len(features) + rows, return_inverse=True
    )
    kinds, wanted_rows = np.divmod(wanted, len(features))
    cues: list[Cue] = []
    for kind in np.unique(kinds).tolist():
        sign, these = 1 if kind % 2 else -1, wanted_rows[kinds == kind]
        if kind // 2 == RECALLED:
            cues += [_experience(model, recall, row, sign) for row in these.tolist()]
        elif (name := names[kind // 2]) not in CATALOGUE:
            cues += [_own(name, features.contents.posts[row]) for row in these.tolist()]
        elif name not in NUMBERS:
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
    rounded = int(value) if value.is_integer() and abs(value) < 2**53 else round(value, 3)
    return NUMBERS[name].describe(value, usual), rounded


def _own(name: str, post: Post) -> Cue:
    value = (post.fields or {}).get(name)
    if value is None:
        return f"{name} is unknown", {}
    if isinstance(value, str):
        return f'{name} is "{value}"', {name: [value]}
    return f"{name} is {value:.10g}", {name: value}


def _experience(model: Hierarchy, recall: Recall, row: int, sign: int) -> Cue:
    entry = int(recall.entry[row])
    traits, mistakes = model.decision_maker.memory.size_of(entry)
    post_id = model.journal.remembered[entry]
    past = f'post "{post_id}"' if mistakes == 1 else f'{mistakes} posts such as "{post_id}"'
    truth = "deceptive" if sign > 0 else "truthful"
    shared = f"{recall.shared[row]} of {traits} traits"
    return f"it resembles {past}, once misjudged and then labelled {truth} ({shared})", {}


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
