"""Compares waiting posts with the local index. That needs no server or budget, so never pauses."""

from collections.abc import Callable

from pamas.engine.decide.briefs import brief_to_check
from pamas.engine.messages import Finding, Reviewed
from pamas.review.methods.records import Budget, Experience, Method
from pamas.review.service.budget import Clock
from pamas.review.service.state import ReviewState


async def check_all(
    state: ReviewState,
    method: Method,
    budget: Budget,
    arrival: Clock,
    answer: Callable[[list[Reviewed]], None],
) -> None:
    while request := state.queue.best_unchecked(state.in_hand):
        state.in_hand[request.digest] = request
        opinion = await method.review(brief_to_check(request), Experience(), budget)
        if state.in_hand.get(request.digest) is not request:
            continue
        del state.in_hand[request.digest]
        state.counts["debunked" if opinion.is_debunk else "checked"] += 1
        finding = Finding(method.name, opinion, request.post_id)
        if opinion.is_debunk:
            # Not cached, so that taking a fact-check out of the index acts at once.
            answer(state.queue.finish(request, finding, None, arrival(), keep=False))
        else:
            answer(state.queue.finish_check(request, finding, arrival()))
