"""Ranks documents by reliability: four signals, each from 0 to 1, in a weighted sum."""

from collections.abc import Sequence
from math import exp
from statistics import median

from pamas.review.evidence.domains import Credibility
from pamas.review.evidence.encoders import Reranker
from pamas.review.evidence.records import Candidate, Hit, Signals
from pamas.review.evidence.wording import passage_of
from pamas.state.windows import DAY

# Chosen on the training rows of the retrieval benchmarks. The last two settle near ties: a credible
# or timely page on another subject is no evidence.
WEIGHTS = Signals(lexical=0.115, semantic=0.825, credibility=0.03, timeliness=0.03)
SHORTLIST = 10

_UNKNOWN = 0.5
_RERANKER_SHARE = 0.45
# The reranker's log-odds run from about -12 to 12.
_RERANKER_SCALE = 4
_CLUSTER = 5
_STALE_AFTER = 365 * DAY


def rank(
    query: str,
    candidates: Sequence[Candidate],
    reranker: Reranker,
    credibility: Credibility,
    most: int = SHORTLIST,
) -> list[Hit]:
    """The reranker reads only a shortlist, which is drawn up by the cheap scores."""
    best_bm25 = max((each.bm25 for each in candidates), default=0) or 1
    hits = []
    for _, (document, bm25, cosine) in roughly(candidates)[: max(most, SHORTLIST)]:
        relevance = reranker.relevance(query, passage_of(document)) / _RERANKER_SCALE
        semantic = (1 - _RERANKER_SHARE) * max(0, cosine) + _RERANKER_SHARE / (1 + exp(-relevance))
        credible = credibility.of(document.url)
        signals = Signals(
            bm25 / best_bm25, semantic, _UNKNOWN if credible is None else credible, _UNKNOWN
        )
        hits.append(Hit(document, 0, signals, cosine))
    return fuse(_timed(fuse(hits)))[:most]


def roughly(candidates: Sequence[Candidate]) -> list[tuple[float, Candidate]]:
    """Scored without the reranker, the best first."""
    best_bm25 = max((each.bm25 for each in candidates), default=0) or 1
    scored = [(each.cosine + 0.3 * each.bm25 / best_bm25, each) for each in candidates]
    return sorted(scored, key=lambda pair: (-pair[0], pair[1].document.id))


def fuse(hits: Sequence[Hit], weights: Signals = WEIGHTS) -> list[Hit]:
    weighed = [
        hit._replace(reliability=sum(w * s for w, s in zip(weights, hit.signals, strict=True)))
        for hit in hits
    ]
    return sorted(weighed, key=lambda hit: -hit.reliability)


def _timed(hits: list[Hit]) -> list[Hit]:
    """By the distance from the median date of the best few, which stand for the event."""
    dates = [at for hit in hits[:_CLUSTER] if (at := hit.document.published_at) is not None]

    def timed(hit: Hit) -> Hit:
        if not dates or hit.document.published_at is None:
            return hit
        nearness = exp(-abs(hit.document.published_at - median(dates)) / _STALE_AFTER)
        return hit._replace(signals=hit.signals._replace(timeliness=nearness))

    return list(map(timed, hits))
