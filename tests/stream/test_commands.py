"""`pamas send`, `watch` and `run` as a user meets them."""

import asyncio
import signal
import subprocess
import time
from collections import Counter

import orjson
import pytest

from pamas.records import CampaignLabel, Delete, Edit, Erase, Label, Post
from pamas.stream.admin.client import send
from pamas.stream.topics import create_public_topics
from tests.support.broker import free_port
from tests.support.deployment import ENVIRONMENT, PAMAS


def lines(*events):
    return b"".join(orjson.dumps(event) + b"\n" for event in events)


def pamas(*arguments, folder, **variables):
    return subprocess.run(
        [*PAMAS, *arguments],
        input=lines({"id": "p1"}).decode(),
        capture_output=True,
        text=True,
        cwd=folder,
        env=ENVIRONMENT | variables,
        timeout=120,
        check=False,
    )


@pytest.mark.kafka
def test_send_puts_each_line_on_its_topic_unchanged_and_reports_bad_ones(deployment, tmp_path):
    post, anonymous = b'{"id": "p1",  "author_id": "a1", "own": 1}', b'{"id": "p2"}'
    label = b'{"post_id": "p1", "label": "deceptive"}'
    feed = tmp_path / "feed.jsonl"
    feed.write_bytes(b"\n".join([post, b"not JSON", label, anonymous]))
    result = deployment.pamas("send", feed)

    assert result.returncode == 1
    assert f"{feed}:2: " in result.stderr.decode()
    assert f"2 to {deployment.topics.posts}" in result.stderr.decode()
    posts, labels = map(deployment.records, (deployment.topics.posts, deployment.topics.labels))
    assert {r.key: r.value for r in posts} == {b"a1": post, b"p2": anonymous}
    assert {r.key: r.value for r in labels} == {b"p1": label}


@pytest.mark.kafka
def test_ctrl_c_ends_a_send_that_is_waiting_for_its_input(deployment):
    deployment.administer(lambda admin: create_public_topics(admin, deployment.settings))
    command = [*PAMAS, "send", "-", "--config", deployment.config]
    with subprocess.Popen(
        command, stdin=subprocess.PIPE, stderr=subprocess.PIPE, env=ENVIRONMENT
    ) as sender:
        sender.stdin.write(lines({"id": "p1"}))
        sender.stdin.flush()
        deployment.wait_until(lambda: deployment.records(deployment.topics.posts), "the post")
        sender.send_signal(signal.SIGINT)
        assert sender.wait(20) == -signal.SIGINT
        assert sender.stderr.read() == b""


@pytest.mark.kafka
def test_a_pause_in_the_input_does_not_let_send_exceed_its_rate(deployment):
    def blocks():
        time.sleep(0.6)
        yield [([Post("p")], b'{"id": "p"}')] * 11

    asyncio.run(send(deployment.settings, blocks(), rate=20))
    milliseconds = [record.timestamp for record in deployment.records(deployment.topics.posts)]
    assert max(milliseconds) - min(milliseconds) >= 400


@pytest.mark.kafka
def test_watch_shows_the_verdicts_on_what_send_sent(running):
    feed = lines(
        {"id": "spam\x1b[2J", "author_id": "a1"},
        {"post_id": "spam\x1b[2J", "label": "deceptive"},
        {"id": "plain"},
    )
    assert running.pamas("send", "--rate", "50", "-", stdin=feed).returncode == 0
    verdicts = [verdict for each in running.revisions().values() for verdict in each]
    actions = [verdict["action"].upper() for verdict in verdicts if verdict["action"] != "pass"]

    readable = running.pamas("watch", "--limit", str(len(actions)))
    assert readable.returncode == 0
    shown = readable.stdout.decode().splitlines()
    assert sorted(line.split()[0] for line in shown) == sorted(actions)
    assert any("spam\\x1b[2J by a1" in line for line in shown)

    everything = running.pamas("watch", "--all", "--as", "json", "--limit", str(len(verdicts)))
    printed = [orjson.loads(line) for line in everything.stdout.splitlines()]
    assert {v["id"]: v for v in printed} == {v["id"]: v for v in verdicts}


@pytest.mark.kafka
def test_a_topic_that_cannot_be_created_is_named_in_one_line(deployment, tmp_path):
    result = pamas(
        "send", "-", "--config", deployment.config, folder=tmp_path, PAMAS_REPLICATION="99"
    )
    assert result.returncode == 2
    [line] = result.stderr.splitlines()
    assert f"cannot create the topic {deployment.settings.name}" in line


@pytest.mark.parametrize("command", [["run"], ["send", "-"], ["watch"]], ids=lambda c: c[0])
def test_an_unreachable_broker_is_reported_in_one_line(command, tmp_path):
    address = f"127.0.0.1:{free_port()}"
    result = pamas(*command, "--brokers", address, folder=tmp_path)
    assert result.returncode == 2
    [line] = result.stderr.splitlines()
    assert f"cannot reach Kafka at {address}" in line


def test_watching_everything_needs_the_verdicts_topic(tmp_path):
    result = pamas("watch", "--all", "--brokers", f"127.0.0.1:{free_port()}", folder=tmp_path)
    assert result.returncode == 2
    assert "topics.verdicts" in result.stderr


@pytest.mark.kafka
def test_send_keys_an_authors_events_alike_and_passes_on_records_with_none(deployment):
    post = Post("p1", "a1", alias="7")
    events = [post, Edit(Post("p1"), 0), Delete("7", by_alias=True), Erase("a1")]
    block = [([event], b"mine") for event in events]
    block += [([], b"like"), ([Delete("at://did:plc:b/app.bsky.feed.post/1")], b"address")]
    block += [([Label("p1", None)], b"label"), ([CampaignLabel("c1", None)], b"whole")]
    asyncio.run(send(deployment.settings, iter([block]), rate=None))
    posts, labels = map(deployment.records, (deployment.topics.posts, deployment.topics.labels))
    assert Counter((r.key, r.value) for r in posts) == {
        (b"a1", b"mine"): 4,
        (None, b"like"): 1,
        (b"did:plc:b", b"address"): 1,
    }
    assert sorted((r.key, r.value) for r in labels) == [(b"c1", b"whole"), (b"p1", b"label")]
