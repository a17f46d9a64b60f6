"""pamas beside its first release, River and Quix Streams. Needs Linux and a quiet machine."""

import argparse
import asyncio
import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.data import machine
from benchmarks.speed import baseline, feed, from_file, report, through_kafka
from benchmarks.speed.costs import PAMAS, Cost, launch, peer
from benchmarks.speed.load import Load
from benchmarks.speed.workers import Pamas, Peer
from tests.support.broker import CACHE, kafka_broker

FLAGS_ONLY = [*PAMAS, "score", "--flags-only"]
# The parts that each target needs.
ROWS = {
    "one-worker": ["one", "old-one", "quix"],
    "two-workers": ["two", "old-two", "wide"],
    "labelled": ["labelled", "old-labelled"],
    "file": ["flags", "river", "file", "old-file"],
    "latency": ["one", "two"],
    "quiet": ["one"],
    "bytes": ["two"],
    "memory": ["one", "two", "flags", "scale"],
    "one-partition": ["stages"],
}
PEER_PARTS = {"river", "quix", "faust", "ceiling"}
LEAST_POSTS, STARTS = 10_000, 5
# A post with a label costs several times as much, so that feed is shorter.
LABELLED_LENGTH = 1 / 3


def main() -> None:
    options = parse_arguments()
    print(f"{options.posts:,} posts; {machine()}\n", flush=True)
    figures, started = report.Figures(), time.monotonic()
    with TemporaryDirectory() as temporary:
        folder = Path(temporary)
        fill_caches(options, folder / "short.jsonl")
        on_files(options, folder, figures)
        on_kafka(options, folder, figures)
    print(f"Measured in {(time.monotonic() - started) / 60:.1f} minutes.\n", file=sys.stderr)
    report.show(figures)
    sys.exit(not report.show_targets(figures))


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of data sets")
    parser.add_argument("--posts", type=int, default=200_000, help="the length of the feed")
    choice = parser.add_mutually_exclusive_group()
    choice.add_argument(
        "--rows", nargs="+", choices=ROWS, default=ROWS, help="targets to measure; by default all"
    )
    choice.add_argument(
        "--only",
        nargs="+",
        choices=["start", "stages", *report.NAMES],
        help="single parts; start, faust and ceiling have no target, and run only if named",
    )
    parser.add_argument(
        "--peers", type=Path, default=CACHE / "peers/bin/python", help="the Python of the peers"
    )
    options = parser.parse_args()
    options.peers = options.peers.absolute()
    options.only = set(options.only or (part for row in options.rows for part in ROWS[row]))
    if options.posts < LEAST_POSTS:
        parser.error(f"fewer than {LEAST_POSTS:,} posts are too few to time")
    for name in feed.SETS:
        if not (options.data / name).is_dir():
            parser.error(f"{options.data / name} is missing: name the data sets with DATA=...")
    if PEER_PARTS & options.only and not options.peers.exists():
        parser.error(f"{options.peers} is missing: `make bench` installs the peers")
    return options


def fill_caches(options: argparse.Namespace, short: Path) -> None:
    """Of compiled code and bytecode, with labels enough to reach the learning."""
    old_parts = {part for part in options.only if part.startswith("old-")}
    if old_parts:
        baseline.export()
    feed.write(options.data, LEAST_POSTS, short, deceptive_share=0.1, labelled_share=0.1)
    for parts, pamas in (old_parts, baseline.PAMAS), (options.only - old_parts - PEER_PARTS, PAMAS):
        if parts and launch([*pamas, "score", short], stdout=subprocess.DEVNULL).wait():
            sys.exit("pamas score failed")


def on_files(options: argparse.Namespace, folder: Path, figures: report.Figures) -> None:
    path, posts = folder / "feed.jsonl", options.posts
    commands = {
        "flags": FLAGS_ONLY,
        "river": peer(options.peers, "river_loop"),
        "file": [*PAMAS, "score"],
        "old-file": [*baseline.PAMAS, "score"],
    }
    if options.only & {"start", "stages", *commands}:
        feed.write(options.data, posts, path)
    if "start" in options.only:
        command = commands["file"]
        figures.starts = [from_file.seconds_to_first_verdict(command, path) for _ in range(STARTS)]
    for part in filter(options.only.__contains__, commands):
        note(figures, part, from_file.measure(commands[part], path, posts))
    if "stages" in options.only:
        seconds = from_file.seconds_in_stages(folder / "short.jsonl", path)
        figures.stages = {stage: 1e6 * spent / posts for stage, spent in seconds.items()}
    if "scale" in options.only:
        feed.write(options.data, 10 * posts, path)
        note(figures, "scale", from_file.measure(FLAGS_ONLY, path, 10 * posts))


def on_kafka(options: argparse.Namespace, folder: Path, figures: report.Figures) -> None:
    usual = Load(options.data, options.posts)
    labelled = Load(options.data, max(LEAST_POSTS, int(options.posts * LABELLED_LENGTH)), 1)
    loads = {"labelled": labelled, "old-labelled": labelled}
    # The load with more deceptive posts comes last, so that it sways no other.
    steady = {"one": ["quiet", "half", "light"], "two": ["half", "light"]}
    steady |= {"quix": ["half"], "faust": ["half"]}
    # Parts that are compared run one after the other, as a machine's speed drifts.
    workers = {
        "quix": partial(Peer, peer(options.peers, "quix_app")),
        "one": partial(Pamas, PAMAS),
        "old-one": partial(Pamas, baseline.PAMAS),
        "old-two": partial(Pamas, baseline.PAMAS, count=2),
        "two": partial(Pamas, PAMAS, count=2),
        "wide": partial(Pamas, PAMAS, count=2, partitions=48),
        "labelled": partial(Pamas, PAMAS, count=2),
        "old-labelled": partial(Pamas, baseline.PAMAS, count=2),
        "faust": partial(Peer, peer(options.peers, "faust_app")),
        "ceiling": partial(Peer, peer(options.peers, "ceiling")),
    }
    if not options.only & workers.keys():
        return
    with kafka_broker() as brokers:
        for part in filter(options.only.__contains__, workers):
            worker = workers[part](brokers, folder)
            run = through_kafka.measure(worker, loads.get(part, usual), steady.get(part, []))
            figures.results[part] = asyncio.run(run)
            note(figures, part, figures.results[part].cost)


def note(figures: report.Figures, part: str, cost: Cost) -> None:
    figures.costs[part] = cost
    print(f"{report.NAMES[part]}: {cost.rate:,.0f} posts per CPU-second", file=sys.stderr)


if __name__ == "__main__":
    main()
