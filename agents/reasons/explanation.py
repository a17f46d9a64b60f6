"""Explains verdicts from the evidence that decided them."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import islice, pairwise
from typing import NamedTuple

import numpy as np

from pamas.agents.decision_maker import MEMORY, OWN
from pamas.agents.hierarchy import Hierarchy, Scores
from pamas.agents.reasons.cues import RECALLED, Cues
from pamas.agents.reasons.number_cues import SOLICITING
from pamas.agents.reasons.quotes import passage
from pamas.agents.reasons.term_cues import Cue
from pamas.records import AuditorFlag, CoordinatorSummary
from pamas.state.compiled import Floats, Ints
from pamas.state.features.matrix import Features

BELOW_THE_CUT = "more likely deceptive than not, but below the cut for a flag"
WITHHELD = "Not flagged: the day's budget has no room for it."

_MOST_REASONS = 3
# A further reason is given only if it weighs this much beside the first; faint signs, this much.
_WORTH_SAYING, _FAINT_WORTH_SAYING = 0.15, 0.6
# Below this many log-odds an auditor has no anomaly to raise.
_ANOMALY = 0.1
_PLACES = {
    "text": "one passage of a longer text",
    "attached": "a caption, poll or link card",
    "quoted": "the quoted post, which it passes on",
}
# By the sign of a lead.
_DECISIONS = np.array(["tied", "deceptive", "truthful"], object)
_LOCAL_NOTE = ", which the model has learned to suspect on this feed"
_QUOTATION_NOTE = " It objects to words that it quotes, which were not judged as its own."
_TIE_NOTE = " The coordinators tied, so the decision-maker ruled alone."
_PRIORS_NOTE = " Labels have not covered such posts, so general signs of spam decide."
_UNCALIBRATED_NOTE = " Not yet calibrated: there are too few labels."

_Parts = list[tuple[Ints, Floats]]


class Explanation(NamedTuple):
    text: str
    coordinator_summaries: list[CoordinatorSummary]
    auditor_flags: list[AuditorFlag]
    agents_activated: int
    agents_able: int


class _Citations(NamedTuple):
    """Dimensions to cite, each for one post (by its place among those explained) and speaker."""

    places: Ints
    speakers: Ints
    dimensions: Ints
    signs: Ints


def influence(model: Hierarchy, ruling: Scores) -> Floats:
    """The log-odds that each dimension added to each verdict, through all who read it.

    A last column, `RECALLED`, holds what the experience memory added.
    """
    return _influence(model, ruling, list(_by_group(model, ruling)))


def _influence(model: Hierarchy, ruling: Scores, by_group: _Parts) -> Floats:
    decision_maker = model.decision_maker
    # Laid out by column, since columns are added to.
    total = np.zeros((len(ruling.log_odds), len(model.topology.dimensions) + 1), order="F")
    groups = zip(ruling.groups, decision_maker.trust.factors, by_group, strict=True)
    for group, factor, (columns, parts) in groups:
        total[:, columns] += (factor * ~(ruling.top.tied | group.tied))[:, None] * parts
    own_columns = _columns(model, decision_maker.scorecard.dimensions)
    total[:, own_columns] += ruling.gains[:, OWN, None] * ruling.own
    total[:, RECALLED] = ruling.gains[:, MEMORY] * ruling.recall.evidence
    total[ruling.by_priors] = 0
    total[np.ix_(ruling.by_priors, own_columns)] = ruling.priors[ruling.by_priors]
    return total


def explain(model: Hierarchy, features: Features, ruling: Scores, rows: Ints) -> list[Explanation]:
    """An explanation for each of `rows`."""
    if not ruling.passages or ruling.passages.deciding.keys().isdisjoint(rows.tolist()):
        return _explain(model, features, ruling, rows)
    deciding, places, parts, theirs, _ = ruling.passages
    is_by_passage = np.isin(rows, list(deciding))
    own, others = rows[~is_by_passage], rows[is_by_passage]
    found = dict(zip(own.tolist(), _explain(model, features, ruling, own), strict=True))
    passages, cut = np.array([deciding[row] for row in others.tolist()]), theirs.cut.copy()
    cut[passages] = ruling.cut[others]
    explained = _explain(model, parts, replace(theirs, cut=cut), passages, places)
    for row, part, each in zip(others.tolist(), passages.tolist(), explained, strict=True):
        place = places[part]
        quote = passage(parts.contents.readings[part], place)
        found[row] = each._replace(text=f'{each.text} This is about {_PLACES[place]}: "{quote}".')
    return [found[row] for row in rows.tolist()]


def _explain(
    model: Hierarchy, features: Features, ruling: Scores, rows: Ints, fields: Sequence[str] = ()
) -> list[Explanation]:
    if not len(rows):
        return []
    groups, maker = ruling.groups, Cues(model, features, ruling.recall, fields)
    leads = np.column_stack([group.lead[rows] for group in groups])
    votes = np.hstack([group.votes[rows] for group in groups])
    by_group = list(_by_group(model, ruling))
    reasons = _reasons(_influence(model, ruling, by_group), ruling, rows, maker)
    key_cues = _key_cues(by_group, rows, leads)
    anomalies = _anomalies(model, ruling, rows, votes)
    places, _, dimensions, signs = map(
        np.concatenate, zip(reasons, key_cues, anomalies, strict=True)
    )
    cues = iter(maker.make(rows[places], dimensions, signs))

    texts = _texts(model, ruling, rows, _sentences(model, rows, reasons, cues, maker))
    for place, row in enumerate(rows.tolist() if not fields else ()):
        if (reading := features.contents.readings[row]).quoted and reading.whole != reading.text:
            texts[place] += _QUOTATION_NOTE
    summaries = _summaries(model, leads, key_cues, cues)
    flags: list[list[AuditorFlag]] = [[] for _ in texts]
    names = [auditor.name for auditor in model.auditors]
    for place, speaker, (sentence, values) in _paired(anomalies, cues):
        flags[place].append({"auditor": names[speaker], "flag": sentence, "values": values})
    woken, able = ruling.woken[rows].tolist(), ruling.able[rows].tolist()
    return list(map(Explanation, texts, summaries, flags, woken, able))


def _columns(model: Hierarchy, dimensions: Iterable[str]) -> Ints:
    return np.array(list(map(model.topology.dimensions.index, dimensions)))


def _by_group(model: Hierarchy, ruling: Scores) -> Iterator[tuple[Ints, Floats]]:
    """The dimensions that each coordinator's group reads, and what each added to its vote."""
    weights = model.auditor_weights(ruling.gains)
    for group in model.coordinators:
        names = list(dict.fromkeys(name for each in group.auditors for name in each.dimensions))
        parts = np.zeros((len(weights), len(names)), order="F")
        for auditor, weight in zip(group.auditors, weights[:, group.seats].T, strict=True):
            if auditor.name in ruling.evidence:
                columns = [names.index(name) for name in auditor.dimensions]
                parts[:, columns] += weight[:, None] * ruling.evidence[auditor.name]
        yield _columns(model, names), parts


def _reasons(influences: Floats, ruling: Scores, rows: Ints, cues: Cues) -> _Citations:
    """What pushed hardest towards each verdict, strongest first; and memory, if it turned it."""
    signs = np.where(ruling.flagged[rows] | (ruling.log_odds[rows] > 0), 1, -1)
    support, is_faint = cues.by_cause(influences[rows] * signs[:, None], rows, signs)
    ranked = _largest(support, _MOST_REASONS)
    strength = np.take_along_axis(support, ranked, axis=1)
    worth = np.where(
        np.take_along_axis(is_faint, ranked, axis=1), _FAINT_WORTH_SAYING, _WORTH_SAYING
    )
    ranked[ranked == support.shape[1] - 1] = RECALLED
    said = strength > np.maximum(worth * strength[:, :1], 1e-3)
    turned = support[:, RECALLED] > abs(ruling.log_odds[rows] - ruling.cut[rows])
    unsaid = turned & ~(said & (ranked == RECALLED)).any(axis=1)
    ranked = np.column_stack([ranked, np.full(len(rows), RECALLED)])
    places, ranks = np.nonzero(np.column_stack([said, unsaid]))
    return _Citations(places, ranks, ranked[places, ranks], signs[places])


def _largest(values: Floats, count: int) -> Ints:
    """The columns of each row's largest values, in order. Sorting them all would take longer."""
    left, rows, ranked = values.copy(), np.arange(len(values)), []
    for _ in range(count):
        ranked.append(left.argmax(axis=1))
        left[rows, ranked[-1]] = -np.inf
    return np.column_stack(ranked)


def _key_cues(by_group: _Parts, rows: Ints, leads: Floats) -> _Citations:
    """What pushed hardest towards each coordinator's vote; in a tie, towards deception."""
    signs = np.where(leads < 0, -1, 1)
    best, strength = np.zeros(leads.shape, int), np.zeros(leads.shape)
    for index, (columns, parts) in enumerate(by_group):
        support = parts[rows] * signs[:, index, None]
        best[:, index], strength[:, index] = columns[support.argmax(axis=1)], support.max(axis=1)
    cited = np.nonzero(strength > 0)
    return _Citations(cited[0], cited[1], best[cited], signs[cited])


def _anomalies(model: Hierarchy, ruling: Scores, rows: Ints, votes: Floats) -> _Citations:
    """The reason of each auditor that said deceptive."""
    best = np.zeros(votes.shape, int)
    for index, auditor in enumerate(model.auditors):
        if auditor.name in ruling.evidence:
            columns = _columns(model, auditor.dimensions)
            best[:, index] = columns[ruling.evidence[auditor.name][rows].argmax(axis=1)]
    cited = np.nonzero(votes > _ANOMALY)
    return _Citations(cited[0], cited[1], best[cited], np.ones_like(cited[0]))


def _paired(citations: _Citations, cues: Iterator[Cue]) -> Iterator[tuple[int, int, Cue]]:
    mine = islice(cues, len(citations.places))
    return zip(citations.places.tolist(), citations.speakers.tolist(), mine, strict=True)


def _sentences(
    model: Hierarchy, rows: Ints, reasons: _Citations, cues: Iterator[Cue], maker: Cues
) -> list[list[str]]:
    said: list[list[str]] = [[] for _ in range(len(rows))]
    for place, _, (sentence, values) in _paired(reasons, cues):
        if SOLICITING not in values or not _are_quoted(values[SOLICITING], said[place]):
            said[place].append(sentence)
    if model.journal.labels:
        places, _, dimensions, _ = np.array(reasons)[
            :, (reasons.speakers == 0) & (reasons.signs > 0)
        ]
        for place in places[maker.is_local(rows[places], dimensions)].tolist():
            said[place][0] += _LOCAL_NOTE
    return said


def _are_quoted(words: float | list[str], sentences: list[str]) -> bool:
    quoted = " ".join(sentences).lower().replace('"', " ").split()
    return isinstance(words, list) and bool(words) and all(x.lower() in quoted for x in words)


def _texts(model: Hierarchy, ruling: Scores, rows: Ints, said: list[list[str]]) -> list[str]:
    calibration = "" if model.decision_maker.cut.is_calibrated else _UNCALIBRATED_NOTE
    top = ruling.top
    tied = top.tied[rows] & (top.votes[rows] > 0).any(axis=1)
    notes = np.select([ruling.by_priors[rows], tied], [_PRIORS_NOTE, _TIE_NOTE], "")
    columns = ruling.flagged[rows], ruling.log_odds[rows] > 0, notes
    texts = []
    for sentences, flagged, is_likely, note in zip(
        said, *(x.tolist() for x in columns), strict=True
    ):
        text = "; ".join(sentences)
        if flagged or is_likely:
            text = text or "nothing stands out, but recent labels make deception likely"
            text = f"{text[0].upper()}{text[1:]}"
            text = text if flagged else f"Not flagged: {BELOW_THE_CUT}. {text}"
        else:
            text = f"Not flagged: {text or 'too little evidence of deception'}"
        texts.append(f"{text}.{note}{calibration}")
    return texts


def _summaries(
    model: Hierarchy, leads: Floats, key_cues: _Citations, cues: Iterator[Cue]
) -> list[list[CoordinatorSummary]]:
    names = np.array([coordinator.name for coordinator in model.coordinators], object)
    said = np.full(leads.shape, "nothing stands out", object)
    said[key_cues.places, key_cues.speakers] = [x for x, _ in islice(cues, len(key_cues.places))]
    asked = np.nonzero(~np.isnan(leads))
    columns = names[asked[1]], _DECISIONS[np.sign(leads[asked]).astype(int)], said[asked]
    summaries: list[CoordinatorSummary] = [
        {"coordinator": name, "decision": decision, "key_cue": cue}
        for name, decision, cue in zip(*(each.tolist() for each in columns), strict=True)
    ]
    edges = asked[0].searchsorted(np.arange(len(leads) + 1)).tolist()
    return [summaries[start:end] for start, end in pairwise(edges)]
