"""The deployment files, as the programs that read them see them."""

from functools import cache
from pathlib import Path

import yaml

from tests.support.tools import run_tool

ROOT = Path(__file__).parents[2]
K8S = ROOT / "k8s"
MONITORING = K8S / "components/monitoring"
BUILDS = ["base", *sorted(f"overlays/{folder.name}" for folder in (K8S / "overlays").iterdir())]
RULES = yaml.safe_load((MONITORING / "alerts.yaml").read_text())["spec"]
ALERTS = {rule["alert"]: rule for group in RULES["groups"] for rule in group["rules"]}


def build(folder, kind=None):
    resources = yaml.safe_load_all(_built(K8S / folder))
    return [resource for resource in resources if kind in (None, resource["kind"])]


def write_yaml(path, content):
    path.write_text(yaml.safe_dump(content))
    return path


@cache
def _built(folder):
    result = run_tool("kustomize", "build", folder)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout
