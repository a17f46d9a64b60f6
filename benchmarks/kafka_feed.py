"""Sends a labelled set and its labels through real Kafka: two workers, six partitions."""

import argparse
import asyncio
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

import msgspec
import psutil

from benchmarks.data import machine, read_set
from pamas.evaluation.figures import measure
from pamas.evaluation.run import Outcome
from pamas.feeds.delayed_labels import DEFAULT_DELAY, with_delayed_labels
from pamas.records import Event
from pamas.settings import Settings
from pamas.stream.admin.client import send
from tests.support.broker import kafka_broker
from tests.support.deployment import Deployment

WORKERS, PARTITIONS = 2, 6
LEAST_POSTS_PER_CPU_SECOND, MOST_MIB = 5000, 1024


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--rate", type=float, help="events a second; by default, all at once")
    arguments = parser.parse_args()
    train, test = read_set(arguments.folder)
    posts = len(train) + len(test)

    with (
        kafka_broker() as brokers,
        TemporaryDirectory() as folder,
        Deployment(brokers, Path(folder), PARTITIONS) as deployment,
    ):
        workers = deployment.start(*(f"disk-{number}" for number in range(WORKERS)))
        processes = [psutil.Process(worker.process.pid) for worker in workers]
        start_up, started = cpu_seconds(processes), time.monotonic()
        sent = 0
        # Train is learned before test is sent, or test would outrun every label.
        for rows in (train, test):
            publish(
                deployment.settings, list(with_delayed_labels(rows, DEFAULT_DELAY)), arguments.rate
            )
            sent += len(rows)
            wait_until_learned(deployment, sent)
        cpu, wall = cpu_seconds(processes) - start_up, time.monotonic() - started
        peak = max(peak_mib(process) for process in processes)
        first = {v["post_id"]: v for v in deployment.verdicts(posts) if not v["revision"]}
        versions = int(workers[0].metric("pamas_model_version"))

    figures = measure([Outcome(post, label == "deceptive", first[post.id]) for post, label in test])
    print(f"{arguments.folder.name}: {posts:,} posts and as many labels, in {wall:.1f} s")
    print(f"{WORKERS} workers, {PARTITIONS} partitions, every verdict published; {machine()}")
    print(f"  first verdicts               {len(first):,}")
    print(f"  model versions               {versions}")
    print(f"  AUC on test                  {figures.auc:.3f}")
    print(f"  worker CPU-seconds           {cpu:.2f} (and {start_up:.2f} to start)")
    print(f"  posts per worker CPU-second  {posts / cpu:,.0f}")
    print(f"  peak memory of a worker      {peak:,.0f} MiB")
    if posts / cpu < LEAST_POSTS_PER_CPU_SECOND or peak >= MOST_MIB:
        sys.exit(f"short of {LEAST_POSTS_PER_CPU_SECOND:,} posts per CPU-second in {MOST_MIB} MiB")


def publish(settings: Settings, events: list[Event], rate: float | None) -> None:
    asyncio.run(send(settings, iter([[([e], msgspec.json.encode(e)) for e in events]]), rate))


def wait_until_learned(deployment: Deployment, labels: int) -> None:
    """Until the trainer has had every label, and every worker uses its latest version."""

    def learned() -> bool:
        time.sleep(0.25)  # a scrape costs the workers CPU time too
        logged = deployment.metric("pamas_events_total", kind="example", outcome="learned")
        return bool(logged >= labels)

    deployment.wait_until(learned, f"{labels} labels to be learned", seconds=600)
    released = deployment.metric("pamas_events_total", kind="model", outcome="released")
    deployment.wait_until(
        lambda: all(w.metric("pamas_model_version") == released for w in deployment.workers),
        "the workers to switch",
    )


def cpu_seconds(processes: list[psutil.Process]) -> float:
    return float(sum(sum(process.cpu_times()[:2]) for process in processes))


def peak_mib(process: psutil.Process) -> float:
    """The high-water mark of resident memory, which only Linux reports for a running process."""
    status = Path(f"/proc/{process.pid}/status").read_text()
    return int(status.split("VmHWM:")[1].split()[0]) / 1024


if __name__ == "__main__":
    main()
