from pathlib import Path

import pytest

from pamas.stream.topics import create_public_topics
from tests.feeds.support import SAMPLES
from tests.support.deployment import Deployment
from tests.support.feeds import write_lines


def test_preview_shows_where_each_field_came_from_and_what_is_left(pamas):
    [seen] = pamas("preview", SAMPLES / "jetstream-v1.jsonl", "--json").records
    post = seen["records"][0]
    assert (post["format"], post["event"]) == ("jetstream", "post")
    time = {"field": "created_at", "source": "time_us", "value": "2026-03-01T12:00:00Z"}
    assert time in post["fields"]
    assert "commit.record.createdAt" in post["ignored"]
    assert "commit.record.text" not in post["ignored"]
    assert seen["skipped"] == {"like": 1, "account notice": 1}
    assert seen["idle_auditors"]["headline"] == ["title"]
    assert "wording" not in seen["idle_auditors"]


@pytest.mark.parametrize("options", [[], ["--json"]])
def test_a_feed_cannot_send_control_codes_to_the_terminal(pamas, options):
    code = "\x1b[2J\x9b\u202e"
    write_lines(
        Path("feed.jsonl"), [{"id": code, "text": code, code: 1}, {"id": 1, "rating": code}]
    )
    result = pamas("preview", "feed.jsonl", *options)
    assert "[2J" in result.out
    assert not {"\x1b", "\x9b", "\u202e"} & set(result.out + result.err)


@pytest.mark.parametrize(("command", "status"), [("preview", 1), ("score", 2)])
def test_an_unread_text_is_met_with_the_line_to_add(pamas, command, status):
    Path("feed.csv").write_text("id,body\n1,Hi\n2,Ho\n")
    result = pamas(command, "feed.csv")
    assert result.status == status
    assert (result.out + result.err).count('add text = "body"') == 1


def test_a_feed_without_authors_is_not_scored_in_silence(pamas):
    Path("feed.csv").write_text("id,text,who\n1,Hi,a1\n")
    result = pamas("score", "feed.csv")
    assert (result.status, len(result.records)) == (0, 1)
    assert "Fields not read: who." in result.err


def test_after_twenty_bad_lines_only_their_number_is_given(pamas):
    Path("feed.jsonl").write_text("{}\n" * 50)
    result = pamas("score", "feed.jsonl")
    assert result.err.count("feed.jsonl:") == 20
    assert "skipped 50 unreadable lines" in result.err


@pytest.mark.kafka
def test_preview_reads_the_end_of_a_topic_and_leaves_no_trace(pamas, brokers, tmp_path):
    deployment = Deployment(brokers, tmp_path, partitions=2)
    topics = deployment.topics
    missing = pamas("preview")
    assert (missing.status, f'no topic "{topics.posts}"' in missing.err) == (2, True)
    assert topics.posts not in deployment.administer(lambda admin: admin.list_topics())

    deployment.administer(lambda admin: create_public_topics(admin, deployment.settings))
    posts = [{"id": number, "text": "Hi"} for number in range(1200)]
    deployment.produce(topics.posts, [*posts, None], key=lambda _: b"one partition")
    deployment.produce(topics.labels, [{"post_id": 1, "label": "truthful"}])
    [seen] = pamas("preview", "--json").records
    assert [record["fields"][0]["value"] for record in seen["records"]] == ["1199", "1198", "1197"]
    assert seen["skipped"] == {"tombstone": 1}
    assert pamas("preview", "--labels", "--json").records[0]["events"] == {"label": 1}
    name = deployment.settings.name
    groups = deployment.administer(lambda admin: admin.list_consumer_groups())
    assert not [group for group, _ in groups if group.startswith(name)]


def test_every_unread_field_is_named_at_the_first_attempt(pamas):
    Path("feed.csv").write_text("Comment ID,Author,Comment\n1,a1,Hi\n")
    lines = 'id = "comment_id"', 'text = "comment"', 'author_id = "author"'
    assert "add {}; likewise {} and {}\n".format(*lines) in pamas("score", "feed.csv").err
    Path("pamas.toml").write_text("\n".join(["[fields]", *lines]))
    assert pamas("score", "feed.csv").records[0]["author_id"] == "a1"
