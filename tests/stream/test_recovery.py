"""Workers that stop, die, freeze and join while the feed runs."""

import signal
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from itertools import islice
from threading import Event

import pytest

from pamas.evaluation.synthetic import generate
from pamas.stream.topics import partition_counts
from tests.support.broker import freeze

pytestmark = pytest.mark.kafka


@contextmanager
def feed_that_must_count_once(deployment):
    """Send posts, resends and labels throughout the block; then check what became of them."""
    feed, sent, enough = generate(10**9), [], Event()

    def keep_sending():
        while not enough.wait(0.1):
            fresh = list(islice(feed, 30))
            deployment.produce(deployment.topics.posts, [post for post, _ in sent[:2] + fresh])
            labels = [{"post_id": post["id"], "label": label} for post, label in fresh[::10]]
            deployment.produce(deployment.topics.labels, labels)
            sent.extend(fresh)

    with ThreadPoolExecutor(1) as pool:
        sending = pool.submit(keep_sending)
        try:
            wait_for_more_verdicts(deployment)
            yield
            wait_for_more_verdicts(deployment)
        finally:
            enough.set()
        sending.result()

    revisions = deployment.revisions()
    assert revisions.keys() == {post["id"] for post, _ in sent}
    for verdicts in revisions.values():
        assert [verdict["revision"] for verdict in verdicts] == list(range(len(verdicts)))
    for post, label in sent[::10]:
        assert revisions[post["id"]][-1]["verdict"] == label
    assert deployment.posts_counted() == Counter(post["author_id"] for post, _ in sent)
    # The model lives on too: a worker that had lost it would start again from an early version.
    latest = max(verdicts[0]["model_version"] for verdicts in revisions.values())
    assert all(worker.metric("pamas_model_version") >= latest > 0 for worker in deployment.workers)


def wait_for_more_verdicts(deployment):
    before = {worker: worker.metric("pamas_verdicts_total") for worker in deployment.workers}
    deployment.wait_until(
        lambda: all(w.metric("pamas_verdicts_total") > n + 100 for w, n in before.items()),
        "every worker to give verdicts",
    )


def failure_of(deployment, worker):
    """The last words of a worker that gives up."""
    assert worker.process.wait(60) == 2
    deployment.kill(worker)
    log = worker.log.read_text()
    assert "Traceback" not in log
    return log.splitlines()[-1]


def test_after_kill_9_with_the_disk_wiped_or_kept_nothing_is_lost_or_counted_twice(deployment):
    [worker] = deployment.start("disk")
    with feed_that_must_count_once(deployment):
        # The second kill strikes a disk whose state has just been recovered from Kafka.
        for disk in ("wiped-disk", "wiped-disk"):
            deployment.kill(worker)
            [worker] = deployment.start(disk)
            wait_for_more_verdicts(deployment)


def test_a_worker_joins_mid_feed_and_leaves_on_sigterm_with_0_and_all_counts_once(deployment):
    [first] = deployment.start("disk")
    with feed_that_must_count_once(deployment):
        deployment.start("disk")  # as on one machine with the default settings
        wait_for_more_verdicts(deployment)
        assert deployment.stop(first) == 0
        deployment.wait_until_balanced()
    assert "Traceback" not in first.log.read_text()


def test_a_worker_that_wakes_after_losing_its_partitions_counts_nothing_twice(deployment):
    sleeper, other = deployment.start("disk", "other-disk")
    with feed_that_must_count_once(deployment):
        freeze(sleeper.process)
        deployment.wait_until(lambda: other.metric("pamas_partitions") == 2, "the takeover")
        asleep = len(sleeper.log.read_text())
        sleeper.process.send_signal(signal.SIGCONT)
        # It is shut out and restarts if it writes before it hears of the takeover.
        deployment.wait_until(
            lambda: "working on" in sleeper.log.read_text()[asleep:], "the sleeper to rejoin"
        )
        deployment.wait_until_balanced()


def test_sigterm_during_start_up_exits_with_0(deployment):
    worker = deployment.launch("disk")
    deployment.wait_until(lambda: "metrics at" in worker.log.read_text(), "the first log line")
    assert deployment.stop(worker) == 0


def test_a_disk_that_outlived_its_topics_is_refused(deployment):
    [worker] = deployment.start("disk")
    deployment.produce(deployment.topics.posts, [post for post, _ in generate(100)])
    deployment.settle()
    deployment.stop(worker)
    topics = [deployment.internal.state, deployment.internal.hops]
    deployment.administer(lambda admin: admin.delete_topics(topics))
    deployment.wait_until(
        lambda: not deployment.administer(lambda admin: partition_counts(admin, topics)),
        "the topics to go",
    )
    assert str(deployment.folder / "disk") in failure_of(deployment, deployment.launch("disk"))
