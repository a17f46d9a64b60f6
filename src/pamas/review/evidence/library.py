"""Asks the index and the remote sources, and ranks all that they find together."""

import asyncio
from collections.abc import Sequence

from pamas.records import Post
from pamas.review.evidence.domains import Credibility
from pamas.review.evidence.encoders import load_embedder, load_reranker
from pamas.review.evidence.fusion import SHORTLIST, rank
from pamas.review.evidence.index import Index
from pamas.review.evidence.lexical import scores_among
from pamas.review.evidence.options import EvidenceOptions
from pamas.review.evidence.records import (
    Candidate,
    Document,
    Evidence,
    Hindsight,
    Hit,
    Horizon,
    Sight,
)
from pamas.review.evidence.remote import Remotes
from pamas.review.evidence.wording import passage_of, plain


class Sources:
    def __init__(
        self,
        options: EvidenceOptions,
        trust_environment: bool = False,
        hindsight: Hindsight = "all",
    ) -> None:
        # A remote source can do without the index, unless one was named.
        is_needed = "index_dir" in options.model_fields_set or not options.has_remote_source
        has_index = is_needed or options.index_dir.exists()
        self._index = Index(options.index_dir, options.embedder) if has_index else None
        table = options.domains_file
        self._credibility = Credibility.load(table) if table else Credibility()
        self._embedder = load_embedder(options.embedder)
        self._reranker = load_reranker(options.reranker)
        self._remotes = Remotes(options, trust_environment)
        self._documents = options.documents
        self._hindsight = hindsight

    async def aclose(self) -> None:
        await self._remotes.aclose()

    async def search(
        self, query: str, post: Post, entities: Sequence[str] = (), pages: Sequence[Document] = ()
    ) -> Evidence:
        found, outages = await self._remotes.search(query, entities)
        hits = await asyncio.to_thread(self._best, plain(query), post, [*found, *pages])
        return Evidence(hits, outages)

    async def look_at(self, images: Sequence[bytes]) -> Sight | None:
        return await self._remotes.look_at(images)

    async def remote_fact_checks(self, text: str) -> tuple[list[Document], dict[str, str]]:
        found, outages = await self._remotes.fact_checks(text)
        return [each for each in found if each.rating is not None], outages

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
            horizon = Horizon(post.created_at, admits_undated=self._hindsight == "undated")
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
