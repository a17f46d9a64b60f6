"""`pamas doctor`."""

import asyncio

import pytest
from aiokafka.admin import NewTopic

from pamas.stream import topics
from pamas.stream.admin import doctor
from tests.support.broker import free_port
from tests.support.deployment import Deployment
from tests.support.secure_broker import as_toml

pytestmark = pytest.mark.kafka


def create(deployment, topic, **config):
    config = {name.replace("_", "."): value for name, value in config.items()}
    deployment.administer(lambda admin: admin.create_topics([NewTopic(topic, 2, 1, None, config)]))
    deployment.wait_until(lambda: topic in own_topics(deployment), "the topic")


def own_topics(deployment):
    existing = deployment.administer(lambda admin: admin.list_topics())
    return {topic for topic in existing if topic.startswith(deployment.settings.name)}


def problems(deployment, **changes):
    async def collect():
        findings = doctor.examine(deployment.settings.model_copy(update=changes))
        return {each.subject: each.detail async for each in findings if each.level == "problem"}

    return asyncio.run(collect())


def test_a_new_deployment_is_well_and_nothing_is_created(secure_broker, tmp_path):
    deployment = Deployment(secure_broker.sasl_tls, tmp_path, 2, as_toml(secure_broker.login))
    create(deployment, deployment.topics.posts)
    result = deployment.pamas("doctor", "--state", tmp_path / "state")
    report = result.stdout.decode()
    assert result.returncode == 0, report
    assert "ok      credentials: SASL_SSL, as moderation by SCRAM-SHA-512" in report
    assert "ok      transactions" in report
    assert secure_broker.password not in report
    assert own_topics(deployment) == {deployment.topics.posts}
    assert not (tmp_path / "state").exists()


def test_the_topics_of_a_running_worker_are_well(running):
    assert problems(running) == {}


def test_each_problem_is_listed_with_its_remedy(deployment):
    create(deployment, f"{deployment.topics.posts}2")
    create(deployment, deployment.topics.flagged, max_message_bytes="1000")
    create(deployment, deployment.internal.state, max_message_bytes=str(topics.MAX_MESSAGE_BYTES))
    found = problems(deployment, replication=99, state_dir=deployment.config / "state")
    assert "is not a folder: set state_dir" in found["state folder"]
    assert "99 copies" in found["replication"]
    assert f'match: "{deployment.topics.posts}2"' in found[f"topic {deployment.topics.posts}"]
    assert "raise it to 1000000" in found[f"topic {deployment.topics.flagged}"]
    assert "set it to compact" in found[f"topic {deployment.internal.state}"]
    assert "is missing" in found[f"topic {deployment.internal.model}"]


def test_an_unfinished_repartition_is_a_problem(deployment):
    for count in (2, 4):
        create(deployment, topics.Internal(deployment.settings.name, count).state)
    assert "`pamas repartition 4` finishes it" in problems(deployment)["internal topics"]


def test_a_broker_that_is_not_there_sets_the_exit_status(tmp_path):
    result = Deployment(f"127.0.0.1:{free_port()}", tmp_path, 1).pamas("doctor")
    assert result.returncode == 1
    assert "problem brokers: cannot reach Kafka" in result.stdout.decode()
