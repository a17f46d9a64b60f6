"""The budget's controller, on invented scores."""

from collections import Counter

import numpy as np
import pytest

from pamas.engine.budget.accounts import Place
from pamas.engine.budget.controller import Budget
from pamas.records import DAY, HOUR
from pamas.settings import Cut
from pamas.state.posts import MODEL_IN_USE
from pamas.state.store import Transaction
from tests.support.scored_feeds import (
    SHAPES,
    START,
    EmptyStore,
    Feed,
    candidates,
    daily,
    feed,
    share_of_best,
    spend,
)


def about(count, days):
    return pytest.approx([count] * days, rel=0.2)


def part(posts, rows):
    return Feed(*(column[rows] for column in posts))


@pytest.mark.parametrize("partitions", [1, 6])
@pytest.mark.parametrize("cut", [2.3, 1.3], ids=["few flags", "too many flags"])
@pytest.mark.parametrize("shape", SHAPES)
def test_every_day_gets_its_decisions(shape, cut, partitions):
    posts = feed(shape, cut=cut, posts=3000)
    outcome = spend(candidates(posts), partitions)
    assert daily(posts, outcome.shown) == about(200, 7)
    assert not outcome.flagged[posts.scores <= posts.cuts].any()


@pytest.mark.parametrize("shape", SHAPES)
def test_every_day_gets_its_flags_an_hour(shape):
    posts = feed(shape, posts=3000)
    outcome = spend(candidates(posts), partitions=6, flags_per_hour=6)
    assert daily(posts, outcome.flagged) == about(144, 7)


@pytest.mark.parametrize("shape", ["steady", "rhythm", "weekends", "surge", "jumps"])
def test_the_highest_scores_are_shown_and_flags_come_first(shape):
    posts = feed(shape)
    outcome = spend(candidates(posts))
    assert share_of_best(posts, outcome.shown)[1:].mean() > 0.7
    assert outcome.flagged[posts.scores > posts.cuts].mean() > 0.97


def test_a_tenth_is_drawn_at_random_with_the_chance_that_is_stated():
    posts = feed(days=30, posts=1500)
    outcome = spend(candidates(posts))
    drawn = outcome.shown & (outcome.chances < 1)
    assert drawn.sum() == pytest.approx(0.1 * outcome.shown.sum(), rel=0.25)
    assert (1 / outcome.chances[outcome.shown]).sum() == pytest.approx(len(drawn), rel=0.1)
    assert (outcome.chances > 0).mean() > 0.99


def test_a_day_with_fewer_posts_than_decisions_is_audited_and_not_flagged():
    posts = feed(posts=80)
    outcome = spend(candidates(posts))
    assert outcome.shown.mean() > 0.95
    assert (outcome.flagged == (posts.scores > posts.cuts)).all()


def test_flags_an_hour_leave_the_lower_half_alone_and_respect_a_target_precision():
    posts = feed(posts=400)
    flagged = spend(candidates(posts), flags_per_hour=100).flagged
    assert flagged[posts.scores < -0.3].mean() < 0.01 < 0.95 < flagged[posts.scores > 0.3].mean()
    flagged = spend(candidates(posts), flags_per_hour=100, precision=0.9).flagged
    assert (flagged == (posts.scores > posts.cuts)).all()


def test_a_budget_smaller_than_the_number_of_partitions_is_kept():
    posts = feed(posts=3000)
    shown = daily(posts, spend(candidates(posts), partitions=12, decisions_per_day=5).shown)
    assert shown.max() == 5
    assert shown.mean() >= 4


def test_batch_size_never_changes_a_choice():
    posts = candidates(feed("jumps", days=2, posts=1500))
    whole, single = spend(posts), spend(posts, batch_size=1)
    assert (whole.chances == single.chances).all()
    assert (whole.shown == single.shown).all()


def test_a_day_is_kept_to_when_its_state_is_copied_to_more_partitions():
    posts = feed(days=3)
    every, moment = candidates(posts), int(posts.dates.searchsorted(START + 1.6 * DAY))
    old = [Transaction(EmptyStore()) for _ in range(2)]
    before = spend(every[:moment], 2, drafts=old).shown
    new = [Transaction(EmptyStore()) for _ in range(6)]
    for transaction in new:
        transaction.changes |= old[0].changes
    after = spend(every[moment:], 6, drafts=new).shown
    assert daily(posts, np.append(before, after)) == about(200, 3)


def test_wild_dates_move_no_day_and_are_not_shown_for_being_alone_on_theirs():
    posts = feed(days=4)
    dates, wild = posts.dates.copy(), np.arange(len(posts.dates)) % 50 == 7
    dates[wild] += (
        np.random.default_rng(0).choice([-1, 1], wild.sum()) * 9 * DAY * (1 + np.arange(wild.sum()))
    )
    shown = spend(candidates(posts._replace(dates=dates), arrivals=posts.dates)).shown
    assert daily(posts, shown & ~wild) == about(200, 4)
    assert shown[wild].mean() < 0.1


def test_late_posts_count_on_their_own_days():
    posts = feed(days=4)
    random = np.random.default_rng(0)
    late = (random.random(len(posts.dates)) < 0.1) * random.uniform(0, 8 * HOUR, len(posts.dates))
    order = np.argsort(posts.dates + late)
    mixed = part(posts, order)
    shown = spend(candidates(mixed, (posts.dates + late)[order]), 6, on_kafka=True).shown
    assert daily(mixed, shown) == about(200, 4)


def test_a_file_with_the_newest_first_does_not_overspend():
    posts = part(feed(days=4), slice(None, None, -1))
    assert all(100 < count <= 220 for count in daily(posts, spend(candidates(posts)).shown))


@pytest.mark.parametrize("fetch", [600, 3000, 100_000])
def test_a_backlog_that_is_read_one_partition_at_a_time_keeps_each_days_count(fetch):
    posts = feed(days=4)
    rows = np.arange(len(posts.dates))
    mixed = part(posts, np.lexsort((rows, rows % 6, rows // fetch)))
    shown = spend(candidates(mixed, START + 100 * DAY + rows / 1000), 6, on_kafka=True).shown
    assert daily(mixed, shown) == about(200, 4)


def test_dates_without_times_are_paced_by_the_usual_count():
    posts = feed(days=5)
    posts = posts._replace(dates=posts.dates // DAY * DAY)
    shown = spend(candidates(posts)).shown
    assert daily(posts, shown) == about(200, 5)
    assert share_of_best(posts, shown)[1:].mean() > 0.7


def test_undated_posts_go_by_their_arrival_on_kafka():
    posts = feed(days=3)
    undated = candidates(posts._replace(dates=posts.dates * np.nan), arrivals=posts.dates)
    assert daily(posts, spend(undated, 6, on_kafka=True).shown) == about(200, 3)


def test_a_past_feed_sent_at_speed_has_a_budget_for_each_of_its_days():
    posts = feed(days=3)
    arrivals = START + 100 * DAY + np.arange(len(posts.dates)) / 1000
    shown = spend(candidates(posts, arrivals), 6, on_kafka=True).shown
    assert daily(posts, shown) == about(200, 3)


def test_a_backfill_beside_a_live_feed_shares_the_days_budget():
    posts = feed(days=3)
    old = (posts.days == 1) & (np.arange(len(posts.dates)) % 3 > 0)
    dates = np.where(old, START - 60 * DAY + 30 * (posts.dates - START - DAY), posts.dates)
    shown = spend(candidates(posts._replace(dates=dates), posts.dates), 6, on_kafka=True).shown
    assert daily(posts, shown) == about(200, 3)


@pytest.mark.parametrize("place", [Place(), Place(has_arrival_times=True)], ids=["file", "kafka"])
def test_extras_are_limited_and_taken_from_the_days_budget(place):
    posts = candidates(feed("steady", days=1))
    budget, transaction = Budget(Cut(decisions_per_day=200), place), Transaction(EmptyStore())
    choices = budget.choose(posts[:2500], transaction, Counter())
    noon = START + DAY / 2
    assert sum(budget.allow_extra(transaction, noon, noon) for _ in range(50)) == 20
    MODEL_IN_USE.put(transaction, "", 1)
    choices += budget.choose(posts[2500:], transaction, Counter())
    shown = sum(x.is_audited or p.log_odds > x.cut for p, x in zip(posts, choices, strict=True))
    assert shown == pytest.approx(180, abs=5)


def test_without_a_budget_extras_are_allowed_and_nothing_is_stored():
    transaction = Transaction(EmptyStore())
    assert Budget(Cut(), Place()).allow_extra(transaction, START, START)
    assert not transaction.changes
