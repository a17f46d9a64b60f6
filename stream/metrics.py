"""Every Prometheus metric of a worker. No label holds an id from the feed."""

import logging
from collections.abc import Mapping

import prometheus_client
from aiokafka import TopicPartition
from prometheus_client import CollectorRegistry, Counter, Gauge, Histogram, ProcessCollector

from pamas import settings
from pamas.agents.hierarchy import Hierarchy
from pamas.errors import PamasError
from pamas.stream.health import Health
from pamas.stream.round import Round

DEFAULT_PORT = 9464

_LATENCIES = (0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 15, 60, 300)
# Served from the start, so that a rule sees the first of each as an increase.
_ALERTED_ON = [
    *(("record", outcome) for outcome in ("dead_letter", "expired")),
    *(("label", outcome) for outcome in ("deceptive", "truthful", "before_post")),
    *(("flag", outcome) for outcome in ("confirmed", "cleared")),
    ("example", "held_back"),
    ("state", "over_limit"),
]

log = logging.getLogger(__name__)


class ProcessMetrics:
    """What a worker and a reviewer both serve."""

    def __init__(self) -> None:
        self.registry = CollectorRegistry()
        ProcessCollector(registry=self.registry)

    def counter(self, name: str, meaning: str, *labels: str) -> Counter:
        return Counter(f"pamas_{name}", meaning, labels, registry=self.registry)

    def gauge(self, name: str, meaning: str, *labels: str) -> Gauge:
        return Gauge(f"pamas_{name}", meaning, labels, registry=self.registry)

    def serve(self, where: settings.Metrics, health: Health) -> None:
        """Without a set port, further workers on one machine take the ports that follow."""
        ports = range(DEFAULT_PORT, DEFAULT_PORT + 64) if where.port is None else [where.port]
        for port in ports:
            try:
                server, _ = prometheus_client.start_http_server(port, where.host, self.registry)
            except OSError as error:
                cause = error.strerror
            else:
                server.set_app(health.beside(prometheus_client.make_wsgi_app(self.registry)))
                log.info("metrics at http://%s:%d/metrics", where.host, server.server_port)
                return
        raise PamasError(f"cannot serve metrics on {where.host}:{ports[0]}: {cause}")


class Metrics(ProcessMetrics):
    def __init__(self) -> None:
        super().__init__()
        counter, gauge = self.counter, self.gauge
        self._records = counter("records", "Records read.", "topic")
        self._verdicts = counter("verdicts", "First verdicts on posts.", "action")
        self.events = counter("events", "What else became of input.", "kind", "outcome")
        self._lag = gauge("lag_records", "Records not yet read.", "topic", "partition")
        self._trust = gauge("trust", "Trust in each agent, from 0 to 2.", "level", "agent")
        self._version = gauge("model_version", "The model version in use.")
        self._bytes = gauge("state_bytes", "The size of the state on the disk.", "partition")
        self._reach = gauge("reach_seconds", "The age of the oldest pass still kept.", "partition")
        self._partitions = gauge("partitions", "Partitions that are recovered and being worked on.")
        self._latency = Histogram(
            "pamas_verdict_latency_seconds",
            "Time from intake to the commit of a published verdict.",
            buckets=_LATENCIES,
            registry=self.registry,
        )
        for action in ("flag", "pass"):
            self._verdicts.labels(action)
        for event in _ALERTED_ON:
            self.events.labels(*event)

    def count(self, round_: Round, committed_at: float) -> None:
        for place, records in round_.fetched.items():
            self._records.labels(place.topic).inc(len(records))
        for (kind, outcome), count in round_.step.out.counts.items():
            if kind == "verdict":
                self._verdicts.labels(outcome).inc(count)
            else:
                self.events.labels(kind, outcome).inc(count)
        for each in round_.published:
            if each.verdict:
                self._latency.observe(committed_at - each.at)

    def show_partitions(self, sizes: Mapping[int, int], lag: Mapping[TopicPartition, int]) -> None:
        self._partitions.set(len(sizes))
        self._bytes.clear()
        for partition, size in sizes.items():
            self._bytes.labels(partition).set(size)
        self._lag.clear()
        for place, records in lag.items():
            self._lag.labels(place.topic, place.partition).set(records)

    def show_reach(self, seconds: Mapping[int, float]) -> None:
        self._reach.clear()
        for partition, reach in seconds.items():
            self._reach.labels(partition).set(reach)

    def show_model(self, model: Hierarchy) -> None:
        self._version.set(model.version)
        self._trust.clear()
        for level, weights in model.trust().items():
            for agent, weight in weights.items():
                self._trust.labels(level, agent).set(weight)
