import numpy as np
import pytest

from pamas.agents.calibration import Gains, sigmoid
from pamas.agents.cut import BINS, Cut, CutPolicy, bins_of


def feed(seed, centre=-4.0, posts=20_000):
    """Calibrated log-odds, and labels drawn from them."""
    random = np.random.default_rng(seed)
    log_odds = random.normal(centre, 2.5, posts)
    return log_odds, (random.random(posts) < sigmoid(log_odds)).astype(float)


def taught(log_odds, deceptive, shown=slice(None), fairness=1):
    cut = Cut()
    cut.feed_sample(np.bincount(bins_of(log_odds), minlength=BINS))
    cut.learn(log_odds[shown], deceptive[shown], np.ones(len(log_odds[shown])), fairness)
    return cut


@pytest.mark.parametrize("target", [0.4, 0.7, 0.9])
def test_a_target_precision_is_met_on_later_posts(target):
    cut = taught(*feed(0)).log_odds(CutPolicy(precision=target))
    log_odds, deceptive = feed(1)
    assert deceptive[log_odds > cut].mean() == pytest.approx(target, abs=0.04)


def test_the_default_cut_follows_the_labels():
    log_odds, deceptive = feed(0)
    usual = taught(log_odds, deceptive).log_odds(CutPolicy())
    understated = taught(log_odds - 2.5, deceptive).log_odds(CutPolicy())
    assert usual < 0
    assert understated < usual - 1.5


def test_by_default_no_likely_post_is_passed():
    log_odds, deceptive = feed(0, centre=4)
    assert taught(log_odds, deceptive).log_odds() == 0
    assert taught(*feed(0, centre=-2), shown=slice(0)).log_odds() == 0


def test_a_model_that_finds_everything_likely_only_ranks():
    log_odds, _ = feed(0, centre=4)
    cut = taught(log_odds, np.ones(len(log_odds)), shown=slice(50))
    assert not cut.is_calibrated
    assert (log_odds > cut.log_odds()).mean() == pytest.approx(0.01, abs=0.002)


def test_a_rank_alone_flags_no_improbable_post():
    assert sigmoid(taught(*feed(0, centre=-12), shown=slice(0)).log_odds()) == pytest.approx(0.03)


def test_removals_alone_do_not_pull_the_cut_down():
    log_odds, deceptive = feed(0)
    removals = taught(log_odds, deceptive, shown=deceptive == 1, fairness=0)
    assert removals.is_calibrated
    assert removals.log_odds() == pytest.approx(taught(log_odds, deceptive).log_odds(), abs=0.3)


def test_labels_on_flags_alone_do_not_move_the_cut():
    log_odds, deceptive = feed(0)
    partial = taught(log_odds, deceptive, shown=log_odds > -1).log_odds(CutPolicy())
    assert partial == pytest.approx(taught(log_odds, deceptive).log_odds(CutPolicy()), abs=0.2)


def test_without_labels_one_post_in_a_hundred_is_flagged():
    cut = taught(*feed(0, centre=-8), shown=slice(0))
    assert not cut.is_calibrated
    assert (feed(1, centre=-8)[0] > cut.log_odds()).mean() == pytest.approx(0.01, abs=0.002)


def test_audit_chances_average_the_rate_and_leave_no_pass_out():
    log_odds, deceptive = feed(0)
    passes = np.sort(log_odds[log_odds <= 0])
    chances = taught(log_odds, deceptive).audit_chances(passes, 0.0, rate=0.05)
    assert chances.mean() == pytest.approx(0.05, rel=0.05)
    assert 0.001 < chances[0] < 0.01
    assert (chances[-len(passes) // 25 :] == 1).all()


def test_tied_scores_share_the_audits():
    tied = np.full(20_000, -3.0)
    chances = taught(tied, 0 * tied, shown=slice(0)).audit_chances(tied[:1], 0.0, rate=0.05)
    assert chances[0] == pytest.approx(0.05, rel=0.05)


@pytest.mark.parametrize(("rate", "least", "most"), [(0.05, 0.2, 0.5), (0, 0, 0)])
def test_a_new_feed_has_more_audits(rate, least, most):
    assert least <= Cut().audit_chances(np.array([-3.0]), 0.0, rate)[0] <= most
    assert Cut().audit_chances(np.array([-3.0]), 0.0, rate, is_learning=False)[0] == rate


def test_gains_halve_doubled_evidence_and_never_reverse_it():
    gains = Gains(np.array([0, 1, 1, 1]))
    for seed in range(100):
        log_odds, deceptive = feed(seed, centre=0, posts=100)
        columns = np.column_stack([np.ones(100), log_odds, log_odds, 1 - 2 * deceptive])
        gains.learn(columns, 0.0, deceptive, np.ones(100))
    assert gains.values[1:3].sum() == pytest.approx(1, abs=0.15)
    assert gains.values[3] == 0
