"""All that reviewers keep about one partition of the requests. It has no clock and no I/O."""

from collections import Counter
from collections.abc import Iterable, Mapping
from itertools import groupby
from typing import NamedTuple

from pamas.engine.messages import (
    Erased,
    ForReviewer,
    ReviewCancelled,
    ReviewExample,
    ReviewExampleRemoved,
    ReviewRequest,
)
from pamas.review.service.memory import ReviewerMemory
from pamas.review.service.queue import ReviewQueue
from pamas.settings.review import Review
from pamas.state.memory_table import MemoryTable
from pamas.state.store import Changes
from pamas.state.windows import HOUR, Stored

REVIEW_PREFIX = b"review/"


class Cost(NamedTuple):
    tokens: int
    requests: int


class Spent(Stored):
    until: float
    tokens: int = 0
    requests: int = 0


class ReviewState:
    def __init__(
        self, options: Review, saved: Mapping[bytes, bytes], number: int = 0, partitions: int = 1
    ) -> None:
        def share(total: int) -> int:
            return total // partitions + (number < total % partitions)

        self.counts: Counter[str] = Counter()
        self.queue = ReviewQueue(options, saved, max(1, share(options.queue_posts)), self.counts)
        self.memory = ReviewerMemory(saved, self.counts)
        # Posts that are being reviewed, by digest. An erasure takes them out, voiding the review.
        self.in_hand: dict[str, ReviewRequest] = {}
        self.allowance = Cost(share(options.budget_tokens), share(options.budget_requests))
        self._period = options.budget_hours * HOUR
        self._spent = MemoryTable(b"review/spent", Spent, saved)

    def take(self, messages: Iterable[ForReviewer]) -> None:
        for _, run in groupby(messages, type):
            erased = set()
            for message in run:
                match message:
                    case ReviewRequest():
                        self.queue.offer(message)
                        self.queue.shed_excess()
                    case ReviewCancelled():
                        self.counts["recalled"] += bool(
                            self.queue.remove(message.digest, message.post_id)
                        )
                    case ReviewExample():
                        self.memory.offer(message)
                    case ReviewExampleRemoved():
                        self.memory.unteach(message.key)
                    case Erased():
                        erased.add(message.author)
            if erased:
                self.queue.erase(erased)
                self.memory.erase(erased)
                self.in_hand = {d: r for d, r in self.in_hand.items() if r.author not in erased}

    def erase_all(self) -> None:
        """For when erasures may have been missed."""
        self.queue.findings.clear()
        self.memory.erase_all()

    def spent(self, now: float) -> Spent:
        """In the period that `now` falls in. Periods begin at round times since the epoch."""
        spent = self._spent.get("")
        return (
            spent
            if spent and now < spent.until
            else Spent((now // self._period + 1) * self._period)
        )

    def left(self, now: float) -> Cost:
        spent = self.spent(now)
        tokens, requests = self.allowance
        return Cost(max(0, tokens - spent.tokens), max(0, requests - spent.requests))

    def charge(self, cost: Cost, now: float) -> None:
        spent = self.spent(now)
        tokens, requests = spent.tokens + cost.tokens, spent.requests + cost.requests
        self._spent[""] = Spent(spent.until, tokens, requests)

    def take_changes(self) -> Changes:
        return (
            self.queue.requests.take_changes()
            | self.queue.findings.take_changes()
            | self.memory.lessons.take_changes()
            | self.memory.learned.take_changes()
            | self._spent.take_changes()
        )
