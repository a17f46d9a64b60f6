"""A feed through Kafka, while workers are killed, frozen, added and removed."""

import asyncio
import json
import shutil
import signal
import time
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from random import Random

from aiokafka import AIOKafkaProducer
from aiokafka.admin import NewPartitions
from aiokafka.errors import KafkaError

from pamas.state.store import Store
from pamas.stream.checkpoint import CHECKPOINT_KEY, Checkpoint
from tests.chaos.feed import Expected, records
from tests.chaos.reconcile import Ledger, check_campaigns, check_tables, check_verdicts
from tests.support.broker import freeze
from tests.support.deployment import Deployment

PARTITIONS = 4


class Chaos:
    def __init__(self, deployment, broker, seed):
        self.deployment, self.broker, self.random = deployment, broker, Random(seed)
        self.workers = {}
        self.done = Counter()

    def start(self, name):
        """Worker a has a fixed instance name, as on Kubernetes, and so does b; c has none."""
        variables = {"PAMAS_INSTANCE": name} if name != "c" else {}
        self.workers[name] = self.deployment.launch(name, **variables)

    def scale_up(self):
        self.start("b")
        self.start("c")

    def scale_down(self):
        assert self.deployment.stop(self.workers.pop("c")) == 0

    def kill(self):
        """Every other victim is the trainer's worker, and every third loses its disk."""
        trainers = [n for n, w in self.workers.items() if 0 in w.partitions()]
        aims = self.done["kill"] % 2 == 0 and trainers
        name = self.random.choice(aims or sorted(self.workers))
        self.done["kill of the trainer's worker"] += name in trainers
        self.deployment.kill(self.workers[name])
        if self.done["kill"] % 3 == 1:
            shutil.rmtree(self.deployment.folder / name, ignore_errors=True)
            self.done["wiped disk"] += 1
        self.start(name)

    def freeze(self):
        name = self.random.choice(sorted(self.workers))
        others = [worker for other, worker in self.workers.items() if other != name]
        freeze(self.workers[name].process)
        self.deployment.wait_until(
            lambda: sum(len(worker.partitions()) for worker in others) == PARTITIONS, "the takeover"
        )
        time.sleep(1)
        self.workers[name].process.send_signal(signal.SIGCONT)

    def restart_broker(self):
        self.broker.kill()
        time.sleep(3)
        self.broker.start()

    def unwritable_folder(self):
        # A file in the folder's place stops even root.
        (self.deployment.folder / "blocked").touch()
        worker = self.deployment.launch("blocked")
        assert worker.process.wait(60) == 2
        assert "cannot write the state folder" in worker.log.read_text()
        self.deployment.kill(worker)

    def add_partitions(self):
        wanted = {self.deployment.topics.posts: NewPartitions(PARTITIONS + 3)}
        self.deployment.administer(lambda admin: admin.create_partitions(wanted))

    def plan(self, kills, only_kills):
        if only_kills:
            return [self.kill] * kills
        others = [self.freeze, self.unwritable_folder, self.add_partitions]
        middle = others + [self.restart_broker] * bool(self.broker) + [self.kill] * (kills // 3)
        self.random.shuffle(middle)
        alone, rest = [self.kill] * (kills // 6), [self.kill] * (kills - kills // 3 - kills // 6)
        return [*alone, self.scale_up, *middle, self.scale_down, *rest]

    def run(self, feed, kills, only_kills):
        self.start("a")
        self.deployment.wait_until_balanced()
        plan = self.plan(kills, only_kills)
        with ThreadPoolExecutor(1) as pool:
            for step, fault in enumerate(plan):
                share = feed[len(feed) * step // len(plan) : len(feed) * (step + 1) // len(plan)]
                sending = pool.submit(asyncio.run, self.send(share))
                time.sleep(self.random.uniform(0.3, 2))
                print(f"{time.strftime('%X')} {fault.__name__.replace('_', ' ')}", flush=True)
                fault()
                self.done[fault.__name__.replace("_", " ")] += 1
                sending.result()
                # Sometimes the next kill strikes a worker that is still starting or recovering.
                if plan[step + 1 :][:1] != [self.kill] or self.random.random() < 0.75:
                    self.deployment.wait_until_balanced()
        self.deployment.wait_until_balanced()
        self.deployment.settle(seconds=600)

    async def send(self, share):
        """Over a couple of seconds, and all over again if Kafka fails."""
        for _ in range(60):
            try:
                return await asyncio.wait_for(self._send(share), 30)
            except (KafkaError, TimeoutError):
                await asyncio.sleep(1)
        raise AssertionError("Kafka did not come back")

    async def _send(self, share):
        async with AIOKafkaProducer(
            bootstrap_servers=self.deployment.settings.brokers,
            enable_idempotence=True,
            linger_ms=20,
        ) as producer:
            receipts = []
            for number, (kind, key, value) in enumerate(share):
                topic = getattr(self.deployment.topics, kind)
                receipts.append(await producer.send(topic, value, key))
                if number % (len(share) // 20 + 1) == 0:
                    await asyncio.sleep(0.1)
            await asyncio.gather(*receipts)


def reconcile(deployment, feed, disks):
    topics, ledger = deployment.topics, Ledger()
    inputs = {
        (topic, str(record.partition), str(record.offset)): record.value
        for topic in (topics.posts, topics.labels)
        for record in deployment.records(topic)
    }
    assert set(inputs.values()) == {value for *_, value in feed}, "the feed itself was not sent"
    expected = Expected(inputs)
    verdicts = [record.value for record in deployment.records(topics.verdicts)]
    check_verdicts(ledger, expected, verdicts)
    # A consumer at Kafka's default isolation level also sees the batches that were aborted.
    dirty = {record.value for record in deployment.records(topics.verdicts, "read_uncommitted")}
    ledger.compare("distinct verdicts, aborted ones included", len(set(verdicts)), len(dirty))
    flags = Counter(line for line in verdicts if b'"action":"pass"' not in line)
    ledger.compare(
        "flags and retractions", flags, Counter(r.value for r in deployment.records(topics.flagged))
    )
    items = [json.loads(record.value) for record in deployment.records(topics.campaigns)]
    published = Counter((item["campaign_id"], item["revision"]) for item in items)
    once = Counter({(name, n) for name, revision in published for n in range(revision + 1)})
    ledger.compare("revisions of campaigns, from 0 on", once, published)
    letters = deployment.records(topics.dead_letters)
    origins = Counter(
        tuple(value.decode() for _, value in letter.headers[:3]) for letter in letters
    )
    ledger.compare("dead letters", Counter(expected.junk), origins)

    partitions = deployment.tables()
    totals = sum(
        (Counter(Checkpoint.decode(p[CHECKPOINT_KEY]).totals) for p in partitions.values()),
        Counter(),
    )
    ledger.compare("resends skipped", expected.resends, totals["post/duplicate"])
    entries = {key: value for each in partitions.values() for key, value in each.items()}
    check_tables(ledger, expected, entries)
    check_campaigns(ledger, expected, verdicts, entries)
    on_disk = {}
    for partition, folder in disks.items():
        [path] = folder.rglob(f"*-{partition}.db")
        store = Store.open(path)
        on_disk |= {(partition, key): value for key, value in store.scan(b"A") if key[:1].isupper()}
        store.close()
    logged = {
        (n, k): v for n, each in partitions.items() for k, v in each.items() if k[:1].isupper()
    }
    ledger.compare("entries in RocksDB, against the changelog", logged, on_disk)
    return ledger.differences


def run(brokers, broker, folder, program, posts, kills, seed, only_kills=False):
    """Returns what differs. Without a `broker` of its own, it cannot restart one."""
    feed = list(records(posts, seed))
    with Deployment(brokers, folder, PARTITIONS, program=program) as deployment:
        chaos = Chaos(deployment, broker, seed)
        chaos.run(feed, kills, only_kills)
        disks = {p: folder / name for name, w in chaos.workers.items() for p in w.partitions()}
        for worker in deployment.workers:
            worker.process.terminate()
        assert {worker.process.wait(60) for worker in deployment.workers} == {0}
        print("; ".join(f"{fault}: {count}" for fault, count in chaos.done.items()))
        return reconcile(deployment, feed, disks)
