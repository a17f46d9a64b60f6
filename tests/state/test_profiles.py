"""Rolling statistics, against values worked out by hand and against brute force."""

import statistics
from math import isnan, nan

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pamas.records import DAY, HOUR
from pamas.state.profiles import (
    AUTHORS,
    HISTORY,
    ITEMS,
    ITEMS_KEPT,
    LINKS,
    NEWCOMER,
    RECENT_POSTS,
    TEXTS,
    TIMES_KEPT,
    Profiles,
)
from pamas.state.store import Transactions

WINDOWS = {"posts_1h": HOUR, "posts_24h": DAY, "posts_30d": 30 * DAY}
NOW = 1_772_366_400

seeded = settings(derandomize=True, max_examples=60, deadline=None, database=None)
# Whole hours, give or take a second, so that posts often fall on the edge of a window.
near_edges = st.builds(
    lambda hours, seconds: NOW + hours * HOUR + seconds,
    st.sampled_from([0, 1, 2, 24, 25, 720, 721, -720, 100_000]),
    st.integers(-1, 1),
)
any_order = st.lists(near_edges | st.integers(NOW, NOW + 2 * DAY), min_size=1, max_size=40)


class Profile:
    """One key's. It is packed and unpacked again for each post."""

    def __init__(self, table):
        self._table, self._state = table, Transactions({0: self}, 1)

    def read(self, keys):
        return [None] * len(keys)

    @property
    def stored(self):
        [value] = self._state[0].changes.values()
        return value

    def observe(self, time=None, item=None, rating=None, length=None, newcomer=None):
        facts = np.array([[0, time, rating, rating in (1, 5), length, newcomer]], float)
        history = np.full((1, len(HISTORY)), nan, np.float32)
        profiles = Profiles(self._table, ["key"], self._state)
        profiles.count(["key"], facts, history)
        [items] = profiles.note_items(["key"], [item if self._table is AUTHORS else None])
        profiles.save(DAY, DAY)
        seen = dict(zip(HISTORY, history[0].tolist(), strict=True))
        return seen | {"items": items, "newcomer": facts[0, NEWCOMER]}

    def add_labels(self, deceptive, truthful):
        profiles = Profiles(self._table, ["key"], self._state)
        profiles.add_labels("key", deceptive, truthful, 0)
        profiles.save(DAY, DAY)


def series(profile, name, **columns):
    """One statistic after each of several posts, whose fields are given as columns."""
    rows = zip(*columns.values(), strict=True)
    return [profile.observe(**dict(zip(columns, row, strict=True)))[name] for row in rows]


def close_to(expected):
    return pytest.approx(expected, rel=1e-5, abs=1e-6, nan_ok=True)


@pytest.mark.parametrize(("name", "window"), WINDOWS.items())
def test_a_window_leaves_out_a_post_exactly_its_length_ago(name, window):
    assert series(Profile(AUTHORS), name, time=[0, window - 1, window]) == [1, 2, 2]


def test_the_gap_is_the_time_since_the_previous_post():
    assert series(Profile(AUTHORS), "gap", time=[100, 160, 160, 1000]) == close_to(
        [nan, 60, 0, 840]
    )


@seeded
@given(any_order)
def test_tempo_matches_brute_force_in_any_order_of_arrival(times):
    author = Profile(AUTHORS)
    for index, time in enumerate(times):
        earlier = [other for other in times[:index] if other <= time]
        expected = {
            name: 1 + sum(time - t < size for t in earlier) for name, size in WINDOWS.items()
        }
        expected["gap"] = time - max(earlier, default=nan)
        view = author.observe(time=time)
        assert {name: view[name] for name in expected} == close_to(expected)


@seeded
@given(
    st.lists(st.integers(0, 2 * HOUR), min_size=TIMES_KEPT + 20, max_size=TIMES_KEPT + 20),
    st.integers(0, TIMES_KEPT + 19),
    st.sampled_from([NOW - 400 * DAY, NOW + 400 * DAY]),
)
def test_a_post_with_a_wild_date_changes_no_other_posts_day(gaps, place, wild):
    times = [NOW + 1000 * index + gap // 10 for index, gap in enumerate(gaps)]
    counts = series(Profile(AUTHORS), "posts_24h", time=[*times[:place], wild, *times[place:]])
    del counts[place]
    assert counts == [sum(0 <= time - other < DAY for other in times) for time in times]


def test_a_frequency_stops_at_the_number_of_times_kept():
    counts = series(Profile(AUTHORS), "posts_1h", time=range(3 * TIMES_KEPT))
    assert counts[:TIMES_KEPT] == list(range(1, TIMES_KEPT + 1))
    assert set(counts[TIMES_KEPT:]) <= {TIMES_KEPT, TIMES_KEPT + 1}


@pytest.mark.parametrize(
    ("kind", "name"),
    [(AUTHORS, "posts_1h"), (LINKS, "link_repeats"), (ITEMS, "item_burst")],
)
def test_a_post_older_than_a_full_profile_remembers_is_unknown_not_alone(kind, name):
    profile = Profile(kind)
    series(profile, name, time=range(3 * TIMES_KEPT))
    kept = profile.stored[-TIMES_KEPT:]
    assert isnan(profile.observe(time=50)[name])
    assert profile.stored[-TIMES_KEPT:] == kept


def test_an_undated_post_has_no_tempo_and_enters_no_window():
    assert series(Profile(AUTHORS), "posts_1h", time=[0, None, 10]) == close_to([1, nan, 2])


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("author_posts", [1, 2, 3, 4]),
        ("author_mean_rating", [5, 3, nan, 3]),
        ("author_rating_variance", [nan, 8, nan, 4]),
        ("author_extreme_share", [1, 1, nan, 2 / 3]),
    ],
)
def test_rating_habits_include_this_post_and_skip_unrated_ones(name, expected):
    assert series(Profile(AUTHORS), name, rating=[5, 1, None, 3]) == close_to(expected)


def test_length_variance_needs_two_texts_and_skips_posts_without_one():
    variances = series(Profile(AUTHORS), "author_length_variance", length=[10, None, 20, 60])
    assert variances == close_to([nan, nan, 50, 700])


@seeded
@given(st.lists(st.integers(0, 1000), min_size=2, max_size=30), st.sampled_from([0, 10**9]))
def test_moments_match_the_standard_library_even_far_from_zero(steps, offset):
    values, author = [offset + step for step in steps], Profile(AUTHORS)
    *_, last = [author.observe(rating=value) for value in values]
    assert last["author_mean_rating"] == close_to(statistics.mean(values))
    assert last["author_rating_variance"] == close_to(statistics.variance(values))


def test_only_an_authors_first_post_is_a_newcomers():
    assert series(Profile(AUTHORS), "newcomer", time=[1, 2]) == [True, False]


def test_an_authors_items_are_the_distinct_ones_most_recently_posted_on():
    others = [f"other-{n}" for n in range(ITEMS_KEPT - 1)]
    seen = series(Profile(AUTHORS), "items", item=["kettle", *others, "kettle", None, "lamp"])
    assert seen[-1] == (*others[1:], "kettle", "lamp")


def test_times_before_1970_and_far_ahead_are_stored_exactly():
    gaps = series(Profile(AUTHORS), "gap", time=[-(10**10), 5 - 10**10, 10**11, 10**11 + 7])
    assert gaps[1::2] == [5, 7]


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("item_posts", [1, 2, 3, 4, 5]),
        ("item_mean_rating", [nan, 2, 3, 3, 3]),
        ("rating_deviation", [nan, nan, nan, 0, -2]),
    ],
)
def test_a_rating_is_compared_with_the_items_earlier_ratings_only(name, expected):
    assert series(Profile(ITEMS), name, rating=[2, 4, None, 3, 1]) == close_to(expected)


def test_deviation_from_unanimous_ratings_is_finite():
    assert series(Profile(ITEMS), "rating_deviation", rating=[5, 5, 4])[-1] == -2


def test_a_burst_is_the_recent_pace_over_the_usual_pace():
    hourly = [HOUR * n for n in range(21)]
    rush = [hourly[-1] + 60 * n for n in range(1, 6)]
    bursts = series(Profile(ITEMS), "item_burst", time=hourly + rush)
    assert bursts[:21] == close_to([nan] * 20 + [1])
    assert bursts[-1] == pytest.approx(60, rel=0.01)


@pytest.mark.parametrize("wild", [0, NOW + 400 * DAY])
def test_one_wild_date_makes_no_burst(wild):
    hourly = [NOW + HOUR * n for n in range(40)]
    assert series(Profile(ITEMS), "item_burst", time=[wild, *hourly])[21:] == [1] * 20


@seeded
@given(st.lists(st.sampled_from([True, False, None]), min_size=45, max_size=45))
def test_the_share_of_new_authors_matches_brute_force(newcomers):
    expected = []
    for index, newcomer in enumerate(newcomers):
        recent = [new for new in newcomers[: index + 1] if new is not None][-RECENT_POSTS:]
        expected.append(nan if newcomer is None or len(recent) < 5 else sum(recent) / len(recent))
    assert series(Profile(ITEMS), "item_new_authors", newcomer=newcomers) == close_to(expected)


@seeded
@given(any_order)
def test_repeats_match_brute_force_in_any_order_of_arrival(times):
    expected = [
        sum(0 <= time - other < 30 * DAY for other in times[:index])
        for index, time in enumerate(times)
    ]
    assert series(Profile(TEXTS), "text_repeats", time=times) == expected


def test_an_undated_post_repeats_every_earlier_post_dated_or_not():
    assert series(Profile(TEXTS), "text_repeats", time=[0, 10, None, None, 20]) == [0, 1, 2, 3, 2]


def test_label_counts_follow_corrections_and_never_fall_below_zero():
    def after(*changes):
        for change in changes:
            author.add_labels(*change)
        seen = author.observe()
        return seen["author_labels_deceptive"], seen["author_labels_truthful"]

    author = Profile(AUTHORS)
    assert after((1, 1)) == (0, 0), "a label makes no profile"
    assert after((1, 0), (1, 0), (-1, 1)) == (1, 1)
    assert after((-2, 0)) == (0, 1)


@pytest.mark.parametrize("table", [AUTHORS, ITEMS, TEXTS, LINKS])
def test_a_profile_stays_small_however_many_posts_it_sees(table):
    profile = Profile(table)
    for n in range(2000):
        profile.observe(NOW + n, f"item-{n}", n % 5 + 1, n, newcomer=True)
    assert len(profile.stored) < 700
