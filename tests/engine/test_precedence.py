"""A trusted source's label stands against any other's."""

import pytest

from pamas import Label, Post, Replay, Settings
from pamas.engine.messages import Explain, Revoke
from pamas.records import CampaignLabel
from pamas.review.distillation.archives import from_lines
from tests.support.campaigns import campaign, flagged

SETTINGS = Settings(learning={"trusted_sources": ["staff", "lead"]})
POST = Post("p", "ann", text="The ferry leaves at noon")
CROWD_OF_REPORTS = [("deceptive", f"user-{n}") for n in range(25)]
STORIES = [
    ([("truthful", "staff"), ("deceptive", "user")], "truthful"),
    ([("deceptive", "staff"), ("truthful", "appeal"), ("truthful", None)], "deceptive"),
    ([("truthful", "user"), ("deceptive", "staff")], "deceptive"),
    ([("deceptive", "staff"), ("truthful", "lead")], "truthful"),
    ([("deceptive", "staff"), ("truthful", "lead"), ("deceptive", "staff")], "deceptive"),
    ([("truthful", "user"), ("deceptive", "other")], "deceptive"),
    ([("truthful", "staff"), ("deceptive", "user"), (None, None)], "truthful"),
    ([("truthful", "staff"), *CROWD_OF_REPORTS], "truthful"),
    ([("truthful", "staff"), ("deceptive", "user"), (None, "staff")], "deceptive"),
]


@pytest.mark.parametrize("is_early", [False, True], ids=["after the post", "before it"])
@pytest.mark.parametrize(("answers", "stands"), STORIES)
def test_the_label_that_stands_is_published_and_learned(answers, stands, is_early):
    labels = [Label("p", *answer) for answer in answers]
    with Replay(SETTINGS) as engine:
        list(engine.run([Post("unlabelled")]))
        verdicts = list(engine.run([*labels, POST] if is_early else [POST, *labels]))
        engine.release()
        assert engine.ask([Explain(0, "t", "p")])["label"] == stands
        learned = engine.model.decision_maker.cut.label_counts.tolist()
    assert bool(flagged(verdicts)) == (stands == "deceptive")
    assert learned == [stands == "truthful", stands == "deceptive"]


@pytest.mark.parametrize(("answers", "stands"), STORIES)
def test_the_same_holds_for_a_whole_campaign(answers, stands):
    with Replay(SETTINGS) as engine:
        verdicts = list(engine.run(campaign(size=20)))
        [item] = engine.campaigns()
        verdicts += engine.run([CampaignLabel(item["campaign_id"], *each) for each in answers])
        assert engine.campaigns(with_crowds=True)[0]["status"] == stands
    assert bool(flagged(verdicts)) == (stands == "deceptive")


@pytest.mark.parametrize(("answers", "stands"), STORIES)
def test_a_student_is_taught_the_same_label_from_files(answers, stands):
    lines = [(POST, None), *((Label("p", *answer), None) for answer in answers)]
    [archived] = from_lines(lines, trusted=SETTINGS.learning.trusted_sources)
    assert archived.deceptive == (stands == "deceptive")


def test_an_outranked_label_that_came_early_never_flags_the_post():
    with Replay(SETTINGS) as engine:
        events = [Label("p", "truthful", "staff"), Label("p", "deceptive", "user"), POST]
        assert [each["action"] for each in engine.run(events)] == ["pass"]


def test_revoking_a_trusted_source_lets_the_next_label_stand():
    with Replay(SETTINGS) as engine:
        events = [POST, Label("p", "truthful", "staff"), Label("p", "deceptive", "user")]
        verdicts = list(engine.run(events))
        engine.ask([Revoke(0, "t", "staff", True)], verdicts.extend)
    assert [each["action"] for each in verdicts] == ["pass", "flag"]
