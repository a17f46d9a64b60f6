"""Opens the configured method, behind its screen."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from msgspec.structs import replace

from pamas.review.methods.methods import open_method
from pamas.review.methods.records import Brief, Budget, Experience, Method, Opinion, Turn
from pamas.review.methods.screen import Screen, open_screen
from pamas.settings import Settings

SCREENED = "screened"


class Screened:
    """A post that the screen turns away ends as an abstention."""

    def __init__(self, screen: Screen, method: Method) -> None:
        self.name = method.name
        self._screen = screen
        self._method = method

    async def review(self, brief: Brief, experience: Experience, budget: Budget) -> Opinion:
        turns: list[Turn] = []
        if not brief.is_uncertain or await self._screen.is_worth_review(brief, budget, turns):
            opinion = await self._method.review(brief, experience, budget)
        else:
            opinion = Opinion(None, failure=SCREENED)
        return replace(
            opinion,
            requests=len(turns) + opinion.requests,
            tokens=sum(turn.tokens for turn in turns) + opinion.tokens,
            transcript=(*turns, *opinion.transcript),
        )

    async def learn(
        self, experience: Experience, brief: Brief, opinion: Opinion, truth: bool, budget: Budget
    ) -> Experience:
        return await self._method.learn(experience, brief, opinion, truth, budget)


@asynccontextmanager
async def open_reviewing_method(settings: Settings) -> AsyncIterator[Method]:
    options = settings.review
    async with (
        open_method(options, images=settings.images) as method,
        open_screen(options) as screen,
    ):
        yield Screened(screen, method)
