"""What reads the outputs: the example consumer, `pamas watch`, and a shadow's comparison."""

import runpy
import subprocess
import sys
from pathlib import Path

import orjson
import pytest

from pamas.records import Post
from pamas.settings import load_settings
from pamas.stream.topics import create_public_topics
from tests.support.campaigns import campaign, standing
from tests.support.deployment import ENVIRONMENT
from tests.support.feeds import replay
from tests.support.schemas import violations

EXAMPLE = Path(__file__).parents[2] / "examples" / "moderate.py"


def test_the_example_keeps_the_highest_revision_until_a_tombstone():
    keep_latest, latest = runpy.run_path(EXAMPLE)["keep_latest"], {}
    for revision in (0, 2, 1):
        keep_latest(latest, "p1", b'{"revision": %d}' % revision)
    assert latest == {"p1": {"revision": 2}}
    for post_id in ("p1", "never seen"):
        keep_latest(latest, post_id, None)
    assert latest == {}


def test_the_example_asks_once_about_a_campaign():
    flags = list(standing(replay(campaign())).values())
    alone = replay([Post("p1")])[0] | {"action": "flag"}
    asked = runpy.run_path(EXAMPLE)["questions"]([*flags, alone])
    assert list(asked) == [("campaign_id", flags[0]["campaign_id"]), ("post_id", "p1")]


@pytest.mark.kafka
def test_a_shadow_keeps_to_its_own_topics_and_the_example_retracts_a_live_flag(deployment):
    live, shadow = deployment.topics, load_settings(deployment.config, shadow=True).topics
    for settings in (deployment.settings, load_settings(deployment.config, shadow=True)):
        deployment.administer(lambda admin, s=settings: create_public_topics(admin, s))
    label = {"post_id": "p1", "label": "deceptive"}
    deployment.produce(live.posts, [{"id": "p1"}, {"id": "p2", "author_id": "a"}, b"bad", label])

    worker = deployment.launch("disk", "--shadow")
    deployment.verdicts(3, shadow.verdicts)
    deployment.wait_until(lambda: deployment.records(shadow.dead_letters), "the dead letter")
    outputs = (live.flagged, live.audit, live.verdicts, live.campaigns, live.dead_letters)
    assert [deployment.records(topic) for topic in outputs] == [[]] * 5
    group = deployment.settings.name
    assert deployment.administer(lambda admin: admin.list_consumer_group_offsets(group)) == {}
    watched = deployment.pamas("watch", "--shadow", "--as", "json", "--limit", "1")
    assert orjson.loads(watched.stdout)["id"] == "p1#1"
    deployment.kill(worker)

    deployment.launch("disk")
    deployment.verdicts(3)
    deployment.produce(live.flagged, [None], key=lambda _: b"erased")
    moderated = subprocess.run(
        [sys.executable, EXAMPLE],
        input=b"t\n",
        capture_output=True,
        cwd=deployment.folder,
        env=ENVIRONMENT,
        timeout=60,
        check=False,
    )
    assert moderated.returncode == 0, moderated.stderr
    verdicts = deployment.verdicts(4)
    assert {v["id"]: v["action"] for v in verdicts}["p1#2"] == "retract"
    assert violations("verdict", verdicts) == []
    assert (
        violations("label", [orjson.loads(r.value) for r in deployment.records(live.labels)]) == []
    )

    first = next(verdict for verdict in verdicts if verdict["id"] == "p2#0")
    deployment.produce(live.flagged, [first | {"action": "flag"}], key=lambda _: b"p2")
    result = orjson.loads(deployment.pamas("compare", "--json").stdout)
    assert (result["compared"], result["both_pass"], result["only_a_flags"]) == (2, 1, 1)
    assert result["surest"][0]["post_id"] == "p2"


@pytest.mark.kafka
def test_watch_skips_tombstones_silently(deployment):
    deployment.administer(lambda admin: create_public_topics(admin, deployment.settings))
    records = [None, replay([Post("p1")])[0] | {"added_later": 1}]
    deployment.produce(deployment.topics.flagged, records, key=lambda _: b"p1")
    result = deployment.pamas("watch", "--as", "json", "--limit", "1")
    assert (orjson.loads(result.stdout), result.stderr) == (records[1], b"")
