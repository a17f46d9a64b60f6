import shutil

import msgspec
import orjson
import pytest

from pamas.engine.campaigns.sketches import digests
from pamas.engine.campaigns.tables import CAMPAIGN_KEY
from pamas.state.store import partition_of
from pamas.stream.topics import Internal
from tests.support.campaigns import chatter, close_campaign
from tests.support.deployment import Deployment
from tests.support.schemas import violations
from tests.support.stored import holding

pytestmark = pytest.mark.kafka

PLOT = close_campaign()


def send(deployment, posts):
    records = msgspec.to_builtins(posts)
    deployment.produce(deployment.topics.posts, records, key=lambda number: b"%d" % number)


def campaigns(deployment, *arguments):
    result = deployment.pamas("campaigns", *arguments)
    assert result.returncode == 0, result.stderr
    return [orjson.loads(line) for line in result.stdout.splitlines()]


def stories(deployment):
    """For each planted post, the action and cause of its revisions, as they were published."""
    revisions = deployment.revisions()
    for verdicts in revisions.values():
        assert [verdict["revision"] for verdict in verdicts] == list(range(len(verdicts)))
    return {
        post_id: [(verdict["action"], verdict["cause"]) for verdict in verdicts[1:]]
        for post_id, verdicts in revisions.items()
        if post_id.startswith("plot")
    }


def published(deployment):
    """The one campaign's items."""
    records = deployment.records(deployment.topics.campaigns)
    items = [orjson.loads(record.value) for record in records]
    assert {record.key.decode() for record in records} == {items[0]["campaign_id"]}
    assert [item["revision"] for item in items] == list(range(len(items)))
    assert violations("campaign", items) == []
    return items


def everyone(*story):
    return {post.id: [("flag", "campaign"), *story] for post in PLOT}


def test_two_workers_find_a_campaign_and_one_label_decides_all_its_posts(brokers, tmp_path):
    # The command's labels must be read even where the feed's own have other names.
    with Deployment(brokers, tmp_path, 4, 'labels.label = "outcome"') as deployment:
        workers = deployment.start("one", "two")
        send(deployment, [*chatter(100), *PLOT[:2]])
        early = deployment.revisions()
        assert [v["action"] for post in PLOT[:2] for v in early[post.id]] == ["pass", "pass"]
        send(deployment, PLOT[2:])
        assert stories(deployment) == everyone()
        assert all(worker.metric("pamas_events_total", kind="revision") for worker in workers)
        assert deployment.metric("pamas_events_total", kind="campaign", outcome="suspected") == 1
        name = published(deployment)[-1]["campaign_id"]
        flags = deployment.revisions(deployment.topics.flagged)
        assert {flags[post.id][-1]["campaign_id"] for post in PLOT} == {name}

        [shown] = campaigns(deployment, "show", name, "--limit", "50", "--json")
        assert (shown["status"], shown["posts"]) == ("suspected", 50)
        assert {x["post_id"]: x["text"] for x in shown["members"]} == {x.id: x.text for x in PLOT}
        assert deployment.pamas("campaigns", "label", "c0", "truthful").returncode == 2

        campaigns(deployment, "label", name, "truthful", "--source", "desk")
        assert stories(deployment) == everyone(("retract", "campaign"))
        item = published(deployment)[-1]
        assert item["status"] == "truthful"
        assert [r.key.decode() for r in deployment.records(deployment.topics.labels)] == [name]

        deployment.produce(deployment.topics.labels, [item, item | {"label": "deceptive"}])
        assert stories(deployment) == everyone(("retract", "campaign"), ("flag", "campaign"))
        assert published(deployment)[-1]["status"] == "deceptive"
        [letter] = deployment.records(deployment.topics.dead_letters)
        assert b"this is a campaign" in dict(letter.headers)["cause"]


def test_a_sole_worker_tells_members_that_came_in_the_same_round(brokers, tmp_path):
    with Deployment(brokers, tmp_path, 6) as deployment:
        deployment.start("disk")
        send(deployment, PLOT)
        assert stories(deployment) == everyone()


def test_a_campaign_outlives_a_lost_disk_a_repartition_and_an_erasure(deployment):
    workers = deployment.start("one", "two")
    send(deployment, [*chatter(100), *PLOT[:15]])
    deployment.wait_until(lambda: deployment.records(deployment.topics.campaigns), "the campaign")
    [victim] = [each for each in workers if partition_of(CAMPAIGN_KEY, 2) in each.partitions()]
    send(deployment, PLOT[15:30])
    deployment.kill(victim)
    shutil.rmtree(deployment.folder / ("one", "two")[workers.index(victim)])
    send(deployment, PLOT[:40])
    assert stories(deployment) == dict(list(everyone().items())[:40])

    deployment.stop(*deployment.workers)
    moved = deployment.pamas("repartition", "5", "--state", deployment.folder / "move")
    assert moved.returncode == 0, moved.stderr
    deployment.internal = Internal(deployment.settings.name, 5)
    deployment.start("three")
    send(deployment, PLOT)
    assert stories(deployment) == everyone()
    [item] = campaigns(deployment, "--json")
    assert (item["campaign_id"], item["posts"]) == (published(deployment)[0]["campaign_id"], 50)

    def traces():
        tables = deployment.tables().values()
        names = gone.id.encode(), gone.author_id.encode(), digests([gone.author_id]).tobytes()
        return [any(holding(name, entries) for entries in tables) for name in names]

    gone = PLOT[0]
    assert traces() == [True] * 3
    deployment.produce(deployment.topics.labels, [{"erase": gone.author_id}])
    deployment.settle()
    assert traces() == [False] * 3
    deployment.produce(deployment.topics.labels, [item | {"label": "truthful"}])
    erased = {gone.id: everyone(("retract", "erase"))[gone.id]}
    assert stories(deployment) == everyone(("retract", "campaign")) | erased
    assert gone.id not in published(deployment)[-1]["examples"]
