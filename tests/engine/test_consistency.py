"""Whatever happens to a post, no verdict on it contradicts itself."""

from random import Random

import orjson
import pytest

from pamas import Delete, Edit, Erase, Label, Post, Replay, Settings
from pamas.agents.reasons.explanation import BELOW_THE_CUT, Explanation
from pamas.engine.decide.verdicts import first_verdict, revise
from pamas.engine.messages import Revoke
from pamas.records import CampaignLabel
from pamas.state.posts import Case, Referral
from tests.support.campaigns import CLAIM, campaign, group
from tests.support.feeds import labelled, posts_of, shop
from tests.support.reviews import Scripted, review, reviewing

# The default cut; one that is far above even odds; and one that is far below.
CUTS = [{}, {"flags_per_hour": 1e-3}, {"precision": 0.2}]


def assert_consistent(verdict):
    probability, is_flag = verdict["probability"], verdict["action"] == "flag"
    is_deceptive = is_flag or probability > 0.5
    assert verdict["verdict"] == ("deceptive" if is_deceptive else "truthful"), verdict
    expected = probability if is_deceptive else 1 - probability
    assert verdict["confidence"] == pytest.approx(expected, abs=1e-6), verdict
    is_removal = verdict["cause"] in ("delete", "erase")
    is_let_through = is_deceptive and not (is_flag or is_removal)
    assert (BELOW_THE_CUT in verdict["explanation"]) == is_let_through, verdict
    assert is_deceptive or not is_removal, verdict
    assert not (verdict["audit"] and is_flag), verdict


def happenings(random, posts, campaign_ids):
    for _ in range(150):
        post, source = random.choice(posts), random.choice([None, "desk", "staff"])
        answer = random.choice(["deceptive", "truthful", None])
        yield from random.choice(
            [
                [Label(post.id, answer, source)],
                [Label(post.id, answer, source), Label(post.id, None, source)],
                [Edit(Post(post.id, text=random.choice(posts).text), 1e9 + random.random())],
                [Post(f"again-{random.random()}", post.author_id, text=post.text)],
                [Delete(post.id)],
                [Erase(post.author_id)] if random.random() < 0.3 else [],
                [CampaignLabel(random.choice(campaign_ids), answer, source)]
                * (random.random() < 0.2),
            ]
        )


@pytest.mark.parametrize("seed", range(6))
def test_no_verdict_contradicts_itself(seed):
    random, rows = Random(seed), shop(700, seed % 2)
    settings = Settings(
        cut=CUTS[seed % 3],
        learning={"trusted_sources": ["staff"]},
        review=reviewing(margin=4).review,
    )
    method = Scripted(lambda _: random.random() < 0.5)
    posts = [
        *posts_of(rows[500:]),
        *campaign(size=20),
        *group("news", [CLAIM[::-1]] * 30, random, fresh=0),
    ]
    with Replay(settings) as engine:
        verdicts = list(engine.run([*labelled(rows[:500]), *posts]))
        campaign_ids = [each["campaign_id"] for each in engine.campaigns(with_crowds=True)]
        for _ in range(3):
            verdicts += review(engine, method, list(happenings(random, posts, campaign_ids)))[0]
        engine.ask([Revoke(0, "t", "desk", True)], verdicts.extend)
    last = {}
    for verdict in verdicts:
        assert_consistent(verdict)
        assert verdict["action"] != "retract" or last[verdict["post_id"]] == "flag", verdict
        assert verdict["action"] != "pass" or last.get(verdict["post_id"]) != "flag", verdict
        last[verdict["post_id"]] = verdict["action"]
    causes = {"post", "label", "edit", "delete", "review", "campaign"}
    assert causes <= {each["cause"] for each in verdicts}
    assert any("copy_of" in each for each in verdicts)
    if "flags_per_hour" in CUTS[seed % 3]:
        assert any(BELOW_THE_CUT in each["explanation"] for each in verdicts)


def test_a_truthful_label_revises_a_pass_that_was_only_below_the_cut():
    rows = shop(700)
    with Replay(Settings(cut=CUTS[1])) as engine:
        list(engine.run(labelled(rows[:500])))
        verdicts = list(engine.run(posts_of(rows[500:])))
        doubted = next(x for x in verdicts if (x["action"], x["verdict"]) == ("pass", "deceptive"))
        [revision] = engine.run([Label(doubted["post_id"], "truthful")])
    assert (revision["action"], revision["verdict"]) == ("pass", "truthful")


def test_a_stored_verdict_that_contradicts_itself_is_put_right_when_it_is_sent_again():
    case = Case((None, None, None), b"", 0.9, 1, True, 1.0, False)
    stored = first_verdict("p", case, False, Explanation("A review found it so.", [], [], 0, 0), 1)
    stored |= {"verdict": "truthful", "confidence": 0.1}
    case.referral = Referral("digest", 2.0, 5.0, verdict=orjson.dumps(stored))
    verdict = revise("p", case, "label", Label("p", None), 1)
    assert verdict["verdict"] == "deceptive"
    assert_consistent(verdict)
