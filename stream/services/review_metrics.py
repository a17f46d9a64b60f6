"""Every Prometheus metric of a reviewer."""

from prometheus_client import Counter, Gauge

from pamas.review.service.reviewer import Reviewer
from pamas.stream.metrics import ProcessMetrics

# Served from the start, so that a rule sees the first of each as an increase.
_ALERTED_ON = ("reviewed", "shed_full", "shed_old", "out_of_budget")


class ReviewMetrics(ProcessMetrics):
    def __init__(self) -> None:
        super().__init__()

        def counter(name: str, meaning: str, label: str) -> Counter:
            return Counter(f"pamas_{name}", meaning, [label], registry=self.registry)

        def gauge(name: str, meaning: str, *labels: str) -> Gauge:
            return Gauge(f"pamas_review_{name}", meaning, labels, registry=self.registry)

        self._outcomes = counter("reviews", "What became of requests and lessons.", "outcome")
        self._spent = counter("review_spent", "Tokens and requests used.", "unit")
        self._left = gauge("budget_left", "Of this reviewer's share, in this period.", "unit")
        self._queued = gauge("queued", "Posts that wait for a review.")
        self._running = gauge("running", "Reviews and lessons under way.")
        self._outage = gauge("outage", "1 while the model server is failing.")
        self._partitions = gauge("partitions", "Partitions of the requests that it owns.")
        for outcome in _ALERTED_ON:
            self._outcomes.labels(outcome)

    def show(self, reviewer: Reviewer) -> None:
        for outcome, count in reviewer.take_counts().items():
            self._outcomes.labels(outcome).inc(count)
        for unit, left in reviewer.shared_budget.left._asdict().items():
            self._spent.labels(unit).inc(reviewer.shared_budget.spent.pop(unit, 0))
            self._left.labels(unit).set(left)
        self._queued.set(sum(len(each.queue.requests) for each in reviewer.states.values()))
        self._running.set(len(reviewer.jobs))
        self._outage.set(reviewer.outage is not None)
        self._partitions.set(len(reviewer.states))
