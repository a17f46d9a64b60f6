"""Prints the moderation loop's tables, and exits with 1 if a target is missed."""

import argparse
import os
import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

from benchmarks.data import machine
from benchmarks.loop import on_kafka, targets
from benchmarks.loop.streams import Figures, Stream, mean, measure
from benchmarks.printing import table
from tests.support.broker import kafka_broker

SETS = [
    "judol-youtube",
    "honeypot-tweets",
    "spamassassin",
    "generated-reviews",
    "covid-tweets",
    "mediaeval-tweets",
]
KAFKA_SETS = ["judol-youtube", "covid-tweets"]
MODES = ["plain", "seeded", "removals", "peer"]

Results = dict[Stream, Figures]


def main() -> None:
    options = parse_options()

    def streams(sets: list[str], modes: list[str]) -> list[Stream]:
        return [
            Stream(options.script, options.data / name, seed, mode)
            for mode in modes
            for name in sets
            for seed in options.seeds
        ]

    on_files = streams(options.sets or SETS, options.modes) * (options.part != "kafka")
    for_kafka = streams(options.sets or KAFKA_SETS, ["plain"]) * (options.part != "file")
    results = measure_files(list(dict.fromkeys(on_files + for_kafka)), options.processes)
    print(f"Means over seeds {', '.join(map(str, options.seeds))}; {machine()}\n")
    found: list[targets.Target] = []
    if on_files:
        modes = {mode: by_set(results, on_files, mode) for mode in options.modes}
        print_files(modes)
        found += targets.on_files(modes)
    if for_kafka:
        file = by_set(results, for_kafka, "plain")
        kafka = by_set(measure_kafka(for_kafka, options.wait), for_kafka, "plain")
        print_kafka(file, kafka)
        found.append(targets.on_kafka(file, kafka))
    rows = [(*each[:3], "met" if each.is_met else "**missed**") for each in found]
    table("Targets", ["Figure", "Target", "Found", ""], rows)
    if missed := [each.name for each in found if not each.is_met]:
        sys.exit(f"missed: {'; '.join(missed)}")


def parse_options() -> argparse.Namespace:
    def names(text: str) -> list[str]:
        return list(dict.fromkeys(text.split(",")))

    def seeds(text: str) -> list[int]:
        return list(map(int, names(text)))

    parser = argparse.ArgumentParser(prog="python -m benchmarks.loop", description=__doc__)
    add = parser.add_argument
    add("data", type=Path, help="the folder of data sets")
    add("--script", type=Path, help="by default, checks/loop.py beside the data folder")
    add("--part", choices=["file", "kafka"], help="by default, both")
    add("--sets", type=names, help=f"by default six, and on Kafka {','.join(KAFKA_SETS)}")
    add("--seeds", type=seeds, default="0,1,2")
    add("--modes", type=names, default=MODES, help=f"on files; some of {','.join(MODES)}")
    add("--processes", type=int, choices=range(1, 65), metavar="N", default=2)
    add("--wait", type=float, default=2, help="seconds for labels to take effect on Kafka")
    options = parser.parse_args()
    options.script = options.script or options.data.absolute().parent / "checks" / "loop.py"
    if unknown := set(options.modes) - set(MODES):
        parser.error(f"unknown mode {min(unknown)}: choose from {', '.join(MODES)}")
    for name in options.sets or SETS:
        if not (options.data / name / "train.jsonl.gz").exists():
            parser.error(f"{options.data} has no set {name}: name the folder with DATA=...")
    if not options.script.is_file():
        parser.error(f"{options.script} is missing: name it with --script")
    return options


def measure_files(streams: list[Stream], processes: int) -> Results:
    # The processes would otherwise each start a thread for every core.
    os.environ |= {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
    with ProcessPoolExecutor(processes, get_context("spawn")) as pool:
        return dict(zip(streams, map(noted, streams, pool.map(measure, streams)), strict=True))


def measure_kafka(streams: list[Stream], wait: float) -> Results:
    with kafka_broker() as brokers:
        return {x: noted(x, on_kafka.measure(x, brokers, wait), " on Kafka") for x in streams}


def noted(stream: Stream, figures: Figures, where: str = "") -> Figures:
    name = f"{stream.mode}{where}, {stream.folder.name}, seed {stream.seed}"
    print(f"{name}: AP {figures.average_precision:.3f}", file=sys.stderr)
    return figures


def by_set(results: Results, streams: list[Stream], mode: str) -> dict[str, Figures]:
    folders = dict.fromkeys(each.folder for each in streams)
    return {
        folder.name: mean(results[x] for x in streams if (x.folder, x.mode) == (folder, mode))
        for folder in folders
    }


def print_files(modes: dict[str, dict[str, Figures]]) -> None:
    means = {mode: mean(sets.values()) for mode, sets in modes.items()}
    rows = [
        [name, *(triple(sets[name]) for sets in modes.values())]
        for name in next(iter(modes.values()))
    ]
    rows.append(["mean", *map(triple, means.values())])
    table("Average precision, share caught and flags' precision", ["Set", *modes], rows)
    table(
        "Flags' probability and precision",
        ["Mode", "Set", "Precision", "Mean probability", "In the first verdict", "Labels"],
        [
            (mode, name, x.precision, x.probability, x.first_probability, round(x.labels))
            for mode, sets in modes.items()
            for name, x in (sets | {"mean": means[mode]}).items()
            if mode != "peer"
        ],
    )


def print_kafka(file: dict[str, Figures], kafka: dict[str, Figures]) -> None:
    title = f"Plain mode through Kafka, with {on_kafka.WORKERS} workers: AP, caught and precision"
    rows = [
        (name, triple(file[name]), triple(x), x.average_precision - file[name].average_precision)
        for name, x in kafka.items()
    ]
    table(title, ["Set", "File", "Kafka", "Difference in AP"], rows)


def triple(figures: Figures) -> str:
    return f"{figures.average_precision:.3f}, {figures.caught:.2f}, {figures.precision:.2f}"


if __name__ == "__main__":
    main()
