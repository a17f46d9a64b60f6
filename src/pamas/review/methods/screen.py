"""Decides which posts are worth a review, in the way that the `screen` setting names."""

from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from pathlib import Path
from typing import Protocol

from msgspec.structs import replace

from pamas.errors import PamasError
from pamas.review.methods.learned_screen import LearnedScreen
from pamas.review.methods.methods import open_method
from pamas.review.methods.options import MethodOptions
from pamas.review.methods.records import Brief, Budget, Experience, Method, Turn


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
