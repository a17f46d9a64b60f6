"""The tables, and the targets as ratios within one run."""

from collections.abc import Iterator
from statistics import median

from benchmarks.printing import table
from benchmarks.speed.costs import Cost
from benchmarks.speed.through_kafka import Result

# With fewer flags, a p99 says little, and counts as missed.
LEAST_FLAGS = 100
NAMES = {
    "file": "pamas, from a file",
    "river": "River, from a file",
    "kafka": "pamas, one worker (exactly once; hops in memory)",
    "pair": "pamas, two workers (exactly once; hops through Kafka)",
    "faust": "Faust (at least once; model in memory)",
    "quix": "Quix Streams (at least once; model in memory)",
    "ceiling": "aiokafka alone (at least once)",
    "scale": "pamas, from a file ten times as large",
}

Target = tuple[str, str, bool]


def show_costs(costs: dict[str, Cost]) -> None:
    rows = [
        (NAMES[part], *_whole(cost.rate), " to ".join(_whole(*cost.spread)), *_whole(cost.peak_mib))
        for part, cost in costs.items()
    ]
    table("Cost", ["", "Posts per CPU-second", "Over five parts", "Peak memory, MiB"], rows)


def show_kafka(results: dict[str, Result]) -> None:
    rows = []
    for part, result in results.items():
        figures = _whole(result.posts_a_second, sum(result.written.values()), result.state)
        if waits := result.latency:
            times = waits.percentile(50), waits.percentile(99)
            figures += _whole(waits.posts_a_second, *times, len(waits.milliseconds))
        rows.append([NAMES[part], *figures, *"-" * (7 - len(figures))])
    headings = ["", "Top posts a second", "Kafka bytes a post", "State bytes a post"]
    headings += ["Load, posts a second", "p50, ms", "p99, ms", "Flags timed"]
    table("Through Kafka", headings, rows)
    for part in filter(results.__contains__, ("kafka", "pair")):
        topics = [(topic, f"{size:,.1f}") for topic, size in results[part].written.items() if size]
        table(f"Written by {NAMES[part]}", ["Topic", "Bytes a post"], topics)


def show_starts(seconds: list[float]) -> None:
    row = f"{min(seconds):.2f}", f"{median(seconds):.2f}"
    table(f"First verdict, in {len(seconds)} starts", ["Best, s", "Median, s"], [row])


def show_targets(costs: dict[str, Cost], results: dict[str, Result], starts: list[float]) -> bool:
    """Of the parts that were run. Returns whether all are met."""
    targets = list(_targets(costs, results, starts))
    rows = [(what, figure, "met" if is_met else "**missed**") for what, figure, is_met in targets]
    table("Targets", ["Target", "Measured", ""], rows)
    return all(is_met for *_, is_met in targets)


def _targets(
    costs: dict[str, Cost], results: dict[str, Result], starts: list[float]
) -> Iterator[Target]:
    for what, ours, theirs, least in (
        ("From a file, 2× River", "file", "river", 2),
        ("Through Kafka, 4× Faust", "kafka", "faust", 4),
        ("Through Kafka, 1.5× Quix Streams", "kafka", "quix", 1.5),
    ):
        if ours in costs and theirs in costs:
            ratio = costs[ours].rate / costs[theirs].rate
            yield what, f"{ratio:.2f}×", ratio >= least
    if result := results.get("kafka"):
        peak = result.cost.peak_mib
        yield "A worker under 500 MiB", f"{peak:,.0f} MiB", peak < 500
        p99, flags = result.latency.percentile(99), len(result.latency.milliseconds)
        what = f"p99 under 250 ms, of {LEAST_FLAGS} flags or more"
        yield what, f"{p99:,.0f} ms, of {flags:,}", p99 < 250 and flags >= LEAST_FLAGS
    if "scale" in costs:
        ratio = costs["file"].rate / costs["scale"].rate
        yield "A post costs at most 20% more at ten times the size", f"{ratio:.2f}×", ratio <= 1.2
    if starts:
        yield "First verdict within 2 s", f"{median(starts):.2f} s", median(starts) < 2


def _whole(*figures: float) -> list[str]:
    return [f"{figure:,.0f}" for figure in figures]
