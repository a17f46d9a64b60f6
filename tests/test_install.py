"""The package installs and runs away from the checkout."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from uv import find_uv_bin

pytestmark = pytest.mark.install

ROOT = Path(__file__).parents[1]
# These would lead Python or git back to the checkout.
ENVIRONMENT = {
    name: value
    for name, value in os.environ.items()
    if not name.startswith(("GIT_", "PAMAS_", "PYTHONPATH", "VIRTUAL_ENV"))
}


def run(*command, cwd):
    result = subprocess.run(
        command, cwd=cwd, env=ENVIRONMENT, capture_output=True, text=True, check=False
    )
    assert result.returncode == 0, result.stderr
    return result.stdout


@pytest.fixture
def source(tmp_path):
    """A copy of the working tree as git would commit it, with its symlinks."""
    names = run("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT)
    for name in set(names.split("\0")[:-1]):
        if (ROOT / name).is_file() or (ROOT / name).is_symlink():
            copy = tmp_path / "source" / name
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, copy, follow_symlinks=False)
    return tmp_path / "source"


def wheel(source):
    """Built from the source distribution, which is thereby tested too."""
    run(find_uv_bin(), "build", "--python", sys.executable, "--out-dir", "dist", cwd=source)
    [built] = source.glob("dist/*.whl")
    return built


def git_url(source):
    settings = ["-c", "user.name=test", "-c", "user.email=test@example.org"]
    run("git", "init", cwd=source)
    run("git", "add", "--all", cwd=source)
    run("git", *settings, "commit", "--no-gpg-sign", "--no-verify", "--message", "Copy", cwd=source)
    return f"pamas @ git+{source.as_uri()}"


@pytest.mark.parametrize("package", [wheel, git_url])
def test_an_installed_package_runs_the_demo_and_adds_only_pamas(package, source, tmp_path):
    uv, venv, elsewhere = find_uv_bin(), tmp_path / "venv", tmp_path / "elsewhere"
    python, lock = venv / "bin/python", ROOT / "requirements.txt"
    elsewhere.mkdir()
    run(uv, "venv", "--python", sys.executable, venv, cwd=elsewhere)
    requirement = package(source)
    run(uv, "pip", "install", "--python", python, "--constraint", lock, requirement, cwd=elsewhere)
    shutil.rmtree(source)

    shown = run(venv / "bin/pamas", "demo", cwd=elsewhere)
    assert "synthetic" in shown
    assert "FLAG" in shown
    # The demo does not import the worker, or Faust.
    worker = run(python, "-c", "import pamas.stream.worker as w; print(w.__file__)", cwd=elsewhere)
    assert Path(worker.strip()).resolve().is_relative_to(venv.resolve())
    [packages] = venv.glob("lib/*/site-packages")
    assert {"agents", "state", "stream", "src", "tests"}.isdisjoint(
        path.name for path in packages.iterdir()
    )
