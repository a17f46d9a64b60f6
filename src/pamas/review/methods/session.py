"""All the requests of one review: their budget, retries, deadline and transcript."""

from asyncio import sleep, timeout
from collections.abc import Awaitable, Callable
from typing import NamedTuple, TypeVar

import msgspec

from pamas.images.fetching import Image
from pamas.review.methods.chat import Chat, Completion
from pamas.review.methods.quoting import RULE
from pamas.review.methods.records import Budget, Failure, Opinion, Turn
from pamas.review.methods.replies import Shape
from pamas.settings.review import Endpoint

T = TypeVar("T")

# Writes a prompt that quotes at most so many characters of the post.
Prompt = Callable[[int], str]

# What a chat template may add to the messages.
_TEMPLATE_TOKENS = 200
# An image costs by its pixels and the model, so its bytes are no bound: a blank page is tiny.
IMAGE_TOKENS = 50_000
_PASSING = {Failure.TIMEOUT, Failure.UNREACHABLE, Failure.UNAVAILABLE, Failure.RATE_LIMITED}
LASTING = {Failure.QUOTA, Failure.UNAUTHORISED, Failure.NOT_FOUND, Failure.REDIRECTED}


class Agent(NamedTuple):
    name: str
    endpoint: Endpoint
    duty: str

    def instructions(self, shape: Shape[T]) -> str:
        return f"{self.duty}\n{RULE}\n{shape.in_words}"


class ChatSession:
    def __init__(self, chat: Chat, budget: Budget) -> None:
        self.turns: list[Turn] = []
        self.requests = 0
        self.rounds = 0
        self.last_failure = Failure.INVALID
        self._chat = chat
        self._options = chat.options
        self._budget = budget
        self._is_out_of_budget = False
        # Endpoints that this review has given up on, so that each agent need not wait to find out.
        # One that fails on images may still serve text, so the key says which was sent.
        self._down: dict[tuple[Endpoint, bool], Failure] = {}

    @property
    def tokens(self) -> int:
        return sum(turn.tokens for turn in self.turns)

    def abstain(self) -> Opinion:
        failure = Failure.BUDGET if self._is_out_of_budget else self.last_failure
        return Opinion(None, failure=failure.value)

    def record(self, agent: str, asked: str, found: str | None, failure: Failure | None) -> None:
        """Put a step that needs no model in the transcript."""
        why = failure.value if failure else None
        self.turns.append(Turn(agent, "", self.rounds, asked, found, why, 0))

    async def in_time(self, work: Awaitable[T]) -> T | None:
        try:
            async with timeout(self._options.deadline_seconds):
                return await work
        except TimeoutError:
            self.last_failure = Failure.DEADLINE
            return None

    async def hold(self, deliberation: Awaitable[Opinion]) -> Opinion:
        """The opinion that is reached before the deadline, with what it cost."""
        return msgspec.structs.replace(
            await self.in_time(deliberation) or self.abstain(),
            rounds=self.rounds,
            requests=self.requests,
            tokens=self.tokens,
            transcript=tuple(self.turns),
        )

    async def ask(
        self,
        agent: Agent,
        shape: Shape[T],
        prompt: Prompt,
        withheld: str = "",
        image: Image | None = None,
    ) -> T | None:
        """The agent's reply, or None. The transcript leaves out the `withheld` part of a prompt."""
        route = agent.endpoint, image is not None
        if self._is_out_of_budget or route in self._down:
            self.last_failure = self._down.get(route, Failure.BUDGET)
            return None
        text = prompt(self._options.post_characters)
        failures: list[Failure] = []
        while True:
            reply, completion = await self._try(agent, shape, text, withheld, image)
            if (failure := completion.failure) is None:
                return reply
            failures.append(failure)
            if (wait := self._wait(failures, completion.retry_after)) is None:
                break
            if failure is Failure.OVERFLOW:
                longer, text = text, prompt(min(self._options.post_characters, len(text)) // 4)
                if text == longer:
                    break
            elif failure is Failure.INVALID:
                text += f"\nYour last reply had the wrong form. {shape.in_words}"
            await sleep(wait)
        self.last_failure = failure
        if failure in _PASSING | LASTING:
            self._down[route] = failure
        return None

    def _wait(self, failures: list[Failure], asked: float | None) -> float | None:
        """Seconds until the next try, or None if there is to be none."""
        options, last = self._options, failures[-1]
        if last is Failure.PARAMETER:
            return 0  # Each parameter is dropped only once.
        tries = sum(each is not Failure.PARAMETER for each in failures)
        if tries >= options.attempts:
            return None
        if last in (Failure.OVERFLOW, Failure.INVALID):
            return 0 if failures.count(last) == 1 else None
        if last not in _PASSING or (asked or 0) > options.longest_wait_seconds:
            return None
        backoff = min(options.retry_seconds * 2.0 ** (tries - 1), options.longest_wait_seconds)
        return backoff if asked is None else asked

    async def _try(
        self, agent: Agent, shape: Shape[T], text: str, withheld: str, image: Image | None
    ) -> tuple[T | None, Completion]:
        system = agent.instructions(shape)
        # No token is shorter than a byte. OpenAI counts the schema too.
        sent = len((system + text).encode()) + len(msgspec.json.encode(shape.response_format()))
        bound = sent + _TEMPLATE_TOKENS + self._options.reply_tokens
        if image is not None:
            bound += IMAGE_TOKENS
        if not await self._budget.reserve(bound):
            self._is_out_of_budget = True
            return None, Completion(failure=Failure.BUDGET)
        self.requests += 1
        # This stands if the deadline cancels the request.
        reply, completion = None, Completion(failure=Failure.DEADLINE, tokens=None)
        try:
            completion = await self._chat.complete(agent.endpoint, system, text, shape, image)
            if completion.failure is None:
                reply = shape.parse(completion.content)
        except (msgspec.DecodeError, ValueError, RecursionError):
            completion = completion._replace(failure=Failure.INVALID)
        finally:
            used = bound if completion.tokens is None else completion.tokens
            self._budget.settle(bound, used)
            shown = text.replace(withheld, "(notes withheld)") if withheld else text
            if image is not None:
                shown += f"\n(an image of {len(image.data)} bytes)"
            failure = completion.failure
            said, why = (None, failure.value) if failure else (completion.content, None)
            model, asked = agent.endpoint.model or "", f"{system}\n\n{shown}"
            self.turns.append(Turn(agent.name, model, self.rounds, asked, said, why, used))
        return reply, completion
