"""Programs that check the deployment files, fetched into the cache on first use."""

import hashlib
import shutil
import subprocess
import tempfile
from functools import cache
from pathlib import Path

from tests.support.broker import CACHE

PACKAGES = (
    "docker-compose=5.5.1",
    "etcd=3.4.16",
    "kubernetes-server=1.34.3",
    "kustomize=5.8.1",
    "prometheus=2.34.0",
)


class ToolUnavailableError(Exception):
    pass


@cache
def tool(name, cache_folder=CACHE):
    if name == "promtool":
        return shutil.which(name) or _promtool_from_debian(cache_folder)
    return _environment(cache_folder) / "bin" / name


def run_tool(name, *arguments):
    return subprocess.run([tool(name), *arguments], capture_output=True, text=True, check=False)


def _environment(cache_folder):
    folder = cache_folder / f"tools-{hashlib.sha256(' '.join(PACKAGES).encode()).hexdigest()[:8]}"
    # An environment holds its own path, so it cannot be built aside and then renamed.
    finished = folder / ".finished"
    if not finished.exists():
        shutil.rmtree(folder, ignore_errors=True)
        command = ["micromamba", "create", "--yes", "--quiet", "--prefix", folder]
        command += ["--override-channels", "--channel", "conda-forge", *PACKAGES]
        _run(command, f"Could not fetch {', '.join(PACKAGES)} from conda-forge")
        finished.touch()
    return folder


def _promtool_from_debian(cache_folder):
    """conda-forge's Prometheus comes without it. This installs nothing, and needs no root."""
    program = cache_folder / "promtool"
    if not program.exists():
        failure = "`promtool` is not on PATH, and could not be taken from Debian's prometheus"
        cache_folder.mkdir(exist_ok=True)
        with tempfile.TemporaryDirectory(dir=cache_folder) as name:
            folder = Path(name)
            (folder / "lists/partial").mkdir(parents=True)
            apt = ["apt-get", "-o", f"Dir::State::Lists={name}/lists", "-o", f"Dir::Cache={name}"]
            _run([*apt, "update"], failure)
            _run([*apt, "download", "prometheus"], failure, cwd=folder)
            _run(["dpkg-deb", "--extract", *folder.glob("*.deb"), folder], failure)
            _run(["mv", folder / "usr/bin/promtool", program], failure)
    return program


def _run(command, failure, cwd=None):
    if not shutil.which(command[0]):
        raise ToolUnavailableError(f"{failure}: `{command[0]}` is not on PATH.")
    result = subprocess.run(command, capture_output=True, text=True, cwd=cwd, check=False)
    if result.returncode:
        raise ToolUnavailableError(f"{failure}:\n{(result.stdout + result.stderr)[-2000:]}")
