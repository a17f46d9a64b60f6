"""The order of a review: the claim, the evidence, rounds of questions, and the verdict."""

from collections.abc import Sequence
from functools import partial

import msgspec

from pamas.images.fetching import Image
from pamas.records import Post
from pamas.review.evidence.records import Document, Library
from pamas.review.methods.chat import Chat, Failure
from pamas.review.methods.options import Role
from pamas.review.methods.panel import shapes
from pamas.review.methods.panel.case import Case, Exchange, in_turn
from pamas.review.methods.panel.exhibits import Exhibit, own_words
from pamas.review.methods.panel.gathering import Gathering
from pamas.review.methods.panel.grounding import Grounds, justify
from pamas.review.methods.panel.personas import QUESTIONERS, seat
from pamas.review.methods.panel.shapes import TECHNIQUES
from pamas.review.methods.panel.views import ROOM, case_view, post_view, techniques_view
from pamas.review.methods.quoting import quote, quote_post, texts_of
from pamas.review.methods.records import Budget, Opinion
from pamas.review.methods.replies import Answer, tidy
from pamas.review.methods.session import ChatSession

_EXTRACT = "State the post's main factual claim as the post makes it, without judging it."
_ASK = "Ask the answering agent one question that has not been asked, or pass if none would help."
_RULE = (
    "Give your verdict on the post: fake if the evidence shows that its claim is false or "
    "misleading, real if the evidence bears it out, and uncertain if it does not settle the "
    "matter. A post that reports a false claim in order to deny it is not fake."
)
_REFINE = "Your first verdict was not sure. Such techniques are a warning, and never proof."
# No stated confidence counts for more, so `sure = 1` refines every verdict.
_SUREST = 0.99


class Panel:
    def __init__(self, chat: Chat, library: Library) -> None:
        self._chat = chat
        self._library = library

    async def review(self, post: Post, images: Sequence[Image], budget: Budget) -> Opinion:
        """Never raises for a failure of a server, a model or a source."""
        work = _PanelReview(self._chat, self._library, post, budget)
        opinion = await work.session.hold(work.deliberate(images))
        woken = {turn.agent for turn in opinion.transcript}.intersection(work.agents)
        return msgspec.structs.replace(
            opinion,
            agents_activated=len(woken),
            agents_total=len(work.agents),
            evidence=work.case.info(),
        )


class _PanelReview:
    """One post before the panel."""

    def __init__(self, chat: Chat, library: Library, post: Post, budget: Budget) -> None:
        self.session = ChatSession(chat, budget)
        self.agents = seat(chat.options)
        self.case = Case(post)
        self._options = chat.options
        self._gathering = Gathering(self.case, library, self.session)
        self._grounds = Grounds(post, self.case.exhibits)

    async def deliberate(self, images: Sequence[Image]) -> Opinion:
        case = self.case
        pages = await self._gathering.look(images, self.agents.get("vision"))
        if not (texts_of(case.post) or case.post.urls or case.image_summary):
            if self.session.last_failure is Failure.BUDGET:
                return self.session.abstain()
            unread = Failure.EVIDENCE_OUTAGE if case.outages else Failure.UNCERTAIN
            return Opinion(None, failure=unread.value)
        if not await self._open(pages):
            return self.session.abstain()
        if case.has_failed_source and not case.on_the_claim:
            return Opinion(None, failure=Failure.EVIDENCE_OUTAGE.value)
        if not await self._hold_rounds():
            return self.session.abstain()
        ruling = await self.session.ask(
            self.agents["supervisor"], shapes.RULING, partial(self._view, case.foremost(), _RULE)
        )
        if ruling and not self._is_sure(ruling):
            ruling = await self._refine()
        return self._conclude(ruling) if ruling else self.session.abstain()

    async def _open(self, pages: Sequence[Document]) -> bool:
        """Extract the claim and search for it. False if the supervisor fails."""
        case = self.case
        reply = await self.session.ask(
            self.agents["supervisor"],
            shapes.CLAIM,
            lambda most: f"{post_view(case, most)}\n\n{_EXTRACT}",
        )
        if reply is None:
            return False
        own = case.post.title or case.post.text or case.image_summary or reply.claim
        case.claim = (self._grounds.keep(reply.claim) or tidy(own))[: shapes.LONGEST_QUESTION]
        names = dict.fromkeys(tidy(name)[: shapes.LONGEST_NAME] for name in reply.entities)
        entities = list(filter(None, names))[: shapes.MOST_ENTITIES]
        case.on_the_claim = await self._gathering.search(case.claim, entities, pages)
        return True

    async def _hold_rounds(self) -> bool:
        """False if failures left no panel: fewer than two spoke, or no question got an answer."""
        memory = self.case.memory
        heard: set[Role] = set()
        was_asked = False
        while self.session.rounds < self._options.evidence.rounds:
            self.session.rounds += 1
            answered = len(memory.exchanges)
            for role in QUESTIONERS:
                prompt = partial(self._view, self.case.foremost(), _ASK)
                if reply := await self.session.ask(self.agents[role], shapes.QUESTION, prompt):
                    heard.add(role)
                    question = tidy(reply.question)[: shapes.LONGEST_QUESTION]
                    if memory.is_new(question):
                        was_asked = True
                        await self._answer(role, question)
            if len(memory.exchanges) == answered:
                break
        return len(heard) >= 2 and was_asked == bool(memory.exchanges)

    async def _answer(self, asker: Role, question: str) -> None:
        case = self.case
        exhibits = in_turn(await self._gathering.search(question), case.foremost())
        request = f"The {asker} asks: {quote(question, shapes.LONGEST_QUESTION)}"
        prompt = partial(self._view, exhibits, request)
        if reply := await self.session.ask(self.agents["answerer"], shapes.RESPONSE, prompt):
            answer, cited = self._grounds.keep(reply.answer), case.exhibits.check(reply.citations)
            case.memory.exchanges.append(Exchange(asker, question, answer, cited))

    def _is_sure(self, ruling: shapes.Ruling) -> bool:
        confidence = min(ruling.confidence / 100, _SUREST)
        return ruling.verdict != "uncertain" and confidence >= self._options.evidence.sure

    async def _refine(self) -> shapes.Ruling | None:
        case, post = self.case, self.case.post
        found = await self.session.ask(
            self.agents["persuasion"], shapes.PERSUASION, partial(quote_post, post)
        )
        if found is None:
            return None
        spans = dict.fromkeys(
            (span.name, own_words(span.quote, texts_of(post)))
            for span in found.techniques[: shapes.MOST_TECHNIQUES]
            if span.name in TECHNIQUES
        )
        case.techniques = [{"name": name, "quote": words} for name, words in spans if words]

        def prompt(most: int) -> str:
            request = f"{techniques_view(case.techniques, most)}\n{_REFINE}\n{_RULE}"
            return self._view(case.foremost(), request, most)

        return await self.session.ask(self.agents["supervisor"], shapes.RULING, prompt)

    def _conclude(self, ruling: shapes.Ruling) -> Opinion:
        case, is_uncertain = self.case, ruling.verdict == "uncertain"
        reason, case.citations = justify(ruling, case)
        if case.has_failed_source and (is_uncertain or not case.citations):
            return Opinion(None, failure=Failure.EVIDENCE_OUTAGE.value)
        if is_uncertain:
            return Opinion(None, reason=reason, failure=Failure.UNCERTAIN.value)
        answer = Answer(ruling.verdict == "fake", ruling.confidence / 100, reason)
        return Opinion(*answer, votes={"supervisor": answer.evidence})

    def _view(self, exhibits: list[Exhibit], request: str, most: int) -> str:
        """After an overflow the session asks for less of the post, and the rest shrinks too."""
        room = ROOM if most == self._options.post_characters else ROOM // 4
        shown = exhibits[: 2 * self._options.evidence.documents]
        return case_view(self.case, shown, request, most, room)
