"""What the loop must reach, as means over all its streams."""

from collections.abc import Iterator, Mapping
from math import ceil
from typing import NamedTuple

from benchmarks.loop.streams import Figures, mean

# Average precision, the share caught and the flags' precision.
LEAST = {"plain": (0.45, 0.52, 0.40), "seeded": (0.56, 0.62, 0.40), "removals": (0.38, 0.46, 0.30)}
WIDEST_GAP = {"plain": 0.10, "removals": 0.15}
SETS_AHEAD = 5 / 6
KAFKA_GAP, KAFKA_SETS = 0.05, 2

BySet = Mapping[str, Figures]


class Target(NamedTuple):
    name: str
    wanted: str
    found: float
    is_met: bool


def on_files(modes: Mapping[str, BySet]) -> Iterator[Target]:
    for mode in filter(LEAST.__contains__, modes):
        found = mean(modes[mode].values())
        names = "AP", "caught", "flags' precision"
        for name, least, value in zip(names, LEAST[mode], found, strict=False):
            yield Target(f"{mode}: {name}", f"≥ {least:.2f}", value, value >= least)
        if widest := WIDEST_GAP.get(mode):
            gap = abs(found.probability - found.precision)
            name = f"{mode}: gap between flags' probability and precision"
            yield Target(name, f"≤ {widest:.2f}", gap, gap <= widest)
    if (plain := modes.get("plain")) and (peer := modes.get("peer")):
        ahead = sum(plain[x].average_precision > peer[x].average_precision for x in plain)
        least = ceil(SETS_AHEAD * len(plain))
        yield Target("plain: sets with AP ahead of the peer", f"≥ {least}", ahead, ahead >= least)


def on_kafka(file: BySet, kafka: BySet) -> Target:
    gaps = [abs(file[name].average_precision - kafka[name].average_precision) for name in kafka]
    near, least = sum(gap <= KAFKA_GAP for gap in gaps), min(KAFKA_SETS, len(gaps))
    name = f"Kafka: sets with AP within {KAFKA_GAP} of the file's"
    return Target(name, f"≥ {least}", near, near >= least)
