"""Invented scores and dates, run through the budget alone, so that no model has a say."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from pamas.engine.budget.accounts import Place
from pamas.engine.budget.controller import Budget, Candidate
from pamas.records import DAY, HOUR
from pamas.settings import Cut
from pamas.state.store import Transaction

# A Monday.
START = 20_458 * DAY
SHAPES = ["steady", "rhythm", "weekends", "surge", "wave", "ties", "jumps"]


class Feed(NamedTuple):
    dates: np.ndarray
    scores: np.ndarray
    cuts: np.ndarray
    # The scores as one model would have given them all.
    standard: np.ndarray

    @property
    def days(self):
        return ((self.dates - START) // DAY).astype(int)


class Outcome(NamedTuple):
    flagged: np.ndarray
    shown: np.ndarray
    chances: np.ndarray


class EmptyStore:
    def read(self, keys):
        return [None] * len(keys)


def feed(shape="rhythm", days=7, posts=5000, cut=2.3, seed=0):
    """Scores are standard normal, so the default cut flags one post in a hundred."""
    random = np.random.default_rng(seed)
    hours = np.arange(days * 24 * 12) / 12
    rate = np.full(len(hours), posts / 24 / 12)
    if shape != "steady":
        rate *= 1 - 0.8 * np.cos(2 * np.pi * (hours - 3) / 24)
    if shape == "weekends":
        rate[hours // 24 % 7 >= 5] /= 3
    if shape == "surge":
        for first, last in ((34, 40), (72, 96), (140, 144)):
            rate[(hours >= first) & (hours < last)] *= 3
    dates = np.repeat(hours, random.poisson(rate)) * HOUR
    dates = np.sort(dates + random.uniform(0, HOUR / 12, len(dates)))
    scores, cuts = random.normal(size=len(dates)), np.full(len(dates), cut)
    if shape == "wave":
        extra = np.concatenate([random.uniform(h, h + 1, 600) for h in (34, 74, 141)]) * HOUR
        extra = extra[extra < days * DAY]
        order = np.argsort(dates := np.append(dates, extra))
        dates, scores = dates[order], np.append(scores, random.normal(5, 1, len(extra)))[order]
        cuts = np.full(len(dates), cut)
    if shape == "ties":
        scores = np.where(scores > 1.5, 3.0, 0.0)
    standard = scores
    if shape == "jumps":
        version = (dates // (5 * HOUR)).astype(int)
        shift, scale = random.normal(0, 3, days * 5)[version], 2 ** random.normal(size=days * 5)
        scores, cuts = shift + scale[version] * scores, shift + scale[version] * cuts
    return Feed(START + dates, scores, cuts, standard)


def candidates(feed, arrivals=None, seed=0):
    draws = np.random.default_rng(seed + 1).random((2, len(feed.dates)))
    dates = [None if np.isnan(date) else date for date in feed.dates.tolist()]
    at = (feed.dates if arrivals is None else arrivals).tolist()
    return list(
        map(Candidate, feed.scores.tolist(), feed.cuts.tolist(), dates, at, *draws.tolist())
    )


def spend(posts, partitions=1, on_kafka=False, drafts=None, batch_size=10**9, **cut):
    """Each post goes to a partition at random. `drafts` holds their state between calls."""
    drafts = drafts or [Transaction(EmptyStore()) for _ in range(partitions)]
    homes = np.random.default_rng(9).integers(partitions, size=len(posts))
    cuts, chances, audited = np.zeros((3, len(posts)))
    for number, transaction in enumerate(drafts):
        budget = Budget(
            Cut(**cut or {"decisions_per_day": 200}), Place(number, partitions, on_kafka)
        )
        rows = np.flatnonzero(homes == number)
        for start in range(0, len(rows), batch_size):
            some = rows[start : start + batch_size]
            choices = budget.choose([posts[row] for row in some], transaction, Counter())
            cuts[some], chances[some], audited[some] = np.array(choices, float).T
    flagged = np.array([post.log_odds for post in posts]) > cuts
    return Outcome(flagged, flagged | (audited > 0), np.where(flagged, 1, chances))


def daily(feed, chosen):
    return np.bincount(feed.days, chosen).astype(int)


def share_of_best(feed, shown, count=200):
    """By day, the share of the posts that are among its highest scores that were shown."""
    rows = [np.flatnonzero(feed.days == day) for day in np.unique(feed.days)]
    return np.array([shown[x[np.argsort(-feed.standard[x])[:count]]].mean() for x in rows])
