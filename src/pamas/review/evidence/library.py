"""Asks the index and the remote sources, and ranks all that they find together."""

import asyncio
from collections.abc import Sequence
from math import exp
from statistics import median

from pamas.records import DAY, Post
from pamas.review.evidence import records
from pamas.review.evidence.domains import Credibility
from pamas.review.evidence.encoders import Reranker, load_embedder, load_reranker
from pamas.review.evidence.index import Index
from pamas.review.evidence.records import Candidate, Document, Evidence, Hit, Signals
from pamas.review.evidence.remotes import Remotes
from pamas.review.evidence.wording import passage_of, plain, scores_among
from pamas.settings.review import EvidenceOptions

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


class Sources:
    def __init__(
        self,
        options: EvidenceOptions,
        trust_environment: bool = False,
        hindsight: records.Hindsight = "all",
    ) -> None:
        # A remote source can do without the index, unless one was named.
        is_needed = "index_dir" in options.model_fields_set or not options.has_remote_source
        has_index = is_needed or options.index_dir.exists()
        self._index = Index(options.index_dir, options.embedder) if has_index else None
        table = options.domains_file
        self._credibility = Credibility.load(table) if table else Credibility()
        self._embedder = load_embedder(options.embedder)
        self._reranker = load_reranker(options.reranker)
        self.remotes = Remotes(options, trust_environment)
        self._documents = options.documents
        self._hindsight = hindsight

    async def aclose(self) -> None:
        await self.remotes.aclose()

    async def search(
        self, query: str, post: Post, entities: Sequence[str] = (), pages: Sequence[Document] = ()
    ) -> Evidence:
        found, outages = await self.remotes.search(query, entities)
        hits = await asyncio.to_thread(self._best, plain(query), post, [*found, *pages])
        return Evidence(hits, outages)

    async def look_at(self, images: Sequence[bytes]) -> records.Sight | None:
        return await self.remotes.look_at(images)

    def ranked(self, query: str, pool: Sequence[Candidate], most: int = SHORTLIST) -> list[Hit]:
        return rank(query, pool, self._reranker, self._credibility, most)

    def _best(self, query: str, post: Post, found: Sequence[Document]) -> list[Hit]:
        pool = self.pool(query, post, found, fact_checks=False)
        # A page that shows the post's image, or an entity's facts, may share no word with a claim.
        aside = [each for each in pool if each.document.source in ("vision", "wikidata")]
        hits = self.ranked(query, pool, self._documents)
        others = self.ranked(query, aside)
        for source in ("vision", "wikidata"):
            if not any(hit.document.source == source for hit in hits):
                hits += [hit for hit in others if hit.document.source == source][:1]
        return hits

    def pool(
        self, query: str, post: Post, found: Sequence[Document], fact_checks: bool
    ) -> list[Candidate]:
        """The index's candidates, and those `found` elsewhere. This blocks."""
        horizon = None
        if self._hindsight != "all":
            horizon = records.Horizon(post.created_at, admits_undated=self._hindsight == "undated")
        local = [] if self._index is None else self._index.search(query, horizon, fact_checks)
        known = {each.document.id for each in local}
        fresh = {x.id: x for x in found if x.id not in known and (not horizon or horizon.admits(x))}
        if not fresh:
            return local
        # BM25 is comparable only within one collection, so the pool becomes one.
        documents = [*(each.document for each in local), *fresh.values()]
        vector, cosines = self._embedder.embed(query), [each.cosine for each in local]
        cosines += [float(self._embedder.embed(passage_of(x)) @ vector) for x in fresh.values()]
        return list(map(Candidate, documents, scores_among(documents, query), cosines))


def rank(
    query: str,
    candidates: Sequence[Candidate],
    reranker: Reranker,
    credibility: Credibility,
    most: int = SHORTLIST,
) -> list[Hit]:
    """By reliability, a weighted sum of signals. Cheap scores draw up the reranker's shortlist."""
    best_bm25 = max((each.bm25 for each in candidates), default=0) or 1
    hits = []
    for _, (document, bm25, cosine) in roughly(candidates)[: max(most, SHORTLIST)]:
        relevance = reranker.relevance(query, passage_of(document)) / _RERANKER_SCALE
        semantic = (1 - _RERANKER_SHARE) * max(0, cosine) + _RERANKER_SHARE / (1 + exp(-relevance))
        credible = _UNKNOWN if (known := credibility.of(document.url)) is None else known
        signals = Signals(bm25 / best_bm25, semantic, credible, _UNKNOWN)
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
