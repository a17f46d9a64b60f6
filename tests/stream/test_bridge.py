"""`pamas bridge jetstream`, against a local server."""

import subprocess
import threading
from contextlib import contextmanager, suppress
from urllib.parse import parse_qs, urlsplit

import orjson
import pytest
from aiokafka.admin import NewTopic
from websockets.exceptions import ConnectionClosed
from websockets.sync.server import serve

from pamas.errors import PamasError
from pamas.stream.services.bridge import Endpoint
from pamas.stream.topics import create_cursor_topic, create_public_topics, topic_config
from tests.support.deployment import ENVIRONMENT, PAMAS

V1, V2 = "/subscribe", "/xrpc/network.bsky.jetstream.subscribeEvents"
START, STEP = 1_772_366_400_000_000, 10_000_000


def event(path, number):
    did = f"did:plc:{number % 3}"
    if path == V1:
        return orjson.dumps({"did": did, "time_us": START + number * STEP, "kind": "commit"})
    return orjson.dumps({"$type": "message", "payload": {"did": did, "seq": number}})


class Jetstream:
    """Events 1 to `published` have happened. A client with no cursor gets only later ones."""

    def __init__(self, path):
        self.path, self.published, self.queries = path, 0, []
        self.drop_after, self.refusals, self.first_frames = None, [], []

    def refuse(self, socket, _):
        return socket.respond(*self.refusals.pop(0)) if self.refusals else None

    def handle(self, socket):
        query, number = parse_qs(urlsplit(socket.request.path).query), self.published + 1
        if "cursor" in query:
            number = int(query["cursor"][0])
            number = -((START - number) // STEP) if self.path == V1 else number
        self.queries.append(query)
        with suppress(ConnectionClosed):
            while self.first_frames:
                socket.send(self.first_frames.pop(0))
            while True:
                while number <= self.published:
                    socket.send(event(self.path, number), text=True)
                    if number == self.drop_after:
                        self.drop_after = None
                        socket.close_socket()
                    number += 1
                with suppress(TimeoutError):
                    socket.recv(timeout=0.02)


@contextmanager
def jetstream(path):
    feed = Jetstream(path)
    with serve(feed.handle, "127.0.0.1", 0, process_request=feed.refuse) as server:
        threading.Thread(target=server.serve_forever, daemon=True).start()
        feed.url = f"ws://127.0.0.1:{server.socket.getsockname()[1]}{path}"
        yield feed


@contextmanager
def bridge(deployment, feed, *options):
    command = [*PAMAS, "bridge", "jetstream", feed.url, "--config", deployment.config, *options]
    variables = ENVIRONMENT | {"no_proxy": "*"}
    with subprocess.Popen(command, stderr=subprocess.PIPE, env=variables) as process:
        try:
            yield process
        finally:
            process.kill()


@pytest.fixture
def cursors(deployment):
    deployment.administer(lambda admin: create_public_topics(admin, deployment.settings))
    return deployment.administer(lambda admin: create_cursor_topic(admin, deployment.settings))


@pytest.mark.kafka
@pytest.mark.parametrize(("path", "wanted"), [(V1, "wantedCollections"), (V2, "collections")])
def test_no_event_is_lost_to_a_dropped_connection_a_kill_or_a_stop(
    deployment, cursors, path, wanted
):
    def wait_for(last):
        def copied():
            return {record.value for record in deployment.records(deployment.topics.posts)}

        deployment.wait_until(lambda: event(path, last) in copied(), f"event {last}", seconds=60)

    with jetstream(path) as feed:
        with bridge(deployment, feed):
            deployment.wait_until(lambda: feed.queries, "a connection", seconds=60)
            feed.drop_after, feed.refusals = 10, [(503, "busy")]
            feed.published = 20
            wait_for(20)
        feed.published = 40
        with bridge(deployment, feed) as process:
            wait_for(40)
            process.terminate()
            assert process.wait(30) == 0
        feed.published = 60
        with bridge(deployment, feed):
            wait_for(60)

    records = deployment.records(deployment.topics.posts)
    expected = {(b"did:plc:%d" % (n % 3), event(path, n)) for n in range(1, 61)}
    assert {(record.key, record.value) for record in records} == expected
    assert [record.value for record in records].count(event(path, 39)) == 1
    assert [query[wanted] for query in feed.queries] == [["app.bsky.feed.post"]] * 4
    config = deployment.administer(lambda admin: topic_config(admin, cursors))
    assert config["cleanup.policy"] == "compact"


@pytest.mark.kafka
def test_the_cursor_does_not_pass_a_record_that_kafka_refused(deployment):
    small = NewTopic(deployment.topics.posts, 1, 1, topic_configs={"max.message.bytes": "80"})
    deployment.administer(lambda admin: admin.create_topics([small]))
    with jetstream(V2) as feed:
        feed.url, feed.published = f"{feed.url}?cursor=1", 3
        with bridge(deployment, feed) as process:
            assert process.wait(60) == 2
            assert b"MessageSizeTooLarge" in process.stderr.read()
    assert deployment.records(f"{deployment.settings.name}-cursors") == []


@pytest.mark.kafka
def test_odd_frames_are_survived_but_a_cursor_that_is_too_old_is_not(deployment, cursors):
    notice = {"payload": {"$type": "network.bsky#info", "name": "OutdatedCursor"}}
    with jetstream(V2) as feed:
        feed.url, feed.published = f"{feed.url}?cursor=1&key=secret", 1
        feed.first_frames = [orjson.dumps(notice), b"x" * 2_000_000, b"not JSON"]
        with bridge(deployment, feed) as process:
            deployment.wait_until(lambda: deployment.records(cursors), "a cursor", seconds=60)
            feed.drop_after, feed.refusals = 2, [(400, "CursorTooOld")]
            feed.published = 2
            assert process.wait(60) == 2
            log = process.stderr.read().decode()
    copied = {record.value for record in deployment.records(deployment.topics.posts)}
    assert copied - {event(V2, 2)} == {b"not JSON", event(V2, 1)}
    assert "OutdatedCursor" in log
    assert "--from-now skips the gap" in log
    assert "secret" not in log


@pytest.mark.parametrize("url", ["example.org", "https://example.org/subscribe", "wss://host"])
def test_an_incomplete_address_is_refused(url):
    with pytest.raises(PamasError, match="give a whole address"):
        Endpoint(url)
