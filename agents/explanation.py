"""Explains verdicts from the evidence that decided them."""

from collections.abc import Iterator
from itertools import islice
from typing import NamedTuple

import numpy as np

from pamas.agents.coordinator import Coordinator
from pamas.agents.cues import DIMENSIONS, Cue, make_cues
from pamas.agents.hierarchy import Hierarchy, Ruling
from pamas.agents.routing import Poll
from pamas.records import AuditorFlag, CoordinatorSummary
from pamas.state.compiled import Floats, Ints
from pamas.state.features import Features

_INDEX = {name: index for index, name in enumerate(DIMENSIONS)}
_MOST_REASONS = 3
# A further reason is given only if it weighs this much beside the first.
_WORTH_SAYING = 0.15
# Below this many log-odds an auditor has no anomaly to raise.
_ANOMALY = 0.1
_TIE_NOTE = " The coordinators tied, so the decision-maker ruled alone."


class Explanation(NamedTuple):
    text: str
    coordinator_summaries: list[CoordinatorSummary]
    auditor_flags: list[AuditorFlag]
    agents_activated: int


class _Citations(NamedTuple):
    """Dimensions to cite, each for one post (by its place among those explained) and speaker."""

    places: Ints
    speakers: Ints
    dimensions: Ints
    signs: Ints


def influence(model: Hierarchy, ruling: Ruling) -> Floats:
    """The log-odds that each of `DIMENSIONS` added to each verdict, through all who read it."""
    top = ruling.deliberation.top
    total = np.zeros((len(top.lead), len(DIMENSIONS)))
    for index, group in enumerate(ruling.deliberation.groups):
        reach = model.decision_maker.gain * top.weights[:, index] * ~(top.tied | group.tied)
        columns, parts = _within(model.coordinators[index], group, ruling)
        total[:, columns] += reach[:, None] * parts
    total[:, [_INDEX[name] for name in model.decision_maker.scorecard.dimensions]] += ruling.own
    return total


def explain(model: Hierarchy, features: Features, ruling: Ruling, rows: Ints) -> list[Explanation]:
    """An explanation for each of `rows`."""
    groups = ruling.deliberation.groups
    leads = np.column_stack([group.lead[rows] for group in groups])
    votes = np.hstack([group.votes[rows] for group in groups])
    reasons = _reasons(model, ruling, rows)
    key_cues = _key_cues(model, ruling, rows, leads)
    anomalies = _anomalies(model, ruling, rows, votes)
    places, _, dimensions, signs = map(
        np.concatenate, zip(reasons, key_cues, anomalies, strict=True)
    )
    cues = iter(make_cues(model, features, rows[places], dimensions, signs))

    texts = _texts(ruling, rows, reasons, cues)
    summaries = _summaries(model, leads, key_cues, cues)
    flags: list[list[AuditorFlag]] = [[] for _ in texts]
    names = [auditor.name for auditor in model.auditors]
    for place, speaker, (sentence, values) in _paired(anomalies, cues):
        flags[place].append({"auditor": names[speaker], "flag": sentence, "values": values})
    woken = 1 + (~np.isnan(leads)).sum(axis=1) + (~np.isnan(votes)).sum(axis=1)
    return list(map(Explanation, texts, summaries, flags, woken.tolist()))


def _within(coordinator: Coordinator, group: Poll, ruling: Ruling) -> tuple[Ints, Floats]:
    """The dimensions that a coordinator's group reads, and what each added to its vote."""
    names = list(dict.fromkeys(name for each in coordinator.auditors for name in each.dimensions))
    parts = np.zeros((len(group.lead), len(names)))
    for member, auditor in enumerate(coordinator.auditors):
        if auditor.name in ruling.evidence:
            columns = [names.index(name) for name in auditor.dimensions]
            parts[:, columns] += group.weights[:, member, None] * ruling.evidence[auditor.name]
    return np.array([_INDEX[name] for name in names]), parts


def _reasons(model: Hierarchy, ruling: Ruling, rows: Ints) -> _Citations:
    """What pushed hardest towards each verdict, strongest first."""
    signs = np.where(ruling.flagged[rows], 1, -1)
    support = influence(model, ruling)[rows] * signs[:, None]
    ranked = np.argsort(-support, axis=1, kind="stable")[:, :_MOST_REASONS]
    strength = np.take_along_axis(support, ranked, axis=1)
    places, ranks = np.nonzero(strength > np.maximum(_WORTH_SAYING * strength[:, :1], 1e-3))
    return _Citations(places, ranks, ranked[places, ranks], signs[places])


def _key_cues(model: Hierarchy, ruling: Ruling, rows: Ints, leads: Floats) -> _Citations:
    """What pushed hardest towards each coordinator's vote; in a tie, towards deception."""
    signs = np.where(leads < 0, -1, 1)
    best, strength = np.zeros(leads.shape, int), np.zeros(leads.shape)
    for index, group in enumerate(ruling.deliberation.groups):
        columns, parts = _within(model.coordinators[index], group, ruling)
        support = parts[rows] * signs[:, index, None]
        best[:, index], strength[:, index] = columns[support.argmax(axis=1)], support.max(axis=1)
    cited = np.nonzero(strength > 0)
    return _Citations(cited[0], cited[1], best[cited], signs[cited])


def _anomalies(model: Hierarchy, ruling: Ruling, rows: Ints, votes: Floats) -> _Citations:
    """The reason of each auditor that said deceptive."""
    best = np.zeros(votes.shape, int)
    for index, auditor in enumerate(model.auditors):
        if auditor.name in ruling.evidence:
            columns = np.array([_INDEX[name] for name in auditor.dimensions])
            best[:, index] = columns[ruling.evidence[auditor.name][rows].argmax(axis=1)]
    cited = np.nonzero(votes > _ANOMALY)
    return _Citations(cited[0], cited[1], best[cited], np.ones_like(cited[0]))


def _paired(citations: _Citations, cues: Iterator[Cue]) -> Iterator[tuple[int, int, Cue]]:
    mine = islice(cues, len(citations.places))
    return zip(citations.places.tolist(), citations.speakers.tolist(), mine, strict=True)


def _texts(ruling: Ruling, rows: Ints, reasons: _Citations, cues: Iterator[Cue]) -> list[str]:
    said: list[list[str]] = [[] for _ in range(len(rows))]
    for place, _, (sentence, _) in _paired(reasons, cues):
        said[place].append(sentence)
    top = ruling.deliberation.top
    tied = top.tied[rows] & (top.votes[rows] > 0).any(axis=1)
    texts = []
    for sentences, flagged, split in zip(
        said, ruling.flagged[rows].tolist(), tied.tolist(), strict=True
    ):
        text = "; ".join(sentences)
        if flagged:
            text = text or "nothing stands out, but recent labels make deception likely"
            texts.append(f"{text[0].upper()}{text[1:]}.{_TIE_NOTE * split}")
        else:
            text = text or "too little evidence of deception"
            texts.append(f"Not flagged: {text}.{_TIE_NOTE * split}")
    return texts


def _summaries(
    model: Hierarchy, leads: Floats, key_cues: _Citations, cues: Iterator[Cue]
) -> list[list[CoordinatorSummary]]:
    names = [coordinator.name for coordinator in model.coordinators]
    said = {(place, speaker): cue[0] for place, speaker, cue in _paired(key_cues, cues)}
    summaries: list[list[CoordinatorSummary]] = [[] for _ in range(len(leads))]
    asked = np.nonzero(~np.isnan(leads))
    for place, speaker, lead in zip(*(a.tolist() for a in (*asked, leads[asked])), strict=True):
        summaries[place].append(
            {
                "coordinator": names[speaker],
                "decision": "deceptive" if lead > 0 else "truthful" if lead < 0 else "tied",
                "key_cue": said.get((place, speaker), "nothing stands out"),
            }
        )
    return summaries
