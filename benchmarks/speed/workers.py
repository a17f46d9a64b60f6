"""One worker of each system, on topics that begin with its name."""

import signal
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import httpx

from benchmarks.speed.costs import PAMAS, launch, peer
from benchmarks.speed.load import PARTITIONS
from benchmarks.speed.peers.progress import shared_count
from pamas.settings import Topics
from tests.support.broker import free_port

_HTTP = httpx.Client(trust_env=False, timeout=30)


class Worker:
    """It keeps its state in `folder`/state, and commits its offsets to the group `name`."""

    poll_seconds = 0.02

    def __init__(self, brokers: str, folder: Path) -> None:
        self.brokers, self.folder = brokers, folder
        self.name = f"bench-{uuid.uuid4().hex[:8]}"
        self.log = folder / "log"

    def command(self) -> list:
        raise NotImplementedError

    def finished(self) -> int:
        """Posts that have had a verdict."""
        raise NotImplementedError

    @contextmanager
    def running(self) -> Iterator[None]:
        with self.log.open("wb") as log, launch(self.command(), stdout=log, stderr=log) as process:
            self.process = process
            try:
                yield
            finally:
                process.kill()

    def stop(self) -> int:
        """Returns the bytes of its state, which RocksDB has then written out."""
        self.process.terminate()
        self.process.wait(120)
        files = filter(Path.is_file, (self.folder / "state").rglob("*"))
        return sum(path.stat().st_size for path in files)

    @contextmanager
    def paused(self) -> Iterator[None]:
        self.process.send_signal(signal.SIGSTOP)
        try:
            yield
        finally:
            self.process.send_signal(signal.SIGCONT)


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

    def command(self) -> list:
        config, self._port = self.folder / "pamas.toml", free_port()
        topics = [f'topics.{kind} = "{self.name}-{kind}"' for kind, topic in Topics() if topic]
        lines = [f'brokers = "{self.brokers}"', f'name = "{self.name}"', *topics]
        config.write_text("\n".join(lines))
        options = ["--state", self.folder / "state", "--metrics-port", str(self._port)]
        return [*PAMAS, "run", "--config", config, *options]

    def finished(self) -> int:
        url = f"http://127.0.0.1:{self._port}/metrics?name[]=pamas_verdicts_total"
        try:
            page = _HTTP.get(url).text
        except httpx.TransportError:
            return 0
        return int(sum(float(line.split()[-1]) for line in page.splitlines() if line[0] != "#"))
