"""All that reviewers keep about one partition of the requests. It has no clock and no I/O."""

from collections import Counter
from collections.abc import Callable, Container, Iterable, Mapping
from itertools import groupby
from typing import NamedTuple

from msgspec import field
from msgspec.structs import replace

from pamas.engine import messages
from pamas.engine.messages import ReviewExample, ReviewRequest
from pamas.records import HOUR
from pamas.review.methods.records import Experience
from pamas.review.service.queue import ReviewQueue
from pamas.settings.review import Review
from pamas.state.encoding import Stored
from pamas.state.memory_table import MemoryTable
from pamas.state.store import Changes

EXPERIENCE_PREFIX = b"review/experience/"

_MOST_LESSONS = 500
REVIEW_PREFIX = b"review/"


class Origin(Stored):
    """The label that a note came from."""

    key: str
    author: str | None


class Learned(Stored):
    experience: Experience = field(default_factory=Experience)
    # By post id. Notes outlive their posts, so an erasure could not otherwise find them.
    origins: dict[str, Origin] = field(default_factory=dict)


class ReviewerMemory:
    """The review method's experience, and the labels that wait to be added to it."""

    def __init__(self, saved: Mapping[bytes, bytes], counts: Counter[str]) -> None:
        self.lessons = MemoryTable(b"review/lesson/", ReviewExample, saved)
        # By reviewer.
        self.learned = MemoryTable(EXPERIENCE_PREFIX, Learned, saved)
        self._counts = counts

    def experience(self, reviewer: str) -> Experience:
        return self.learned.get(reviewer, Learned()).experience

    def offer(self, lesson: ReviewExample) -> None:
        self.lessons[lesson.key] = lesson
        if len(self.lessons) > _MOST_LESSONS:
            del self.lessons[next(iter(self.lessons))]
            self._counts["lesson_shed"] += 1

    def finish(self, lesson: ReviewExample, experience: Experience) -> None:
        """The lesson, or the labels behind older notes, may have gone while it was learned."""
        if self.lessons.get(lesson.key) is lesson:
            del self.lessons[lesson.key]
            reviewer = lesson.finding.reviewer
            origins = self.learned.get(reviewer, Learned()).origins
            origin = {lesson.post_id: Origin(lesson.key, lesson.author)}
            self._save(reviewer, experience, origins | origin)
            self._counts["learned"] += 1

    def unteach(self, key: str) -> None:
        self.lessons.pop(key, None)
        self._drop_notes(lambda origin: origin.key == key)

    def erase(self, authors: Container[str | None]) -> None:
        for key in [key for key, each in self.lessons.items() if each.author in authors]:
            del self.lessons[key]
        self._drop_notes(lambda origin: origin.author in authors)

    def erase_all(self) -> None:
        self.lessons.clear()
        self._drop_notes(lambda _: True)

    def keep_only(self, reviewer: str) -> None:
        for key in [k for k, each in self.lessons.items() if each.finding.reviewer != reviewer]:
            del self.lessons[key]

    def _drop_notes(self, is_gone: Callable[[Origin], bool]) -> None:
        for reviewer, learned in list(self.learned.items()):
            kept = {post: each for post, each in learned.origins.items() if not is_gone(each)}
            if len(kept) < len(learned.origins):
                self._save(reviewer, learned.experience, kept)

    def _save(self, reviewer: str, experience: Experience, origins: dict[str, Origin]) -> None:
        notes = tuple(note for note in experience.notes if origins.keys() >= set(note.post_ids))
        cited = {post: origins[post] for note in notes for post in note.post_ids}
        self.learned[reviewer] = Learned(replace(experience, notes=notes), cited)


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

    def take(self, received: Iterable[messages.ForReviewer]) -> None:
        for _, run in groupby(received, type):
            erased = set()
            for message in run:
                match message:
                    case ReviewRequest():
                        self.queue.offer(message)
                        self.queue.shed_excess()
                    case messages.ReviewCancelled():
                        waiting = self.queue.remove(message.digest, message.post_id)
                        self.counts["recalled"] += bool(waiting)
                    case ReviewExample():
                        self.memory.offer(message)
                    case messages.ReviewExampleRemoved():
                        self.memory.unteach(message.key)
                    case messages.Erased():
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
        if (spent := self._spent.get("")) and now < spent.until:
            return spent
        return Spent((now // self._period + 1) * self._period)

    def left(self, now: float) -> Cost:
        spent = self.spent(now)
        tokens, requests = self.allowance
        return Cost(max(0, tokens - spent.tokens), max(0, requests - spent.requests))

    def charge(self, cost: Cost, now: float) -> None:
        spent = self.spent(now)
        tokens, requests = spent.tokens + cost.tokens, spent.requests + cost.requests
        self._spent[""] = Spent(spent.until, tokens, requests)

    def take_changes(self) -> Changes:
        queue, memory = self.queue, self.memory
        tables = queue.requests, queue.findings, memory.lessons, memory.learned, self._spent
        return {key: value for table in tables for key, value in table.take_changes().items()}
