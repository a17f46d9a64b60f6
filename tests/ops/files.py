"""The deployment files, as the programs that read them see them."""

import shutil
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


def production_with(components, tmp_path):
    """The folder of an overlay that adds them."""
    folder = shutil.copytree(K8S, tmp_path / "k8s") / "overlays/production"
    overlay = yaml.safe_load((folder / "kustomization.yaml").read_text())
    overlay["components"] += [f"../../components/{name}" for name in components]
    return write_yaml(folder / "kustomization.yaml", overlay).parent


def write_yaml(path, content):
    path.write_text(yaml.safe_dump(content))
    return path


@cache
def _built(folder):
    result = run_tool("kustomize", "build", folder)
    assert (result.returncode, result.stderr) == (0, "")
    return result.stdout
