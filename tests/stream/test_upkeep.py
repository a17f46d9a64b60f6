"""Probes, logs, dead letters, limits and repartitioning."""

import json
import logging
import time
from collections import Counter

import orjson
import pytest
from aiokafka import TopicPartition

from pamas.engine.campaigns.tables import HEAD
from pamas.evaluation.synthetic import generate
from pamas.state.blocks import POSTS
from pamas.state.store import Store
from pamas.stream import topics
from pamas.stream.checkpoint import CHECKPOINT_KEY, Checkpoint
from pamas.stream.health import Health
from pamas.stream.logs import start_logging
from pamas.stream.topics import Internal


def test_liveness_fails_without_progress(monkeypatch):
    health, now = Health(stall_seconds=100), time.monotonic()
    monkeypatch.setattr(time, "monotonic", lambda: now + 201)
    assert not health.is_live
    health.beat()
    assert health.is_live


def test_a_crash_is_logged_as_json_without_the_data_behind_it(capsys, monkeypatch):
    monkeypatch.setattr(logging, "root", logging.RootLogger(logging.WARNING))
    start_logging(verbose=True)
    text = "a private post"
    try:
        int(text)
    except ValueError:
        logging.root.exception("crashed")
    line = capsys.readouterr().err
    assert json.loads(line)["exception"] == "ValueError"
    assert text not in line


@pytest.mark.kafka
def test_probes_follow_recovery_and_logs_are_json_without_post_text(deployment):
    worker = deployment.launch("disk")
    deployment.wait_until(lambda: worker.probe("live") == 200, "the probes to be served")
    assert (worker.probe("startup"), worker.probe("ready")) == (503, 503)
    deployment.wait_until_balanced()
    assert [worker.probe(path) for path in ("startup", "ready", "live")] == [200] * 3
    deployment.produce(deployment.topics.posts, [{"id": "p", "text": "private"}, b"private"])
    deployment.settle()
    assert deployment.stop(worker) == 0
    log = worker.log.read_text()
    assert {json.loads(line)["level"] for line in log.splitlines()} == {"info"}
    assert "private" not in log


@pytest.mark.kafka
def test_dead_letters_are_listed_and_replayed_once(deployment):
    def listed(*options):
        result = deployment.pamas("dead-letters", "list", "--json", *options)
        return [orjson.loads(line) for line in result.stdout.splitlines()]

    deployment.start("disk")
    [receipt] = deployment.produce(deployment.topics.posts, [b"\x1b[31m junk"])
    deployment.produce(deployment.topics.posts, [b""], key=lambda _: b"key")
    deployment.settle()
    [letter] = [each for each in listed() if each["value"]]
    assert (letter["value"], letter["offset"]) == ("\x1b[31m junk", str(receipt.offset))
    assert b"\x1b" not in deployment.pamas("dead-letters", "list").stdout

    assert b"Sent back: 1." in deployment.pamas("dead-letters", "replay").stderr
    deployment.settle()
    assert [each["value"] for each in listed()] == ["\x1b[31m junk"]
    assert len(listed("--all")) == 3


@pytest.mark.kafka
def test_expired_entries_leave_the_changelog_and_finished_hops_are_deleted(deployment):
    second = str(1 / 86_400)
    days = {f"PAMAS_RETENTION__{kind}_DAYS": second for kind in ("PASSED", "FLAGGED", "PROFILE")}
    deployment.launch("disk", **days)
    deployment.wait_until_balanced()
    deployment.produce(deployment.topics.posts, [post for post, _ in generate(50)])
    assert len(deployment.verdicts(50)) == 50

    def is_empty():
        kinds = {
            key[:1]
            for table in deployment.tables().values()
            for key in table.keys() - {HEAD.prefix}
        }
        return kinds <= {b"#", b"R"} and not deployment.records(deployment.internal.hops)

    deployment.wait_until(is_empty, "the tables and the hops to empty")


@pytest.mark.kafka
def test_a_disk_too_old_to_catch_up_is_rebuilt_and_lost_input_is_reported(deployment):
    posts = [post for post, _ in generate(300)]
    for disk, some in (("old", posts[:100]), ("other", posts[100:200])):
        [worker] = deployment.start(disk)
        deployment.produce(deployment.topics.posts, some, key=lambda number: b"%d" % number)
        deployment.settle()
        deployment.stop(worker)
    [path] = (deployment.folder / "old").rglob("*-0.db")
    store = Store.open(path)
    checkpoint = Checkpoint.of(store)
    checkpoint.saved_at -= topics.TOMBSTONE_SECONDS
    store.write({CHECKPOINT_KEY: checkpoint.encode(), b"Zmissed its tombstone": b"\xff" * 9})
    store.close()
    *_, last = deployment.produce(deployment.topics.posts, posts[200:], key=lambda _: b"one")
    lost = {TopicPartition(last.topic, last.partition): last.offset + 1}
    deployment.administer(lambda admin: topics.delete_before(admin, lost))

    [worker] = deployment.start("old")
    assert worker.metric("pamas_events_total", kind="record", outcome="expired") == 100
    assert deployment.stop(worker) == 0
    assert "too old to catch up" in worker.log.read_text()
    store = Store.open(path)
    assert store.read([b"Zmissed its tombstone"]) == [None]
    assert Checkpoint.of(store).lineage == checkpoint.lineage
    store.close()


@pytest.mark.kafka
def test_repartitioning_keeps_all_history_even_with_work_in_flight(deployment):
    def repartition(count):
        return deployment.pamas("repartition", str(count), "--state", deployment.folder / "move")

    feed = list(generate(3000))
    posts = [post for post, _ in feed]
    labels = [{"post_id": post["id"], "label": label, "source": "q"} for post, label in feed]
    [worker] = deployment.start("disk")
    deployment.produce(deployment.topics.posts, posts[:1000])
    deployment.produce(deployment.topics.labels, labels[:500])
    assert b"stop all workers first" in repartition(5).stderr
    deployment.produce(deployment.topics.posts, posts[1000:2000])
    deployment.stop(worker)

    # What an interrupted attempt leaves behind.
    unfinished = Internal(deployment.settings.name, 3)
    deployment.administer(
        lambda admin: topics.create_layout(admin, deployment.settings, unfinished)
    )
    assert b"repartition is unfinished" in deployment.pamas("run").stderr
    result = repartition(5)
    assert result.returncode == 0, result.stderr
    assert b"already has 5" in repartition(4).stderr

    deployment.internal = Internal(deployment.settings.name, 5)
    deployment.start("disk", "other-disk")
    deployment.produce(deployment.topics.posts, posts)
    deployment.produce(deployment.topics.labels, labels[:1000])
    revisions = deployment.revisions()
    assert Counter(v["revision"] for each in revisions.values() for v in each)[0] == len(posts)
    assert all(revisions[each["post_id"]][-1]["verdict"] == each["label"] for each in labels[:1000])
    assert revisions[posts[-1]["id"]][0]["calibrated"]
    assert deployment.posts_counted() == Counter(post["author_id"] for post in posts)
    assert b"removed: 1,000" in deployment.pamas("labels", "revoke", "q").stderr
    revisions, tables = deployment.revisions(), deployment.tables().values()
    alone = [revisions[i] for each in tables for i, x in POSTS.among(each) if not x.case.membership]
    assert len(alone) > len(posts) / 2
    by_model = [each for each in alone if "copy_of" not in each[0]]
    assert all(each[0]["verdict"] == each[-1]["verdict"] for each in by_model)
    assert not [each for each in alone if each[-1]["action"] == "flag" and "copy_of" in each[-1]]
