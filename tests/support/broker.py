"""A real Apache Kafka broker on loopback, run from its Maven artifacts."""

import fcntl
import hashlib
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import time
from contextlib import contextmanager, suppress
from itertools import cycle
from pathlib import Path

POM = Path(__file__).with_name("pom.xml")
CACHE = Path(__file__).parents[2] / ".cache"
VARIABLE = "PAMAS_TEST_BROKERS"
# Below the ports that outgoing connections take, and apart from those of other test processes.
_FIRST_PORT = 10_000 + os.getpid() % 200 * 100
_PORTS = cycle(range(_FIRST_PORT, _FIRST_PORT + 100))

PROPERTIES = """
process.roles=broker,controller
node.id=1
controller.quorum.voters=1@127.0.0.1:{controller}
listeners=PLAINTEXT://127.0.0.1:{port},CONTROLLER://127.0.0.1:{controller}
advertised.listeners=PLAINTEXT://127.0.0.1:{port}
controller.listener.names=CONTROLLER
listener.security.protocol.map=PLAINTEXT:PLAINTEXT,CONTROLLER:PLAINTEXT
log.dirs={folder}/log
auto.create.topics.enable=false
group.initial.rebalance.delay.ms=0
offsets.topic.num.partitions=1
offsets.topic.replication.factor=1
transaction.state.log.num.partitions=1
transaction.state.log.replication.factor=1
transaction.state.log.min.isr=1
"""


class BrokerUnavailableError(Exception):
    pass


def free_port():
    for port in _PORTS:
        with socket.socket() as listener, suppress(OSError):
            listener.bind(("127.0.0.1", port))
            return port
    return None


def freeze(process):
    """SIGSTOP alone returns while the threads of a busy machine still run."""
    process.send_signal(signal.SIGSTOP)
    os.waitpid(process.pid, os.WUNTRACED)


class Broker:
    def __init__(self, extra_properties="", format_options=()):
        self._format_options = format_options
        self.address = f"127.0.0.1:{(port := free_port())}"
        self._java = [_tool("java", "Java 17 or later"), "-Xmx1g", "-XX:TieredStopAtLevel=1"]
        self._java += ["-cp", f"{_jars()}/*"]
        self._folder = Path(tempfile.mkdtemp(prefix="pamas-kafka-"))
        self._config = self._folder / "server.properties"
        properties = PROPERTIES.format(port=port, controller=free_port(), folder=self._folder)
        self._config.write_text(properties + extra_properties)
        self._process = None

    def __enter__(self):
        formatting = ["kafka.tools.StorageTool", "format", "-t", os.urandom(11).hex()[:21] + "A"]
        formatting += self._format_options
        try:
            _run(
                [*self._java, *formatting, "-c", self._config], "Kafka 4 needs Java 17, and failed"
            )
            self.start()
        except BaseException:
            self.__exit__()
            raise
        return self

    def __exit__(self, *_):
        self.kill()
        shutil.rmtree(self._folder)

    def start(self):
        log = self._folder / "out"
        with log.open("wb") as output:
            command = [*self._java, "kafka.Kafka", self._config]
            self._process = subprocess.Popen(command, stdout=output, stderr=output)
        deadline = time.monotonic() + 120
        while "Kafka Server started" not in log.read_text():
            if self._process.poll() is not None or time.monotonic() > deadline:
                raise BrokerUnavailableError(f"Kafka did not start:\n{log.read_text()[-2000:]}")
            time.sleep(0.2)

    @contextmanager
    def frozen(self):
        """Connections stay open, and nothing is answered."""
        freeze(self._process)
        try:
            yield
        finally:
            self._process.send_signal(signal.SIGCONT)

    def kill(self):
        if self._process:
            self._process.kill()
            self._process.wait()


@contextmanager
def kafka_broker():
    """Yield a bootstrap address: the one in PAMAS_TEST_BROKERS, or that of a new broker."""
    if named := os.environ.get(VARIABLE):
        yield named
        return
    with Broker() as broker:
        yield broker.address


def _jars():
    folder = CACHE / f"kafka-{hashlib.sha256(POM.read_bytes()).hexdigest()[:8]}"
    CACHE.mkdir(exist_ok=True)
    # Test processes start their brokers at the same time, and one must fetch for all.
    with folder.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not folder.exists():
            partial = folder.with_suffix(".partial")
            command = [_tool("mvn", "Maven"), "-q", "-B", "-f", POM, "dependency:copy-dependencies"]
            _run([*command, f"-DoutputDirectory={partial}"], "Maven could not fetch Kafka")
            partial.rename(folder)
    return folder


def _tool(command, name):
    if path := shutil.which(command):
        return path
    raise BrokerUnavailableError(
        f"Starting Kafka needs {name}, and `{command}` is not on PATH. "
        f"Install it, or name a running broker in {VARIABLE}."
    )


def _run(command, failure):
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    if result.returncode:
        raise BrokerUnavailableError(f"{failure}:\n{(result.stdout + result.stderr)[-2000:]}")
