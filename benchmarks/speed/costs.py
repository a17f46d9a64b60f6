"""Starting a process, and reading what it has cost."""

import os
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import psutil

from benchmarks.kafka_feed import peak_mib as high_water_mib
from tests.support.broker import CACHE

PARTS = 5
PAMAS = [sys.executable, "-m", "pamas"]
ROOT = Path(__file__).parents[2]
_UNWANTED = ("PAMAS_", "PYTHONDONTWRITEBYTECODE", "PYTHONUNBUFFERED")
# As in an installed package, bytecode is cached.
ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.startswith(_UNWANTED)}
ENVIRONMENT["PYTHONPYCACHEPREFIX"] = str(CACHE / "bytecode")


class Part(NamedTuple):
    posts: float
    cpu_seconds: float


class Cost(NamedTuple):
    parts: list[Part]
    peak_mib: float

    @property
    def rate(self) -> float:
        """Posts per CPU-second."""
        posts, seconds = map(sum, zip(*self.parts, strict=True))
        return posts / seconds

    @property
    def spread(self) -> tuple[float, float]:
        rates = [part.posts / part.cpu_seconds for part in self.parts]
        return min(rates), max(rates)


def launch(command: list, **streams: object) -> subprocess.Popen:
    return subprocess.Popen(command, cwd=ROOT, env=ENVIRONMENT, **streams)


def peer(python: Path, program: str) -> list:
    return [python, "-m", f"benchmarks.speed.peers.{program}"]


def cpu_seconds(process: subprocess.Popen) -> float:
    """Of all its threads. Linux's clock for another process is far finer than /proc's ticks."""
    return time.clock_gettime(~process.pid << 3 | 2)


def peak_mib(process: subprocess.Popen) -> float:
    return high_water_mib(psutil.Process(process.pid))
