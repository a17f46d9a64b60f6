"""One worker of each system, on topics that begin with its name."""

import signal
import time
import uuid
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path

import httpx

from benchmarks.speed.costs import PAMAS, cpu_seconds, launch, peer
from benchmarks.speed.load import PARTITIONS
from benchmarks.speed.peers.progress import shared_count
from pamas.settings import Topics
from tests.support.broker import free_port

_HTTP = httpx.Client(trust_env=False, timeout=30)


class Worker:
    """It keeps its state in `folder`/state, and commits its offsets to the group `name`."""

    poll_seconds = 0.02
    count = 1

    def __init__(self, brokers: str, folder: Path) -> None:
        self.brokers, self.folder = brokers, folder
        self.name = f"bench-{uuid.uuid4().hex[:8]}"
        self.log = folder / "log"

    def command(self) -> list:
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
            for _ in range(self.count):
                process = stack.enter_context(launch(self.command(), stdout=log, stderr=log))
                stack.callback(process.kill)
                self.processes.append(process)
            yield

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
    def __init__(self, python: Path, program: str, brokers: str, folder: Path) -> None:
        super().__init__(brokers, folder)
        self._program, self._count = peer(python, program), shared_count(folder)

    def command(self) -> list:
        return [*self._program, self.brokers, self.name, str(PARTITIONS), self.folder]

    def finished(self) -> int:
        return self._count[0]


class Pamas(Worker):
    """Every setting but the names and addresses is the default."""

    # A scrape costs the worker CPU time too.
    poll_seconds = 0.2

    def __init__(self, brokers: str, folder: Path) -> None:
        super().__init__(brokers, folder)
        self._ports: list[int] = []

    def command(self) -> list:
        config, port = self.folder / "pamas.toml", free_port()
        self._ports.append(port)
        topics = [f'topics.{kind} = "{self.name}-{kind}"' for kind, topic in Topics() if topic]
        lines = [f'brokers = "{self.brokers}"', f'name = "{self.name}"', *topics]
        if not config.exists():
            config.write_text("\n".join(lines))
        options = ["--state", self.folder / "state" / str(port), "--metrics-port", str(port)]
        return [*PAMAS, "run", "--config", config, *options]

    @contextmanager
    def running(self) -> Iterator[None]:
        with super().running():
            deadline, share = time.monotonic() + 120, [PARTITIONS // self.count] * self.count
            while self._metric("pamas_partitions") != share and time.monotonic() < deadline:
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


class PamasPair(Pamas):
    """With two, every message between stages goes through Kafka, as the peers' do."""

    count = 2
