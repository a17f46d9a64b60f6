from collections import Counter

import orjson
import pytest

from pamas.evaluation.synthetic import generate
from pamas.stream.topics import Internal
from tests.support.deployment import Deployment


@pytest.mark.kafka
def test_each_day_has_its_decisions_through_a_crash_and_a_repartition(brokers, tmp_path):
    posts = [post for post, _ in generate(2300)]
    days = {post["id"]: post["created_at"][:10] for post in posts}
    with Deployment(brokers, tmp_path, 2, "cut.decisions_per_day = 100\n") as deployment:

        def send(first, last):
            for start in range(first, last, 200):
                deployment.produce(deployment.topics.posts, posts[start : min(start + 200, last)])
                deployment.settle()

        doomed, survivor = deployment.start("one", "two")
        send(0, 400)
        deployment.produce(deployment.topics.posts, posts[400:600])
        deployment.kill(doomed)
        send(600, 1100)
        deployment.stop(survivor)
        moved = deployment.pamas("repartition", "4", "--state", tmp_path / "move")
        assert moved.returncode == 0, moved.stderr
        deployment.internal = Internal(deployment.settings.name, 4)
        deployment.start("one")
        send(1100, 2300)
        queues = deployment.topics.flagged, deployment.topics.audit
        shown = [orjson.loads(x.value) for topic in queues for x in deployment.records(topic)]
    counts = Counter(days[each["post_id"]] for each in shown if not each["revision"])
    assert [counts[day] for day in sorted(counts)[:3]] == pytest.approx([100] * 3, rel=0.2)
