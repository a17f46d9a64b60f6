"""Finds the fact-check that a post is about, and whether the post asserts or denies its claim."""

import asyncio
import re
from collections.abc import Sequence
from math import log
from typing import NamedTuple
from unicodedata import category

from pamas.records import Post
from pamas.review.evidence.encoders import Entailer
from pamas.review.evidence.library import Sources, roughly
from pamas.review.evidence.ratings import is_false, is_true
from pamas.review.evidence.records import Candidate, Document, Hit
from pamas.review.evidence.wording import plain, said_in, terms_of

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

# Entailment models read "the myth that X" as X, so these words are looked for outright.
_DENIAL = re.compile(
    r"^\W*(?:no|nope|wrong)[,.!:]|(?<!not a )(?<!not )(?<!no )\b(?:"
    r"false(?:ly|hood)?(?! flag)|fake[ds]?(?! news media)|hoax\w*|myths?|debunk\w*|untrue|bogus|"
    r"fact.?check\w*|[md]isinfo\w*|misleading|baseless|unfounded|rumou?rs?|nonsense|rubbish|"
    r"conspiracy theor\w+|urban legend|satire|satirical|photoshop\w*|doctored|fabricat\w+|scam|"
    r"(?:not|\w+n['’]?t) (?:true|real)|no (?:evidence|proof|truth|link)|never (?:happened|said)|"
    r"(?:stop|don['’]?t|do not) (?:shar|spread|forward|believ|fall)\w*|(?:the|a|viral) claims?|"
    r"claim(?:s|ing|ed) that|snopes|politifact|"
    r"fals[oa]s?|bulo|boato|mentira|no es|não|faux|fausse|infox|ne \w+ pas|falsch\w*|nicht|"
    r"kein\w*|bufala|не|фейк\w*|ложь|неправда"
    r")\b|辟谣|谣言|不实|デマ"
)
# A verdict on the claim, which a post may quote in full.
_REBUTTAL = re.compile(
    r"[?？]\W*(?:no|nope|nah|wrong|hardly|not (?:really|so|quite|at all)|of course not)"
    r"\s*(?:[.,!]|$)|"
    r"\b(?:is|are|was|were|['’]s|['’]re) (?:\w+ly |just |all |plain )?"
    r"(?:an? (?:\w+ )?lie|lies|wrong|incorrect|mistaken|made up)\b|"
    r"\b(?:think again|discredited|disproven?|disproved)\b|^\W*is it true\b|(?<!\S)/s\W*$|[❌❎]"
)
_SENTENCE = re.compile(r"[^.!?。！？]+[.!?。！？]*")
_ONLY_QUESTIONS = re.compile(r"(?:[^.!。！]*[?？])[^\w]*")
# The entailment model is trained on a sentence or three.
LONGEST_PREMISE = 600
_MOST_OF_IT = 0.7
_LEAST_CHANCE = 1e-3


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
        found, outages = await self._sources.remotes.fact_checks(text) if remote else ([], {})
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


def is_copy(text: str, claim: str) -> bool:
    """
    >>> [is_copy(text, "5g causes covid.") for text in ("5G causes COVID!!", "5G causes covid?")]
    [True, False]
    """
    words = _words(text)
    return any(map(str.isalnum, "".join(words))) and words == _words(claim)


def disowns(text: str, claim: str) -> bool:
    """Whether it only asks, or has a word of denial that is not the claim's own.

    >>> disowns("The moon landing was a hoax", "The moon landing was a hoax.")
    False
    >>> disowns("That old myth about the moon landing", "The moon landing was a hoax.")
    True
    """
    denials = set(_DENIAL.findall(text.casefold())) - set(_DENIAL.findall(claim.casefold()))
    return bool(denials or _ONLY_QUESTIONS.fullmatch(text))


def rebuts(text: str, claim: str) -> bool:
    """
    >>> [rebuts(f"5G causes COVID{end}", "5G causes COVID") for end in ("? No.", ". No joke!")]
    [True, False]
    """
    return bool(set(_REBUTTAL.findall(text.casefold())) - set(_REBUTTAL.findall(claim.casefold())))


def support(entailer: Entailer, premise: str, hypothesis: str) -> tuple[float, float]:
    """The logarithms of the chances of entailment and of contradiction."""
    stance = entailer.stance(premise, hypothesis)
    return log(stance.entailment + _LEAST_CHANCE), log(stance.contradiction + _LEAST_CHANCE)


def passage_about(text: str, claim: str) -> str:
    """The sentence that is most like the claim, with its neighbours if it has only part of it."""
    wanted, sentences = set(terms_of(claim)), _SENTENCE.findall(text) or [text]
    shared = [len(wanted.intersection(terms_of(each))) for each in sentences]
    best, reach = shared.index(max(shared)), max(shared) < _MOST_OF_IT * len(wanted)
    return "".join(sentences[max(0, best - reach) : best + reach + 1]).strip()


def _words(text: str) -> list[str]:
    """With their marks, which are vowels in Hindi and Thai."""
    kept = (c if c in "?？" or category(c)[0] in "LMN" else " " for c in text.casefold())
    return re.findall(r"[?？]|[^ ?？]+", "".join(kept))
