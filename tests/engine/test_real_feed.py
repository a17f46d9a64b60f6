"""No labels, few labels, and labels for only what moderators were shown."""

import numpy as np
import pytest

from pamas import Account, Label, Post, Replay, Settings
from pamas.agents.calibration import sigmoid
from tests.support.feeds import auc_on, first_verdicts, labelled, posts_of, replay, shop


def test_without_labels_priors_rank_posts_and_few_are_flagged():
    rows = shop(4000)
    with Replay() as engine:
        verdicts = first_verdicts(engine.run(posts_of(rows[:3000])))
        assert auc_on(engine, rows[3000:]) > 0.85
    flagged = [
        label for (_, label), v in zip(rows, verdicts, strict=False) if v["action"] == "flag"
    ]
    assert 10 < flagged.count("deceptive") > 3 * flagged.count("truthful")
    assert len(flagged) < 0.03 * len(verdicts)
    assert not any(verdict["calibrated"] for verdict in verdicts)
    assert all("Not yet calibrated" in verdict["explanation"] for verdict in verdicts)


def test_verdicts_say_when_they_are_calibrated():
    last = first_verdicts(replay(labelled(shop(400))))[-1]
    assert last["calibrated"]
    assert "calibrated" not in last["explanation"]


def test_what_is_usual_on_a_feed_is_no_evidence():
    def new_account(number, days=1):
        return Post(f"p{number}", created_at=1e9, author=Account(created_at=1e9 - days * 86_400))

    among_new = replay(map(new_account, range(600)))[-1]
    among_old = replay([*(new_account(n, days=900) for n in range(600)), new_account(600)])[-1]
    assert among_new["probability"] == pytest.approx(0.03, abs=0.01)
    assert (among_new["action"], among_old["action"]) == ("pass", "flag")
    assert "(typical: 2 years)" in among_old["explanation"]


def test_passes_are_audited_with_the_chance_that_is_recorded():
    verdicts = first_verdicts(replay(labelled(shop(4000))))
    passes = [verdict for verdict in verdicts if verdict["action"] == "pass"]
    expected = sum(verdict["shown_chance"] for verdict in passes)
    assert sum(verdict["audit"] for verdict in passes) == pytest.approx(expected, rel=0.2)
    assert expected == pytest.approx(0.05 * len(passes), rel=0.3)
    assert {(v["audit"], v["shown_chance"]) for v in verdicts if v["action"] == "flag"} == {
        (False, 1)
    }


def test_probabilities_stay_true_when_only_flags_and_audits_are_labelled():
    rows, verdicts, due = shop(10_000), [], []
    truth = {post.id: label for post, label in rows}
    with Replay() as engine:
        for start in range(0, len(rows), 100):
            given = first_verdicts(engine.run([*due, *posts_of(rows[start : start + 100])]))
            shown = [v["post_id"] for v in given if v["action"] == "flag" or v["audit"]]
            due = [Label(post_id, truth[post_id]) for post_id in shown]
            verdicts += given
        base_rate = sigmoid(engine.model.decision_maker.base_rate.log_odds)
    deceptive = np.array([label == "deceptive" for _, label in rows[5000:]])
    probability = np.array([verdict["probability"] for verdict in verdicts[5000:]])
    flagged = np.array([verdict["action"] == "flag" for verdict in verdicts[5000:]])
    assert base_rate == pytest.approx(deceptive.mean(), abs=0.04)
    assert probability.mean() == pytest.approx(deceptive.mean(), abs=0.02)
    assert probability[flagged].mean() == pytest.approx(deceptive[flagged].mean(), abs=0.1)
    by_model = flagged & ["copy_of" not in verdict for verdict in verdicts[5000:]]
    assert probability[by_model].mean() == pytest.approx(deceptive[by_model].mean(), abs=0.05)
    assert flagged[deceptive].mean() > 0.9


def test_flags_an_hour_go_by_the_posts_own_dates():
    rows = shop(6000)
    verdicts = replay(posts_of(rows), cut={"flags_per_hour": 1.5})[2000:]
    hours = (rows[-1][0].created_at - rows[2000][0].created_at) / 3600
    assert sum(v["action"] == "flag" for v in verdicts) / hours == pytest.approx(1.5, rel=0.25)


def test_a_lower_target_precision_flags_more():
    rows = shop(3000)
    truth = {post.id: label == "deceptive" for post, label in rows}
    with Replay(Settings(cut={"precision": 0.6})) as engine:
        verdicts = first_verdicts(engine.run(labelled(rows)))[1000:]
    hits = [truth[verdict["post_id"]] for verdict in verdicts if verdict["action"] == "flag"]
    assert np.mean(hits) == pytest.approx(0.6, abs=0.1)
