"""Every Prometheus metric of a worker. No label holds an id from the feed."""

import logging
from collections.abc import Mapping

from aiokafka import TopicPartition
from prometheus_client import (
    CollectorRegistry,
    Counter,
    Gauge,
    Histogram,
    ProcessCollector,
    start_http_server,
)

from pamas import settings
from pamas.agents.hierarchy import Hierarchy
from pamas.errors import PamasError
from pamas.stream.shard import Batch

DEFAULT_PORT = 9464

_LATENCIES = (0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 15, 60, 300)

log = logging.getLogger(__name__)


class Metrics:
    def __init__(self) -> None:
        self.registry = registry = CollectorRegistry()
        ProcessCollector(registry=registry)

        def counter(name: str, meaning: str, *labels: str) -> Counter:
            return Counter(f"pamas_{name}", meaning, labels, registry=registry)

        def gauge(name: str, meaning: str, *labels: str) -> Gauge:
            return Gauge(f"pamas_{name}", meaning, labels, registry=registry)

        self._records = counter("records", "Records read.", "topic")
        self._verdicts = counter("verdicts", "First verdicts on posts.", "action")
        self._events = counter("events", "What else became of input.", "kind", "outcome")
        self._lag = gauge("lag_records", "Records not yet read.", "topic", "partition")
        self._trust = gauge("trust", "Trust in each agent, from 0 to 2.", "level", "agent")
        self._version = gauge("model_version", "The model version in use.")
        self.partitions = gauge("partitions", "Partitions that are recovered and being worked on.")
        self._latency = Histogram(
            "pamas_verdict_latency_seconds",
            "Time from intake to the commit of a published verdict.",
            buckets=_LATENCIES,
            registry=registry,
        )
        for action in ("flag", "pass"):
            self._verdicts.labels(action)
        self._events.labels("record", "dead_letter")

    def serve(self, where: settings.Metrics) -> None:
        """Without a set port, further workers on one machine take the ports that follow."""
        ports = range(DEFAULT_PORT, DEFAULT_PORT + 64) if where.port is None else [where.port]
        for port in ports:
            try:
                server, _ = start_http_server(port, where.host, self.registry)
            except OSError as error:
                cause = error.strerror
            else:
                log.info("metrics at http://%s:%d/metrics", where.host, server.server_port)
                return
        raise PamasError(f"cannot serve metrics on {where.host}:{ports[0]}: {cause}")

    def count(self, batch: Batch, committed_at: float) -> None:
        for place, records in batch.fetched.items():
            self._records.labels(place.topic).inc(len(records))
        for (kind, outcome), count in batch.out.counts.items():
            if kind == "verdict":
                self._verdicts.labels(outcome).inc(count)
            else:
                self._events.labels(kind, outcome).inc(count)
        for arrived_at, _ in batch.out.verdicts:
            self._latency.observe(committed_at - arrived_at)

    def show_lag(self, lag: Mapping[TopicPartition, int]) -> None:
        self._lag.clear()
        for place, records in lag.items():
            self._lag.labels(place.topic, place.partition).set(records)

    def show_model(self, model: Hierarchy) -> None:
        self._version.set(model.version)
        self._trust.clear()
        for level, weights in model.trust().items():
            for agent, weight in weights.items():
                self._trust.labels(level, agent).set(weight)
