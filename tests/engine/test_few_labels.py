"""Learning from a feed that is nearly all truthful, and nearly all unlabelled."""

from functools import cache
from random import Random

import numpy as np
import pytest
from msgspec.structs import replace
from sklearn.metrics import average_precision_score

from pamas import Account, Erase, Label, Post, Replay, Settings
from pamas.engine.messages import Revoke
from pamas.engine.trainer import training
from tests.support.feeds import first_verdicts

DAY = 86_400
START = 1.7e9


@cache
def feed(posts, seed=0, sign="words"):
    """Posts by settled accounts, of which 3% differ in a way that no prior knows."""
    random, rows = Random(seed), []
    for number in range(posts):
        is_bad, time = random.random() < 0.03, START + 60 * number
        words = [f"w{int(2000 ** random.random())}" for _ in range(random.randint(8, 16))]
        lifetime = random.lognormvariate(7, 1)
        if is_bad and sign == "words":
            words += random.sample([f"lure{n}" for n in range(8)], 4)
        elif is_bad:
            lifetime = random.lognormvariate(2, 1)
        random.shuffle(words)
        account = Account(created_at=START - 900 * DAY, posts=int(lifetime))
        name = f"{seed}-{number}"
        rows.append((Post(name, name, None, time, text=" ".join(words), author=account), is_bad))
    return rows


def label(post, is_bad, source=None):
    return Label(post.id, "deceptive" if is_bad else "truthful", source)


def moderate(engine, rows, answers=lambda is_bad: True):
    """First verdicts, when what is shown is answered a hundred posts later."""
    verdicts, due = [], []
    for start in range(0, len(rows), 100):
        some = rows[start : start + 100]
        given = first_verdicts(engine.run([*due, *(post for post, _ in some)]))
        shown = [r for r, v in zip(some, given, strict=True) if v["action"] == "flag" or v["audit"]]
        due = [label(*row) for row in shown if answers(row[1])]
        verdicts += given
    return verdicts


def outcome(rows, verdicts):
    return (
        np.array([is_bad for _, is_bad in rows]),
        np.array([verdict["probability"] for verdict in verdicts]),
        np.array([verdict["action"] == "flag" for verdict in verdicts]),
    )


def judged(engine, rows):
    return outcome(rows, first_verdicts(engine.run(post for post, _ in rows)))


def known_bad(count, sign="words"):
    posts = [post for post, is_bad in feed(6000, 9, sign) if is_bad][:count]
    return [*posts, *(label(post, True) for post in posts)]


@pytest.fixture
def engine():
    with Replay() as engine:
        yield engine


@pytest.mark.parametrize("sign", ["words", "profile"])
def test_ten_known_bad_posts_give_a_detector(engine, sign):
    list(engine.run(known_bad(10, sign)))
    truth, probability, flagged = (each[1000:] for each in judged(engine, feed(3000, 0, sign)))
    assert average_precision_score(truth, probability) > 0.85
    assert truth[flagged].mean() > 0.8
    assert flagged[truth].mean() > 0.25


@pytest.mark.parametrize("few", [2500, 40], ids=["a few", "a backlog"])
def test_removals_before_any_other_post_do_not_make_all_deceptive(engine, monkeypatch, few):
    monkeypatch.setattr(training, "_FEW_LABELS", few)
    list(engine.run(known_bad(150)))
    truth, probability, flagged = judged(engine, feed(2000))
    assert np.median(probability[~truth]) < 0.05
    assert flagged[~truth].mean() < 0.02
    assert flagged[:100].mean() < 0.1
    assert flagged[500:][truth[500:]].mean() > 0.8


@pytest.mark.parametrize("few", [2500, 40], ids=["fitted anew", "step by step"])
@pytest.mark.parametrize("removals_only", [False, True])
def test_answers_on_what_is_shown_give_true_probabilities(engine, monkeypatch, few, removals_only):
    monkeypatch.setattr(training, "_FEW_LABELS", few)
    rows = feed(6000)
    list(engine.run(known_bad(3)))
    verdicts = moderate(engine, rows, lambda is_bad: is_bad or not removals_only)
    truth, probability, flagged = outcome(rows[3000:], verdicts[3000:])
    assert verdicts[-1]["calibrated"]
    assert flagged[truth].mean() > 0.85
    assert probability[flagged].mean() == pytest.approx(truth[flagged].mean(), abs=0.15)
    assert probability.mean() == pytest.approx(truth.mean(), abs=0.012)


def test_moderators_who_answer_a_quarter_still_get_the_flags(engine):
    rows, random = feed(6000), Random(1)
    list(engine.run(known_bad(3)))
    verdicts = moderate(engine, rows, lambda _: random.random() < 0.25)
    truth, probability, flagged = outcome(rows[4000:], verdicts[4000:])
    assert flagged[truth].mean() > 0.8
    assert probability[flagged].mean() == pytest.approx(truth[flagged].mean(), abs=0.2)


def test_removals_teach_a_wave_that_is_mostly_unlabelled(engine):
    random, rows = Random(2), list(feed(4000))
    for number in range(1000, 4000, 5):
        words = random.sample([f"wave{n}" for n in range(14)], 10)
        rows[number] = replace(rows[number][0], text=" ".join(words)), True
    list(engine.run(known_bad(10)))
    moderate(engine, rows[:1100], bool)
    list(engine.run(label(*row) for row in rows[1000:1050:5]))
    truth, _, flagged = outcome(rows[3000:], moderate(engine, rows[1100:], bool)[-1000:])
    assert flagged[::5].mean() > 0.8
    assert flagged[~truth].mean() < 0.02


def test_removals_after_a_labelled_history_do_not_inflate_the_flags(engine):
    history = [row for number, row in enumerate(feed(6000, 3)) if row[1] or number % 20 == 0]
    list(engine.run(event for row in history for event in (row[0], label(*row))))
    rows = feed(4000)
    truth, probability, flagged = outcome(rows[2000:], moderate(engine, rows, bool)[2000:])
    assert flagged[truth].mean() > 0.8
    assert probability[flagged].mean() == pytest.approx(truth[flagged].mean(), abs=0.15)


def test_audits_keep_to_their_rate_while_the_model_is_fitted_anew(engine):
    list(engine.run(known_bad(3)))
    verdicts = moderate(engine, feed(3000))[700:]
    assert 0.025 < np.mean([verdict["audit"] for verdict in verdicts]) < 0.075


def test_a_revoked_flood_of_labels_leaves_the_detector_as_it_was(engine):
    rows, later = feed(3000), feed(1000, 1)
    list(engine.run(known_bad(3)))
    moderate(engine, rows)
    trusting = [label(post, True, "vendor") for post, _ in rows[:1500]]
    list(engine.run(trusting))
    engine.ask([Revoke(0, "t", "vendor", True)])
    truth, probability, flagged = judged(engine, later)
    assert average_precision_score(truth, probability) > 0.9
    assert flagged[~truth].mean() < 0.01


def test_erasing_the_author_of_a_sampled_post_refits_the_model(engine):
    rows = feed(300)
    list(engine.run([*known_bad(10), *(post for post, _ in rows)]))
    engine.release()
    assert not engine.counts["model", "refitted"]
    list(engine.run([Erase(rows[5][0].author_id)]))
    engine.release()
    assert engine.counts["model", "refitted"] == 1


def flood(author, at):
    account = Account(created_at=at - 600, followers=1, following=700)
    return [
        Post(f"{author}-{n}", author, None, at + 3 * n, text="w1 w2 w3 w4 w5 w6", author=account)
        for n in range(60)
    ]


def flags_among(engine, posts):
    return [v for v in first_verdicts(engine.run(posts)) if v["action"] == "flag"]


def test_labels_that_never_met_a_flood_leave_it_flagged_until_some_clear_its_like(engine):
    rows, at = feed(3000), START + 3 * DAY
    list(engine.run(event for row in rows for event in (row[0], label(*row))))
    flags = flags_among(engine, flood("first", at))
    assert len(flags) == 60
    assert "posts by this author in 1 hour" in flags[-1]["explanation"]

    list(engine.run(Label(verdict["post_id"], "truthful") for verdict in flags))
    engine.release()
    assert len(flags_among(engine, flood("second", at + DAY))) < 5


def test_a_regular_is_no_more_suspect_than_an_occasional_author():
    def last_of(gap):
        rows = feed(80)
        posts = [
            replace(p, author_id="ann", created_at=START + gap * n) for n, (p, _) in enumerate(rows)
        ]
        with Replay(Settings(routing=False)) as engine:
            return list(engine.run(posts))[-1]["probability"]

    assert last_of(gap=20 * 60) == pytest.approx(last_of(gap=3 * DAY), rel=0.05)
    assert last_of(gap=20) > 5 * last_of(gap=3 * DAY)


def test_disguised_letters_are_flagged_before_any_label(engine):
    judged(engine, feed(500))
    [flag] = flags_among(engine, [Post("p", "p", text="w1 w2 𝐜𝐚𝐬𝐢𝐧𝐨 w3")])
    assert flag["explanation"].startswith("6 disguised letters, as in ")


def test_a_regulars_daily_burst_is_no_flood(engine):
    def burst(author, day):
        times = [1.7e9 + day * 86_400 + 2 * n for n in range(60)]
        return [Post(f"{author}{at}", author, created_at=at, text="News") for at in times]

    for day in range(5):
        list(engine.run(burst("newsletter", day)))
    assert not flags_among(engine, burst("newsletter", 5))
    assert flags_among(engine, burst("stranger", 5))
