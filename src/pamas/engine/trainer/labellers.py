"""The record of each source of labels, and whether its labels are learned."""

from collections.abc import Collection
from math import sqrt

from pamas.engine.messages import LabelsChanged, Reply
from pamas.records import DAY
from pamas.state.examples import LABELLERS, Labellers, Source
from pamas.state.store import Transaction

# The name under which labels without a source are counted.
UNNAMED = ""

_MOST_SOURCES = 200
_NEWCOMER_LABELS = 30
_AGREEMENT_FADE = 1 - 1 / 100
# A source is out of step when it agrees with verdicts less than this, relative to its peers.
_IN_STEP = 2 / 3
_FEWEST_PEER_LABELS = 20
_LEAST_PEER_SENIORITY = 1 / 3
# Such sources share an allowance, so appeals and reports get through and a flood does not.
_ALLOWANCE_PER_LABEL = 0.2
_LARGEST_ALLOWANCE = 20


def load(transaction: Transaction) -> Labellers:
    return LABELLERS.get(transaction, "") or Labellers()


def record_of(labellers: Labellers, name: str, at: float) -> Source:
    sources = labellers.sources
    if name not in sources and len(sources) >= _MOST_SOURCES:
        del sources[min(sources, key=lambda n: (sources[n].revoked, _seniority(sources[n], at)))]
    return sources.get(name) or sources.setdefault(name, Source())


def admit(labellers: Labellers, report: LabelsChanged, trusted: Collection[str]) -> bool:
    """Note the standing label against its source, and say whether it may be learned."""
    label, side = report.labels[-1], report.flagged
    name = label.source or UNNAMED
    source = record_of(labellers, name, report.at)
    if source.revoked:
        return False
    agrees = side == (label.label == "deceptive")
    is_new = source.learned + source.held_back < _NEWCOMER_LABELS
    records = [source, labellers.newcomers] if is_new else [source]
    for record in records:
        record.seen[side] = record.seen[side] * _AGREEMENT_FADE + 1
        record.agreed[side] = record.agreed[side] * _AGREEMENT_FADE + agrees
    if name in trusted or not any(_is_out_of_step(labellers, r, report.at) for r in records):
        labellers.allowance = min(labellers.allowance + _ALLOWANCE_PER_LABEL, _LARGEST_ALLOWANCE)
    elif labellers.allowance >= 1:
        labellers.allowance -= 1
    else:
        source.held_back += 1
        return False
    for record in records:
        record.learned += 1
        record.seniority, record.last_at = _seniority(record, report.at) + 1, report.at
    return True


def describe(labellers: Labellers, at: float) -> Reply:
    def agreement(source: Source, side: int) -> float | None:
        return round(source.agreed[side] / source.seen[side], 3) if source.seen[side] else None

    return {
        "sources": [
            {
                "source": name or None,
                "learned": source.learned,
                "held_back": source.held_back,
                "agreement_on_flags": agreement(source, 1),
                "agreement_on_passes": agreement(source, 0),
                "out_of_step": _is_out_of_step(labellers, source, at),
                "revoked": source.revoked,
            }
            for name, source in labellers.sources.items()
        ]
    }


def _seniority(source: Source, at: float) -> float:
    return float(source.seniority * 0.5 ** (max(0, at - source.last_at) / DAY))


def _is_out_of_step(labellers: Labellers, source: Source, at: float) -> bool:
    """Peers that have gone quiet, or have given few labels, are no yardstick."""
    if len(labellers.sources) == 1 and source is not labellers.newcomers:
        return False
    for side in (0, 1):
        if source.agreed[side] >= _IN_STEP * source.seen[side]:
            continue
        peers = [
            (_seniority(peer, at), peer.agreed[side] / peer.seen[side])
            for peer in labellers.sources.values()
            if peer is not source and peer.seen[side] >= _FEWEST_PEER_LABELS and not peer.revoked
        ]
        seniority = sum(weight for weight, _ in peers)
        if seniority < max(_FEWEST_PEER_LABELS, _LEAST_PEER_SENIORITY * _seniority(source, at)):
            continue
        usual = sum(weight * agreement for weight, agreement in peers) / seniority
        luck = 1 + 2 * sqrt(source.seen[side] * usual * max(0, 1 - usual))
        if source.agreed[side] + luck < _IN_STEP * usual * source.seen[side]:
            return True
    return False
