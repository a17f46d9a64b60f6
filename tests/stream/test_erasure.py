import orjson
import pytest
from aiokafka.admin import NewTopic

from pamas.agents.versions.codec import import_model
from pamas.evaluation.synthetic import generate
from pamas.state.examples import EXAMPLES
from pamas.state.posts import decode_post
from tests.support.stored import holding

pytestmark = pytest.mark.kafka


def test_after_erasure_no_table_or_compacted_topic_holds_the_author(deployment):
    topics = deployment.topics
    compacted = [NewTopic(topics.flagged, 2, 1, topic_configs={"cleanup.policy": "compact"})]
    deployment.administer(lambda admin: admin.create_topics(compacted))
    deployment.start("one", "two")
    feed = list(generate(200))
    for post, _ in feed[::5]:
        post |= {"id": f"secret-{post['id']}", "author_id": "secret-author", "text": "secret words"}
    deployment.produce(topics.posts, [post for post, _ in feed])
    labels = [{"post_id": post["id"], "label": label, "source": "queue"} for post, label in feed]
    deployment.produce(topics.labels, labels)
    deployment.settle()
    flags = {r.key for r in deployment.records(topics.flagged) if b"secret" in r.key}
    assert flags

    assert deployment.pamas("erase", "secret-author").returncode == 0
    deployment.wait_until(
        lambda: deployment.metric("pamas_events_total", outcome="refitted"), "the refit"
    )
    deployment.settle()
    for table in deployment.tables().values():
        assert not holding(b"secret", table)
    latest = {record.key: record.value for record in deployment.records(topics.flagged)}
    assert {latest[key] for key in flags} == {None}
    assert not any(b"secret" in value for value in latest.values() if value)
    last = {r.key: orjson.loads(r.value) for r in deployment.records(topics.verdicts)}
    assert {last[key]["action"] for key in flags} == {"retract"}

    deployment.pamas("model", "export", file := deployment.folder / "model.pamas")
    assert b"secret" not in file.read_bytes()
    assert import_model(file.read_bytes()).journal.labels == 160


def test_posts_that_are_read_after_their_authors_later_erasure_are_skipped(deployment):
    deployment.pamas("send", "-", stdin=b'{"id": "other"}')
    deployment.produce(
        deployment.topics.posts,
        [{"id": f"p{n}", "author_id": "ann"} for n in range(50)],
        key=lambda n: b"%d" % n,
    )
    deployment.produce(deployment.topics.posts, [{"erase": "ann"}])
    deployment.start("disk")
    deployment.settle()
    deployment.produce(deployment.topics.posts, [{"id": "afresh", "author_id": "ann"}])
    deployment.settle()
    assert deployment.metric("pamas_events_total", kind="post", outcome="erased") >= 50
    assert not [key for table in deployment.tables().values() for key in table if key[:2] == b"Pp"]
    assert deployment.posts_counted().get("ann") == 1
    assert "afresh" in deployment.revisions()


def test_in_a_backlog_labels_meet_their_own_wording_and_erasure_takes_edits_too(deployment):
    def edit(post_id, text):
        return {"id": post_id, "edited_at": 1e9, "text": text, "author_id": post_id}

    def label(post_id, label):
        return {"post_id": post_id, "label": label}

    deployment.pamas("send", "-", stdin=b'{"id": "other"}')
    records = [{"id": name, "author_id": name, "text": "plain"} for name in ("a", "b", "secret")]
    records += [
        label("a", "truthful"),
        edit("a", "spam"),
        edit("b", "spam"),
        label("b", "deceptive"),
    ]
    records += [edit("secret", "secret words"), {"erase": "secret"}]
    deployment.produce(deployment.topics.posts, records, key=lambda _: b"one")
    deployment.start("disk")
    deployment.settle()
    entries = {key: value for table in deployment.tables().values() for key, value in table.items()}
    learned = {(decode_post(each.post).text, each.deceptive) for _, each in EXAMPLES.among(entries)}
    assert learned == {("plain", False), ("spam", True)}
    assert not holding(b"secret", entries)
