"""A frozen model gives unrelated posts the same probabilities, wherever it runs."""

import json

import pytest

from pamas import Replay
from tests.contract.commands import events, pamas
from tests.contract.differences import assert_same
from tests.contract.feed import strangers
from tests.contract.recording import FEED, read
from tests.support.deployment import Deployment

pytestmark = pytest.mark.kafka

FIELDS = "action", "probability", "calibrated", "coordinator_summaries", "auditor_flags"


def first_verdicts(verdicts):
    return {
        each["post_id"]: {name: each[name] for name in FIELDS}
        for each in verdicts
        if each["revision"] == 0
    }


def test_a_file_one_worker_and_two_agree(brokers, tmp_path):
    model, feed, posts = tmp_path / "model.pamas", tmp_path / "feed.jsonl", strangers(240)
    with Replay() as engine:
        list(engine.run(events(read(FEED))))
        model.write_bytes(engine.export_model())
    feed.write_text("".join(json.dumps(post) + "\n" for post in posts))

    with Deployment(brokers, tmp_path, partitions=4, extra="learning.frozen = true") as deployment:
        printed = pamas("score", feed, "--model", model, "--config", deployment.config)
        expected = first_verdicts(map(json.loads, printed.splitlines()))
        assert {each["action"] for each in expected.values()} == {"flag", "pass"}
        assert len({each["probability"] for each in expected.values()}) > len(posts) / 2

        deployment.start("one")
        imported = deployment.pamas("model", "import", model)
        assert imported.returncode == 0, imported.stderr
        for disks, share in (((), posts[:120]), (("two",), posts[120:])):
            deployment.start(*disks)
            deployment.wait_until(
                lambda: all(x.metric("pamas_model_version") for x in deployment.workers),
                "every worker to have the model",
            )
            before = [worker.metric("pamas_verdicts_total") for worker in deployment.workers]
            deployment.produce(deployment.topics.posts, share)
            revisions, ids = deployment.revisions(), [post["id"] for post in share]
            assert_same(
                {post_id: expected[post_id] for post_id in ids},
                first_verdicts(x for post_id in ids for x in revisions.get(post_id, ())),
                absolute=2e-5,
                advice=f"Workers: {len(before)}.",
            )
            for worker, count in zip(deployment.workers, before, strict=True):
                assert worker.metric("pamas_verdicts_total") > count
