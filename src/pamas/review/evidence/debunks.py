"""Finds the fact-check that a post is about, and whether the post repeats the claim in it."""

import asyncio
from collections.abc import Sequence
from math import log
from typing import NamedTuple

from pamas.records import Post
from pamas.review.evidence.encoders import Entailer
from pamas.review.evidence.lexical import terms_of
from pamas.review.evidence.library import Sources, roughly
from pamas.review.evidence.ratings import is_false, is_true
from pamas.review.evidence.records import Candidate, Document, Hit
from pamas.review.evidence.stance import (
    LONGEST_PREMISE,
    disowns,
    is_copy,
    passage_about,
    rebuts,
    support,
)
from pamas.review.evidence.wording import plain, said_in

# These figures were fitted on the training rows of snopes-matching and benchmarks/stances.jsonl.
_LEAST_COSINE = 0.4
# A hit matches if it stands out from the fifth best, which stands for "merely the same topic".
_RIVAL = 4
# A small index has no worthy rival, and that must not make every hit stand out.
_WEAKEST_RIVAL = 0.26
# Of the cosine, the lead, and the logs of the post's length, entailment and contradiction.
_MATCH_WEIGHTS = (0.73, 19.4, 0.41, 0.33, -0.42)
_MATCH_AT = 5.34
# A claim that many have checked has no lead, so plain entailment is a match too.
_ENTAILED_COSINE, _ENTAILED = 0.55, log(0.7)
# A post that matches by its lead repeats the claim if the model leans this far to entailment.
_LEANING, _LEAST_ENTAILMENT = 1.5, log(0.02)
_HITS_READ = 3
_LEAST_ROUGH_LEAD = 0.2


class Match(NamedTuple):
    fact_check: Document
    # Whether the post asserts the claim, rather than mentioning, questioning or denying it.
    repeats: bool

    @property
    def is_debunked(self) -> bool:
        return self.repeats and is_false(self.fact_check.rating)


class Debunks:
    def __init__(self, sources: Sources, entailer: Entailer) -> None:
        self._sources = sources
        self._entailer = entailer

    async def check(self, post: Post, remote: bool) -> tuple[Match | None, dict[str, str]]:
        """The match, if any, and the outages."""
        if not (text := said_in(post)):
            return None, {}
        found, outages = await self._sources.remote_fact_checks(text) if remote else ([], {})
        return await asyncio.to_thread(self._search, post, text, found), outages

    def _search(self, post: Post, text: str, found: Sequence[Document]) -> Match | None:
        pool = self._sources.pool(text, post, found, fact_checks=True)
        if pool and len(text) > LONGEST_PREMISE:
            # The rest of a long text would drown the claim.
            text = passage_about(text, max(pool, key=lambda each: each.bm25).document.text)
            pool = self._sources.pool(text, post, found, fact_checks=True)
        return self.match(post, text, pool)

    def match(self, post: Post, text: str, pool: Sequence[Candidate]) -> Match | None:
        """The best fact-check whose claim `text` repeats, or else one that it is about."""
        if not _has_a_chance(pool):
            return None
        hits, about = self._sources.ranked(text, pool), None
        rival = max(_WEAKEST_RIVAL, hits[_RIVAL].reliability if len(hits) > _RIVAL else 0)
        for place, hit in enumerate(hits[:_HITS_READ]):
            if hit.cosine < (_ENTAILED_COSINE if place else _LEAST_COSINE):
                continue
            claim = plain(hit.document.text)
            entailment, contradiction = support(self._entailer, text, claim)
            terms = log(1 + len(terms_of(text)))
            signs = hit.cosine, hit.reliability - rival, terms, entailment, contradiction
            score = sum(weight * sign for weight, sign in zip(_MATCH_WEIGHTS, signs, strict=True))
            stands_out = not place and score > _MATCH_AT
            asserts = (hit.cosine >= _ENTAILED_COSINE and entailment > _ENTAILED) or (
                stands_out
                and entailment > _LEAST_ENTAILMENT
                and entailment - contradiction > _LEANING
            )
            # The models and the words of denial are English; a bare copy needs neither.
            repeats = is_copy(said_in(post), claim) or (
                asserts and _may_be_english(post) and not disowns(said_in(post), claim)
            )
            if repeats:
                only_quotes = _links_to(post, hits) or rebuts(said_in(post), claim)
                return Match(_upheld(hits, text, claim) or hit.document, not only_quotes)
            if stands_out:
                about = Match(hit.document, repeats=False)
        return about


def _has_a_chance(pool: Sequence[Candidate]) -> bool:
    """Spares most posts the two slower models."""
    cosine, scores = max((each.cosine for each in pool), default=0), roughly(pool)
    if cosine < _LEAST_COSINE:
        return False
    lead = scores[0][0] - (scores[_RIVAL][0] if len(scores) > _RIVAL else 0)
    return cosine >= _ENTAILED_COSINE or lead > _LEAST_ROUGH_LEAD


def _upheld(hits: Sequence[Hit], *wordings: str) -> Document | None:
    """A fact-check that rates the same words true: a claim may come true, or be disputed."""
    true = (hit.document for hit in hits if is_true(hit.document.rating))
    return next((x for x in true if any(is_copy(plain(x.text), y) for y in wordings)), None)


def _may_be_english(post: Post) -> bool:
    return (post.lang or "en").lower().startswith(("en", "und"))


def _links_to(post: Post, hits: Sequence[Hit]) -> bool:
    """Whoever shares a fact-check may quote its claim, and nothing else."""
    links = " ".join([*(post.urls or ()), post.text or ""])
    addresses = (hit.document.url.partition("://")[2] for hit in hits if hit.document.url)
    return any(each and each.removeprefix("www.").rstrip("/") in links for each in addresses)
