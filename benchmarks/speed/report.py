"""The tables, and the targets as ratios within one run."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from statistics import median

from benchmarks.printing import table
from benchmarks.speed.baseline import COMMIT
from benchmarks.speed.costs import Cost
from benchmarks.speed.through_kafka import STEADY, Result

# With fewer verdicts, a p99 says little, and counts as missed.
LEAST_TIMED = 100
NAMES = {
    "flags": "pamas, from a file, flags only",
    "river": "River, from a file",
    "file": "pamas, from a file, every pass explained",
    "old-file": f"{COMMIT}, from a file, every pass explained",
    "scale": "pamas, from a file ten times as large, flags only",
    "one": "pamas, one worker",
    "old-one": f"{COMMIT}, one worker",
    "two": "pamas, two workers",
    "old-two": f"{COMMIT}, two workers",
    "wide": "pamas, two workers, 48 partitions",
    "labelled": "pamas, two workers, every post labelled",
    "old-labelled": f"{COMMIT}, two workers, every post labelled",
    "quix": "Quix Streams (at least once; model in memory)",
    "faust": "Faust (at least once; model in memory)",
    "ceiling": "aiokafka alone (at least once)",
}

Target = tuple[str, str, bool]


@dataclass
class Figures:
    """Of the parts that were run."""

    costs: dict[str, Cost] = field(default_factory=dict)
    results: dict[str, Result] = field(default_factory=dict)
    starts: list[float] = field(default_factory=list)
    # Microseconds a post.
    stages: dict[str, float] = field(default_factory=dict)


def show(figures: Figures) -> None:
    results = figures.results
    _table(
        "Cost",
        ["", "Posts per CPU-second", "Over five parts", "Peak memory, MiB"],
        [
            (NAMES[part], _whole(c.rate), " to ".join(map(_whole, c.spread)), _whole(c.peak_mib))
            for part, c in figures.costs.items()
        ],
    )
    _table(
        "Through Kafka",
        ["", "Top posts a second", "Kafka bytes a post", "State bytes a post"],
        [
            (NAMES[part], *map(_whole, (each.posts_a_second, each.kafka_bytes, each.state)))
            for part, each in results.items()
        ],
    )
    _table(
        "From post to flag or audit, under a steady load",
        ["", "Load", "Posts a second", "p50, ms", "p99, ms", "Verdicts timed", "Cores used"],
        [
            (
                NAMES[part],
                STEADY[name].title,
                *map(_whole, (load.posts_a_second, load.percentile(50), load.percentile(99))),
                _whole(len(load.milliseconds)),
                load.cores,
            )
            for part, result in results.items()
            for name, load in result.steady.items()
        ],
    )
    for part in filter(results.__contains__, ("one", "two")):
        topics = [(topic, f"{size:,.1f}") for topic, size in results[part].written.items() if size]
        _table(f"Written by {NAMES[part]}", ["Topic", "Bytes a post"], topics)
    stages = [(stage, f"{spent:.1f}") for stage, spent in figures.stages.items()]
    _table("On one partition only", ["Stage", "µs a post"], stages)
    if starts := figures.starts:
        row = f"{min(starts):.2f}", f"{median(starts):.2f}"
        _table(f"First verdict, in {len(starts)} starts", ["Best, s", "Median, s"], [row])


def show_targets(figures: Figures) -> bool:
    """Returns whether all that were measured are met."""
    targets = [*_of_cost(figures), *_of_steady_loads(figures.results), *_of_size(figures)]
    rows = [(what, figure, "met" if is_met else "**missed**") for what, figure, is_met in targets]
    _table("Targets", ["Target", "Measured", ""], rows)
    return all(is_met for *_, is_met in targets)


def _of_cost(figures: Figures) -> Iterator[Target]:
    rates = {part: cost.rate for part, cost in figures.costs.items()}
    for what, ours, theirs, least in (
        (f"One worker, 5× {COMMIT}", "one", "old-one", 5),
        ("One worker, 4× Quix Streams", "one", "quix", 4),
        (f"Two workers, 4× {COMMIT}", "two", "old-two", 4),
        (f"Every post labelled, 3× {COMMIT}", "labelled", "old-labelled", 3),
        ("From a file, flags only, 1.5× River", "flags", "river", 1.5),
        (f"From a file, every pass explained, 2.5× {COMMIT}", "file", "old-file", 2.5),
    ):
        if ours in rates and theirs in rates:
            ratio = rates[ours] / rates[theirs]
            yield what, f"{ratio:.2f}×", ratio >= least
    for what, small, large, most in (
        ("48 partitions cost at most 1.3× six", "two", "wide", 1.3),
        ("Ten times the posts and authors cost at most 1.2× a post", "flags", "scale", 1.2),
    ):
        if small in rates and large in rates:
            ratio = rates[small] / rates[large]
            yield what, f"{ratio:.2f}×", ratio <= most
    if spent := sum(figures.stages.values()):
        yield "At most 10 µs a post on one partition only", f"{spent:.1f} µs", spent <= 10


def _of_steady_loads(results: dict[str, Result]) -> Iterator[Target]:
    loads = {(part, name): load for part in results for name, load in results[part].steady.items()}
    for part, who, most in ("one", "one worker", 200), ("two", "two workers", 500):
        for name in "light", "half":
            if load := loads.get((part, name)):
                p99, timed = load.percentile(99), len(load.milliseconds)
                what = f"p99 within {most} ms, {who}, at {STEADY[name].title}"
                yield what, f"{p99:,.0f} ms, of {timed:,}", p99 <= most and timed >= LEAST_TIMED
    if load := loads.get(("one", "quiet")):
        what = f"One worker under 0.1 cores at {STEADY['quiet'].title}"
        yield what, f"{load.cores:.3f}", load.cores < 0.1


def _of_size(figures: Figures) -> Iterator[Target]:
    results = figures.results
    if two := results.get("two"):
        for what, size, most in ("of disk", two.state, 400), ("to Kafka", two.kafka_bytes, 800):
            yield f"At most {most} bytes a post {what}, two workers", _whole(size), size <= most
    peaks = {part: cost.peak_mib for part, cost in figures.costs.items()}
    for what, parts in ("a worker", ("one", "two", "wide")), ("at ten times the posts", ("scale",)):
        if peak := max(peaks.get(part, 0) for part in parts):
            yield f"At most 500 MiB {what}", f"{peak:,.0f} MiB", peak <= 500


def _table(title: str, headings: list[str], rows: list[tuple]) -> None:
    if rows:
        table(title, headings, rows)


def _whole(figure: float) -> str:
    return f"{figure:,.0f}"
