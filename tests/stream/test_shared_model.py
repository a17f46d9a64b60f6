"""Several workers, one learned model."""

import pytest

from pamas.evaluation.synthetic import generate
from tests.support.deployment import Deployment

pytestmark = pytest.mark.kafka

FEED = list(generate(3000))
BEFORE, AFTER = FEED[:2000], FEED[2000:]


def trust(worker):
    samples = [sample for sample in worker.samples() if sample.name == "pamas_trust"]
    return {(sample.labels["level"], sample.labels["agent"]): sample.value for sample in samples}


def f1(feed, revisions):
    planted = {post["id"] for post, label in feed if label == "deceptive"}
    flagged = {post["id"] for post, _ in feed if revisions[post["id"]][0]["action"] == "flag"}
    return 2 * len(planted & flagged) / (len(planted) + len(flagged))


@pytest.fixture(scope="module")
def taught(brokers, tmp_path_factory):
    """Two workers that judged BEFORE untaught, learned its labels, and then judged AFTER."""
    folder, extra = tmp_path_factory.mktemp("taught"), "learning.seconds_per_version = 1"
    with Deployment(brokers, folder, partitions=4, extra=extra) as deployment:
        deployment.start("one", "two")
        deployment.produce(deployment.topics.posts, [post for post, _ in BEFORE])
        deployment.settle()
        labels = [{"post_id": post["id"], "label": label} for post, label in BEFORE]
        deployment.produce(deployment.topics.labels, labels)
        deployment.wait_until(
            lambda: deployment.metric("pamas_events_total", outcome="learned") == len(labels),
            "the labels to be learned",
        )
        deployment.settle()
        deployment.produce(deployment.topics.posts, [post for post, _ in AFTER])
        deployment.settle()
        yield deployment


def test_both_workers_give_verdicts(taught):
    shares = [worker.metric("pamas_verdicts_total") for worker in taught.workers]
    assert min(shares) > 0
    assert sum(shares) == len(FEED)


def test_both_workers_judge_with_the_same_learned_version_and_trust(taught):
    one, two = taught.workers
    revisions = taught.revisions()
    assert min(revisions[post["id"]][0]["model_version"] for post, _ in AFTER) > 0
    taught.wait_until(
        lambda: one.metric("pamas_model_version") == two.metric("pamas_model_version"),
        "both workers to switch",
    )
    assert trust(one) == trust(two)
    assert len(set(trust(one).values())) > 2


def test_detection_is_clearly_better_after_labels(taught):
    revisions = taught.revisions()
    assert f1(AFTER, revisions) > max(0.6, f1(BEFORE, revisions) + 0.2)
