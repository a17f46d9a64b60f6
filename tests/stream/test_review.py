"""Real workers and reviewers, with a scripted model server."""

import orjson
import pytest

from pamas import Post
from pamas.engine.decide.referrals import digest_of
from pamas.state.posts import TRANSCRIPTS
from pamas.state.store import partition_of
from tests.support.chat_server import HANG, LOADING, always, answer, chat_server
from tests.support.deployment import Deployment
from tests.support.reviews import review_section

pytestmark = pytest.mark.kafka


def posts(numbers):
    return [{"id": f"p{n}", "author_id": f"a{n}", "text": f"Kettle number {n}"} for n in numbers]


def post_for_partition(number):
    """Of the requests."""
    digests = {digest_of(Post(p["id"], text=p["text"])): p for p in posts(range(20))}
    return next(post for digest, post in digests.items() if partition_of(digest, 2) == number)


def share_between_two(deployment):
    pair = [deployment.launch_reviewer() for _ in range(2)]
    deployment.wait_until(
        lambda: all(each.metric("pamas_review_partitions") == 1 for each in pair),
        "the reviewers to share the partitions",
    )
    return pair


def wait_for_reviews(deployment, count):
    def reviews():
        verdicts = [orjson.loads(r.value) for r in deployment.records(deployment.topics.verdicts)]
        found = [verdict for verdict in verdicts if verdict["cause"] == "review"]
        return len(found) >= count and found

    return deployment.wait_until(reviews, f"{count} reviews")


def wait_for_outcome(deployment, outcome, count=1):
    deployment.wait_until(
        lambda: deployment.metric("pamas_reviews_total", outcome=outcome) >= count, outcome
    )


def test_the_budget_holds_across_reviewers_and_kill_9_and_a_full_queue_sheds(brokers, tmp_path):
    with chat_server() as server:
        # A debate that agrees at once takes three requests.
        section = review_section(server.url, method="debate", budget_requests=12, queue_posts=10)
        with Deployment(brokers, tmp_path, 2, section) as deployment:
            deployment.launch("disk")
            pair = share_between_two(deployment)
            # The last requests of the budget are under way when both are killed.
            server.script = lambda r: HANG if len(server.requests) > 6 else answer(r, True)
            deployment.produce(deployment.topics.posts, posts(range(40)))
            wait_for_outcome(deployment, "shed_full", 26)
            deployment.wait_until(lambda: len(server.requests) >= 8, "both to be in a request")
            for reviewer in pair:
                deployment.kill(reviewer)

            server.script = always(True)
            survivor = deployment.launch_reviewer()
            wait_for_outcome(deployment, "out_of_budget")
            assert 8 < len(server.requests) <= 12
            assert survivor.metric("pamas_review_budget_left", unit="requests") == 0
            assert 0 < survivor.metric("pamas_review_queued") <= 10
            assert deployment.stop(survivor) == 0


def test_reviews_outlast_an_outage_a_restart_and_a_repartition_but_not_erasure(brokers, tmp_path):
    secret = {"id": "secret-1", "author_id": "secret-author", "text": "secret words"}
    copies = [{"id": f"copy-{n}", "text": "The same advert"} for n in range(4)]
    with (
        chat_server(lambda _: LOADING) as server,
        Deployment(brokers, tmp_path, 2, review_section(server.url, attempts=1)) as deployment,
    ):
        topics, internal = deployment.topics, deployment.internal
        worker, reviewer = deployment.launch("disk"), deployment.launch_reviewer()
        deployment.wait_until(lambda: worker.metric("pamas_partitions") == 2, "the worker")
        deployment.produce(topics.posts, [secret, *copies[:3]])
        wait_for_outcome(deployment, "postponed_unavailable")
        assert reviewer.metric("pamas_review_spent_total") == 0

        server.script = lambda r: answer(r, True, reason="secret" if "secret" in r.user else "Ad")
        reviews = wait_for_reviews(deployment, 4)
        assert sum(each["review"]["copy_of"] is None for each in reviews) == 2
        deployment.produce(topics.labels, [{"post_id": "secret-1", "label": "truthful"}])
        wait_for_outcome(deployment, "learned")
        assert b"secret" in deployment.records(internal.review_experience)[-1].value

        assert [deployment.stop(reviewer), deployment.stop(worker)] == [0, 0]
        lines = reviewer.log.read_text().splitlines()
        assert all("secret" not in orjson.loads(line)["message"] for line in lines)
        assert deployment.pamas("repartition", "3", "--state", tmp_path / "disk").returncode == 0
        deployment.internal = type(internal)(internal.name, 3)
        assert "secret-1" in dict(
            TRANSCRIPTS.among(deployment.tables()[partition_of("secret-1", 3)])
        )

        asked = len(server.requests)
        deployment.launch("disk")
        share_between_two(deployment)
        deployment.produce(topics.posts, copies[3:])
        wait_for_reviews(deployment, 5)
        assert len(server.requests) == asked

        server.script = always(True)
        deployment.produce(topics.posts, [post_for_partition(0), post_for_partition(1)])
        wait_for_reviews(deployment, 7)
        # Each reviewer's decision-maker has the note that was learned before the restart.
        assert sum("secret" in request.user for request in server.requests[asked:]) == 2

        server.script, asked = lambda _: HANG, len(server.requests)
        deployment.produce(topics.posts, [secret | {"id": "secret-2", "text": "more secrets"}])
        deployment.wait_until(lambda: len(server.requests) > asked, "the next review")
        deployment.produce(topics.posts, [{"erase": "secret-author"}])
        wait_for_outcome(deployment, "erased")

        def mentions():
            kept = deployment.internal.state, internal.review_state, internal.review_experience
            latest = {(t, r.partition, r.key): r.value for t in kept for r in deployment.records(t)}
            return [
                place for place, value in latest.items() if value and b"secret" in place[2] + value
            ]

        deployment.wait_until(lambda: not mentions(), "the erasure", seconds=30)
