"""A state folder, Kafka and files tell the same story."""

import gzip
from functools import partial

import msgspec
import orjson
import pytest

from pamas import Label, Post, Replay, Settings, parse_event
from pamas.engine.messages import ListSources, Revoke
from pamas.errors import PamasError
from pamas.feeds.files import read_records
from pamas.feeds.reader import Reader
from pamas.review.distillation.archives import from_folder, from_kafka, from_lines, read_line
from pamas.review.distillation.examples import Review
from pamas.state.store import Store
from pamas.state.table import FORMAT_KEY
from tests.support.campaigns import campaign, flagged
from tests.support.deployment import Deployment
from tests.support.feeds import first_verdicts, labelled, opposite, replay, shop, write_lines
from tests.support.reviews import Scripted, review, reviewing

NAMES = "kept", "corrected", "deleted", "erased", "withdrawn", "revoked", "edited", "unlabelled"
POSTS = [{"id": name, "author_id": f"by-{name}", "text": f"The {name} post"} for name in NAMES]
LABELS = [
    *({"post_id": name, "label": "deceptive", "source": "desk"} for name in NAMES[:5]),
    {"post_id": "revoked", "label": "deceptive", "source": "rogue"},
    {"post_id": "edited", "label": "deceptive", "source": "desk"},
    {"post_id": "corrected", "label": "truthful", "source": "appeals"},
    {"post_id": "withdrawn", "label": None, "source": "desk"},
]
CHANGES = [
    {"id": "edited", "text": "Other words", "edited_at": 1_700_000_000},
    {"delete": "deleted"},
    {"erase": "by-erased"},
]
STANDING = {"kept": True, "corrected": False}


def labels_in(archive):
    return {each.post.id: each.deceptive for each in archive if each.deceptive is not None}


def read(*paths, bad=pytest.fail):
    blocks = read_records(paths, partial(read_line, Reader(Settings())), bad)
    lines = (line for block in blocks for record in block for line in record)
    return list(from_lines(lines, ["rogue"]))


@pytest.fixture(scope="module")
def reviewed(tmp_path_factory):
    """A state folder, and its verdicts. Each post is reviewed before its labels come."""
    state, verdicts = tmp_path_factory.mktemp("state"), []
    with Replay(reviewing(), state) as engine:
        for records in POSTS, LABELS, CHANGES:
            method = Scripted(lambda post: "post" in post.text)
            verdicts += review(engine, method, [parse_event(orjson.dumps(r)) for r in records])[0]
        engine.ask([Revoke(0, "token", "rogue", revoked=True)])
    return state, verdicts


def test_a_state_folder_gives_what_still_stands(reviewed):
    archive = {each.post.id: each for each in from_folder(reviewed[0])}
    assert labels_in(archive.values()) == STANDING
    assert set(archive) == set(NAMES) - {"deleted", "erased"}
    assert archive["unlabelled"].review == Review("scripted", True, "It reads so.")
    edited = archive["edited"]
    assert (edited.post.text, edited.review.deceptive) == ("Other words", False)
    assert labels_in(from_folder(reviewed[0], ["appeals"])) == {"kept": True, "corrected": True}


def test_files_give_the_same_wherever_the_verdicts_come(reviewed, tmp_path):
    feed = write_lines(tmp_path / "feed.jsonl", POSTS + LABELS + CHANGES)
    verdicts = write_lines(tmp_path / "verdicts.jsonl", reviewed[1][::-1])
    saved = tmp_path / "saved.gz"
    saved.write_bytes(
        gzip.compress(b"\xef\xbb\xbf" + feed.read_bytes().replace(b"\n", b"\r\n\r\n"))
    )
    expected = set(from_folder(reviewed[0]))
    assert set(read(feed, verdicts)) == set(read(verdicts, saved)) == expected


def test_a_review_of_another_wording_is_left_out(reviewed, tmp_path):
    archive = read(write_lines(tmp_path / "no-edits.jsonl", POSTS + reviewed[1]))
    assert [each.post.id for each in archive if each.review is None] == ["edited"]


def test_a_verdict_gives_its_image_summary_and_a_broken_one_its_line(reviewed, tmp_path):
    verdict = next(each for each in reviewed[1] if each["id"] == "kept#1")
    seen = verdict | {"review": verdict["review"] | {"evidence": {"image_summary": "A shark"}}}
    path, bad = write_lines(tmp_path / "f.jsonl", [POSTS[0], seen, verdict | {"review": 1}]), []
    assert read(path, bad=bad.append)[0].review.image_summary == "A shark"
    assert "f.jsonl:3: not a verdict" in bad[0]


def test_labels_that_the_fast_path_refused_teach_no_student(tmp_path):
    rows = shop(900)
    with Replay(Settings(), tmp_path) as engine:
        list(engine.run(labelled(rows[:600], source="desk")))
        list(engine.run(labelled([(p, opposite(x)) for p, x in rows[600:]], source="flood")))
        sources = {each["source"]: each for each in engine.ask([ListSources(0, "t")])["sources"]}
    assert sources["flood"]["held_back"] > 100
    assert len(labels_in(from_folder(tmp_path))) == 900 - sources["flood"]["held_back"]


def test_a_wrong_or_newer_folder_is_refused(tmp_path):
    with pytest.raises(PamasError, match="is not a folder that"):
        list(from_folder(tmp_path))
    with Replay(Settings(), tmp_path) as engine:
        list(engine.run([Post("p"), Label("p", "truthful")]))
    store = Store.open(tmp_path)
    store.write({FORMAT_KEY: b"99"})
    store.close()
    with pytest.raises(PamasError, match="format 99"):
        list(from_folder(tmp_path))


@pytest.mark.kafka
def test_a_running_deployment_gives_what_still_stands(brokers, tmp_path):
    with Deployment(brokers, tmp_path, partitions=2) as deployment:
        with pytest.raises(PamasError, match="no deployment named"):
            list(from_kafka(deployment.settings))
        deployment.start("disk")
        topics = deployment.topics
        for topic, records in (
            (topics.posts, POSTS),
            (topics.labels, LABELS),
            (topics.posts, CHANGES),
        ):
            deployment.produce(topic, records, key=lambda _: b"in order")
            deployment.settle()
        assert labels_in(from_kafka(deployment.settings)) == STANDING | {"revoked": True}
        assert labels_in(from_kafka(deployment.settings, ["rogue"])) == STANDING


def test_a_campaigns_flag_is_not_taken_for_the_fast_paths(tmp_path):
    posts = campaign()
    edit = {"id": posts[0].id, "text": "Other words", "edited_at": 1_700_000_000}
    records = [*msgspec.to_builtins(posts), edit, {"campaign_id": "c1", "label": "deceptive"}]
    verdicts = replay([parse_event(orjson.dumps(record)) for record in records])
    assert len(flagged(verdicts)) == len(posts)
    archive = read(write_lines(tmp_path / "all.jsonl", [*records, *verdicts]))
    by_itself = [verdict["action"] == "flag" for verdict in first_verdicts(verdicts)]
    assert [each.flagged for each in archive] == [None, *by_itself[1:]]
    assert labels_in(archive) == {}
