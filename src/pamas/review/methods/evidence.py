"""AMPEND-LS: the fact-checks first, then the panel, and a student for the last word."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, aclosing, asynccontextmanager
from dataclasses import dataclass

from msgspec.structs import replace

from pamas.errors import PamasError
from pamas.images.fetching import Images
from pamas.records import EvidenceInfo, Post
from pamas.review.evidence.debunks import Debunks, Match
from pamas.review.evidence.encoders import load_entailer
from pamas.review.evidence.library import Sources
from pamas.review.evidence.records import Hindsight
from pamas.review.methods.chat import Chat
from pamas.review.methods.panel.rounds import Panel
from pamas.review.methods.records import Brief, Budget, Experience, Failure, Method, Opinion
from pamas.review.methods.replies import LONGEST_STATEMENT, tidy
from pamas.review.student import Student
from pamas.settings.review import MethodOptions
from pamas.settings.sections import ImageOptions

_DEBUNK_CONFIDENCE = 0.95
_LONGEST_NAME = 100


@dataclass
class EvidenceReview(Method):
    name: str
    debunks: Debunks
    images: Images
    panel: Panel | None
    student: Student | None

    async def review(self, brief: Brief, experience: Experience, budget: Budget) -> Opinion:
        post = brief.post
        match, outages = await self.debunks.check(post, remote=brief.is_uncertain)
        info = _info(match, outages)
        if match and match.is_debunked:
            opinion = Opinion(True, _DEBUNK_CONFIDENCE, _debunk(match), evidence=info)
            return replace(opinion, agents_activated=1, agents_total=1)
        if self.panel is None or not brief.is_uncertain:
            failure = Failure.EVIDENCE_OUTAGE if outages else Failure.NO_MATCH
            return Opinion(None, failure=failure.value, evidence=info if match or outages else None)
        opinion = await self.panel.review(post, await self.images.load(post), budget)
        return await asyncio.to_thread(self._last_word, post, opinion)

    def _last_word(self, post: Post, opinion: Opinion) -> Opinion:
        if self.student is None or opinion.failure not in (None, Failure.UNCERTAIN):
            return opinion
        if not (post.text or post.title or opinion.reason):
            return opinion
        image_summary = opinion.evidence["image_summary"] if opinion.evidence else None
        chance = self.student.chance(post, image_summary, opinion.reason)
        decision = chance > 0.5
        return replace(
            opinion,
            decision=decision,
            confidence=max(chance, 1 - chance),
            reason=opinion.reason if opinion.decision == decision else None,
            failure=None,
            agents_activated=opinion.agents_activated + 1,
            agents_total=opinion.agents_total + 1,
        )


@asynccontextmanager
async def open_evidence(
    options: MethodOptions, models: str, images: ImageOptions, hindsight: Hindsight
) -> AsyncIterator[EvidenceReview]:
    """Without `models` there is no panel."""
    evidence, student = options.evidence, None
    if evidence.student_dir:
        if not models:
            raise PamasError('"review.evidence.student_dir" needs a panel: set "review.url".')
        student = Student.load(evidence.student_dir, "paper")
        models += f"+{student.name}"
    async with AsyncExitStack() as stack:
        enter = stack.enter_async_context
        sources = await enter(aclosing(Sources(evidence, options.trust_environment, hindsight)))
        yield EvidenceReview(
            f"evidence/disinformation/{models or 'fact-checks'}",
            Debunks(sources, load_entailer(evidence.entailer)),
            await enter(aclosing(Images(images))),
            Panel(await enter(aclosing(Chat(options))), sources) if models else None,
            student,
        )


def _debunk(match: Match) -> str:
    check = match.fact_check
    publisher, rating = ((x or "")[:_LONGEST_NAME] for x in (check.publisher, check.rating))
    words = f'It repeats a claim that {publisher or "a fact-check"} rated "{rating}": '
    return " ".join([*words.split(), f'"{tidy(check.text)}"', *filter(None, [check.url])])


def _info(match: Match | None, outages: dict[str, str]) -> EvidenceInfo:
    claim = match.fact_check.text[:LONGEST_STATEMENT] if match else ""
    return {
        "claim": claim if match and match.repeats else None,
        "image_summary": None,
        "debunked": bool(match and match.is_debunked),
        "citations": [match.fact_check.cited(claim)] if match else [],
        "techniques": [],
        "outages": outages,
    }
