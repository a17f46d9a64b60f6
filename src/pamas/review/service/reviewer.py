"""Takes the most valuable posts from the queues, a few at a time, and gathers the answers."""

import asyncio
import logging
import time
from collections import Counter
from collections.abc import Coroutine
from math import inf
from typing import Any

from msgspec.structs import replace

from pamas.engine.decide.referrals import brief_of, brief_to_check
from pamas.engine.messages import Finding, Reviewed, ReviewExample, ReviewRequest
from pamas.review.methods.methods import SCREENED
from pamas.review.methods.records import Experience, Failure, Method
from pamas.review.methods.session import LASTING
from pamas.review.methods.transcripts import pack_transcript
from pamas.review.service.budget import Clock, ReviewBudget, Save, SharedBudget
from pamas.review.service.queue import Cached
from pamas.review.service.state import Cost, ReviewState
from pamas.settings.review import Review

# No post causes these, so the post keeps its place for as long as they last.
_OUTAGES = LASTING | {Failure.UNREACHABLE, Failure.RATE_LIMITED}
# One post might cause these, and must not hold up the rest.
_SUSPECT = {Failure.TIMEOUT, Failure.UNAVAILABLE, Failure.DEADLINE, Failure.EVIDENCE_OUTAGE}
_SUSPECT |= {Failure.REJECTED, Failure.PARAMETER}
# These are the post's, until so many reviews in a row end in them that the settings are suspect.
_UNUSABLE = {Failure.INVALID, Failure.CUT_OFF, Failure.OVERFLOW}
_UNUSABLE_IN_A_ROW = 5
_ADVICE: dict[str, str] = {
    Failure.REJECTED: "a 4xx: check that it supports a response_format of json_schema",
    Failure.INVALID: "check that it enforces a response_format of json_schema",
    Failure.CUT_OFF: "raise review.reply_tokens",
    Failure.OVERFLOW: "give the model more context, or lower review.post_characters",
    Failure.EVIDENCE_OUTAGE: "`pamas evidence search --remote` names the source",
}
_OVER_BUDGET = "over_budget"
_TRIES_A_POST = 3
_LEAST_PAUSE_SECONDS, _MOST_PAUSE_SECONDS = 0.1, 300.0
_EXPIRY_SECONDS = 5.0

log = logging.getLogger(__name__)


class Reviewer:
    """`arrival` is the clock that stamped the requests; the budget goes by `clock`."""

    def __init__(
        self,
        options: Review,
        method: Method,
        save: Save,
        arrival: Clock = time.time,
        clock: Clock = time.time,
    ) -> None:
        self.states: dict[int, ReviewState] = {}
        self.shared_budget = SharedBudget(self.states, save, clock)
        self.counts: Counter[str] = Counter()
        # The last failure of the server, until it answers again.
        self.outage: str | None = None
        # For one that does not own partition 0, where lessons are learned.
        self.shared_experience = Experience()
        self.jobs: dict[asyncio.Task[None], ReviewState] = {}
        self._options = options
        self._method = method
        self._arrival = arrival
        self._clock = clock
        self._answers: list[Reviewed] = []
        self._learning: asyncio.Task[None] | None = None
        self._checks: set[asyncio.Task[None]] = set()
        self._usual_cost: Cost | None = None
        self._suspect = "", 0
        self._unusable = 0
        self._pause = self._paused_until = self._broke_until = 0.0
        self._expired_at = -inf

    @property
    def is_out_of_budget(self) -> bool:
        return self._clock() < self._broke_until

    @property
    def has_answers(self) -> bool:
        return bool(self._answers)

    def adopt(self, number: int, state: ReviewState) -> None:
        state.queue.keep_only(self._method.name)
        self.states[number], self._broke_until, self._expired_at = state, 0, -inf

    async def give_up(self, number: int) -> None:
        state = self.states.pop(number)
        await self._cancel([job for job, owner in self.jobs.items() if owner is state])

    async def stop(self, patience: float) -> None:
        """Reviews that do not end in time stay in their queues."""
        if self.jobs:
            await asyncio.wait(self.jobs, timeout=patience)
        await self._cancel(list(self.jobs))

    def take_answers(self) -> list[Reviewed]:
        answers, self._answers = self._answers, []
        return answers

    def take_counts(self) -> Counter[str]:
        counts, self.counts = self.counts, Counter()
        for state in self.states.values():
            counts.update(state.counts)
            state.counts.clear()
        return +counts

    def step(self) -> None:
        """Answer what needs no model, and start as much as there is room for."""
        self._reap()
        now = self._arrival()
        if now - self._expired_at >= _EXPIRY_SECONDS:
            self._expired_at = now
            for state in self.states.values():
                state.queue.expire(now)
        for state in self.states.values():
            self._answers += state.queue.answer_from_cache(now)
        while self._has_room() and (self._start_lesson() or self._start_review()):
            pass
        self._start_checks()

    def _has_room(self) -> bool:
        if self.is_out_of_budget or self._clock() < self._paused_until:
            return False
        if not (running := len(self.jobs.keys() - self._checks)):
            return True
        # One at a time, unless the server answers and the budget would see them all to the end.
        count, left, usual = running + 1, self.shared_budget.left, self._usual_cost
        if self.outage or usual is None or count > self._options.concurrency:
            return False
        return count * usual.tokens <= left.tokens and count * usual.requests <= left.requests

    def _start_lesson(self) -> bool:
        state = self.states.get(0)
        if state is None or self._learning in self.jobs or self.outage:
            return False
        state.memory.keep_only(self._method.name)
        if lesson := next(iter(state.memory.lessons.values()), None):
            self._learning = self._start(self._learn(lesson, state), state)
        return lesson is not None

    def _start_review(self) -> bool:
        offers = [(r, s) for s in self.states.values() if (r := s.queue.best(s.in_hand))]
        if offers:
            request, state = max(offers, key=lambda offer: offer[0].value)
            state.in_hand[request.digest] = request
            self._start(self._review(request, state), state)
        return bool(offers)

    def _start_checks(self) -> None:
        self._checks &= self.jobs.keys()
        busy = [self.jobs[job] for job in self._checks]
        for state in self.states.values():
            if state not in busy and state.queue.best_unchecked(state.in_hand):
                self._checks.add(self._start(self._check_all(state), state))

    async def _check_all(self, state: ReviewState) -> None:
        """Compares posts with the local index. That needs no server or budget, so never pauses."""
        budget, queue = ReviewBudget(self.shared_budget), state.queue
        while request := queue.best_unchecked(state.in_hand):
            state.in_hand[request.digest] = request
            opinion = await self._method.review(brief_to_check(request), Experience(), budget)
            if state.in_hand.get(request.digest) is not request:
                continue
            del state.in_hand[request.digest]
            state.counts["debunked" if opinion.is_debunk else "checked"] += 1
            finding, now = Finding(self._method.name, opinion, request.post_id), self._arrival()
            if opinion.is_debunk:
                # Not cached, so that taking a fact-check out of the index acts at once.
                self._answers += queue.answer(request.digest, finding, None, now)
            else:
                self._answers += queue.finish_check(request, finding, now)

    def _start(self, work: Coroutine[Any, Any, None], state: ReviewState) -> asyncio.Task[None]:
        self.jobs[job := asyncio.create_task(work)] = state
        return job

    async def _review(self, request: ReviewRequest, state: ReviewState) -> None:
        def is_wanted() -> bool:
            return state.in_hand.get(request.digest) is request

        budget = ReviewBudget(self.shared_budget, is_wanted)
        name, first = self._method.name, self.states.get(0)
        experience = first.memory.experience(name) if first else self.shared_experience
        opinion = await self._method.review(brief_of(request), experience, budget)
        if not is_wanted():
            return
        del state.in_hand[request.digest]
        failure = opinion.failure if opinion.decision is None else None
        if failure == Failure.BUDGET:
            if not budget.is_too_dear:
                self._wait_for_budget(state)
                return
            opinion = replace(opinion, failure=(failure := _OVER_BUDGET))
            log.warning("a review needs more than this reviewer's whole budget, and abstains")
        if failure in _UNUSABLE:
            self._unusable += 1
        elif failure is None:
            self._unusable = 0
        is_habit = failure in _UNUSABLE and self._unusable >= _UNUSABLE_IN_A_ROW
        if is_habit or failure in _OUTAGES | _SUSPECT:
            self._back_off(str(failure))
            if failure in _OUTAGES or self._count_try(request) < _TRIES_A_POST:
                return
        elif failure != _OVER_BUDGET:
            self._note_success(budget.cost)
        self.counts[f"abstained_{failure}" if failure else "reviewed"] += 1
        finding = Finding(name, replace(opinion, transcript=()), request.post_id)
        transcript = pack_transcript(opinion.transcript) if opinion.transcript else None
        now = self._arrival()
        # The screen's no and the panel's doubt are answers.
        # After a failure, a later copy may fare better.
        if opinion.decision is not None or failure in (SCREENED, Failure.UNCERTAIN):
            state.queue.findings[request.digest] = Cached(now, request.author, finding)
        self._answers += state.queue.answer(request.digest, finding, transcript, now)

    async def _learn(self, lesson: ReviewExample, state: ReviewState) -> None:
        budget = ReviewBudget(self.shared_budget)
        before = state.memory.experience(self._method.name)
        brief, opinion = brief_of(lesson), lesson.finding.opinion
        after = await self._method.learn(before, brief, opinion, lesson.deceptive, budget)
        if budget.was_refused and not budget.cost.requests and not budget.is_too_dear:
            self._wait_for_budget(state)
        else:
            state.memory.finish(lesson, after)

    def _count_try(self, request: ReviewRequest) -> int:
        digest, tries = self._suspect
        self._suspect = request.digest, tries + 1 if digest == request.digest else 1
        return self._suspect[1]

    def _wait_for_budget(self, state: ReviewState) -> None:
        # The next period's first review runs alone, which shows whether it can ever be paid for.
        self._usual_cost = None
        if not self.is_out_of_budget:
            self._broke_until = state.spent(self._clock()).until
            self.counts["out_of_budget"] += 1
            log.info("the budget is spent for %.0f seconds", self._broke_until - self._clock())

    def _back_off(self, failure: str) -> None:
        self.counts[f"postponed_{failure}"] += 1
        first = max(self._options.retry_seconds, _LEAST_PAUSE_SECONDS)
        self._pause = min(2 * self._pause or first, _MOST_PAUSE_SECONDS)
        self.outage, self._paused_until = failure, self._clock() + self._pause
        cause = f"{failure}; {_ADVICE[failure]}" if failure in _ADVICE else failure
        what = "a source" if failure == Failure.EVIDENCE_OUTAGE else "the model server"
        log.warning("%s failed (%s); pausing for %g seconds", what, cause, self._pause)

    def _note_success(self, cost: Cost) -> None:
        self.outage, self._pause = None, 0.0
        # The dearest of the recent reviews.
        tokens, requests = self._usual_cost or cost
        self._usual_cost = Cost(*map(max, cost, (tokens * 9 // 10, requests - 1)))

    async def _cancel(self, jobs: list[asyncio.Task[None]]) -> None:
        for job in jobs:
            job.cancel()
        await asyncio.gather(*jobs, return_exceptions=True)
        self._reap()

    def _reap(self) -> None:
        for job in [job for job in self.jobs if job.done()]:
            del self.jobs[job]
            if not job.cancelled():
                job.result()
