"""Prints the tables of docs/benchmarks.md, and exits with 1 if a target is missed."""

import argparse
import sys
from collections.abc import Callable
from concurrent.futures import Executor, ProcessPoolExecutor
from itertools import repeat
from multiprocessing import get_context
from pathlib import Path
from statistics import fmean

from benchmarks.data import read_set
from benchmarks.printing import table
from benchmarks.quality import campaigns, planted, runs
from benchmarks.quality.baselines import (
    BASELINES,
    LEAST_ACCURACIES,
    MOST_FALL,
    PUBLISHED_ACCURACIES,
    RELEASED_AUC,
    UNLABELLED,
    UNLABELLED_MEAN,
)
from benchmarks.quality.statistics import mean_of
from pamas.state.features.dimension import plural
from tests.support.broker import kafka_broker

SEEDS = 20


class Bench:
    def __init__(self, folder: Path, pool: Executor) -> None:
        self.missed: list[str] = []
        self._sets = {name: folder / name for name in BASELINES}
        self._folder = folder
        self._pool = pool
        self._delayed: dict[str, runs.Delayed] = {}

    def delayed(self) -> None:
        rows = []
        for name, run in self._delayed_runs().items():
            auc, macro_f1, _ = BASELINES[name]
            floor = RELEASED_AUC[name] - MOST_FALL
            ours = self._judged(run.auc, run.auc.value >= max(auc, floor), f"delayed AUC on {name}")
            f1 = self._judged(run.macro_f1, run.macro_f1.value >= macro_f1, f"macro-F1 on {name}")
            rows.append([name, ours, floor, auc, f1, macro_f1])
        table("Labels 200 posts late", ["Set", "AUC", "Floor", "River", "Macro-F1", "River"], rows)
        titles = {"all": "all", "author": "author unlabelled", "item": "item unlabelled"}
        table(
            "Authors and items with no earlier label",
            ["Set", "Test posts", "Count", "AUC", "Lookup"],
            [
                [name, titles[kind], *figures]
                for name, run in self._delayed_runs().items()
                for kind, figures in run.strangers.items()
            ],
        )

    def frozen(self) -> None:
        rows, results = [], self._pool.map(runs.frozen, self._sets.values())
        for name, (auc, macro_f1, accuracy) in zip(self._sets, results, strict=True):
            offline = BASELINES[name].offline_auc
            least, published = LEAST_ACCURACIES.get(name, 0), PUBLISHED_ACCURACIES.get(name)
            ours = self._judged(auc, auc.value >= offline - 0.01, f"frozen AUC on {name}")
            right = self._judged(accuracy, accuracy.value >= least, f"accuracy on {name}")
            rows.append([name, ours, offline, macro_f1, right, least or "", f"{published or ''}"])
        headings = ["Set", "AUC", "Offline", "Macro-F1", "Accuracy", "Target", "Published"]
        table("Frozen after train", headings, rows)

    def unlabelled(self) -> None:
        rows, results = (
            [],
            list(self._pool.map(runs.unlabelled, map(self._folder.joinpath, UNLABELLED))),
        )
        for name, (auc, wrong, recall) in zip(UNLABELLED, results, strict=True):
            rows.append(
                [
                    name,
                    self._judged(
                        auc, auc.value >= UNLABELLED[name], f"AUC without labels on {name}"
                    ),
                    self._judged(wrong, wrong.value <= 0.02, f"false flags on {name}"),
                    self._judged(recall, recall.value > wrong.value, f"recall on {name}"),
                ]
            )
        mean = sum(auc.value for auc, *_ in results) / len(results)
        met = self._judged(f"{mean:.3f}", mean >= UNLABELLED_MEAN, "mean AUC without labels")
        rows.append(["mean", met, "", ""])
        table("No labels", ["Set", "AUC", "Truthful posts flagged", "Recall"], rows)

    def thinned(self) -> None:
        jobs = repeat(self._sets["amazon-spammers"]), range(SEEDS)
        every, shown = (
            [
                mean_of(column)
                for column in zip(*self._pool.map(runs.thinned, *jobs, repeat(all_)), strict=True)
            ]
            for all_ in (True, False)
        )
        ranked = self._judged(shown[0], shown[0].value >= every[0].value - 0.1, "thinned ranking")
        fair = self._judged(shown[1], abs(shown[1].value - shown[2].value) <= 0.1, "calibration")
        table(
            f"2% deceptive authors, over {SEEDS} seeds",
            [
                "Labels for",
                "Average precision",
                "Flags' probability",
                "Their precision",
                "Labelled",
            ],
            [["every post", *every], ["flags and audits", ranked, fair, *shown[2:]]],
        )

    def routing(self) -> None:
        results = self._delayed_runs()
        costs = {name: run.others["no routing"] - run.auc.value for name, run in results.items()}
        rows: list[list[object]] = [
            [name, run.woken, f"{costs[name]:+.4f}", mean_of(run.faithful), len(run.faithful)]
            for name, run in results.items()
        ]
        woken = mean_of([run.woken.value for run in results.values()])
        faithful = mean_of([fmean(run.faithful) for run in results.values()])
        cost = fmean(costs.values())
        rows.append(
            [
                "mean",
                self._judged(woken, woken.value <= 0.65, "share woken"),
                self._judged(f"{cost:+.4f}", cost <= 0.003, "cost of routing"),
                self._judged(faithful, faithful.value >= 0.95, "first reasons"),
                "",
            ]
        )
        headings = ["Set", "Agents woken", "AUC lost", "First reason weighs most", "Flags probed"]
        table("Routing and explanations", headings, rows)

    def ablations(self) -> None:
        results = self._delayed_runs().values()
        columns = {"Whole": [run.auc.value for run in results]}
        for name in ("±1 vote", "flat", "no routing"):
            columns[name.capitalize()] = [run.others[name] for run in results]
        for title, part in (("No topology changes", "adapt"), ("No memory", "memory")):
            columns[title] = list(self._pool.map(runs.ablated, self._sets.values(), repeat(part)))
        rows = list(zip(self._sets, *columns.values(), strict=True))
        means = [f"{fmean(column):.4f}" for column in columns.values()]
        table("Ablations: delayed AUC", ["Set", *columns], [*rows, ("mean", *means)])

    def planted(self) -> None:
        feed, rows = planted.plant(self._folder, seed=0, split=1), []
        with kafka_broker() as brokers:
            for with_labels in (True, False):
                results = {"a file": planted.on_file(feed, with_labels)}
                for workers in (1, 3):
                    where = f"Kafka, {plural(workers, 'worker')}"
                    results[where] = planted.on_kafka(feed, with_labels, brokers, workers)
                for where, got in results.items():
                    cells = {
                        "members flagged": (f"{got.members:.1%}", got.members >= 0.9),
                        "first members flagged": (f"{got.first_ten:.1%}", got.first_ten >= 0.9),
                        "found by the tenth": (f"{got.found_by:g}", got.found_by <= 10),
                        "background flagged": (f"{got.background:.2%}", got.background <= 0.01),
                        "crowds flagged": (f"{got.crowds:.1%}", got.crowds <= 0.02),
                    }
                    judged = [
                        self._judged(figure, is_met or not with_labels, f"{what} on {where}")
                        for what, (figure, is_met) in cells.items()
                    ]
                    rows.append(["earlier groups" if with_labels else "none", where, *judged])
        headings = ["Labels", "Run on", "Members flagged", "Of the first ten", "Found by post"]
        table("Planted campaigns", [*headings, "Background flagged", "Crowds flagged"], rows)
        print(f"The measured part has {len(feed.background):,} background posts.\n")

    def campaigns(self) -> None:
        rows, results = [], self._pool.map(campaigns.gain, map(self._sets.get, campaigns.SETS))
        for name, (off, *aucs, turned, right) in zip(campaigns.SETS, results, strict=True):
            judged = [self._judged(f"{x:.4f}", x >= off - 0.003, f"AUC on {name}") for x in aucs]
            rows.append(
                [name, f"{off:.4f}", *judged, turned, "" if right is None else f"{right:.0%}"]
            )
        headings = ["Set", "Off", "First verdicts", "With revisions", "Passes flagged", "Rightly"]
        table("Campaigns on the labelled sets: delayed AUC", headings, rows)
        rows = []
        for name in ("mediaeval-tweets", "yelp-chi"):
            posts = [post for post, _ in read_set(self._sets[name])[0][:15_000]]
            off, on, ratio = campaigns.cost(posts)
            judged = self._judged(f"{ratio:.2f}", ratio >= 0.75, f"throughput on {name}")
            rows.append([name, f"{off:,.0f}", f"{on:,.0f}", judged])
        table("Posts a CPU-second, from a file", ["Set", "Off", "On", "Ratio"], rows)
        early, late, grown = self._pool.submit(campaigns.viral).result()
        print(
            f"100,000 copies of one text: the last tenth runs at {late / early:.2f} of the rate of "
            f"the second, and the process grows by {grown:.0f} MiB between them.\n"
        )

    def _delayed_runs(self) -> dict[str, runs.Delayed]:
        if not self._delayed:
            results = self._pool.map(runs.delayed, self._sets.values())
            self._delayed = dict(zip(self._sets, results, strict=True))
        return self._delayed

    def _judged(self, figure: object, is_met: bool, what: str) -> str:
        if not is_met:
            self.missed.append(what)
        return f"{figure}" if is_met else f"{figure} **missed**"


def main() -> None:
    every: list[Callable[[Bench], None]] = [Bench.delayed, Bench.frozen, Bench.unlabelled]
    every += [Bench.thinned, Bench.routing, Bench.ablations, Bench.planted, Bench.campaigns]
    parts = {part.__name__: part for part in every}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--only", nargs="+", choices=parts, default=list(parts))
    arguments = parser.parse_args()
    # A process that is forked once the broker's threads have started can hang.
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        bench = Bench(arguments.folder, pool)
        for name in arguments.only:
            parts[name](bench)
    if bench.missed:
        sys.exit(f"Targets missed: {'; '.join(bench.missed)}.")


if __name__ == "__main__":
    main()
