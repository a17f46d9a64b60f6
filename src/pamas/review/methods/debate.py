"""A leader and three annotators, who argue until they agree."""

import asyncio
from functools import partial
from statistics import fmean

import msgspec

from pamas.review.methods.chat import Chat
from pamas.review.methods.quoting import quote, quote_post
from pamas.review.methods.records import Brief, Budget, Experience, Method, Opinion, Task
from pamas.review.methods.replies import LONGEST_STATEMENT, QUESTIONS, REMARK, Answer, answer_shape
from pamas.review.methods.session import Agent, ChatSession
from pamas.settings.review import Role

# These keep the annotators apart even when they share a model.
LEANINGS: dict[Role, str] = {
    "annotator_1": "Begin from what you know of the facts.",
    "annotator_2": "Begin from the wording, and what its author wants of the reader.",
    "annotator_3": "Begin from how an ordinary reader would take it.",
}
_LANGUAGE = "Read the post in its own language, and write in that language. You cannot search."

Answers = dict[str, Answer]


class Debate(Method):
    def __init__(self, name: str, chat: Chat, task: Task) -> None:
        self.name = name
        self._chat = chat
        self._question, self._shape = QUESTIONS[task], answer_shape(task)
        endpoint, matter = chat.options.endpoint, f"{self._question.text} {_LANGUAGE}"
        self._leader = Agent("leader", endpoint("leader"), f"You lead three annotators. {matter}")
        self._annotators = [
            Agent(role, endpoint(role), f"You are {role}, one of three. {matter} {leaning}")
            for role, leaning in LEANINGS.items()
        ]

    async def review(self, brief: Brief, experience: Experience, budget: Budget) -> Opinion:
        session = ChatSession(self._chat, budget)
        opinion = await session.hold(self._deliberate(brief, session))
        woken = {turn.agent for turn in opinion.transcript}
        total = 1 + len(self._annotators)
        return msgspec.structs.replace(opinion, agents_activated=len(woken), agents_total=total)

    async def _deliberate(self, brief: Brief, session: ChatSession) -> Opinion:
        opening = answers = await self._poll(brief, session, "")
        while _is_split(answers) and session.rounds < self._chat.options.rounds:
            session.rounds += 1
            floor = self._positions("The positions so far", answers)
            ask = f"{floor}\nName the point that divides them, as a question for them to answer."
            point = await session.ask(self._leader, REMARK, partial(_prompt, brief, ask))
            if point:
                floor += f"\nThe leader asks: {quote(point, LONGEST_STATEMENT)}"
            floor += "\nWeigh the others' reasons. Change your verdict only if they persuade you."
            answers = await self._poll(brief, session, floor)
        if len(answers) < 2:
            return session.abstain()
        votes = {name: answer.evidence for name, answer in answers.items()}
        if len(answers) == len(self._annotators) and not _is_split(answers):
            surest = max(answers.values(), key=lambda each: (bool(each.reason), each.confidence))
            confidence = fmean(each.confidence for each in answers.values())
            return Opinion(surest.decision, confidence, surest.reason, votes=votes)

        floor = self._positions("The last positions", answers)
        if session.rounds:
            floor = f"{self._positions('The opening positions', opening)}\n{floor}"
        floor += "\nThere is no consensus of all three. Give the final verdict yourself."
        final = await session.ask(self._leader, self._shape, partial(_prompt, brief, floor))
        if final is None:
            return session.abstain()
        return Opinion(*final, votes=votes | {self._leader.name: final.evidence})

    async def _poll(self, brief: Brief, session: ChatSession, floor: str) -> Answers:
        """The answers of those who did not abstain."""
        prompt = partial(_prompt, brief, floor)
        async with asyncio.TaskGroup() as group:
            asked = {
                each.name: group.create_task(session.ask(each, self._shape, prompt))
                for each in self._annotators
            }
        return {name: answer for name, task in asked.items() if (answer := task.result())}

    def _positions(self, heading: str, answers: Answers) -> str:
        lines = [
            f"{name} says {self._question.word(answer.decision)}: "
            + (quote(answer.reason, LONGEST_STATEMENT) if answer.reason else "no reason given")
            for name, answer in answers.items()
        ]
        return "\n".join([f"{heading}:", *lines])


def _is_split(answers: Answers) -> bool:
    return len({answer.decision for answer in answers.values()}) > 1


def _prompt(brief: Brief, floor: str, most: int) -> str:
    return f"{quote_post(brief.post, most)}\n\n{floor}".strip()
