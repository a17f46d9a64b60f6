"""Real `pamas run` processes on their own topics, for tests and benchmarks."""

import asyncio
import os
import subprocess
import sys
import time
import uuid

import httpx
import orjson
from aiokafka import AIOKafkaConsumer, AIOKafkaProducer, TopicPartition
from prometheus_client.parser import text_string_to_metric_families

from pamas.settings import load_settings
from pamas.state.profiles import AUTHORS
from pamas.stream.clients import assign_whole, fetches_until
from pamas.stream.connection import connection
from pamas.stream.topics import MAX_MESSAGE_BYTES, Internal, admin_client, partition_counts
from tests.support.broker import free_port
from tests.support.stored import profiles

PAMAS = [sys.executable, "-m", "pamas"]
ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.startswith("PAMAS_")}


class WorkerProcess:
    def __init__(self, program, config, folder, variables, flags=(), command="run"):
        self.port = free_port()
        self.log = folder.with_name(f"{folder.name}-{self.port}.log")
        options = ["--config", config, "--metrics-port", str(self.port)]
        options += ["--state", folder] * (command == "run")
        with self.log.open("wb") as log:
            self.process = subprocess.Popen(
                [*program, command, *options, *flags], stderr=log, env=ENVIRONMENT | variables
            )
        self.http = httpx.Client(trust_env=False, timeout=30)

    def samples(self):
        try:
            page = self.http.get(f"http://127.0.0.1:{self.port}/metrics").text
        except httpx.TransportError:
            return []
        return [s for family in text_string_to_metric_families(page) for s in family.samples]

    def partitions(self):
        return {int(s.labels["partition"]) for s in self.samples() if s.name == "pamas_state_bytes"}

    def probe(self, path):
        try:
            return self.http.get(f"http://127.0.0.1:{self.port}/{path}").status_code
        except httpx.TransportError:
            return None

    def metric(self, name, **labels):
        wanted = labels.items()
        return sum(s.value for s in self.samples() if s.name == name and wanted <= s.labels.items())


class Deployment:
    def __init__(self, brokers, folder, partitions, extra="", program=PAMAS):
        self.program = program
        name = f"test-{uuid.uuid4().hex[:8]}"
        kinds = ("posts", "labels", "flagged", "audit", "campaigns", "dead_letters", "verdicts")
        topics = "".join(f'topics.{kind} = "{name}-{kind}"\n' for kind in kinds)
        self.folder = folder
        self.config = folder / "pamas.toml"
        self.config.write_text(
            f'brokers = "{brokers}"\nname = "{name}"\npartitions = {partitions}\n'
            f"session_seconds = 6\n{topics}{extra}"
        )
        self.settings = load_settings(self.config, brokers=brokers)
        self.topics = self.settings.topics
        self.internal = Internal(name, partitions)
        self.workers = []

    def __enter__(self):
        return self

    def __exit__(self, *_):
        for worker in list(self.workers):
            self.kill(worker)

    def start(self, *disks):
        """Start a worker on each named disk, and wait until all partitions are shared out."""
        started = [self.launch(disk) for disk in disks]
        self.wait_until_balanced()
        return started

    def launch(self, disk, *flags, **variables):
        """Start a worker without waiting for it."""
        self.workers.append(
            WorkerProcess(self.program, self.config, self.folder / disk, variables, flags)
        )
        return self.workers[-1]

    def launch_reviewer(self):
        """It is stopped, and its metrics are read, as a worker's are."""
        name = self.folder / "reviewer"
        self.workers.append(WorkerProcess(self.program, self.config, name, {}, command="review"))
        return self.workers[-1]

    def launch_image_service(self):
        name = self.folder / "images"
        self.workers.append(WorkerProcess(self.program, self.config, name, {}, command="images"))
        return self.workers[-1]

    def kill(self, worker):
        worker.process.kill()
        worker.process.wait()
        worker.http.close()
        self.workers.remove(worker)

    def stop(self, worker):
        """SIGTERM; returns the exit status."""
        worker.process.terminate()
        status = worker.process.wait(60)
        self.kill(worker)
        return status

    def metric(self, name, **labels):
        return sum(worker.metric(name, **labels) for worker in self.workers)

    def wait_until(self, condition, what, seconds=120):
        deadline = time.monotonic() + seconds
        while True:
            ended = any(worker.process.poll() is not None for worker in self.workers)
            if result := condition():
                return result
            if ended or time.monotonic() > deadline:
                logs = "\n".join(worker.log.read_text()[-3000:] for worker in self.workers)
                raise AssertionError(f"gave up waiting for {what}\n{logs}")
            time.sleep(0.25)

    def wait_until_balanced(self):
        def balanced():
            shares = [worker.metric("pamas_partitions") for worker in self.workers]
            return all(shares) and sum(shares) == self.internal.partitions

        self.wait_until(balanced, "the partitions to be shared out")

    def settle(self, seconds=120):
        """Wait until all that was sent has passed every stage, and its outputs can be read."""
        inputs = [self.topics.posts, self.topics.labels, self.internal.hops]
        outputs = [self.topics.flagged, self.topics.verdicts, self.topics.dead_letters]
        outputs.append(self.topics.campaigns)

        async def settled(admin):
            # Offsets first: by the time one is committed, what its batch sent on is in the ends.
            done = await admin.list_consumer_group_offsets(self.settings.name)
            counts = await partition_counts(admin, [*inputs, *outputs, self.internal.state])
            places = [TopicPartition(topic, n) for topic in counts for n in range(counts[topic])]
            ends = await self._ends(places, "read_uncommitted")
            return ends == await self._ends(places, "read_committed") and all(
                end == (done[place].offset if place in done else 0)
                for place, end in ends.items()
                if place.topic in inputs
            )

        self.wait_until(lambda: self.administer(settled), "the feed to be worked through", seconds)

    async def _ends(self, places, isolation_level):
        async with AIOKafkaConsumer(
            **connection(self.settings),
            isolation_level=isolation_level,
            fetch_max_wait_ms=50,
        ) as consumer:
            consumer.assign(places)  # or it looks the topics up one by one
            return await consumer.end_offsets(places)

    def administer(self, request):
        """Await `request(admin_client)`."""

        async def ask():
            async with admin_client(self.settings) as admin:
                return await request(admin)

        return asyncio.run(ask())

    def pamas(self, *arguments, stdin=b""):
        command = [*PAMAS, *arguments, "--config", self.config]
        return subprocess.run(
            command, input=stdin, capture_output=True, env=ENVIRONMENT, timeout=120, check=False
        )

    def produce(self, topic, records, key=lambda number: None):
        """Send bytes, or objects as JSON."""

        async def send():
            async with AIOKafkaProducer(
                **connection(self.settings),
                enable_idempotence=True,
                compression_type="gzip",
                max_request_size=4 * MAX_MESSAGE_BYTES,
            ) as producer:
                values = [r if isinstance(r, bytes | None) else orjson.dumps(r) for r in records]
                sent = [await producer.send(topic, v, key(n)) for n, v in enumerate(values)]
                return await asyncio.gather(*sent)

        return asyncio.run(send())

    def records(self, topic, isolation_level="read_committed"):
        """Every committed record that the topic holds now."""

        async def read():
            async with admin_client(self.settings) as admin:
                count = (await partition_counts(admin, [topic]))[topic]
            async with AIOKafkaConsumer(
                **connection(self.settings),
                auto_offset_reset="earliest",
                isolation_level=isolation_level,
                max_partition_fetch_bytes=MAX_MESSAGE_BYTES,
                fetch_max_wait_ms=50,
            ) as consumer:
                ends = await assign_whole(consumer, topic, count)
                return [r async for fetch in fetches_until(consumer, ends) for r in fetch]

        return asyncio.run(read())

    def verdicts(self, count, topic=None):
        """Wait for at least `count` verdicts; return all that there are."""

        def enough():
            records = self.records(topic or self.topics.verdicts)
            return len(records) >= count and records

        return [orjson.loads(r.value) for r in self.wait_until(enough, f"{count} verdicts")]

    def revisions(self, topic=None):
        """Once the feed has settled, each post's verdicts in the order of their publication."""
        self.settle()
        found = {}
        for record in self.records(topic or self.topics.verdicts):
            verdict = orjson.loads(record.value)
            found.setdefault(verdict["post_id"], []).append(verdict)
        return found

    def tables(self):
        """The entries of each partition, according to the changelog."""
        found = {number: {} for number in range(self.internal.partitions)}
        for record in self.records(self.internal.state):
            found[record.partition][record.key] = record.value
        return {n: {k: v for k, v in each.items() if v is not None} for n, each in found.items()}

    def posts_counted(self):
        tables = self.tables().values()
        return {name: x["posts"] for each in tables for name, x in profiles(AUTHORS, each).items()}
