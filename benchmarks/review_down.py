"""The feed with review off, against review on with the model server down. Needs a quiet machine."""

import argparse
import asyncio
import socket
import time
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

import orjson
import psutil

from benchmarks.data import machine
from benchmarks.kafka_feed import cpu_seconds, wait_until_learned
from pamas.evaluation.synthetic import generate
from pamas.feeds.parsing import parse_event
from pamas.stream.admin.client import send
from tests.support.broker import kafka_broker
from tests.support.deployment import Deployment

PARTITIONS, LABELLED, PACED_SECONDS = 6, 2000, 5


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--posts", type=int, default=40_000, help="sent at once, for throughput")
    parser.add_argument("--rate", type=int, default=1000, help="posts a second, for latency")
    parser.add_argument("--pairs", type=int, default=3, help="of runs, one off and one on")
    arguments = parser.parse_args()
    rows = list(generate(LABELLED + arguments.posts + arguments.rate * PACED_SECONDS))

    runs: dict[bool, list[dict[str, float]]] = {False: [], True: []}
    # Bound but not listening: every connection is refused, and nothing else can take the port.
    with kafka_broker() as brokers, socket.socket() as down:
        down.bind(("127.0.0.1", 0))
        review = f'review.url = "http://127.0.0.1:{down.getsockname()[1]}/v1"\nreview.model = "m"\n'
        for pair in range(arguments.pairs):
            for is_on in (False, True) if pair % 2 else (True, False):
                with (
                    TemporaryDirectory() as folder,
                    Deployment(brokers, Path(folder), PARTITIONS, review * is_on) as deployment,
                ):
                    runs[is_on].append(measure(deployment, rows, arguments.posts, arguments.rate))

    print(f"1 worker, {PARTITIONS} partitions, medians of {arguments.pairs} pairs; {machine()}")
    print(f"{'':32}{'off':>10}{'on, down':>10}{'ratio':>8}")
    for name in runs[False][0]:
        off, on = ([run[name] for run in runs[is_on]] for is_on in (False, True))
        ratio = f"{median(b / a for a, b in zip(off, on, strict=True)):.2f}" if all(off) else "-"
        print(f"{name:32}{median(off):10,.1f}{median(on):10,.1f}{ratio:>8}")


def measure(deployment: Deployment, rows: list, burst: int, rate: int) -> dict[str, float]:
    [worker] = deployment.start("disk")

    def publish(records: list[dict], rate: int | None = None) -> None:
        lines = [orjson.dumps(record) for record in records]
        block = [([parse_event(line)], line) for line in lines]
        asyncio.run(send(deployment.settings, iter([block]), rate))

    def judge(stop: int, start: int, rate: int | None = None) -> None:
        publish([post for post, _ in rows[start:stop]], rate)
        deployment.wait_until(lambda: worker.metric("pamas_verdicts_total") >= stop, "verdicts")

    def latency() -> list[float]:
        return [worker.metric(f"pamas_verdict_latency_seconds_{part}") for part in ("sum", "count")]

    def requested() -> float:
        return float(worker.metric("pamas_events_total", kind="review", outcome="requested"))

    judge(LABELLED, 0)
    publish([{"post_id": post["id"], "label": label} for post, label in rows[:LABELLED]])
    wait_until_learned(deployment, LABELLED)
    if deployment.settings.review.is_configured:
        reviewer = deployment.launch_reviewer()
        deployment.wait_until(lambda: reviewer.metric("pamas_review_outage"), "a failed review")

    process, asked = [psutil.Process(worker.process.pid)], requested()
    cpu, started = cpu_seconds(process), time.monotonic()
    judge(LABELLED + burst, LABELLED)
    cpu, wall = cpu_seconds(process) - cpu, time.monotonic() - started
    before = latency()
    judge(len(rows), LABELLED + burst, rate)
    seconds, count = (after - earlier for after, earlier in zip(latency(), before, strict=True))
    return {
        "posts a second": burst / wall,
        "posts per worker CPU-second": burst / cpu,
        "mean latency, ms": 1000 * seconds / count,
        "posts sent for review, %": 100 * (requested() - asked) / (len(rows) - LABELLED),
    }


if __name__ == "__main__":
    main()
