"""What kustomize builds agrees with the program, and each resource with the others."""

import shutil

import pytest

from pamas.settings import load_settings
from pamas.stream.topics import MAX_MESSAGE_BYTES
from tests.ops.files import BUILDS, K8S, RULES, build, production_with

pytestmark = pytest.mark.ops

PRODUCTION = "overlays/production"


def template_of(folder, kind="StatefulSet"):
    [workload] = build(folder, kind)
    return workload["spec"]["template"]


def spec_of(folder, kind):
    [resource] = build(folder, kind)
    return resource["spec"]


def selects(selector, resource):
    return selector["matchLabels"].items() <= resource["metadata"]["labels"].items()


@pytest.fixture
def settings_of(monkeypatch, tmp_path):
    def load(folder):
        name = template_of(folder)["spec"]["containers"][0]["envFrom"][0]["configMapRef"]["name"]
        [config] = [each for each in build(folder, "ConfigMap") if each["metadata"]["name"] == name]
        monkeypatch.chdir(tmp_path)
        for variable, value in config["data"].items():
            monkeypatch.setenv(variable, value)
        return load_settings()

    return load


@pytest.mark.parametrize("folder", BUILDS)
def test_one_disk_holds_all_partitions_twice_over(folder, settings_of):
    settings = settings_of(folder)
    [claim] = spec_of(folder, "StatefulSet")["volumeClaimTemplates"]
    gib = int(claim["spec"]["resources"]["requests"]["storage"].removesuffix("Gi"))
    assert gib >= 2 * settings.partitions * settings.retention.partition_gib


@pytest.mark.parametrize("folder", BUILDS)
def test_workers_are_read_only_and_their_secrets_are_optional_references(folder):
    [container] = template_of(folder)["spec"]["containers"]
    assert container["securityContext"]["readOnlyRootFilesystem"]
    assert container["envFrom"][-1]["secretRef"]["optional"]
    assert build(folder, "Secret") == []


@pytest.mark.parametrize("folder", BUILDS)
def test_the_budget_and_the_policy_cover_the_workers_and_let_them_reach_kafka(folder, settings_of):
    policy, pod = spec_of(folder, "NetworkPolicy"), template_of(folder)
    assert selects(spec_of(folder, "PodDisruptionBudget")["selector"], pod)
    assert selects(policy["podSelector"], pod)
    allowed = {each["port"] for rule in policy["egress"] for each in rule["ports"]}
    assert {53, int(settings_of(folder).brokers.split(":")[1])} <= allowed


def test_keda_follows_the_workers_settings_and_alone_sets_their_number(settings_of, tmp_path):
    copy = shutil.copytree(K8S, tmp_path / "k8s") / PRODUCTION
    text = (copy / "kustomization.yaml").read_text()
    more = "literals:\n      - PAMAS_PARTITIONS=12\n      - PAMAS_NAME=shop\n"
    (copy / "kustomization.yaml").write_text(text.replace("literals:\n", more))
    settings, scaler = settings_of(copy), spec_of(copy, "ScaledObject")
    trigger = scaler["triggers"][0]["metadata"]
    assert scaler["maxReplicaCount"] == settings.partitions == 12
    assert trigger["consumerGroup"] == settings.name == "shop"
    assert trigger["bootstrapServers"] == settings.brokers
    topics = {each["metadata"]["name"]: each["spec"] for each in build(copy, "KafkaTopic")}
    assert trigger["topic"] == settings.topics.posts
    assert topics[settings.topics.posts]["partitions"] == 12
    [workers] = build(copy, scaler["scaleTargetRef"]["kind"])
    assert scaler["scaleTargetRef"]["name"] == workers["metadata"]["name"]
    assert "replicas" not in workers["spec"]


def test_strimzi_is_given_the_public_topics_with_room_for_the_largest_output(settings_of):
    names = settings_of(PRODUCTION).topics
    topics = {each["metadata"]["name"]: each["spec"] for each in build(PRODUCTION, "KafkaTopic")}
    assert set(topics) == {name for _, name in names if name}
    for output in (names.flagged, names.audit, names.campaigns, names.dead_letters):
        assert topics[output]["config"]["max.message.bytes"] == MAX_MESSAGE_BYTES


def test_the_operator_scrapes_the_service_as_the_job_that_the_alerts_name():
    monitor, [service] = spec_of(PRODUCTION, "ServiceMonitor"), build(PRODUCTION, "Service")
    assert selects(monitor["selector"], service)
    assert monitor["endpoints"][0]["port"] == service["spec"]["ports"][0]["name"]
    assert service["metadata"]["labels"][monitor["jobLabel"]] == "pamas"
    assert spec_of(PRODUCTION, "PrometheusRule") == RULES


def test_a_repartition_stops_the_workers_and_runs_with_their_image_and_settings():
    folder = "overlays/repartition"
    [scaler] = build(folder, "ScaledObject")
    assert scaler["metadata"]["annotations"] == {"autoscaling.keda.sh/paused-replicas": "0"}
    assert spec_of(folder, "StatefulSet")["replicas"] == 0
    job = template_of(folder, "Job")
    [mover], [worker] = job["spec"]["containers"], template_of(PRODUCTION)["spec"]["containers"]
    for field in ("image", "envFrom", "volumeMounts", "securityContext"):
        assert mover[field] == worker[field]
    assert selects(spec_of(folder, "NetworkPolicy")["podSelector"], job)
    assert not selects(spec_of(folder, "StatefulSet")["selector"], job)


@pytest.mark.parametrize("command", ["review", "images"])
def test_an_optional_service_has_the_workers_settings_and_may_reach_more(command, tmp_path):
    folder = production_with([command], tmp_path)
    pod, workers = template_of(folder, "Deployment"), template_of(folder)
    [service], [worker] = pod["spec"]["containers"], workers["spec"]["containers"]
    assert service["args"] == [command]
    for field in ("envFrom", "ports", "volumeMounts", "securityContext"):
        assert service[field] == worker[field]
    assert (service["image"] == worker["image"]) == (command == "review")
    selectors = [each["spec"]["podSelector"] for each in build(folder, "NetworkPolicy")]
    assert [sum(selects(each, x) for each in selectors) for x in (pod, workers)] == [2, 1]
