from random import Random

import msgspec
import orjson
import pytest

from pamas import Post
from pamas.engine.campaigns.weighing import LARGE_POSTS
from pamas.stream.topics import Internal
from tests.support.campaigns import CLAIM, group
from tests.support.deployment import Deployment
from tests.support.schemas import violations

pytestmark = pytest.mark.kafka

SCAM = "Captain Verne recovered my stolen wallet in {} hours, message his office before Friday ends"
CONFIG = 'audit_rate = 1e-9\nlearning.frozen = true\nlearning.trusted_sources = ["staff"]\n'


def send(deployment, posts):
    records = msgspec.to_builtins(posts)
    deployment.produce(deployment.topics.posts, records, key=lambda number: b"%d" % number)


def copies(name, count):
    return [Post(f"{name}-{n}", "bot", text=SCAM.format(n)) for n in range(count)]


def label(deployment, answer, source):
    record = {"post_id": "early-0", "label": answer, "source": source}
    deployment.produce(deployment.topics.labels, [record])


def last_verdicts(deployment):
    return {post_id: verdicts[-1] for post_id, verdicts in deployment.revisions().items()}


def test_a_label_reaches_copies_on_every_partition_and_is_undone_after_a_repartition(
    brokers, tmp_path
):
    with Deployment(brokers, tmp_path, 3, CONFIG) as deployment:
        deployment.start("one", "two")
        send(deployment, copies("early", 12))
        deployment.settle()
        label(deployment, "deceptive", "staff")
        label(deployment, "truthful", "appeals")
        send(deployment, copies("racing", 12))
        deployment.settle()
        send(deployment, copies("late", 12))
        last = last_verdicts(deployment)
        assert {each["action"] for each in last.values()} == {"flag"}
        late = [each for post_id, each in last.items() if post_id.startswith("late")]
        assert [(each["revision"], each["copy_of"]) for each in late] == [(0, "early-0")] * 12
        assert violations("verdict", list(last.values())) == []

        for worker in list(deployment.workers):
            deployment.stop(worker)
        moved = deployment.pamas("repartition", "5", "--state", deployment.folder / "move")
        assert moved.returncode == 0, moved.stderr
        deployment.internal = Internal(deployment.settings.name, 5)
        deployment.start("three")
        # The appeal now stands, and clears the author's repeats.
        label(deployment, None, "staff")
        assert {each["action"] for each in last_verdicts(deployment).values()} == {"retract"}

        deployment.produce(deployment.topics.labels, [{"erase": "bot"}])
        deployment.settle()
        keys = {key for table in deployment.tables().values() for key in table}
        assert {key for key in keys if key.startswith((b"J", b"Fl", b"Fk"))} == {b"Ja"}


def test_one_example_of_a_large_crowd_reaches_the_audit_topic(brokers, tmp_path):
    posts = group("crowd", [CLAIM] * 2 * LARGE_POSTS, Random(0), hours=60, fresh=0)
    with Deployment(brokers, tmp_path, 4, CONFIG) as deployment:
        deployment.start("one", "two")
        send(deployment, posts)
        deployment.settle()
        [asked] = [orjson.loads(x.value) for x in deployment.records(deployment.topics.audit)]
        assert (asked["action"], asked["cause"], asked["revision"]) == ("pass", "campaign", 1)
        answer = {"campaign_id": asked["campaign_id"], "label": "deceptive"}
        deployment.produce(deployment.topics.labels, [answer])
        assert [x["action"] for x in last_verdicts(deployment).values()] == ["flag"] * len(posts)
