"""Gathers the decide stage's surveys of the feed, until a version takes them in."""

from statistics import median

import numpy as np

from pamas.agents import learning
from pamas.agents.cut import BINS
from pamas.agents.hierarchy import Hierarchy
from pamas.stages.messages import Survey
from pamas.state.examples import SAMPLES, TrainerState
from pamas.state.features import unpack
from pamas.state.measures import NUMBER_COLUMNS
from pamas.state.store import Draft

_MOST_SAMPLES = 1000


def gather(survey: Survey, state: TrainerState, draft: Draft) -> None:
    for place, posts in survey.tally.items():
        state.tally[place] = state.tally.get(place, 0) + posts
    for sample in survey.samples[: _MOST_SAMPLES - state.samples]:
        SAMPLES.put(draft, str(state.samples), sample)
        state.samples += 1


def take_in(model: Hierarchy, state: TrainerState, at: float, draft: Draft) -> None:
    stored = SAMPLES.load(draft, map(str, range(state.samples)))
    for number in stored:
        SAMPLES.delete(draft, number)
    dates = [sample.created_at for sample in stored.values() if sample.created_at is not None]
    tally = np.zeros(BINS)
    tally[list(state.tally)] = list(state.tally.values())
    values = unpack([sample.values for sample in stored.values()])[:, NUMBER_COLUMNS]
    learning.survey(model, tally, _seconds(state, dates, len(stored), at), values)
    state.tally, state.samples = {}, 0


def _seconds(state: TrainerState, dates: list[float], samples: int, at: float) -> float:
    """How long the feed took to bring these posts: by their own dates, if it has dates."""
    if not dates:
        is_undated = samples or state.feed_clock is None
        return at - state.released_at if is_undated and state.version else 0.0
    middle = median(dates)
    if state.feed_clock is None:
        state.feed_clock = 2 * median(sorted(dates)[: len(dates) // 2 + 1]) - middle
    seconds, state.feed_clock = middle - state.feed_clock, max(middle, state.feed_clock)
    return max(seconds, 0)
