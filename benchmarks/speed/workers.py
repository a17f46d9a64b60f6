"""The workers of each system, on topics that begin with its name."""

import signal
import time
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import cached_property
from pathlib import Path

import httpx

from benchmarks.speed.costs import cpu_seconds, launch
from benchmarks.speed.peers.progress import shared_count
from pamas.settings import Topics
from tests.support.broker import free_port

PARTITIONS = 6
_HTTP = httpx.Client(trust_env=False, timeout=30)


class Worker:
    """It keeps its state in `self.folder`/state, and commits its offsets to the group `name`."""

    poll_seconds = 0.02

    def __init__(
        self,
        program: list,
        brokers: str,
        folder: Path,
        count: int = 1,
        partitions: int = PARTITIONS,
    ) -> None:
        self.program, self.brokers = program, brokers
        self.count, self.partitions = count, partitions
        self.name = f"bench-{uuid.uuid4().hex[:8]}"
        self.folder = folder / self.name
        self.folder.mkdir()
        self.log = self.folder / "log"

    def command(self, number: int) -> list:
        raise NotImplementedError

    def finished(self) -> int:
        """Posts that have had a verdict."""
        raise NotImplementedError

    def cpu_seconds(self) -> float:
        return sum(map(cpu_seconds, self.processes))

    @contextmanager
    def running(self) -> Iterator[None]:
        with self.log.open("wb") as log, ExitStack() as stack:
            self.processes = []
            for command in map(self.command, range(self.count)):
                process = stack.enter_context(launch(command, stdout=log, stderr=log))
                stack.callback(process.kill)
                self.processes.append(process)
            yield

    def check(self, deadline: float, task: str) -> None:
        if any(each.poll() is not None for each in self.processes) or time.monotonic() > deadline:
            raise RuntimeError(f"the workers failed {task}:\n{self.log.read_text()[-3000:]}")

    def stop(self) -> int:
        """Returns the bytes of its state, which RocksDB has then written out."""
        self._signal(signal.SIGTERM)
        for process in self.processes:
            process.wait(120)
        files = filter(Path.is_file, (self.folder / "state").rglob("*"))
        return sum(path.stat().st_size for path in files)

    @contextmanager
    def paused(self) -> Iterator[None]:
        self._signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self._signal(signal.SIGCONT)

    def _signal(self, number: int) -> None:
        for process in self.processes:
            process.send_signal(number)


class Peer(Worker):
    @cached_property
    def _progress(self) -> memoryview:
        return shared_count(self.folder)

    def command(self, _: int) -> list:
        return [*self.program, self.brokers, self.name, str(self.partitions), self.folder]

    def finished(self) -> int:
        return self._progress[0]


class Pamas(Worker):
    """Every setting but the names, addresses and partitions is the default."""

    # A scrape costs the worker CPU time too.
    poll_seconds = 0.1

    @cached_property
    def _ports(self) -> list[int]:
        return [free_port() for _ in range(self.count)]

    def command(self, number: int) -> list:
        config, port = self.folder / "pamas.toml", self._ports[number]
        lines = [
            f'brokers = "{self.brokers}"',
            f'name = "{self.name}"',
            f"partitions = {self.partitions}",
            *(f'topics.{kind} = "{self.name}-{kind}"' for kind, topic in Topics() if topic),
        ]
        if not config.exists():
            config.write_text("\n".join(lines))
        options = ["--state", self.folder / "state" / str(port), "--metrics-port", str(port)]
        return [*self.program, "run", "--config", config, *options]

    @contextmanager
    def running(self) -> Iterator[None]:
        with super().running():
            deadline, share = time.monotonic() + 120, [self.partitions // self.count] * self.count
            while self._metric("pamas_partitions") != share:
                self.check(deadline, "to take their partitions")
                time.sleep(0.2)
            yield

    def finished(self) -> int:
        return sum(self._metric("pamas_verdicts_total"))

    def _metric(self, name: str) -> list[int]:
        def of(port: int) -> int:
            try:
                page = _HTTP.get(f"http://127.0.0.1:{port}/metrics?name[]={name}").text
            except httpx.TransportError:
                return 0
            return int(sum(float(x.split()[-1]) for x in page.splitlines() if x[0] != "#"))

        return list(map(of, self._ports))
