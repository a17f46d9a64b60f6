"""Other systems' feeds, through a real worker."""

import os
import re
import shutil
import signal
import subprocess
import sys
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

import orjson
import pytest
from aiokafka.admin import NewTopic

from pamas import Replay, Settings
from pamas.evaluation.synthetic import generate
from pamas.feeds.reader import Reader
from pamas.state.blocks import POSTS
from pamas.state.posts import decode_post
from tests.feeds.test_registry import POST, avro, framed, registry  # noqa: F401
from tests.support.deployment import ENVIRONMENT, Deployment
from tests.support.secure_broker import as_toml

pytestmark = pytest.mark.kafka

ROOT = Path(__file__).parents[2]
SAMPLES = sorted((ROOT / "tests/feeds/samples").glob("*.jsonl"))


def test_every_sample_does_through_kafka_what_it_does_from_a_file(deployment):
    def on_file(entries):
        return {
            post_id: (decode_post(entry.post), entry.case.deleted)
            for post_id, entry in POSTS.among(entries)
            if entry.case
        }

    deployment.start("disk")
    samples = [path.read_bytes().splitlines() for path in SAMPLES]
    assert len(samples) == 8
    reader, expected = Reader(Settings()), []
    with Replay(state=deployment.folder / "file") as engine:
        # Line by line, since a later line may undo what an earlier one did.
        for number in range(max(map(len, samples))):
            lines = [sample[number] for sample in samples if number < len(sample)]
            expected += engine.run(event for line in lines for event in reader.read(line))
            assert deployment.pamas("send", "-", stdin=b"\n".join(lines)).returncode == 0
            deployment.settle()
            tables = {k: v for table in deployment.tables().values() for k, v in table.items()}
            assert on_file(tables) == on_file(dict(engine._store.scan(b""))) != {}
    found = [verdict for each in deployment.revisions().values() for verdict in each]
    assert {(v["id"], v["cause"]) for v in found} == {(v["id"], v["cause"]) for v in expected}
    assert not deployment.records(deployment.topics.dead_letters)


def test_avro_records_wait_while_the_registry_is_down(deployment, registry):  # noqa: F811
    registry.failure = 503
    deployment.launch(
        "disk",
        PAMAS_REGISTRY__URL=f"http://127.0.0.1:{registry.server_port}",
        PAMAS_REGISTRY__USERNAME="reader",
        PAMAS_REGISTRY__PASSWORD="sesame",
    )
    deployment.wait_until_balanced()
    deployment.produce(deployment.topics.posts, [framed(1, avro()), framed(9, avro())])
    deployment.wait_until(
        lambda: deployment.metric("pamas_events_total", kind="registry") >= 2, "two tries"
    )
    assert not deployment.records(deployment.topics.dead_letters)
    registry.failure = None
    assert list(deployment.revisions()) == [POST.id]
    [letter] = deployment.records(deployment.topics.dead_letters)
    assert b"not in the registry" in dict(letter.headers)["cause"]


def test_the_guide_works_word_for_word_over_scram_and_tls(secure_broker, tmp_path):
    blocks = re.findall(r"```(\w+)\n(.*?)```", (ROOT / "docs/attach.md").read_text(), re.DOTALL)
    [(review, decision)] = [
        map(orjson.loads, code.splitlines()) for kind, code in blocks if kind == "json"
    ]
    posts, labels = f"reviews-{uuid4().hex}", f"decisions-{uuid4().hex}"
    shop = Deployment(secure_broker.sasl_tls, tmp_path, 1, as_toml(secure_broker.login))
    shop.administer(lambda admin: admin.create_topics([NewTopic(t, 2, 1) for t in (posts, labels)]))
    feed = list(enumerate(generate(200)))
    shop.produce(posts, [review | {"review_no": n, "body": post["text"]} for n, (post, _) in feed])
    outcomes = {"deceptive": "removed", "truthful": "kept"}
    shop.produce(
        labels, [decision | {"review": n, "outcome": outcomes[label]} for n, (_, label) in feed]
    )

    script = "set -e\n" + "".join(
        f"cat >> pamas.toml <<'END'\n{code}END\n" if kind == "toml" else code
        for kind, code in blocks
        if kind != "json"
    )
    for theirs, ours in {
        "kafka.example.org:9093": secure_broker.sasl_tls,
        "shop.reviews": posts,
        "shop.decisions": labels,
        'username = "pamas"': f'username = "{secure_broker.username}"',
        "your-password": f"'{secure_broker.password}'",
    }.items():
        script = script.replace(theirs, ours)
    (folder := tmp_path / "empty").mkdir()
    shutil.copy(secure_broker.ca_file, folder / "ca.pem")
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    with (tmp_path / "out").open("w+") as out:
        shell = subprocess.Popen(
            ["bash", "-c", script + "kill $!; wait $!"],
            cwd=folder,
            env=ENVIRONMENT | {"PATH": path},
            stdout=out,
            stderr=out,
            start_new_session=True,
        )
        try:
            status = shell.wait(240)
        finally:
            with suppress(ProcessLookupError):
                os.killpg(shell.pid, signal.SIGKILL)
    printed = (tmp_path / "out").read_text()
    assert status == 0, printed
    for expected in ("needs a mapping", "customer.ref", "Dead letters: 0.", " by c-17: ", "FLAG"):
        assert expected in printed
