"""One example of each large crowd that no moderator has seen goes to audit."""

from random import Random

import pytest

from pamas import Delete, Label, Replay, Settings
from pamas.engine.campaigns.weighing import LARGE_POSTS
from pamas.records import CampaignLabel
from tests.support.campaigns import CLAIM, campaign, chatter, flagged, group
from tests.support.feeds import replay
from tests.support.schemas import violations

# Audits are on, but next to none is drawn at random; and the model flags nothing.
OPTIONS = {"audit_rate": 1e-9, "learning": {"frozen": True}}
QUIET = [Delete("nothing")] * 1000


def crowd(size, name="crowd", text=CLAIM, **fields):
    return group(name, [text] * size, Random(0), hours=60, fresh=0, **fields)


def audits(events, size=1000, **options):
    verdicts = replay([*events, *QUIET], size, **OPTIONS | options)
    return [each for each in verdicts if each["audit"] and each["revision"]]


def test_a_large_crowd_is_asked_about_once_and_one_answer_settles_it():
    posts = crowd(5 * LARGE_POSTS, urls=("https://news.example/water",))
    with Replay(Settings(**OPTIONS)) as engine:
        verdicts = list(engine.run([*posts, *QUIET]))
        [asked] = [each for each in verdicts if each["revision"]]
        assert (asked["audit"], asked["action"], asked["cause"]) == (True, "pass", "campaign")
        assert f"example of crowd {asked['campaign_id']}" in asked["explanation"]
        assert violations("verdict", [asked]) == []
        verdicts += engine.run([CampaignLabel(asked["campaign_id"], "deceptive")])
    assert flagged(verdicts) == {post.id for post in posts}


def test_no_question_is_asked_that_is_not_worth_it():
    large = crowd(LARGE_POSTS)
    assert len(audits(large)) == 1
    assert not audits(large[1:])
    assert not audits(large, audit_rate=0)
    assert not audits(large, audit_rate=1)
    assert not audits([Label("crowd-3", "truthful"), *large])
    assert not audits([*large[:4], Label("crowd-3", "deceptive"), Label("crowd-3", None), *large])
    assert not audits(campaign())


def test_a_deleted_post_is_not_the_example():
    *deleted, kept = crowd(LARGE_POSTS)[::-1]
    [asked] = audits([*(Delete(post.id) for post in deleted), kept, *deleted])
    assert asked["post_id"] == kept.id


@pytest.mark.parametrize("size", [1, 1000])
def test_a_feed_of_nothing_but_crowds_costs_one_question_in_two_hundred_posts(size):
    texts = [each.text for each in chatter(1000 // LARGE_POSTS)]
    posts = [post for n, text in enumerate(texts) for post in crowd(LARGE_POSTS, f"c{n}", text)]
    asked = audits(posts, size)
    assert 5 <= len(asked) <= 2 + len(posts) / 200
    assert asked == audits(posts, 77)
