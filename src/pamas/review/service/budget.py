"""The budget: what is spent is on record before the request is sent."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable, Mapping
from typing import NamedTuple

from pamas.review.service.state import Cost, ReviewState

Clock = Callable[[], float]
# Returns once every change so far to the states is durable.
Save = Callable[[], Awaitable[None]]


class _Hold(NamedTuple):
    state: ReviewState
    tokens: int
    period_end: float


class SharedBudget:
    """Pools the shares of the partitions that one reviewer owns."""

    def __init__(self, states: Mapping[int, ReviewState], save: Save, clock: Clock) -> None:
        self.spent: Counter[str] = Counter()
        self._states = states
        self._save = save
        self._clock = clock
        self._open = 0
        self._settled = asyncio.Event()

    @property
    def left(self) -> Cost:
        shares = [state.left(self._clock()) for state in self._states.values()]
        return Cost(sum(each.tokens for each in shares), sum(each.requests for each in shares))

    def could_never_pay(self, cost: Cost) -> bool:
        """Whether it exceeds a whole period's shares. With no share at all, posts just wait."""
        shares = [state.allowance for state in self._states.values()]
        tokens = sum(each.tokens for each in shares)
        requests = sum(each.requests for each in shares)
        return bool(tokens and requests) and (cost.tokens > tokens or cost.requests > requests)

    async def hold(self, tokens: int) -> list[_Hold] | None:
        """The first hold carries the request itself."""
        while (left := self.left).tokens < tokens or not left.requests:
            if not self._open:
                return None
            # Open requests hold an upper bound, and will give most of it back.
            self._settled.clear()
            await self._settled.wait()
        now, holds = self._clock(), list[_Hold]()
        for state in sorted(self._states.values(), key=lambda each: -each.left(now).requests):
            part = min(tokens, state.left(now).tokens)
            if part or not holds:
                state.charge(Cost(part, 0 if holds else 1), now)
                holds.append(_Hold(state, part, state.spent(now).until))
                tokens -= part
        self._open += 1
        try:
            await self._save()
        except BaseException:
            self.release(holds, 0)
            raise
        return holds

    def release(self, holds: list[_Hold], used: int) -> None:
        """A request that took no tokens was turned away, and does not count either."""
        now, unpaid = self._clock(), used
        for hold in holds:
            part = unpaid if hold is holds[-1] else min(unpaid, hold.tokens)
            unpaid -= part
            if now < hold.period_end:
                refunded = hold is holds[0] and not used
                hold.state.charge(Cost(part - hold.tokens, -refunded), now)
        self.spent.update(tokens=used, requests=int(used > 0))
        self._open -= 1
        self._settled.set()


class ReviewBudget:
    """The `Budget` of one review. It allows no request once an erasure has voided the review."""

    def __init__(
        self, shared_budget: SharedBudget, is_wanted: Callable[[], bool] = lambda: True
    ) -> None:
        self.cost = Cost(0, 0)
        self.was_refused = False
        self.is_too_dear = False
        self._shared_budget = shared_budget
        self._is_wanted = is_wanted
        self._holds: list[tuple[int, list[_Hold]]] = []

    async def reserve(self, tokens: int) -> bool:
        if (holds := await self._shared_budget.hold(tokens)) is None:
            self.was_refused = True
            needed = Cost(self.cost.tokens + tokens, self.cost.requests + 1)
            self.is_too_dear |= self._shared_budget.could_never_pay(needed)
            return False
        if not self._is_wanted():
            self._shared_budget.release(holds, 0)
            return False
        self._holds.append((tokens, holds))
        return True

    def settle(self, reserved: int, used: int) -> None:
        place = [tokens for tokens, _ in self._holds].index(reserved)
        self._shared_budget.release(self._holds.pop(place)[1], used)
        self.cost = Cost(self.cost.tokens + used, self.cost.requests + (used > 0))
