from operator import itemgetter

import orjson
import pytest

from pamas import Label, Replay, Settings
from pamas.evaluation.synthetic import generate
from tests.support.deployment import Deployment
from tests.support.feeds import first_verdicts, labelled, posts_of, shop

pytestmark = pytest.mark.kafka


@pytest.fixture(scope="module")
def model_file(tmp_path_factory):
    path = tmp_path_factory.mktemp("model") / "model.pamas"
    with Replay() as engine:
        list(engine.run(labelled(shop(1500, seed=7))))
        path.write_bytes(engine.export_model())
    return path


def succeed(deployment, *arguments):
    result = deployment.pamas(*arguments)
    assert result.returncode == 0, result.stderr
    return result.stdout


def test_one_partition_matches_file_replay_under_the_same_model(brokers, tmp_path, model_file):
    rows = shop(1500)
    labels = [Label(post.id, label) for post, label in rows[::7]]
    with Replay(Settings(learning={"frozen": True})) as engine:
        engine.import_model(model_file.read_bytes())
        expected = list(engine.run([*posts_of(rows), *labels]))
    with Deployment(brokers, tmp_path, partitions=1, extra="learning.frozen = true") as deployment:
        deployment.start("disk")
        succeed(deployment, "model", "import", model_file)
        deployment.settle()
        deployment.produce(deployment.topics.posts, [post for post, _ in generate(1500)])
        deployment.settle()
        deployment.produce(
            deployment.topics.labels,
            [{"post_id": each.post_id, "label": each.label} for each in labels],
        )
        deployment.settle()
        found = deployment.verdicts(len(expected))
        assert first_verdicts(found) == first_verdicts(expected)
        # A campaign's revisions come a round later, so among later posts' verdicts.
        assert sorted(found, key=itemgetter("id")) == sorted(expected, key=itemgetter("id"))
        audited = [orjson.loads(r.value) for r in deployment.records(deployment.topics.audit)]
    assert audited == [verdict for verdict in expected if verdict["audit"]] != []
    assert {verdict["action"] for verdict in expected} >= {"flag", "pass"}


def test_commands_reach_every_worker(deployment, model_file):
    def in_use():
        deployment.settle()
        [*_, latest] = orjson.loads(succeed(deployment, "model", "list", "--json"))
        deployment.wait_until(
            lambda: all(
                w.metric("pamas_model_version") >= latest["version"] for w in deployment.workers
            ),
            "the workers to switch",
        )
        return latest

    deployment.start("one", "two")
    succeed(deployment, "model", "import", model_file)
    imported = in_use()
    assert (imported["version"], imported["cause"]) == (1, "import")

    posts = [{"id": f"p{n}", "text": "Got the lamp in a sale. It works well."} for n in range(20)]
    deployment.produce(deployment.topics.posts, posts)
    deployment.produce(
        deployment.topics.labels,
        [{"post_id": post["id"], "label": "deceptive", "source": "rogue"} for post in posts],
    )
    deployment.wait_until(
        lambda: deployment.metric("pamas_events_total", kind="example", outcome="learned") == 20,
        "the labels to be learned",
    )
    assert in_use()["labels"] == imported["labels"] + 20
    post_report = orjson.loads(succeed(deployment, "explain", "p3", "--json"))
    assert post_report["label"] == "deceptive"
    assert post_report["scoring"]["why_passed"].startswith("Not flagged: ")

    succeed(deployment, "labels", "revoke", "rogue")
    assert in_use()["labels"] == imported["labels"]
    for first, *_, last in deployment.revisions().values():
        assert (first["action"], last["action"]) == ("pass", "retract")

    succeed(deployment, "model", "rollback", "0")
    assert in_use()["labels"] == 0
    assert {w.metric("pamas_trust", agent="wording") for w in deployment.workers} == {0.5}
