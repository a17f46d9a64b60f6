"""Opens a review method on the configured endpoints, and the screen that chooses its posts."""

from collections.abc import AsyncIterator
from contextlib import aclosing, asynccontextmanager
from pathlib import Path
from typing import Protocol

from msgspec.structs import replace

from pamas.errors import PamasError, needing_extra
from pamas.review.evidence.records import Hindsight
from pamas.review.methods.chat import Chat
from pamas.review.methods.debate import LEANINGS, Debate
from pamas.review.methods.hierarchy import ModelHierarchy
from pamas.review.methods.learned_screen import LearnedScreen
from pamas.review.methods.panel.rounds import ROLES
from pamas.review.methods.records import Brief, Budget, Experience, Method, Opinion, Task, Turn
from pamas.review.student import Student, StudentMethod
from pamas.settings import Settings
from pamas.settings.review import Endpoint, MethodName, MethodOptions, Role
from pamas.settings.sections import ImageOptions

_ROLES: dict[MethodName, tuple[Role, ...]] = {
    "hierarchy": ("decision_maker", "auditors"),
    "debate": ("leader", *LEANINGS),
    "evidence": tuple(ROLES),
    "student": (),
}
_NO_IMAGES = ImageOptions()
SCREENED = "screened"


@asynccontextmanager
async def open_method(
    options: MethodOptions,
    name: MethodName | None = None,
    task: Task = "disinformation",
    images: ImageOptions = _NO_IMAGES,
    hindsight: Hindsight = "all",
) -> AsyncIterator[Method]:
    """Sends nothing yet. Raises `PamasError` unless every agent has a url and a model."""
    name = name or options.method
    models = "+".join(each.model or "" for each in endpoints_of(options, name).values())
    if name in ("evidence", "student") and task != "disinformation":
        raise PamasError(f"review by {name} judges disinformation only.")
    if name == "evidence":
        with needing_extra("evidence"):
            from pamas.review.methods.evidence import open_evidence
        async with open_evidence(options, models, images, hindsight) as method:
            yield method
    elif name == "student":
        if options.student_dir is None:
            raise PamasError(
                'review by a student needs "review.student_dir", from `pamas distill`.'
            )
        yield StudentMethod(Student.load(options.student_dir, "post"))
    else:
        kind = Debate if name == "debate" else ModelHierarchy
        async with aclosing(Chat(options)) as chat:
            yield kind(f"{name}/{task}/{models}", chat, task)


def endpoints_of(options: MethodOptions, name: MethodName) -> dict[str, Endpoint]:
    if name == "evidence" and not options.has_endpoint:
        return {}
    endpoints: dict[str, Endpoint] = {role: options.endpoint(role) for role in _ROLES[name]}
    if name == "evidence" and "vision" in options.agents:
        endpoints["vision"] = options.endpoint("vision")
    if name == "hierarchy":
        for auditor in sorted(options.auditors):
            endpoints[f"auditor:{auditor}"] = options.auditor_endpoint(auditor)
    for role, endpoint in endpoints.items():
        for field in ("url", "model"):
            if not getattr(endpoint, field):
                raise PamasError(
                    f'review by {name} needs the setting "review.{field}" '
                    f'(PAMAS_REVIEW__{field.upper()}), or "review.agents.{role}.{field}".'
                )
    return endpoints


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
