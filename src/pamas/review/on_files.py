"""Replays a file, and reviews its uncertain posts on the way."""

import asyncio
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import AbstractAsyncContextManager, AsyncExitStack

from pamas.records import Event
from pamas.replay import EVENTS_PER_SECOND, Deliver, Prepare, Replay
from pamas.review.methods.records import Method
from pamas.review.service.reviewer import Reviewer

# The queue is worked through after so many events, however the input is split into blocks.
EVENTS_PER_ROUND = 500


def review_events(
    engine: Replay,
    opening: AbstractAsyncContextManager[Method],
    blocks: Iterable[list[Event]],
    deliver: Deliver,
    events_per_round: int = EVENTS_PER_ROUND,
    prepare: Prepare = list,
) -> Counter[str]:
    """Returns what became of the requests, and the `tokens` and `requests` that they took.

    A round ends early if the budget is spent or the server fails. What is left stays queued.
    """

    async def save() -> None:
        engine.take_reviews(reviewer.take_answers(), deliver)

    async def work_through() -> None:
        reviewer.step()
        # An answer on a labelled post brings a lesson, so there may be more to do after it.
        while reviewer.jobs or reviewer.has_answers:
            if reviewer.jobs:
                await asyncio.wait(reviewer.jobs, return_when=asyncio.FIRST_COMPLETED)
            await save()
            reviewer.step()
        await save()

    def in_rounds() -> Iterator[list[Event]]:
        room = events_per_round
        for block in blocks:
            while block:
                part, block = block[:room], block[room:]
                yield part
                room -= len(part)
                if not room:
                    room = events_per_round
                    runner.run(work_through())

    stack = AsyncExitStack()
    with asyncio.Runner() as runner:
        try:
            method = runner.run(stack.enter_async_context(opening))
            options = engine.settings.review
            reviewer = Reviewer(options, method, save, lambda: engine.events / EVENTS_PER_SECOND)
            stack.push_async_callback(reviewer.stop, 0)
            reviewer.adopt(0, engine.review_state)
            engine.resume(in_rounds(), deliver, prepare)
            runner.run(work_through())
        finally:
            runner.run(stack.aclose())
    waiting = Counter(waiting=len(engine.review_state.queue.requests))
    return reviewer.take_counts() + reviewer.shared_budget.spent + waiting
