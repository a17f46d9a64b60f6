"""Both methods through Kafka against a real model, which is too small to be right."""

import orjson
import pytest

from tests.support.deployment import Deployment
from tests.support.llama import llama_server
from tests.support.reviews import review_section
from tests.support.schemas import violations

pytestmark = [pytest.mark.llm, pytest.mark.kafka, pytest.mark.timeout(1200)]


@pytest.fixture(scope="module")
def url():
    with llama_server() as address:
        yield address


@pytest.mark.parametrize("method", ["hierarchy", "debate"])
def test_a_real_model_answers_through_kafka(brokers, tmp_path, url, method):
    section = review_section(url, method=method, rounds=1, reply_tokens=256, timeout_seconds=180)
    with Deployment(brokers, tmp_path, 1, section) as deployment:
        deployment.start("disk")
        reviewer = deployment.launch_reviewer()
        post = {"id": "p", "text": "Drinking bleach cures the flu, say doctors."}
        deployment.produce(deployment.topics.posts, [post])

        def outcomes():
            kinds = ("upheld", "turned", "abstained")
            return sum(deployment.metric("pamas_events_total", outcome=each) for each in kinds)

        deployment.wait_until(outcomes, "the review", seconds=700)
        review = orjson.loads(deployment.pamas("explain", "p", "--json").stdout)["review"]
        verdicts, turns = deployment.revisions()["p"], review["transcript"]
        assert review["reviewer"].startswith(method)
        assert any(turn["reply"] and "verdict" in orjson.loads(turn["reply"]) for turn in turns)
        assert review["requests"] == len(turns)
        assert review["tokens"] == reviewer.metric("pamas_review_spent_total", unit="tokens") > 0
        assert len(verdicts) == 1 + (review["status"] == "reviewed")
        assert violations("verdict", verdicts) == []
