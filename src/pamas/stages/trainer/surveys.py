"""Gathers the decide stage's surveys of the feed, until a version takes them in."""

from statistics import median

import numpy as np

from pamas.agents import learning
from pamas.agents.cut import BINS
from pamas.agents.hierarchy import Hierarchy, Policy
from pamas.stages.messages import Survey
from pamas.stages.trainer.training import features_of
from pamas.state.examples import SAMPLES, TrainerState
from pamas.state.features import unpack
from pamas.state.ledger import decode_snapshot
from pamas.state.measures import NUMBER_COLUMNS
from pamas.state.store import Draft
from pamas.state.windows import DAY

SAMPLES_KEPT = 500


def gather(survey: Survey, state: TrainerState, keep_days: float, draft: Draft) -> None:
    for place, posts in survey.tally.items():
        state.tally[place] = state.tally.get(place, 0) + posts
    for sample in survey.samples[: state.samples_taken + SAMPLES_KEPT - state.samples]:
        SAMPLES.put(draft, str(state.samples % SAMPLES_KEPT), sample, sample.at + keep_days * DAY)
        state.samples += 1


def take_in(model: Hierarchy, state: TrainerState, at: float, draft: Draft) -> None:
    numbers = range(state.samples_taken, state.samples)
    samples = SAMPLES.load(draft, [str(number % SAMPLES_KEPT) for number in numbers]).values()
    dates = [sample.created_at for sample in samples if sample.created_at is not None]
    tally = np.zeros(BINS)
    tally[list(state.tally)] = list(state.tally.values())
    values = unpack([decode_snapshot(sample.snapshot).values for sample in samples])
    learning.survey(
        model, tally, _seconds(state, dates, len(samples), at), values[:, NUMBER_COLUMNS]
    )
    state.coverage.add(int(tally.sum()), state.logged - state.learned)
    state.tally, state.samples_taken = {}, state.samples


def remove_author(author: str, draft: Draft) -> None:
    for number, sample in SAMPLES.load(draft, map(str, range(SAMPLES_KEPT))).items():
        if sample.author == author:
            SAMPLES.delete(draft, number)


def rescore(model: Hierarchy, policy: Policy, draft: Draft) -> None:
    """For a model that has changed so much that earlier scores would set its cut wrongly."""
    if samples := list(SAMPLES.load(draft, map(str, range(SAMPLES_KEPT))).values()):
        model.decision_maker.cut.resurvey(model.judge(features_of(samples), policy).log_odds)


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
