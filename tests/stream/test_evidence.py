"""A real worker and reviewer, with the real models and no model server."""

import orjson
import pytest

from pamas.review.evidence.index import Index
from tests.review.evidence.checks import DAM, EMBEDDER, LEMON, REPEAT
from tests.support.deployment import Deployment

pytestmark = pytest.mark.kafka


def test_repeats_are_flagged_and_a_running_reviewer_sees_new_fact_checks(brokers, tmp_path):
    index = Index(tmp_path / "index", EMBEDDER, create=True)
    index.add([DAM])
    section = f'review.evidence.index_dir = "{tmp_path / "index"}"\n'
    with Deployment(brokers, tmp_path, 2, section) as deployment:

        def debunked():
            flags = [orjson.loads(r.value) for r in deployment.records(deployment.topics.flagged)]
            return sorted(each["post_id"] for each in flags if each["cause"] == "review")

        deployment.launch("disk")
        deployment.launch_reviewer()
        posts = [{"id": f"p{n}", "text": f"Kettle number {n}"} for n in range(200)]
        deployment.produce(deployment.topics.posts, [*posts, {"id": "dam", "text": REPEAT}])
        deployment.wait_until(
            lambda: deployment.metric("pamas_reviews_total", outcome="checked") == 200, "the checks"
        )
        index.add([LEMON])
        deployment.produce(deployment.topics.posts, [{"id": "lemon", "text": LEMON.text}])
        deployment.wait_until(lambda: len(debunked()) >= 2, "two flags")
        assert debunked() == ["dam", "lemon"]
