"""Release 0.1.0 as one more peer: taken from git's history, and run with this Python."""

import subprocess
import sys

from benchmarks.speed import costs
from tests.support.broker import CACHE

COMMIT = "c76b525"
_FOLDER = CACHE / f"pamas-{COMMIT}"
PAMAS = ["env", f"PYTHONPATH={_FOLDER / 'src'}", *costs.PAMAS]


def export() -> None:
    if _FOLDER.exists():
        return
    command = ["git", "archive", COMMIT, "src", "agents", "state", "stream"]
    archive = subprocess.run(command, cwd=costs.ROOT, capture_output=True, check=False)
    if archive.returncode:
        sys.exit(
            f"git's history here lacks commit {COMMIT}, which is compared with: get it with "
            "`git fetch --unshallow`, or use --only without the parts that begin with old-"
        )
    partial = _FOLDER.with_suffix(".partial")
    partial.mkdir(parents=True, exist_ok=True)
    subprocess.run(["tar", "-x"], cwd=partial, input=archive.stdout, check=True)
    partial.rename(_FOLDER)
