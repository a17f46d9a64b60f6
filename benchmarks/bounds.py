"""Peak memory as authors grow and with one hot key, and the time that a worker takes to recover."""

import argparse
import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import orjson

from benchmarks.data import machine
from pamas.evaluation.synthetic import generate
from tests.support.broker import kafka_broker
from tests.support.deployment import PAMAS, Deployment

MOST_GROWTH = 1.2
RECOVERED_POSTS = 100_000
CASES = {
    "100,000 authors": (100_000, None),
    "1,000,000 authors": (1_000_000, None),
    "one author, 100,000 posts": (100_000, "author_id"),
    "one item, 100,000 posts": (100_000, "item_id"),
}


def lines(posts: int, hot: str | None) -> Iterator[bytes]:
    """Each post has an author of its own, and every hundredth a label."""
    for number, (post, label) in enumerate(generate(posts)):
        post |= {"author_id": f"author-{number}"} | ({hot: "hot"} if hot else {})
        yield orjson.dumps(post) + b"\n"
        if number % 100 == 0:
            yield orjson.dumps({"post_id": post["id"], "label": label}) + b"\n"


def score(posts: int, hot: str | None) -> tuple[float, float]:
    """Peak MiB, and CPU microseconds a post."""
    with TemporaryDirectory() as folder:
        with (feed := Path(folder, "feed.jsonl")).open("wb") as file:
            file.writelines(lines(posts, hot))
        command = [*PAMAS, "score", feed, "--state", Path(folder, "state")]
        scorer = subprocess.Popen(command, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        _, status, usage = os.wait4(scorer.pid, 0)
    if status:
        sys.exit("pamas score failed")
    return usage.ru_maxrss / 1024, 1e6 * (usage.ru_utime + usage.ru_stime) / posts


def memory() -> None:
    with ThreadPoolExecutor(2) as pool:
        results = dict(zip(CASES, pool.map(lambda case: score(*case), CASES.values()), strict=True))
    base = results["100,000 authors"][0]
    print("| `pamas score --state` | Peak MiB | Ratio | CPU µs a post |\n|---|---|---|---|")
    for name, (peak, cost) in results.items():
        print(f"| {name} | {peak:.0f} | {peak / base:.2f} | {cost:.0f} |")
    if max(peak for peak, _ in results.values()) > MOST_GROWTH * base:
        sys.exit(f"memory grew by more than {MOST_GROWTH} times")


def recovery() -> None:
    with (
        kafka_broker() as brokers,
        TemporaryDirectory() as folder,
        Deployment(brokers, Path(folder), partitions=6) as deployment,
    ):

        def seconds_to_start() -> float:
            started = time.monotonic()
            deployment.launch("disk", PAMAS_INSTANCE="only")
            deployment.wait_until_balanced()
            return time.monotonic() - started

        times = {"with no state": seconds_to_start()}
        deployment.produce(deployment.topics.posts, list(lines(RECOVERED_POSTS, None)))
        deployment.settle(seconds=600)
        for name in ("after kill -9, with the disk", "after kill -9, without the disk"):
            deployment.kill(deployment.workers[0])
            if "without" in name:
                shutil.rmtree(Path(folder, "disk"))
            times[name] = seconds_to_start()
    print(f"\n| One worker, {RECOVERED_POSTS:,} posts | Seconds to ready |\n|---|---|")
    for name, seconds in times.items():
        print(f"| {name} | {seconds:.1f} |")


def main() -> None:
    parts = {"memory": memory, "recovery": recovery}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    print(machine())
    for name in parser.parse_args().only:
        parts[name]()


if __name__ == "__main__":
    main()
