"""Explains verdicts from the evidence that decided them."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from msgspec import Struct

from pamas.agents.coordinator import Deliberation
from pamas.agents.decision_maker import MEMORY, OWN
from pamas.agents.hierarchy import Hierarchy, Scores
from pamas.agents.reasons.cues import RECALLED, Cues
from pamas.agents.reasons.number_cues import SOLICITING
from pamas.agents.reasons.quotes import passage
from pamas.records import AuditorFlag, CoordinatorSummary
from pamas.state.compiled import Bools, Floats, Ints, compiled
from pamas.state.features.catalogue import NUMBERS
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
# Stands for a dimension where there is none to cite.
_NOTHING = -2
_LOCAL_NOTE = ", which the model has learned to suspect on this feed"
_QUOTATION_NOTE = " It objects to words that it quotes, which were not judged as its own."
_TIE_NOTE = " The coordinators tied, so the decision-maker ruled alone."
_PRIORS_NOTE = " Labels have not covered such posts, so general signs of spam decide."
_UNCALIBRATED_NOTE = " Not yet calibrated: there are too few labels."


class Explanation(Struct, gc=False):
    text: str
    coordinator_summaries: list[CoordinatorSummary]
    auditor_flags: list[AuditorFlag]
    agents_activated: int
    agents_able: int


def influence(model: Hierarchy, ruling: Scores) -> tuple[Floats, Ints]:
    """The log-odds that each dimension added to each verdict, through all who read it.

    A last column, `RECALLED`, holds what the experience memory added. Also gives the dimension
    that pushed hardest towards each coordinator's vote; in a tie, towards deception.
    """
    polls, groups = ruling.polls, model.coordinators
    total = np.zeros((len(polls.lead), len(model.dimensions) + 1))
    factors = model.decision_maker.trust.factors * (polls.lead != 0)[:, None]
    keys = _add_votes(polls, factors, groups.reads, groups.bounds, total)
    total[:, : len(NUMBERS)] += ruling.gains[:, OWN, None] * ruling.own
    total[:, RECALLED] = ruling.gains[:, MEMORY] * ruling.recall.evidence
    for row in ruling.by_priors.nonzero()[0]:
        total[row], total[row, : len(NUMBERS)] = 0, ruling.priors[row]
    return total, keys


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
        each.text += f' This is about {_PLACES[place]}: "{quote}".'
        found[row] = each
    return [found[row] for row in rows.tolist()]


def _explain(
    model: Hierarchy, features: Features, ruling: Scores, rows: Ints, fields: Sequence[str] = ()
) -> list[Explanation]:
    if not len(rows):
        return []
    ruling = ruling.take(rows)
    polls, maker = ruling.polls, Cues(model, features, rows, ruling, fields)
    support, keys = influence(model, ruling)
    signs = np.where(ruling.flagged | (ruling.log_odds > 0), 1, -1)
    support *= signs[:, None]
    reasons = _reasons(support, maker.by_cause(support, signs), abs(ruling.log_odds - ruling.cut))

    # Who cites which dimension of which post: the decision-maker, coordinators, and auditors.
    places, ranks = (reasons != _NOTHING).nonzero()
    summarised, groups = (keys != _NOTHING).nonzero()
    flagging, seats = (polls.votes > _ANOMALY).nonzero()
    anomalies = model.coordinators.reads[seats, polls.evidence[flagging, seats].argmax(axis=1)]
    key_signs = np.where(polls.leads[summarised, groups] < 0, -1, 1)
    cues = maker.make(
        np.concatenate([places, summarised, flagging]),
        np.concatenate([reasons[places, ranks], keys[summarised, groups], anomalies]),
        np.concatenate([signs[places], key_signs, np.ones_like(seats)]),
    )
    left = iter(cues)

    said: list[list[str]] = [[] for _ in range(len(rows))]
    for place, (sentence, values) in zip(places.tolist(), left, strict=False):
        if SOLICITING not in values or not _are_quoted(values[SOLICITING], said[place]):
            said[place].append(sentence)
    for place in (signs > 0).nonzero()[0].tolist() if model.journal.labels else ():
        if (
            0 <= (first := reasons[place, 0]) < len(NUMBERS)
            and maker.numbers.is_local[place, first]
        ):
            said[place][0] += _LOCAL_NOTE
    texts, woken, able = _texts(model, ruling, said), ruling.woken.tolist(), polls.able.tolist()
    found = [Explanation(x, [], [], n, m) for x, n, m in zip(texts, woken, able, strict=True)]
    for each, row in zip(found, () if fields else rows.tolist(), strict=False):
        if (reading := features.contents.readings[row]).quoted and reading.whole != reading.text:
            each.text += _QUOTATION_NOTE

    asked, names = (polls.leads == polls.leads).nonzero(), list(model.topology.groups)
    columns = *asked, polls.leads[asked], keys[asked]
    for place, group, lead, key in zip(*(each.tolist() for each in columns), strict=True):
        decision = "deceptive" if lead > 0 else "truthful" if lead else "tied"
        cue = "nothing stands out" if key == _NOTHING else next(left)[0]
        summary = {"coordinator": names[group], "decision": decision, "key_cue": cue}
        found[place].coordinator_summaries.append(summary)
    for place, seat, (sentence, values) in zip(
        flagging.tolist(), seats.tolist(), left, strict=True
    ):
        flag: AuditorFlag = {
            "auditor": model.auditors[seat].name,
            "flag": sentence,
            "values": values,
        }
        found[place].auditor_flags.append(flag)
    return found


def _are_quoted(words: float | list[str], sentences: list[str]) -> bool:
    quoted = " ".join(sentences).lower().replace('"', " ").split()
    return isinstance(words, list) and bool(words) and all(x.lower() in quoted for x in words)


def _texts(model: Hierarchy, ruling: Scores, said: list[list[str]]) -> list[str]:
    calibration = "" if model.decision_maker.cut.is_calibrated else _UNCALIBRATED_NOTE
    tied = (ruling.polls.lead == 0) & (ruling.polls.leads > 0).any(axis=1)
    columns = ruling.flagged, ruling.log_odds > 0, ruling.by_priors, tied
    texts = []
    for sentences, flagged, is_likely, by_priors, is_tied in zip(
        said, *(x.tolist() for x in columns), strict=True
    ):
        text = "; ".join(sentences)
        note = _PRIORS_NOTE if by_priors else _TIE_NOTE if is_tied else ""
        if flagged or is_likely:
            text = text or "nothing stands out, but recent labels make deception likely"
            text = f"{text[0].upper()}{text[1:]}"
            text = text if flagged else f"Not flagged: {BELOW_THE_CUT}. {text}"
        else:
            text = f"Not flagged: {text or 'too little evidence of deception'}"
        texts.append(f"{text}.{note}{calibration}")
    return texts


@compiled
def _add_votes(
    polls: Deliberation, factors: Floats, reads: Ints, bounds: Ints, total: Floats
) -> Ints:
    leads, weights, evidence = polls.leads, polls.weights, polls.evidence
    keys, parts = np.full(leads.shape, _NOTHING), np.zeros(total.shape[1])
    for (row, group), lead in np.ndenumerate(leads):
        seats = range(bounds[group], bounds[group] if np.isnan(lead) else bounds[group + 1])
        for seat in seats:
            for place, dimension in enumerate(reads[seat]):
                parts[dimension] += weights[row, seat] * evidence[row, seat, place]
        most = 0.0
        for seat in seats:
            for dimension in reads[seat]:
                support = -parts[dimension] if lead < 0 else parts[dimension]
                if support > most:
                    keys[row, group], most = dimension, support
                total[row, dimension] += factors[row, group] * (lead != 0) * parts[dimension]
                parts[dimension] = 0
    return keys


@compiled
def _reasons(support: Floats, is_faint: Bools, margins: Floats) -> Ints:
    """What pushed hardest towards each verdict, strongest first; and memory, if it turned it."""
    reasons = np.full((len(support), _MOST_REASONS + 1), _NOTHING)
    for row, left in enumerate(support):
        strongest = left.max()
        if left[RECALLED] > margins[row]:
            reasons[row, -1] = RECALLED
        for rank in range(_MOST_REASONS):
            best = left.argmax()
            worth = _FAINT_WORTH_SAYING if is_faint[row, best] else _WORTH_SAYING
            if left[best] > max(worth * strongest, 1e-3):
                reasons[row, rank] = best
                if best == len(left) - 1:
                    reasons[row, rank], reasons[row, -1] = RECALLED, _NOTHING
            left[best] = -np.inf
    return reasons
