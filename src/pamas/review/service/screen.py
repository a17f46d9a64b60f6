"""Decides which posts are worth a review, and opens the configured method behind that screen."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Protocol

from msgspec.structs import replace

from pamas.errors import PamasError
from pamas.review.methods.learned_screen import LearnedScreen
from pamas.review.methods.methods import open_method
from pamas.review.methods.records import Brief, Budget, Experience, Method, Opinion, Turn
from pamas.settings import Settings
from pamas.settings.review import MethodOptions

SCREENED = "screened"


class Screen(Protocol):
    async def is_worth_review(self, brief: Brief, budget: Budget, turns: list[Turn]) -> bool:
        """A screen that cannot tell says yes. Any requests that it makes are added to `turns`."""


class NoScreen:
    async def is_worth_review(self, brief: Brief, budget: Budget, turns: list[Turn]) -> bool:
        return True


class DebateScreen:
    def __init__(self, debate: Method) -> None:
        self._debate = debate

    async def is_worth_review(self, brief: Brief, budget: Budget, turns: list[Turn]) -> bool:
        opinion = await self._debate.review(brief, Experience(), budget)
        turns += [replace(turn, agent=f"screen:{turn.agent}") for turn in opinion.transcript]
        return opinion.decision is not False


@asynccontextmanager
async def open_screen(options: MethodOptions) -> AsyncIterator[Screen]:
    if options.screen == "debate":
        async with open_method(options, "debate", "checkworthy") as debate:
            yield DebateScreen(debate)
    else:
        yield _load(options.screen_file) if options.screen == "learned" else NoScreen()


def _load(path: Path | None) -> LearnedScreen:
    if path is None:
        raise PamasError('a learned screen needs "review.screen_file", from `pamas train-screen`.')
    try:
        return LearnedScreen.decode(path.read_bytes())
    except (OSError, PamasError) as error:
        cause = getattr(error, "strerror", None) or error
        raise PamasError(f"cannot read {path}: {cause}") from None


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
    opening = open_method(options, images=settings.images)
    async with opening as method, open_screen(options) as screen:
        yield Screened(screen, method)
