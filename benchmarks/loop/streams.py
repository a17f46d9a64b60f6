"""Measures one stream with the functions of the shared `checks/loop.py`, as they are."""

from collections.abc import Iterable, Iterator
from functools import cache
from importlib.util import module_from_spec, spec_from_file_location
from pathlib import Path
from types import ModuleType
from typing import NamedTuple
from unittest.mock import patch

import numpy as np

import pamas
from pamas.records import Event, Verdict


class Stream(NamedTuple):
    script: Path
    folder: Path
    seed: int
    mode: str


class Figures(NamedTuple):
    average_precision: float
    caught: float
    precision: float
    recall: float
    labels: float
    # The mean probability of the flags that `precision` counts: as each was flagged, and in its
    # post's first verdict. They differ where a revision brought the flag.
    probability: float = np.nan
    first_probability: float = np.nan


@cache
def load(script: Path) -> ModuleType:
    spec = spec_from_file_location("shared_loop", script)
    assert spec
    assert spec.loader
    spec.loader.exec_module(module := module_from_spec(spec))
    return module


def measure(stream: Stream) -> Figures:
    loop = load(stream.script)
    if stream.mode == "peer":
        return Figures(*loop.measure(stream.folder, stream.seed, stream.mode))
    # The script keeps no revision's probability, so the engine is watched as the script drives it.
    first_flags: dict[str, float] = {}
    last_flags: dict[str, float] = {}
    flags: list[tuple[float, float]] = []
    with_pamas = loop.with_pamas

    class Watched(pamas.Replay):
        def run(self, events: Iterable[Event], batch_size: int = 1000) -> Iterator[Verdict]:
            verdicts = list(super().run(events, batch_size))
            for post_id, verdict in {each["post_id"]: each for each in verdicts}.items():
                if verdict["action"] == "flag":
                    first_flags.setdefault(post_id, verdict["probability"])
                    last_flags[post_id] = verdict["probability"]
            return iter(verdicts)

    def watched(posts: list[dict], *rest: object) -> list[list]:
        columns = list(with_pamas(posts, *rest))
        for post, score, is_flagged, is_shown in zip(posts, *columns, strict=True):
            if is_flagged:
                # Once a post is shown, later revisions may be its own label's.
                flags.append(((first_flags if is_shown else last_flags)[post["id"]], score))
        return columns

    with patch.object(pamas, "Replay", Watched), patch.object(loop, "with_pamas", watched):
        figures = loop.measure(stream.folder, stream.seed, stream.mode)
    # The script gives a stream without flags a precision of 0.
    return Figures(*figures, *np.mean(flags or [(0, 0)], axis=0))


def mean(rows: Iterable[Figures]) -> Figures:
    return Figures(*np.mean(list(rows), axis=0).tolist())
