"""Says what a crowd is, and why it is suspected, in terms that a moderator can check."""

from math import isnan
from typing import NamedTuple

import numpy as np

from pamas.engine.campaigns.auditors import AUDITORS, CrowdAuditors
from pamas.engine.campaigns.dimensions import CROWD_NUMBERS
from pamas.engine.campaigns.tables import Crowd
from pamas.engine.campaigns.weighing import Measured
from pamas.records import AuditorFlag
from pamas.state.features.dimension import plural

_TIES = {
    "text": "near-identical text",
    "image": "near-identical images",
    "link": "the same link",
    "items": "authors who rate the same items",
    "site": "links to the same site or account",
    "contact": "the same handle, phone number, e-mail address or wallet",
    "profile": "the same link or contact in their authors' profiles",
    "passage": "a passage in common",
    "phrase": "the same few words",
    "attached": "near-identical captions, polls or link cards",
}
_MOST_REASONS = 3
_WORTH_SAYING = 0.25
_NAMES = list(CROWD_NUMBERS)


class Reasons(NamedTuple):
    text: str
    auditor_flags: list[AuditorFlag]


def reasons_for(crowd: Crowd, auditors: CrowdAuditors) -> Reasons:
    measured = crowd.measurement
    evidence = auditors.evidence(measured.inputs)
    flags: list[AuditorFlag] = []
    for auditor, names in AUDITORS.items():
        columns = list(map(_NAMES.index, names))
        if evidence[columns].sum() > _WORTH_SAYING:
            best = columns[int(evidence[columns].argmax())]
            values = {_NAMES[best]: round(float(measured.values[best]), 3)}
            flags.append({"auditor": auditor, "flag": _cue(measured, best), "values": {**values}})

    support = (evidence if crowd.is_campaign else -evidence) * (measured.values != 0)
    strongest = np.argsort(-support, kind="stable")[:_MOST_REASONS].tolist()
    said = [describe(crowd), *(_cue(measured, x) for x in strongest if support[x] > _WORTH_SAYING)]
    if crowd.deceptive or crowd.truthful:
        said.append(f"labels on its posts: {crowd.deceptive} deceptive, {crowd.truthful} truthful")
    if crowd.review:
        said.append(f"a review of one found it {'deceptive' if crowd.review > 0 else 'truthful'}")
    text = "; ".join(said) + "."
    if crowd.labels:
        source, label = crowd.labels[-1]
        by = f' ("{source}")' if source else ""
        text += f" A moderator{by} labelled the whole {label}."
    return Reasons(text, flags)


def describe(crowd: Crowd) -> str:
    ties = " and ".join(_TIES[kind] for kind in crowd.ties)
    what = f"{plural(crowd.posts, 'post')} with {ties}"
    if crowd.first_time is None or crowd.last_time is None:
        return what
    span = CROWD_NUMBERS["crowd_gap"].show(max(1, crowd.last_time - crowd.first_time))
    return f"{what}, within {span}"


def _cue(measured: Measured, column: int) -> str:
    number, usual = CROWD_NUMBERS[_NAMES[column]], float(measured.usual[column])
    return number.describe(
        float(measured.values[column]), None if isnan(usual) else number.show(usual)
    )
