"""The dashboard and the alerts, on a real Prometheus that scrapes a real worker."""

import json
import math
import re

import pytest

from pamas.evaluation.synthetic import generate
from tests.ops.files import ALERTS, MONITORING
from tests.ops.servers import prometheus
from tests.support.deployment import Deployment

pytestmark = [pytest.mark.ops, pytest.mark.kafka]

DASHBOARD = json.loads((MONITORING / "dashboard.json").read_text())
QUERIES = {
    f"{panel['title']} {target['refId']}": target["expr"]
    for panel in DASHBOARD["panels"]
    for target in panel["targets"]
}
POSTS = 400


@pytest.fixture(scope="module")
def query(brokers, tmp_path_factory):
    """Asks a Prometheus that has seen posts, then their labels, and a bad record."""
    folder = tmp_path_factory.mktemp("monitored")
    with Deployment(brokers, folder, partitions=2) as deployment:
        worker = deployment.launch("disk")
        with prometheus(folder, f"127.0.0.1:{worker.port}") as query:

            def wait_for(expression):
                deployment.wait_until(lambda: query(expression), expression)

            rows, topics = list(generate(POSTS)), deployment.topics
            wait_for("pamas_partitions == 2")
            deployment.produce(topics.posts, [b"not a post", *(post for post, _ in rows)])
            wait_for(f"sum(pamas_verdicts_total) == {POSTS}")
            labels = [{"post_id": post["id"], "label": label} for post, label in rows]
            deployment.produce(topics.labels, labels)
            wait_for(f'sum(pamas_events_total{{outcome=~"deceptive|truthful"}}) == {POSTS}')
            wait_for('rate(pamas_events_total{outcome="learned"}[5m])')
            yield query


@pytest.mark.parametrize("panel", QUERIES)
def test_every_query_of_the_dashboard_returns_numbers(panel, query):
    everywhere = DASHBOARD["templating"]["list"][1]["allValue"]
    expression = QUERIES[panel].replace("$namespace", everywhere)
    values = query(expression.replace("$__rate_interval", "5m"))
    assert values
    assert all(map(math.isfinite, values))


@pytest.mark.parametrize("alert", ALERTS)
def test_an_alert_reads_only_series_that_a_worker_serves(alert, query):
    selectors = re.findall(r"\b(?:pamas_\w+|up)\b(?:\{.*?\})?", ALERTS[alert]["expr"])
    assert selectors
    assert [selector for selector in selectors if not query(selector)] == []


def test_a_bad_record_fires_its_alert_and_no_other(query):
    assert query('ALERTS{alertstate="firing", alertname="PamasDeadLetters"}') == [1]
    assert query('ALERTS{alertstate="firing", alertname!="PamasDeadLetters"}') == []
