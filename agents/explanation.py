"""Explains verdicts from the evidence that decided them."""

from typing import NamedTuple

import numpy as np

from pamas.agents.coordinator import Coordinator
from pamas.agents.cues import Cues
from pamas.agents.hierarchy import Hierarchy, Ruling
from pamas.agents.routing import Poll
from pamas.records import AuditorFlag, CoordinatorSummary
from pamas.state.catalogue import CATALOGUE
from pamas.state.compiled import Floats, Ints
from pamas.state.features import Features

DIMENSIONS = list(CATALOGUE)

_INDEX = {name: index for index, name in enumerate(DIMENSIONS)}
_MOST_REASONS = 3
# A further reason is given only if it weighs this much beside the first.
_WORTH_SAYING = 0.15
# Below this many log-odds an auditor has no anomaly to raise.
_ANOMALY = 0.1


class Explanation(NamedTuple):
    text: str
    coordinator_summaries: list[CoordinatorSummary]
    auditor_flags: list[AuditorFlag]
    agents_activated: int


def influence(model: Hierarchy, ruling: Ruling) -> Floats:
    """The log-odds that each of `DIMENSIONS` added to each verdict, through all who read it."""
    top = ruling.deliberation.top
    total = np.zeros((len(top.lead), len(DIMENSIONS)))
    for index, group in enumerate(ruling.deliberation.groups):
        reach = model.decision_maker.gain * top.weights[:, index] * ~(top.tied | group.tied)
        total += reach[:, None] * _within(model.coordinators[index], group, ruling)
    total[:, [_INDEX[name] for name in model.decision_maker.scorecard.dimensions]] += ruling.own
    return total


def explain(model: Hierarchy, features: Features, ruling: Ruling, rows: Ints) -> list[Explanation]:
    """An explanation for each of `rows`."""
    cues = Cues(model, features, rows)
    texts = _reasons(influence(model, ruling)[rows], ruling, rows, cues)
    summaries: list[list[CoordinatorSummary]] = [[] for _ in texts]
    flags: list[list[AuditorFlag]] = [[] for _ in texts]
    woken = np.ones(len(rows), int)
    for coordinator, group in zip(model.coordinators, ruling.deliberation.groups, strict=True):
        _summarise(coordinator, group, ruling, rows, cues, summaries)
        _raise_flags(coordinator, group, ruling, rows, cues, flags)
        woken += (~np.isnan(group.votes[rows])).sum(axis=1) + ~np.isnan(group.lead[rows])
    return list(map(Explanation, texts, summaries, flags, woken.tolist()))


def _within(coordinator: Coordinator, group: Poll, ruling: Ruling) -> Floats:
    """What each dimension added to one coordinator's vote."""
    parts = np.zeros((len(group.lead), len(DIMENSIONS)))
    for member, auditor in enumerate(coordinator.auditors):
        if auditor.name in ruling.evidence:
            columns = [_INDEX[name] for name in auditor.dimensions]
            parts[:, columns] += group.weights[:, member, None] * ruling.evidence[auditor.name]
    return parts


def _reasons(added: Floats, ruling: Ruling, rows: Ints, cues: Cues) -> list[str]:
    signs = np.where(ruling.flagged[rows], 1, -1)
    support = added * signs[:, None]
    ranked = np.argsort(-support, axis=1, kind="stable")[:, :_MOST_REASONS]
    strength = np.take_along_axis(support, ranked, axis=1)
    counts = (strength > np.maximum(_WORTH_SAYING * strength[:, :1], 1e-3)).sum(axis=1)
    top = ruling.deliberation.top
    tied = top.tied[rows] & (top.votes[rows] > 0).any(axis=1)
    texts = []
    for place, (sign, best, count, split) in enumerate(
        zip(signs.tolist(), ranked.tolist(), counts.tolist(), tied.tolist(), strict=True)
    ):
        text = "; ".join([cues.cue(place, DIMENSIONS[i], sign).sentence for i in best[:count]])
        if sign < 0:
            text = f"Not flagged: {text or 'too little evidence of deception'}."
        else:
            text = text or "nothing stands out in this post, but most labelled posts are deceptive"
            text = f"{text[0].upper()}{text[1:]}."
        texts.append(text + " The coordinators tied; the decision-maker ruled alone." * split)
    return texts


def _summarise(
    coordinator: Coordinator,
    group: Poll,
    ruling: Ruling,
    rows: Ints,
    cues: Cues,
    summaries: list[list[CoordinatorSummary]],
) -> None:
    leads = group.lead[rows]
    signs = np.where(leads < 0, -1, 1)
    support = _within(coordinator, group, ruling)[rows] * signs[:, None]
    facts = leads.tolist(), signs.tolist(), support.argmax(1).tolist(), support.max(1).tolist()
    for place, (lead, sign, best, strength) in enumerate(zip(*facts, strict=True)):
        if lead == lead:
            cue = cues.cue(place, DIMENSIONS[best], sign).sentence if strength > 0 else ""
            summaries[place].append(
                {
                    "coordinator": coordinator.name,
                    "decision": "tied" if lead == 0 else "deceptive" if lead > 0 else "truthful",
                    "key_cue": cue or "nothing stands out",
                }
            )


def _raise_flags(
    coordinator: Coordinator,
    group: Poll,
    ruling: Ruling,
    rows: Ints,
    cues: Cues,
    flags: list[list[AuditorFlag]],
) -> None:
    for member, auditor in enumerate(coordinator.auditors):
        places = (group.votes[rows, member] > _ANOMALY).nonzero()[0]
        if len(places):
            strongest = ruling.evidence[auditor.name][rows[places]].argmax(axis=1)
            for place, best in zip(places.tolist(), strongest.tolist(), strict=True):
                sentence, values = cues.cue(place, auditor.dimensions[best], 1)
                flags[place].append({"auditor": auditor.name, "flag": sentence, "values": values})
