"""The budget in the whole engine. The demo's feed has 720 posts a day."""

from collections import Counter

import pytest
from msgspec.structs import replace

from pamas import PamasError, Replay, Settings, load_settings
from pamas.records import DAY, Edit
from tests.support.feeds import first_verdicts, labelled, posts_of, replay, shop

ROWS = shop(3000)
BUDGET = {"decisions_per_day": 50}


def is_shown(verdict):
    return verdict["action"] == "flag" or verdict["audit"]


def whole_days(verdicts, counts=is_shown):
    days = {post.id: post.created_at // DAY for post, _ in ROWS}
    found = Counter(days[each["post_id"]] for each in first_verdicts(verdicts) if counts(each))
    return [found[day] for day in sorted(set(days.values()))[:-1]]


def with_edits(events):
    """Every tenth post is edited, in turn slightly and into the words of a deceptive one."""
    lures = [post.text for post, label in ROWS if label == "deceptive"]
    posts = {post.id: number for number, (post, _) in enumerate(ROWS)}
    for event in events:
        yield event
        if (number := posts.get(getattr(event, "id", None), 1)) % 10 == 0:
            text = f"{event.text} Thanks." if number % 20 else lures[number // 20]
            yield Edit(replace(event, text=text), event.created_at + 1)


@pytest.mark.parametrize("events", [posts_of(ROWS), labelled(ROWS)], ids=["no labels", "labels"])
def test_each_day_has_its_decisions(events):
    verdicts = replay(events, cut=BUDGET)
    assert whole_days(verdicts) == pytest.approx([50] * 4, rel=0.2)
    certain = [each for each in first_verdicts(verdicts) if each["shown_chance"] == 1]
    assert len(certain) > 150
    assert all(map(is_shown, certain))


def test_a_flag_that_is_withheld_is_counted_and_says_so():
    events = labelled(ROWS[:1500])
    with Replay(Settings(cut={"decisions_per_day": 10})) as engine:
        verdicts = first_verdicts(engine.run(events))
        count = engine.counts["budget", "flag_withheld"]
    withheld = [each for each in verdicts if "budget has no room" in each["explanation"]]
    assert len(withheld) == count > 20
    assert {each["action"] for each in withheld} == {"pass"}


def test_flags_an_hour_hold_on_each_day_and_leave_audits_to_their_rate():
    verdicts = replay(labelled(ROWS), cut={"flags_per_hour": 1.5})
    assert whole_days(verdicts, lambda x: x["action"] == "flag") == pytest.approx([36] * 4, rel=0.2)
    assert 0.02 < sum(each["audit"] for each in first_verdicts(verdicts)) / len(ROWS) < 0.09


def test_neither_batch_size_nor_a_restart_changes_a_verdict(tmp_path):
    events = list(with_edits(labelled(ROWS[:900])))
    whole = replay(events, cut=BUDGET)
    halves = events[:700], events[700:]
    assert [x for half in halves for x in replay(half, 7, tmp_path, cut=BUDGET)] == whole


def test_edits_are_not_new_posts_and_bring_few_new_decisions():
    verdicts = replay(with_edits(labelled(ROWS)), cut=BUDGET)
    first = {each["post_id"]: each for each in first_verdicts(verdicts)}
    edits = [(first[each["post_id"]], each) for each in verdicts if each["cause"] == "edit"]
    assert len(edits) > 250
    assert all(old["audit"] == new["audit"] for old, new in edits if new["action"] == "pass")
    newly_shown = [new for old, new in edits if is_shown(new) and not is_shown(old)]
    assert sum("copy_of" not in each for each in newly_shown) <= 5 * 5
    assert whole_days(verdicts) == pytest.approx([50] * 4, rel=0.2)


def test_a_file_without_dates_has_no_days_and_so_no_budget():
    posts = [replace(post, created_at=None) for post in posts_of(ROWS[:400])]
    with Replay(Settings(cut=BUDGET)) as engine:
        verdicts = list(engine.run(posts))
        assert engine.counts["budget", "undated"] == 400
    assert list(map(is_shown, verdicts)) == list(map(is_shown, replay(posts)))


@pytest.mark.parametrize(
    ("cut", "message"),
    [
        ({"decisions_per_day": 0}, "cut.decisions_per_day.*greater than 0"),
        ({"flags_per_hour": "inf"}, "cut.flags_per_hour.*finite"),
        ({"decisions_per_day": 200, "flags_per_hour": 6}, "either"),
    ],
)
def test_a_budget_that_makes_no_sense_is_refused(cut, message):
    with pytest.raises(PamasError, match=message):
        load_settings(cut=cut)
