"""What any release's workers left in Kafka must be taken up by this one's."""

import asyncio

import orjson
import pytest
from aiokafka import AIOKafkaProducer

from tests.formats import internals
from tests.formats.cluster import NAME, PARTITIONS, Cluster
from tests.formats.recordings import assert_kept, recording, releases_with
from tests.support.chat_server import chat_server
from tests.support.deployment import Deployment
from tests.support.reviews import review_section

# The action of any other revision follows from what was stored.
_JUDGED_ANEW = "post", "edit"


@pytest.fixture(params=releases_with("kafka"))
def release(request):
    return request.param


@pytest.fixture
def folder(release):
    return recording(release, "folder")


@pytest.fixture
def recorded(release, folder):
    """With the folder's models put back in their topic."""
    recorded, topic = recording(release, "kafka"), f"{NAME}-model"
    models = [(k, v, 0) for k, v in folder["entries"].items() if k.startswith(b"model/")]
    return recorded | {
        "topics": recorded["topics"] | {topic: [models + recorded["topics"][topic][0]]}
    }


@pytest.fixture
def cluster(recorded, tmp_path):
    with Cluster(tmp_path, recorded["config"], recorded["topics"], recorded["now"]) as cluster:
        yield cluster


def assert_the_same_outcome(recorded, verdicts):
    def judged(some):
        return sorted((x["post_id"], x["cause"]) for x in some if x["cause"] in _JUDGED_ANEW)

    def revised(some):
        return {x["post_id"]: (x["cause"], x["action"]) for x in some if x["post_id"] not in anew}

    anew = dict(judged(recorded["verdicts"]))
    assert judged(verdicts) == judged(recorded["verdicts"])
    assert revised(verdicts) == revised(recorded["verdicts"])


def test_unread_hops_give_their_verdicts_once(recorded, cluster):
    cluster.settle()
    assert_the_same_outcome(recorded, cluster.verdicts())


def test_posts_between_stages_get_the_features_and_labels_that_they_would_have(recorded, cluster):
    cluster.settle()
    assert_kept(recorded["posts"], cluster.explain(list(recorded["posts"])))
    for reply in cluster.explain(recorded["erased"]).values():
        assert "was erased" in reply["error"]


def test_unread_commands_are_answered(folder, cluster):
    cluster.settle()
    replies = cluster.replies()
    assert_kept(folder["posts"]["edited"], replies["explain"])
    assert {each["source"] for each in replies["sources"]["sources"]} >= {"queue", "troll", "bot"}
    assert replies["campaigns"]["total"] >= 2
    assert "error" not in replies["forget"]
    [bot] = [each for each in folder["sources"] if each["source"] == "bot"]
    assert replies["revoke"]["removed"] == bot["learned"]
    # Its first piece had been stored, and its second had not been read.
    assert replies["import"]["model_version"] > folder["versions"][-1]["version"]


def test_labels_on_their_way_reach_the_trainer(folder, cluster):
    cluster.settle()
    [reply] = cluster.ask(internals.ListSources(cluster.now, "now"))
    then, now = ({x["source"]: x["learned"] for x in r["sources"]} for r in (folder, reply))
    assert now["appeals"] == then["appeals"] + 4
    assert now[None] == then[None] + 1


def test_the_checkpoints_totals_go_on(recorded, cluster):
    def posts(totals):
        return sum(each.get(f"verdict/{x}", 0) for each in totals for x in ("pass", "flag"))

    cluster.settle()
    judged = sum(each["cause"] == "post" for each in recorded["verdicts"])
    assert posts([x.totals for x in cluster.checkpoints]) == posts(recorded["totals"]) + judged


def test_entries_are_still_on_the_partitions_that_they_belong_on(cluster):
    for number in range(PARTITIONS):
        keys = [
            key for key in cluster.compacted(cluster.internal.state, number) if key[:1].isupper()
        ]
        assert keys
        assert not [key for key in keys if number not in internals.homes_of(key, PARTITIONS)]


def test_reviewers_read_the_unread_requests(recorded, cluster):
    states = [cluster.reviewer(number) for number in range(PARTITIONS)]
    waiting = {x.post_id: internals.brief_of(x) for s in states for x in s.queue.requests.values()}
    assert {"waiting-2", "hop-7", "fetched"} <= waiting.keys()
    assert "waiting-0" not in waiting
    for post_id in ("waiting-2", "fetched"):
        assert_kept(recorded["posts"][post_id]["features"], waiting[post_id].features, 1e-3)
    lessons = states[0].memory.lessons
    assert internals.brief_of(lessons["reviewed-3"]).post.id == "reviewed-3"
    assert "reviewed-1" not in lessons


def test_an_unread_request_for_images_can_be_answered(recorded, folder, cluster):
    requests = map(
        internals.read_request_for_images, cluster.values(cluster.internal.image_requests)
    )
    [request] = [each for each in requests if each.post_id == "unfetched"]
    assert request.image_references == ("a.png",)
    answer = internals.answer_to(request, [recorded["image_hash"]])
    cluster.send(hops=[(internals.Stage.CAMPAIGN, internals.CAMPAIGN_KEY, answer)])
    cluster.settle()
    campaign_id = cluster.explain(["unfetched"])["unfetched"]["campaign_id"]
    assert campaign_id == folder["posts"]["meme-9"]["campaign_id"]


def restore(deployment, topics):
    """Under the deployment's own name, which checkpoints hold too. Image requests are too old."""
    settings = deployment.settings

    async def fill(admin):
        await internals.create_public_topics(admin, settings)
        await internals.create_internal_topics(admin, settings)
        async with AIOKafkaProducer(bootstrap_servers=settings.brokers) as producer:
            for name in topics.keys() - {f"{NAME}-image-requests"}:
                for number, records in enumerate(topics[name]):
                    topic = name.replace(NAME, settings.name)
                    sent = [
                        await producer.send(topic, renamed(key, value), key, number)
                        for key, value, _ in records
                    ]
                    await asyncio.gather(*sent)

    def renamed(key, value):
        is_checkpoint = key == b"#checkpoint"
        return value.replace(NAME.encode(), settings.name.encode()) if is_checkpoint else value

    deployment.administer(fill)


@pytest.mark.kafka
def test_a_worker_and_a_reviewer_take_up_the_topics(recorded, folder, brokers, tmp_path):
    def explained(post_id):
        result = deployment.pamas("explain", post_id, "--json")
        assert result.returncode == 0, result.stderr
        return orjson.loads(result.stdout)

    def published():
        return [orjson.loads(each.value) for each in deployment.records(deployment.topics.verdicts)]

    def reviewed():
        return {each["post_id"] for each in published() if each["cause"] == "review"}

    with (
        chat_server() as server,
        Deployment(
            brokers, tmp_path, PARTITIONS, folder["config"] + review_section(server.url)
        ) as deployment,
    ):
        restore(deployment, recorded["topics"])
        [worker] = deployment.start("disk")
        deployment.settle()
        assert_the_same_outcome(recorded, published())

        # On a new disk, so that whatever the first worker rewrote has to be in the changelog.
        assert deployment.stop(worker) == 0
        deployment.start("another")
        assert_kept(recorded["posts"]["hop-3"], explained("hop-3"))
        assert_kept(folder["posts"]["regular-1"], explained("regular-1"))

        deployment.launch_reviewer()
        deployment.wait_until(lambda: {"waiting-2", "hop-7"} <= reviewed(), "the reviews")
