"""The image, Compose and Kubernetes files agree with the program. Nothing here runs a container."""

import re
import shlex
import tomllib
from operator import attrgetter
from pathlib import Path, PurePosixPath

import pytest
import typer
import yaml
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name

from pamas.cli import app
from pamas.settings import load_settings
from pamas.stream.health import Health
from pamas.stream.process import _EXIT_SECONDS
from tests.support.broker import POM

ROOT = Path(__file__).parents[1]


def read(name):
    return (ROOT / name).read_text()


def instructions(keyword):
    """The arguments of each such Dockerfile instruction."""
    return re.findall(rf"^{keyword} (.*)", read("Dockerfile").replace("\\\n", " "), re.MULTILINE)


def assignments(words):
    return dict(word.split("=", 1) for word in words)


def answer_to(probe, health):
    request, statuses = CONTAINER[probe]["httpGet"], []
    assert request["port"] == CONTAINER["ports"][0]["name"]
    serve = health.beside(metrics=None)
    serve({"PATH_INFO": request["path"]}, lambda status, _: statuses.append(status))
    return statuses[0]


PROJECT = tomllib.loads(read("pyproject.toml"))["project"]
IMAGE_VARIABLES = assignments(shlex.split(instructions("ENV")[-1]))
[ENTRYPOINT] = map(yaml.safe_load, instructions("ENTRYPOINT"))
COMPOSE = yaml.safe_load(read("docker-compose.yml"))
SERVICES = COMPOSE["services"]
KAFKA = SERVICES["kafka"]["environment"]
KUSTOMIZATION = yaml.safe_load(read("k8s/base/kustomization.yaml"))
RESOURCES = [yaml.safe_load(read(f"k8s/base/{name}")) for name in KUSTOMIZATION["resources"]]
SPECS = {resource["kind"]: resource["spec"] for resource in RESOURCES}
POD = SPECS["StatefulSet"]["template"]["spec"]
[CONTAINER] = POD["containers"]
CONFIG_MAPS = {m["name"]: assignments(m["literals"]) for m in KUSTOMIZATION["configMapGenerator"]}
VARIABLES = {
    "compose worker": SERVICES["worker"]["environment"],
    "compose feed": SERVICES["feed"]["environment"],
    "kubernetes": CONFIG_MAPS[CONTAINER["envFrom"][0]["configMapRef"]["name"]],
}


@pytest.fixture
def settings_of(monkeypatch, tmp_path):
    def load(container):
        monkeypatch.chdir(tmp_path)
        for name, value in (IMAGE_VARIABLES | VARIABLES[container]).items():
            if name.startswith("PAMAS_"):
                monkeypatch.setenv(name, value)
        return load_settings()

    return load


@pytest.mark.parametrize("container", VARIABLES)
def test_every_variable_sets_a_setting(container, settings_of):
    settings = settings_of(container)
    for name, value in (IMAGE_VARIABLES | VARIABLES[container]).items():
        if name not in ("PATH", "NUMBA_CACHE_DIR"):
            path = name.lower().replace("__", ".")
            assert path.startswith("pamas_")
            assert str(attrgetter(path.removeprefix("pamas_"))(settings)) == value


@pytest.mark.parametrize(
    "command",
    [
        ENTRYPOINT + yaml.safe_load(instructions("CMD")[0]),
        *(ENTRYPOINT + SERVICES[name]["command"] for name in ("worker", "review", "images")),
        ENTRYPOINT + CONTAINER["args"],
        *map(shlex.split, SERVICES["feed"]["command"][0].split("|")),
    ],
    ids=" ".join,
)
def test_the_command_line_accepts_every_command(command):
    program, name, *arguments = command
    assert program in PROJECT["scripts"]
    context = typer.main.get_command(app).commands[name].make_context(name, arguments)
    assert context.args == []


def test_the_image_and_the_pod_run_as_the_same_user_who_is_not_root():
    user, group = map(int, instructions("USER")[-1].split(":"))
    security = POD["securityContext"]
    assert 0 not in (user, group)
    assert any(f"useradd --uid {user} " in command for command in instructions("RUN"))
    assert security["runAsNonRoot"]
    assert (security["runAsUser"], security["fsGroup"]) == (user, group)
    assert all("user" not in service for service in SERVICES.values())


def test_the_image_installs_nothing_but_the_lock_the_project_and_a_named_extra():
    installs = re.findall(r"pip install ([^&;\n]*)", "\n".join(instructions("RUN")))
    assert [each.split() for each in installs] == [
        ["--no-deps", "--requirement", "requirements.txt"],
        ["--no-deps", "."],
        ["--constraint", "requirements.txt", '".[$EXTRA]"'],
    ]
    assert instructions("ARG") == ['EXTRA=""']
    assert SERVICES["images"]["build"]["args"]["EXTRA"] in PROJECT["optional-dependencies"]


def test_the_image_is_given_all_that_the_wheel_is_built_from():
    copies = [each.split() for each in instructions("COPY") if not each.startswith("--from")]
    copied = {source for *sources, _ in copies for source in sources}
    wheel = tomllib.loads(read("pyproject.toml"))["tool"]["hatch"]["build"]["targets"]["wheel"]
    folders = {path.split("/")[0] for path in wheel["only-include"]}
    assert copied == folders | {PROJECT["readme"], "pyproject.toml", "requirements.txt"}
    assert copied == set(re.findall(r"^!(.*)", read(".dockerignore"), re.MULTILINE))


@pytest.mark.parametrize("variable", ["PAMAS_STATE_DIR", "NUMBA_CACHE_DIR"])
def test_what_a_worker_writes_is_on_a_volume_that_it_owns(variable):
    [volume] = instructions("VOLUME")
    assert PurePosixPath(IMAGE_VARIABLES[variable]).is_relative_to(volume)
    assert any(f"--home-dir {volume} --create-home" in command for command in instructions("RUN"))
    mounts = dict(reversed(mount.split(":")) for mount in SERVICES["worker"]["volumes"])
    assert mounts[volume] in COMPOSE["volumes"]
    [claim] = SPECS["StatefulSet"]["volumeClaimTemplates"]
    assert {"name": claim["metadata"]["name"], "mountPath": volume} in CONTAINER["volumeMounts"]


def test_prometheus_scrapes_the_port_that_the_worker_serves(settings_of):
    metrics = settings_of("compose worker").metrics
    [job] = yaml.safe_load(COMPOSE["configs"]["prometheus"]["content"])["scrape_configs"]
    assert job["static_configs"] == [{"targets": [f"worker:{metrics.port}"]}]
    assert metrics.host == "0.0.0.0"
    assert instructions("EXPOSE") == [str(metrics.port)]


def test_the_headless_service_reaches_the_pods_metrics(settings_of):
    service, stateful_set = SPECS["Service"], SPECS["StatefulSet"]
    labels = stateful_set["template"]["metadata"]["labels"]
    [name] = [each["metadata"]["name"] for each in RESOURCES if each["kind"] == "Service"]
    assert (service["clusterIP"], stateful_set["serviceName"]) == ("None", name)
    assert service["selector"] == stateful_set["selector"]["matchLabels"]
    assert service["selector"].items() <= labels.items()
    port = settings_of("kubernetes").metrics.port
    assert CONTAINER["ports"] == [
        {"name": service["ports"][0]["targetPort"], "containerPort": port}
    ]


@pytest.mark.parametrize(
    ("probe", "flag"), [("startupProbe", "has_recovered"), ("readinessProbe", "is_ready")]
)
def test_a_probe_passes_once_the_worker_has_reached_its_stage(probe, flag):
    health = Health(stall_seconds=3600)
    assert answer_to(probe, health) == "503 Service Unavailable"
    setattr(health, flag, True)
    assert answer_to(probe, health) == "200 OK"


def test_the_liveness_probe_asks_for_progress_and_not_for_readiness():
    assert answer_to("livenessProbe", Health(stall_seconds=3600)) == "200 OK"
    assert answer_to("livenessProbe", Health(stall_seconds=0)) == "503 Service Unavailable"


def test_a_worker_is_given_longer_to_stop_than_it_may_take():
    assert POD["terminationGracePeriodSeconds"] > _EXIT_SECONDS
    assert int(SERVICES["worker"]["stop_grace_period"].removesuffix("s")) > _EXIT_SECONDS


def test_a_pod_is_a_static_member_under_its_own_name(settings_of, monkeypatch):
    [variable] = CONTAINER["env"]
    assert variable["valueFrom"] == {"fieldRef": {"fieldPath": "metadata.name"}}
    monkeypatch.setenv(variable["name"], "pamas-1")
    assert settings_of("kubernetes").instance == "pamas-1"


def test_the_runbook_has_one_entry_for_each_alert():
    groups = yaml.safe_load(read(COMPOSE["configs"]["alerts"]["file"]))["spec"]["groups"]
    alerts = [rule["alert"] for group in groups for rule in group["rules"]]
    assert re.findall(r"^### (Pamas\w+)", read("docs/runbook.md"), re.MULTILINE) == alerts


def test_kafka_advertises_the_addresses_that_containers_and_the_host_use(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    advertised = {each.split("://")[1] for each in KAFKA["KAFKA_ADVERTISED_LISTENERS"].split(",")}
    from_host = load_settings().brokers
    from_containers = {
        SERVICES[name]["environment"]["PAMAS_BROKERS"] for name in ("worker", "feed")
    }
    assert advertised == {from_host, *from_containers}
    assert SERVICES["kafka"]["ports"] == [f"{from_host}:{from_host.split(':')[1]}"]


def test_compose_runs_the_tested_kafka_with_transactions_on_one_broker():
    version = SERVICES["kafka"]["image"].removeprefix("apache/kafka:")
    assert f"<version>{version}</version>" in POM.read_text()
    assert KAFKA["KAFKA_PROCESS_ROLES"] == "broker,controller"
    assert KAFKA["KAFKA_OFFSETS_TOPIC_REPLICATION_FACTOR"] == "1"
    assert KAFKA["KAFKA_TRANSACTION_STATE_LOG_REPLICATION_FACTOR"] == "1"
    assert KAFKA["KAFKA_TRANSACTION_STATE_LOG_MIN_ISR"] == "1"


def test_compose_publishes_ports_on_loopback_only():
    ports = [port for service in SERVICES.values() for port in service.get("ports", [])]
    assert {port.split(":")[0] for port in ports} == {"127.0.0.1"}


def test_every_image_has_an_exact_tag():
    images = [each.split()[0] for each in instructions("FROM")]
    images += [service["image"] for service in SERVICES.values() if "build" not in service]
    assert [image for image in images if not re.search(r":v?\d+\.\d+\.\d+", image)] == []
    assert CONTAINER["image"] == f"pamas:{PROJECT['version']}"


@pytest.mark.parametrize(
    ("lock", "extra"),
    [("requirements.txt", []), ("requirements-dev.txt", PROJECT["optional-dependencies"]["dev"])],
    ids=["runtime", "dev"],
)
def test_a_lock_pins_every_dependency_exactly_and_holds_no_urls(lock, extra):
    text = read(lock)
    assert "://" not in text
    pins = {}
    for line in filter(None, (line.split("#")[0].strip() for line in text.splitlines())):
        pin = re.fullmatch(r"([\w.-]+)==([\w.]+)( ; .*)?", line)
        assert pin, line
        pins.setdefault(canonicalize_name(pin[1]), []).append(pin[2])
    for needed in map(Requirement, PROJECT["dependencies"] + extra):
        assert all(version in needed.specifier for version in pins[canonicalize_name(needed.name)])
