"""The posts that wait for a review, and the findings that identical posts can share."""

from bisect import bisect_left, insort
from collections import Counter
from collections.abc import Container, Mapping

from msgspec.structs import replace

from pamas.engine.messages import Finding, Reviewed, ReviewRequest
from pamas.records import HOUR
from pamas.settings.review import Review
from pamas.state.encoding import Stored
from pamas.state.memory_table import MemoryTable

_MOST_FINDINGS = 20_000
_MOST_ANSWERABLE = 20_000
_MOST_BYTES = 64 << 20


class Cached(Stored):
    at: float
    author: str | None
    finding: Finding


class ReviewQueue:
    def __init__(
        self, options: Review, saved: Mapping[bytes, bytes], most: int, counts: Counter[str]
    ) -> None:
        self.requests = MemoryTable(b"review/request/", ReviewRequest, saved)
        self.findings = MemoryTable(b"review/finding/", Cached, saved)
        # Digests of waiting posts that have been compared with the fact-checks. Not saved.
        self._checked: set[str] = set()
        self._checks_first = options.method == "evidence"
        self._options = options
        self._most = most
        self._counts = counts
        self._bytes = 0
        # Those that take up room, the least valuable first. One with a finding needs no model.
        self._ranking: list[tuple[float, float, str, str]] = []
        # The ids of the posts that wait, by digest.
        self._twins: dict[str, dict[str, None]] = {}
        # Digests that have both a finding and posts that wait.
        self._answerable: dict[str, None] = {}
        for request in self.requests.values():
            self._index(request)

    def offer(self, request: ReviewRequest) -> None:
        self.remove(request.digest, request.post_id)
        if not request.is_uncertain:
            self._checked.discard(request.digest)
        self.requests[request.digest + request.post_id] = request
        self._index(request)

    def shed_excess(self) -> None:
        while len(self._ranking) > self._most or self._bytes > _MOST_BYTES:
            self.remove(*self._ranking[0][2:])
            self._counts["shed_full"] += 1

    def remove(self, digest: str, post_id: str) -> ReviewRequest | None:
        if request := self.requests.pop(digest + post_id, None):
            place = bisect_left(self._ranking, rank := _rank(request))
            if self._ranking[place : place + 1] == [rank]:
                del self._ranking[place]
                self._bytes -= len(request.post)
            del self._twins[digest][post_id]
            if not self._twins[digest]:
                del self._twins[digest]
                self._answerable.pop(digest, None)
                self._checked.discard(digest)
        return request

    def best(self, in_hand: Container[str]) -> ReviewRequest | None:
        """The most valuable uncertain post, apart from those whose digests are `in_hand`."""
        for value, _, digest, post_id in reversed(self._ranking):
            if value <= 0:
                break
            is_ready = digest in self._checked or not self._checks_first
            if is_ready and digest not in in_hand and digest not in self.findings:
                return self.requests[digest + post_id]
        return None

    def best_unchecked(self, in_hand: Container[str]) -> ReviewRequest | None:
        """The same, of those that have yet to be compared with the index."""
        for *_, digest, post_id in reversed(self._ranking) if self._checks_first else ():
            if not (digest in self._checked or digest in in_hand):
                return self.requests[digest + post_id]
        return None

    def finish_check(self, request: ReviewRequest, finding: Finding, now: float) -> list[Reviewed]:
        """No fact-check settles it. That answers the twins that need no new review."""
        if cached := self.findings.get(request.digest):
            return self.answer(request.digest, cached.finding, None, now)
        answers = []
        for post_id in list(self._twins.get(request.digest, ())):
            if not self.requests[request.digest + post_id].is_uncertain:
                self.remove(request.digest, post_id)
                answers.append(Reviewed(now, post_id, request.digest, finding, None))
        if request.digest in self._twins:
            self._checked.add(request.digest)
        return answers

    def answer_from_cache(self, now: float) -> list[Reviewed]:
        digests, self._answerable = self._answerable, {}
        answers = []
        for digest in digests:
            if cached := self.findings.get(digest):
                answers += self.answer(digest, cached.finding, None, now)
            else:  # it has expired or been erased since
                for post_id in list(self._twins[digest]):
                    self.offer(self.requests[digest + post_id])
        return answers

    def expire(self, now: float) -> None:
        oldest = now - self._options.queue_hours * HOUR
        for request in [each for each in self.requests.values() if each.at < oldest]:
            self.remove(request.digest, request.post_id)
            self._counts["shed_old"] += 1
        oldest = now - self._options.cache_hours * HOUR
        by_age = sorted(self.findings.items(), key=lambda each: -each[1].at)
        for place, (digest, cached) in enumerate(by_age):
            if cached.at < oldest or place >= _MOST_FINDINGS:
                del self.findings[digest]

    def erase(self, authors: Container[str | None]) -> None:
        for request in [each for each in self.requests.values() if each.author in authors]:
            self.remove(request.digest, request.post_id)
            self._counts["erased"] += 1
        for digest in [key for key, each in self.findings.items() if each.author in authors]:
            del self.findings[digest]

    def keep_only(self, reviewer: str) -> None:
        for digest in [k for k, each in self.findings.items() if each.finding.reviewer != reviewer]:
            del self.findings[digest]

    def answer(
        self, digest: str, finding: Finding, transcript: bytes | None, now: float
    ) -> list[Reviewed]:
        """A post and its twins. The transcript shows its author's history, so they get none."""
        answers = []
        for post_id in list(self._twins.get(digest, ())):
            self.remove(digest, post_id)
            is_own = post_id == finding.post_id
            given, own = (finding, transcript) if is_own else (_for_a_copy(finding), None)
            self._counts["shared"] += not is_own
            answers.append(Reviewed(now, post_id, digest, given, own))
        return answers

    def _index(self, request: ReviewRequest) -> None:
        self._twins.setdefault(request.digest, {})[request.post_id] = None
        # A fact-check may have come since the finding, so a copy is checked first.
        if request.digest in self.findings and not self._checks_first:
            self._answerable[request.digest] = None
            if len(self.requests) <= len(self._ranking) + _MOST_ANSWERABLE:
                return
        insort(self._ranking, _rank(request))
        self._bytes += len(request.post)


def _for_a_copy(finding: Finding) -> Finding:
    """The hierarchy is shown the author's account and history, and its words may repeat them."""
    if not finding.reviewer.startswith("hierarchy/"):
        return finding
    return replace(finding, opinion=replace(finding.opinion, reason=None, coordinator_summaries=()))


def _rank(request: ReviewRequest) -> tuple[float, float, str, str]:
    return request.value, request.at, request.digest, request.post_id
