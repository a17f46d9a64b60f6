"""What one worker makes of posts, labels and bad records."""

import re
from pathlib import Path
from random import Random

import orjson
import pytest
from aiokafka.admin import NewTopic
from aiokafka.admin.config_resource import ConfigResource, ConfigResourceType

from pamas.evaluation.synthetic import generate
from pamas.feeds.parsing import MAX_RECORD_BYTES
from pamas.stream.topics import MAX_MESSAGE_BYTES, partition_counts

pytestmark = pytest.mark.kafka


def posts_by(author, count):
    return [
        post | {"id": f"{author}-{number}", "author_id": author}
        for number, (post, _) in enumerate(generate(count))
    ]


def label(post, judgement):
    return {"post_id": post["id"], "label": judgement}


def send_in_turn(running, post, *judgements):
    running.produce(running.topics.posts, [post])
    running.settle()
    labels = [label(post, judgement) for judgement in judgements]
    running.produce(running.topics.labels, labels, key=lambda _: post["id"].encode())


def dead_letters(deployment):
    """By origin: topic, partition and offset."""
    found = {}
    for letter in deployment.records(deployment.topics.dead_letters):
        facts = {name: value.decode() for name, value in letter.headers}
        origin = facts["topic"], int(facts["partition"]), int(facts["offset"])
        assert origin not in found
        found[origin] = letter.key, letter.value, facts["cause"]
    return found


def test_a_worker_creates_its_topics_and_compacts_state_and_model(running):
    public, internal = [name for _, name in running.topics], running.internal
    expected = dict.fromkeys([*public, internal.hops, internal.state], 3)
    expected |= {internal.model: 1, internal.replies: 1, internal.writers: 1}
    assert running.administer(lambda admin: partition_counts(admin, list(expected))) == expected

    resources = [
        ConfigResource(ConfigResourceType.TOPIC, name, {"cleanup.policy": None})
        for name in expected
    ]
    [answer] = running.administer(lambda admin: admin.describe_configs(resources))
    compacted = {name for *_, name, [policy] in answer.resources if policy[1] == "compact"}
    assert compacted == {internal.state, internal.model, internal.writers}


def test_posts_keyed_by_anything_or_nothing_each_get_one_first_verdict(running):
    keys = [None, b"", b"the same key", b"\xff\x00\xfe", "作者".encode()]
    posts = [*posts_by("keyed", 200), {"id": "only an id"}]
    running.produce(running.topics.posts, posts, key=lambda number: keys[number % len(keys)])
    revisions = running.revisions()
    for post in posts:
        assert [verdict["id"] for verdict in revisions[post["id"]]] == [f"{post['id']}#0"]


def test_a_resent_post_counts_once(running):
    posts = posts_by("resent", 20)
    duplicates = running.metric("pamas_events_total", outcome="duplicate")
    running.produce(running.topics.posts, posts * 2, key=lambda number: b"%d" % number)
    running.settle()
    running.produce(running.topics.posts, posts)
    revisions = running.revisions()
    assert [len(revisions[post["id"]]) for post in posts] == [1] * 20
    assert running.posts_counted()["resent"] == 20
    assert running.metric("pamas_events_total", outcome="duplicate") == duplicates + 40


@pytest.mark.parametrize("order", [("labels", "posts"), ("posts", "labels")], ids="-".join)
def test_a_label_decides_whether_it_comes_before_its_post_or_after(running, order):
    honest, dishonest = posts = posts_by(f"{order[0]}-first", 2)
    records = {"posts": posts, "labels": [label(honest, "truthful"), label(dishonest, "deceptive")]}
    for kind in order:
        running.produce(getattr(running.topics, kind), records[kind])
        running.settle()
    revisions = running.revisions()
    assert revisions[honest["id"]][-1]["verdict"] == "truthful"
    assert revisions[dishonest["id"]][-1]["action"] == "flag"


def test_a_truthful_label_retracts_a_flag(running):
    [post] = posts_by("retracted", 1)
    send_in_turn(running, post, "deceptive", "truthful")
    flag, retraction = running.revisions(running.topics.flagged)[post["id"]]
    assert (flag["action"], retraction["action"]) == ("flag", "retract")
    assert retraction["revision"] == flag["revision"] + 1


def test_flagged_carries_only_flags_and_retractions_keyed_by_post_id(running):
    posts = posts_by("mixed", 30)
    running.produce(running.topics.posts, posts)
    send_in_turn(running, posts[0], "deceptive", "truthful")
    everything = [verdict for each in running.revisions().values() for verdict in each]
    assert {verdict["action"] for verdict in everything} == {"flag", "retract", "pass"}
    flagged = [(r.key.decode(), r.value) for r in running.records(running.topics.flagged)]
    assert sorted(flagged) == sorted(
        (v["post_id"], orjson.dumps(v)) for v in everything if v["action"] != "pass"
    )


def test_bad_records_go_to_dead_letters_with_bytes_origin_and_cause_and_the_feed_goes_on(running):
    posts, labels = running.topics.posts, running.topics.labels
    oversize = orjson.dumps({"id": "oversize", "text": "x" * MAX_RECORD_BYTES})
    cases = [
        (posts, b"\xff", "not UTF-8"),
        (posts, b"plain words", "not JSON"),
        (posts, b"[1, 2]", "one JSON object"),
        (posts, b'{"text": "no id"}', "`id`"),
        (posts, oversize, "longer than the limit"),
        (labels, b'{"post_id": "p", "label": "maybe"}', '"maybe"'),
        (labels, b'{"id": "a post among the labels"}', "`post_id`"),
    ]
    receipts = [running.produce(topic, [value], lambda _: b"key")[0] for topic, value, _ in cases]
    running.produce(posts, [{"id": "after the bad ones"}], lambda _: b"key")

    assert "after the bad ones" in running.revisions()
    letters = dead_letters(running)
    for (topic, value, expected), receipt in zip(cases, receipts, strict=True):
        key, kept, cause = letters[topic, receipt.partition, receipt.offset]
        assert (key, kept) == (b"key", value)
        assert expected in cause
    assert running.metric("pamas_events_total", outcome="dead_letter") == len(letters)


def test_a_record_too_large_even_for_dead_letters_is_cut_short(running):
    huge = b"x" * (MAX_MESSAGE_BYTES + 1)
    [receipt] = running.produce(running.topics.posts, [huge])
    running.settle()
    _, kept, cause = dead_letters(running)[receipt.topic, receipt.partition, receipt.offset]
    assert 0 < len(kept) < len(huge)
    assert huge.startswith(kept)
    assert "cut short" in cause


def test_the_largest_posts_get_verdicts_and_take_labels(running):
    noise = Random(0).randbytes(MAX_RECORD_BYTES // 2 - 100).hex()
    posts = [
        {"id": "long word", "title": noise[:499_000], "text": noise[500_000:]},
        {"id": "long domain", "urls": [f"https://{noise}.example/"]},
    ]
    running.produce(running.topics.posts, posts)
    running.produce(running.topics.labels, [label(post, "deceptive") for post in posts])
    flagged = running.revisions(running.topics.flagged)
    assert [flagged[post["id"]][-1]["action"] for post in posts] == ["flag", "flag"]


def test_metrics_cover_rate_lag_latency_verdicts_and_trust(running):
    running.produce(running.topics.posts, posts_by("measured", 10))
    verdicts = [verdict for each in running.revisions().values() for verdict in each]
    [worker], posts = running.workers, running.topics.posts

    assert worker.metric("pamas_records_total", topic=posts) == len(running.records(posts))
    assert worker.metric("pamas_verdict_latency_seconds_count") == len(verdicts)
    assert worker.metric("pamas_verdict_latency_seconds_sum") > 0
    for action in ("flag", "pass"):
        first = [v for v in verdicts if v["action"] == action and v["revision"] == 0]
        assert worker.metric("pamas_verdicts_total", action=action) == len(first)
    samples = worker.samples()
    lag = [s for s in samples if s.name == "pamas_lag_records" and s.labels["topic"] == posts]
    assert {s.labels["partition"]: s.value for s in lag} == {"0": 0, "1": 0, "2": 0}
    levels = {s.labels["level"] for s in samples if s.name == "pamas_trust" and s.value > 0}
    assert levels == {"auditor", "coordinator"}


def test_the_manual_lists_exactly_the_metrics_that_a_worker_serves(running):
    [worker] = running.workers
    page = worker.http.get(f"http://127.0.0.1:{worker.port}/metrics").text
    served = set(re.findall(r"^# TYPE (pamas_\w+)(?<!_created) ", page, re.MULTILINE))
    manual = (Path(__file__).parents[2] / "docs/kafka.md").read_text()
    assert set(re.findall(r"^\| `(pamas_\w+)`", manual, re.MULTILINE)) == served


def test_topics_that_exist_are_used_with_their_own_partitions_and_size_limits(deployment):
    names = deployment.topics
    existing = [
        NewTopic(names.posts, 5, 1),
        NewTopic(names.verdicts, 1, 1),
        NewTopic(names.dead_letters, 1, 1, topic_configs={"max.message.bytes": "1000000"}),
    ]
    deployment.administer(lambda admin: admin.create_topics(existing))
    deployment.start("disk")
    posts, noise = posts_by("early", 100), Random(0).randbytes(1_000_000)
    bad = [noise, noise[:400_000], noise[: 980_000 - 10], noise[:400_000]]
    receipts = deployment.produce(names.posts, [*posts, *bad], lambda number: b"%d" % number)

    assert {receipt.partition for receipt in receipts} == set(range(5))
    assert deployment.revisions().keys() == {post["id"] for post in posts}
    causes = [cause for *_, cause in dead_letters(deployment).values()]
    assert len(causes) == len(bad)
    assert sum("cut short" in cause for cause in causes) == 1


def test_an_output_topic_too_small_for_a_batch_is_refused_at_the_start(deployment):
    small = NewTopic(deployment.topics.flagged, 1, 1, topic_configs={"max.message.bytes": "20000"})
    deployment.administer(lambda admin: admin.create_topics([small]))
    worker = deployment.launch("disk")
    assert worker.process.wait(60) == 2
    assert f"{small.name} has max.message.bytes=20000" in worker.log.read_text()
