"""pamas beside River, Faust, Quix Streams and bare aiokafka. Needs Linux and a quiet machine."""

import argparse
import asyncio
import subprocess
import sys
from functools import partial
from itertools import islice
from pathlib import Path
from tempfile import TemporaryDirectory

from benchmarks.data import machine
from benchmarks.speed import feed, from_file, load, report, through_kafka
from benchmarks.speed.costs import PAMAS, Cost, launch, peer
from benchmarks.speed.workers import Pamas, PamasPair, Peer
from tests.support.broker import CACHE, kafka_broker

SCORE = [*PAMAS, "score"]
PEERS = {"faust": "faust_app", "quix": "quix_app", "ceiling": "ceiling"}
DEFAULT_PARTS = ["start", "file", "river", "kafka", "pair", *PEERS]
LEAST_POSTS, STARTS = 10_000, 5


def main() -> None:
    options = parse_arguments()
    parts = set(options.only) | ({"file"} if "scale" in options.only else set())
    print(f"{options.posts:,} posts; {machine()}\n", flush=True)
    with TemporaryDirectory() as temporary:
        folder = Path(temporary)
        if parts & {"start", "file", "kafka", "pair"}:
            fill_caches(options.data, folder)
        starts, costs = on_files(options, parts, folder)
        results = on_kafka(options, parts, folder)
    costs |= {part: result.cost for part, result in results.items()}
    for show, figures in (
        (report.show_costs, costs),
        (report.show_kafka, results),
        (report.show_starts, starts),
    ):
        if figures:
            show(figures)
    sys.exit(not report.show_targets(costs, results, starts))


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path, help="the folder of data sets")
    parser.add_argument("--posts", type=int, default=500_000)
    parser.add_argument(
        "--only",
        nargs="+",
        choices=[*DEFAULT_PARTS, "scale"],
        default=DEFAULT_PARTS,
        help="by default all but scale, which runs file, and again at ten times the size",
    )
    parser.add_argument(
        "--peers", type=Path, default=CACHE / "peers/bin/python", help="the Python of the peers"
    )
    options = parser.parse_args()
    options.peers = options.peers.absolute()
    if options.posts < LEAST_POSTS:
        parser.error(f"fewer than {LEAST_POSTS:,} posts are too few to time")
    for name in feed.SETS:
        if not (options.data / name).is_dir():
            parser.error(f"{options.data / name} is missing: name the data sets with DATA=...")
    if {"river", *PEERS} & set(options.only) and not options.peers.exists():
        parser.error(f"{options.peers} is missing: `make bench` installs the peers")
    return options


def fill_caches(data: Path, folder: Path) -> None:
    """Of compiled code and bytecode, with labels enough to reach the learning."""
    feed.write(data, LEAST_POSTS, path := folder / "short.jsonl")
    if launch([*SCORE, path], stdout=subprocess.DEVNULL).wait():
        sys.exit("pamas score failed")


def on_files(
    options: argparse.Namespace, parts: set[str], folder: Path
) -> tuple[list[float], dict[str, Cost]]:
    path, starts, costs = folder / "feed.jsonl", [], {}
    if parts & {"start", "file", "river"}:
        feed.write(options.data, options.posts, path)
    if "start" in parts:
        starts = [from_file.seconds_to_first_verdict(SCORE, path) for _ in range(STARTS)]
    for part, command in (("file", SCORE), ("river", peer(options.peers, "river_loop"))):
        if part in parts:
            costs[part] = note(part, from_file.measure(command, path, options.posts))
    if "scale" in parts:
        feed.write(options.data, 10 * options.posts, path)
        costs["scale"] = note("scale", from_file.measure(SCORE, path, 10 * options.posts))
    return starts, costs


def on_kafka(
    options: argparse.Namespace, parts: set[str], folder: Path
) -> dict[str, through_kafka.Result]:
    workers = {"kafka": Pamas, "pair": PamasPair} | {
        p: partial(Peer, options.peers, PEERS[p]) for p in PEERS
    }
    if not parts & workers.keys():
        return {}
    records, results = load.encode(feed.records(options.data, options.posts)), {}

    def further(posts: int) -> list[load.Encoded]:
        longer = feed.records(options.data, options.posts, more=posts)
        return load.encode(islice(longer, len(records), None))

    with kafka_broker() as brokers:
        for part in filter(parts.__contains__, workers):
            (folder / part).mkdir()
            worker = workers[part](brokers, folder / part)
            # The ceiling flags nothing.
            run = through_kafka.measure(worker, records, None if part == "ceiling" else further)
            results[part] = asyncio.run(run)
            note(part, results[part].cost)
    return results


def note(part: str, cost: Cost) -> Cost:
    print(f"{report.NAMES[part]}: {cost.rate:,.0f} posts per CPU-second", file=sys.stderr)
    return cost


if __name__ == "__main__":
    main()
