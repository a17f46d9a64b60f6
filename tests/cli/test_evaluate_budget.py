"""`pamas evaluate` with moderators who label only what they are shown."""

from pathlib import Path
from random import Random

import pytest

from pamas import Label, Post, Replay, Settings
from pamas.evaluation.modes import thinned, with_known_bad
from pamas.evaluation.run import Moderators, _queue, moderate
from tests.cli.test_evaluate import Page, figures
from tests.support.feeds import shop, write_lines

ROWS = shop(900)
TRUTH = {post.id: label for post, label in ROWS}
# So that the queue is always longer than the budget, whatever the model flags.
BUSY = Settings(audit_rate=0.5)


@pytest.fixture
def sent(monkeypatch):
    """Every event that the engine is given."""
    events = []

    class Recorded(Replay):
        def run(self, batch):
            events.extend(batch)
            return super().run(batch)

    monkeypatch.setattr("pamas.evaluation.run.Replay", Recorded)
    return events


def labels_among(events):
    return [each for each in events if isinstance(each, Label)]


def test_moderators_label_what_they_are_shown_within_their_budget_and_late(sent):
    result = moderate(ROWS, [], BUSY, Moderators(budget=2.5, first_decisions=10, delay=30))
    assert len(result.shown) == 10 + int(9 * 2.5)
    places, labelled = {}, []
    for event in sent:
        if isinstance(event, Post):
            places[event.id] = len(places)
        else:
            labelled.append(event.post_id)
            assert event.label == TRUTH[event.post_id]
            assert len(places) % 100 == 30
            assert len(places) > places[event.post_id] + 30
    assert len(set(labelled)) == len(labelled) == 10 + int(8 * 2.5)
    assert set(labelled) < result.shown


def test_the_queue_is_flags_by_probability_and_then_audits():
    def verdict(post_id, action, probability, audit=False):
        return {"post_id": post_id, "action": action, "probability": probability, "audit": audit}

    verdicts = [
        verdict("audit", "pass", 0.99, audit=True),
        verdict("pass", "pass", 0.5),
        verdict("mild", "flag", 0.6),
        verdict("retracted", "flag", 0.8),
        verdict("sure", "flag", 0.9),
        verdict("seen", "flag", 1.0),
        verdict("retracted", "retract", 0.1),
    ]
    assert _queue(verdicts, {"seen"}) == ["sure", "mild", "audit"]


def test_with_removals_only_no_truthful_label_comes_back(sent):
    result = moderate(ROWS, [], BUSY, Moderators(budget=30, removals_only=True))
    assert {each.label for each in labels_among(sent)} == {"deceptive"}
    assert {TRUTH[each] for each in result.shown} == {"deceptive", "truthful"}


@pytest.mark.parametrize("share", [None, 0.03], ids=["from the feed", "from those thinned out"])
def test_known_bad_posts_go_first_and_share_no_author_with_the_feed(share, sent):
    kept, spare = thinned(ROWS, share, Random(0)) if share else (ROWS, [])
    feed, known = with_known_bad(kept, spare, 5, Random(0))
    assert [label for _, label in known] == ["deceptive"] * 5
    assert not {post.author_id for post, _ in known} & {post.author_id for post, _ in feed}
    assert (feed == kept) == bool(share)
    result = moderate(feed[:200], known, BUSY, Moderators())
    assert [each.post_id for each in sent[5:10]] == [post.id for post, _ in known]
    assert [each.post for each in result.run.outcomes] == [post for post, _ in feed[:200]]


def test_thinning_keeps_the_order_and_every_truthful_post():
    kept, dropped = thinned(ROWS, 0.03, Random(0))
    assert kept == [row for row in ROWS if row not in dropped]
    assert {label for _, label in dropped} == {"deceptive"}
    assert sum(label == "deceptive" for _, label in kept) == round(0.03 * len(kept))


def test_the_figures_begin_with_what_the_decisions_bought(pamas):
    result = figures(pamas, "--budget", 4, "--first-decisions", 0, "--thin", 0.05)
    own = result["moderation"]
    assert next(iter(result)) == "moderation"
    assert (result["mode"], result["budget"], result["delay"]) == ("budget", 4, 100)
    assert result["deceptive"] == round(0.05 * result["posts"])
    assert 0 < own["with_half"]["decisions"] < own["decisions"] < own["with_double"]["decisions"]
    assert own["decisions"] <= 4 * 9
    assert own["decisions_per_day"] == pytest.approx(own["decisions"] / 1.25, rel=0.15)
    assert own["caught"] == pytest.approx(1 - own["missed"] / result["deceptive"])
    assert [TRUTH[each] for each in result["missed_ids"]] == ["deceptive"] * own["missed"]


def test_with_every_label_they_begin_so_too_and_keep_their_keys(pamas):
    result = figures(pamas)
    half, own, double = (x := result["moderation"])["with_half"], x, x["with_double"]
    assert (own["flags"], own["flag_precision"]) == (result["flagged"], result["precision"])
    assert half["caught"] <= own["caught"] <= double["caught"]
    assert double["decisions"] == 2 * own["decisions"]
    assert result.keys() >= {"mode", "delay", "by", "posts", "macro_f1", "recall", "brier_score"}


def test_the_text_and_the_report_lead_with_it_and_keep_missed_posts_as_text(pamas):
    hostile = "</td><script>alert(1)</script> {{ 7 * 7 }}"
    rows = [{"id": f"<b>{n}</b>", "text": hostile, "label": "truthful"} for n in range(2)]
    write_lines(Path("few.jsonl"), [rows[0], rows[1] | {"label": "deceptive"}])
    options = "--budget", 0, "--first-decisions", 0, "--report", "report.html"
    text = pamas("evaluate", "few.jsonl", *options).out
    assert text.startswith("0 decisions caught 0.0% of the deceptive posts.")
    page = Page("report.html")
    parts = "Deceptive posts caught", "larger budget", "What was missed", hostile, "Calibration"
    assert (places := list(map(page.text.index, parts))) == sorted(places)
    assert not page.tags & {"script", "b"}


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--budget", "nan"], "from 0 to 100"),
        (["--budget", 200], "from 0 to 100"),
        (["--thin", 3], "such as 0.03"),
        (["--thin", 0.5], "cannot be thinned"),
        (["--thin", 0.00001], "no deceptive one"),
        (["--known-bad", 500], "ask for fewer"),
        (["--seed", 1], "needs --thin or --known-bad"),
        (["--removals-only", "--frozen"], "--removals-only takes none of"),
        (["--budget", 6, "--by", "author"], "--budget takes none of"),
    ],
)
def test_options_that_make_no_sense_are_refused(pamas, options, message):
    result = pamas("evaluate", "train.jsonl", *options)
    assert (result.status, message in result.err) == (2, True)
