"""Compose's own reading of its file. No container starts."""

import shlex
import subprocess

import pytest
import yaml

from tests.ops.files import ROOT, RULES
from tests.support.tools import run_tool

pytestmark = pytest.mark.ops


def test_composes_prometheus_is_given_a_valid_config_and_the_same_alerts(tmp_path):
    result = run_tool("docker-compose", "--file", ROOT / "docker-compose.yml", "config")
    assert result.returncode == 0, result.stderr
    compose = yaml.safe_load(result.stdout)
    service, configs = compose["services"]["prometheus"], compose["configs"]
    mounted = {each["target"]: configs[each["source"]] for each in service["configs"]}
    extraction, server = map(shlex.split, service["command"][0].split("&&"))

    *sed, source, _, destination = extraction
    rules = tmp_path / "rules.yaml"
    rules.write_bytes(subprocess.check_output([*sed, mounted[source]["file"]]))
    assert yaml.safe_load(rules.read_text()) == RULES

    config = mounted[server[2].removeprefix("--config.file=")]["content"]
    assert yaml.safe_load(config)["rule_files"] == [destination]
    (tmp_path / "prometheus.yml").write_text(config.replace(destination, str(rules)))
    result = run_tool("promtool", "check", "config", tmp_path / "prometheus.yml")
    assert result.returncode == 0, result.stderr


@pytest.mark.parametrize("name", ["review", "images"])
def test_an_optional_service_starts_only_with_its_profile(name):
    def services(*options):
        file = ROOT / "docker-compose.yml"
        result = run_tool("docker-compose", "--file", file, *options, "config", "--services")
        return set(result.stdout.split())

    assert services("--profile", name) - services() == {name}
