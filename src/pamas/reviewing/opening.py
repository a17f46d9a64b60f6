"""Opens the configured method, behind its screen."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager

from pamas.agents.review.methods import open_method
from pamas.agents.review.records import Brief, Budget, Experience, Method, Opinion
from pamas.agents.review.screen import Screen, open_screen
from pamas.review_settings import Review

SCREENED = "screened"


class Screened:
    """A post that the screen turns away ends as an abstention."""

    def __init__(self, screen: Screen, method: Method) -> None:
        self.name = method.name
        self._screen = screen
        self._method = method

    async def review(self, brief: Brief, experience: Experience, budget: Budget) -> Opinion:
        if not await self._screen.is_worth_review(brief, budget):
            return Opinion(None, failure=SCREENED)
        return await self._method.review(brief, experience, budget)

    async def learn(
        self, experience: Experience, brief: Brief, opinion: Opinion, truth: bool, budget: Budget
    ) -> Experience:
        return await self._method.learn(experience, brief, opinion, truth, budget)


@asynccontextmanager
async def open_reviewing_method(options: Review) -> AsyncIterator[Method]:
    async with open_method(options) as method, open_screen(options) as screen:
        yield Screened(screen, method)
