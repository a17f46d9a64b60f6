"""Measures a program that reads a file and writes a verdict a line."""

import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryFile

import numpy as np
import orjson
import psutil

from benchmarks.speed.costs import PARTS, Cost, Part, cpu_seconds, launch, peak_mib

_POLL_SECONDS = 0.02


def measure(command: list, path: Path, posts: int) -> Cost:
    """From its second read of the file to its last, which leaves out start-up and exit."""
    reached: dict[int, float] = {}
    with TemporaryFile() as log:
        with launch([*command, path], stdout=subprocess.DEVNULL, stderr=log) as process:
            watched, peak = psutil.Process(process.pid), 0.0
            while process.poll() is None:
                # It may end at any of these steps.
                with suppress(psutil.Error, OSError, IndexError):
                    for file in watched.open_files():
                        if file.position and path.samefile(file.path):
                            reached.setdefault(file.position, cpu_seconds(process))
                    peak = peak_mib(process)
                time.sleep(_POLL_SECONDS)
        if process.returncode or len(reached) < PARTS:
            log.seek(0)
            sys.exit(f"{command[-1]} failed, or had too few posts to time:\n{log.read().decode()}")
    places, seconds = list(reached)[1:], list(reached.values())[1:]
    edges = np.linspace(places[0], places[-1], PARTS + 1)
    each = posts * (edges[1] - edges[0]) / path.stat().st_size
    return Cost([Part(each, spent) for spent in np.diff(np.interp(edges, places, seconds))], peak)


def seconds_to_first_verdict(command: list, path: Path) -> float:
    started = time.perf_counter()
    with launch([*command, path], stdout=subprocess.PIPE) as process:
        line = process.stdout.readline()
        seconds = time.perf_counter() - started
        process.kill()
    if b'"post_id"' not in line:
        sys.exit(f"{command[-1]} wrote no verdict")
    return seconds


def seconds_in_stages(warm_up: Path, path: Path) -> dict[str, float]:
    # One thread, as the `pamas` command sets for itself.
    python = ["env", "OPENBLAS_NUM_THREADS=1", sys.executable]
    command = [*python, "-m", "benchmarks.speed.stages", warm_up, path]
    with launch(command, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE) as process:
        log = process.stderr.read()
    if process.returncode:
        sys.exit(f"timing the stages failed:\n{log.decode()}")
    return orjson.loads(log.splitlines()[-1])
