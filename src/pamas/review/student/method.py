"""A student as a reviewer: it needs no server and no budget."""

import asyncio
import re
from itertools import islice

from pamas.records import Post
from pamas.review.methods.chat import Failure
from pamas.review.methods.records import Brief, Budget, Experience, Opinion
from pamas.review.student.reading import words_of
from pamas.review.student.serving import Student

# A sentence, or as many of its words as make a short quotation.
_PASSAGE = re.compile(r"\S.{10,120}?(?:[.!?](?=\s)|$)|\S.{10,120}(?=\s)", re.MULTILINE)
_PASSAGES_TRIED = 3
_CHARACTERS_SEARCHED = 1000


class StudentMethod:
    def __init__(self, student: Student) -> None:
        self.name = f"student/disinformation/{student.name}"
        self._student = student

    async def review(self, brief: Brief, experience: Experience, budget: Budget) -> Opinion:
        return await asyncio.to_thread(self.opinion, brief.post)

    async def learn(
        self, experience: Experience, brief: Brief, opinion: Opinion, truth: bool, budget: Budget
    ) -> Experience:
        """A student learns only in `pamas distill`."""
        return experience

    def opinion(self, post: Post) -> Opinion:
        """This blocks."""
        if not words_of(post):
            return Opinion(None, failure=Failure.NO_WORDS.value)
        chance = self._student.chance(post)
        decision = chance > 0.5
        return Opinion(
            decision,
            _of(decision, chance),
            self._reason(post, decision),
            agents_activated=1,
            agents_total=1,
        )

    def _reason(self, post: Post, decision: bool) -> str | None:
        """The opening passage that, read alone, says the same most strongly."""
        said = f"{post.title or ''}\n{post.text or ''}"[:_CHARACTERS_SEARCHED]
        passages = (found[0].rstrip() for found in _PASSAGE.finditer(said))
        scored = [
            (_of(decision, self._student.chance(Post(post.id, text=passage))), passage)
            for passage in islice(passages, _PASSAGES_TRIED)
        ]
        chance, passage = max(scored, default=(0, ""))
        if chance <= 0.5:
            return None
        judgement = "deceptive" if decision else "truthful"
        return f'Read alone, "{passage}" is {chance:.0%} likely to be from a {judgement} post.'


def _of(decision: bool, chance: float) -> float:
    return chance if decision else 1 - chance
