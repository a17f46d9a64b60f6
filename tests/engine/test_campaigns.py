"""Campaigns, from their first posts to their labels."""

from random import Random

import pytest
from msgspec.structs import replace

from pamas import CampaignLabel, Delete, Edit, Erase, Label, Post, Replay, Settings
from pamas.engine.campaigns import membership
from pamas.engine.campaigns.log import Chunk
from pamas.engine.campaigns.tables import CHUNKS, CROWDS
from pamas.engine.messages import Explain, ListCampaigns, Revoke
from pamas.state.encoding import decoder, decompress
from pamas.state.store import Store
from tests.support.campaigns import (
    CLAIM,
    DAY,
    HOUR,
    by_time,
    campaign,
    chatter,
    close_campaign,
    flagged,
    group,
    reworded,
    standing,
)
from tests.support.feeds import replay
from tests.support.reviews import Scripted, review, reviewing
from tests.support.stored import holding

CHINESE = "紧急通知今晚全市自来水将被投放有毒物质请大家马上储存饮用水并且转发给所有亲戚朋友"
NEWS = "Library opens new reading room beside harbour bridge with free concerts every Sunday"


def by_campaign(verdicts, prefix=""):
    pairs = standing(verdicts).items()
    return {
        name
        for name, each in pairs
        if each["explanation"].startswith("Part of campaign") and name.startswith(prefix)
    }


def ids(posts):
    return {post.id for post in posts}


def stored(folder):
    store = Store.open(folder)
    entries = dict(store.scan(b""))
    store.close()
    return entries


def logged(folder):
    return [decoder(Chunk)(decompress(each)) for _, each in CHUNKS.among(stored(folder))]


@pytest.fixture
def engine():
    with Replay() as engine:
        yield engine


def caught(engine, plot=None):
    """Its id, its members and the verdicts so far."""
    verdicts = list(engine.run(plot or campaign()))
    [item] = engine.campaigns()
    return item["campaign_id"], by_campaign(verdicts), verdicts


@pytest.mark.parametrize("claim", [CLAIM, CHINESE])
def test_a_campaign_is_found_early_and_its_first_posts_are_flagged_afterwards(engine, claim):
    plot = campaign(claim=claim)
    verdicts = list(engine.run(by_time(plot, chatter(300))))
    assert len(by_campaign(verdicts, "plot")) == len(by_campaign(verdicts)) >= 47
    first = [x for x in verdicts if x["post_id"] == "plot-0"]
    assert [(x["revision"], x["cause"]) for x in first] == [(0, "post"), (1, "campaign")]
    order = [x["id"] for x in verdicts]
    assert order.index("plot-0#1") < order.index("plot-10#0")
    [item] = engine.campaigns()
    assert (item["status"], item["ties"]) == ("suspected", ["text"])
    assert item["posts"] == len(by_campaign(verdicts))
    assert set(item["examples"]) <= ids(plot)
    assert "1970-01-01T00:00:00Z" <= item["first_at"] < item["last_at"] <= "1970-01-01T02:00:00Z"
    assert first[1]["campaign_id"] == item["campaign_id"]
    assert "of the accounts are under 30 days old" in first[1]["explanation"]
    assert engine.ask([Explain(0, "t", "plot-0")])["campaign_id"] == item["campaign_id"]


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize(("plot", "least"), [(close_campaign(), 50), (campaign(), 47)])
def test_one_campaign_is_found_in_any_order_and_whole_if_its_copies_are_close(
    engine, plot, least, seed
):
    _, members, _ = caught(engine, Random(seed).sample(plot, len(plot)))
    assert len(members) >= least


def test_first_verdicts_are_the_same_with_campaigns_off():
    feed = by_time(campaign(), chatter(200))
    first = [x for x in replay(feed) if not x["revision"]]
    assert first == replay(feed, campaigns={"enabled": False})


def test_one_link_behind_tracking_parameters_ties_posts(engine):
    def link(n):
        return (f"https://{'m.' * (n % 2)}shop.example/deal/?utm_source=s{n}&id=7&fbclid={n}",)

    plot = [replace(post, urls=link(n)) for n, post in enumerate(chatter(30, fresh=1))]
    other = [replace(x, urls=(f"https://shop.example/deal?id={x.id}",)) for x in chatter(30, 1)]
    assert by_campaign(engine.run(by_time(plot, other))) == ids(plot)
    assert [item["ties"] for item in engine.campaigns(with_crowds=True)] == [["link"]]


def test_accounts_that_rate_the_same_items_are_found_with_their_first_ratings(engine):
    def ratings(name, items_of, **options):
        people = group(name, [None] * 20, Random(0), **options)
        return [
            replace(x, id=f"{x.id}-{item}", item_id=item, rating=5, created_at=x.created_at + n)
            for x in people
            for n, item in enumerate(items_of())
        ]

    random = Random(1)
    plot = ratings("plot", lambda: random.sample("abcd", 4))
    others = ratings("own", lambda: [f"i{random.randrange(500)}" for _ in range(4)], fresh=0.1)
    assert by_campaign(engine.run(by_time(plot, others))) == ids(plot)
    assert [item["ties"] for item in engine.campaigns()] == [["items"]]


def test_posts_with_two_ties_are_one_campaign(engine):
    verdicts = list(engine.run(campaign(urls=("https://lure.example/a",))))
    [item] = engine.campaigns()
    assert sorted(item["ties"]) == ["link", "text"]
    assert {x["campaign_id"] for x in verdicts if x["revision"]} == {item["campaign_id"]}
    assert len(by_campaign(verdicts)) == 50


@pytest.mark.parametrize(
    "text",
    [
        lambda _: f"RT @paper: {NEWS}",
        lambda _: "Happy new year",
        lambda _: "Happy new year to everyone, wishing health, peace and happiness",
        lambda random: reworded(NEWS, random),
    ],
)
def test_popular_is_not_deceptive(engine, text):
    random = Random(0)
    crowd = group("crowd", [text(random) for _ in range(500)], random, fresh=0.3)
    assert not by_campaign(engine.run(by_time(crowd, chatter(200))))
    assert engine.campaigns() == []


def test_debunkers_and_the_account_that_was_copied_are_not_flagged(engine):
    random = Random(0)
    debunks = group("debunk", [f'"{CLAIM}" is a hoax'] * 30, random, fresh=0.3)
    source = group("source", [CLAIM], random, start=-HOUR, hours=0.1, fresh=0)
    found = by_campaign(engine.run(by_time(campaign(), debunks, source)))
    assert len(found) >= 47
    assert all(name.startswith("plot") for name in found)


def test_a_campaign_that_ordinary_people_take_up_stays_one(engine):
    _, members, verdicts = caught(engine)
    public = group("public", [CLAIM] * 200, Random(0), start=3 * HOUR, fresh=0)
    assert by_campaign([*verdicts, *engine.run(public)]) == members


def test_a_crowd_that_only_began_oddly_is_let_off(engine):
    texts = [reworded(NEWS, Random(n), share=0.1) + f" word{n}" for n in range(60)]
    verdicts = list(engine.run(group("early", texts[:7], Random(0))))
    assert by_campaign(verdicts)
    verdicts += engine.run(group("later", texts[7:], Random(1), start=2 * HOUR, fresh=0))
    assert not by_campaign(verdicts)
    assert "no longer taken for a campaign" in standing(verdicts)["early-0"]["explanation"]


def test_copies_far_apart_in_their_own_time_or_by_one_author_are_no_crowd(engine):
    slow = [replace(x, created_at=n * 4 * DAY) for n, x in enumerate(campaign())]
    alone = [replace(x, author_id="one") for x in campaign("solo", NEWS)]
    list(engine.run([*slow, *alone]))
    assert engine.campaigns(with_crowds=True) == []


def test_one_label_clears_all_and_it_is_never_flagged_again(engine):
    name, members, verdicts = caught(engine)
    cleared = list(engine.run([CampaignLabel(name, "truthful", "desk")]))
    assert {x["post_id"] for x in cleared} == members
    assert {(x["action"], x["campaign_id"]) for x in cleared} == {("retract", name)}
    more = campaign("more", seed=1, start=2 * HOUR)
    again = campaign("again", seed=2, start=20 * DAY)
    assert not by_campaign(engine.run([*more, *again]))
    assert engine.campaigns() == []
    assert engine.model.journal.labels == 0
    assert by_campaign([*verdicts, *engine.run([CampaignLabel(name, None)])]) >= members


def test_a_label_flags_a_crowd_that_was_not_suspected_and_knows_it_when_it_returns(engine):
    list(engine.run(campaign(fresh=0)))
    [item] = engine.campaigns(with_crowds=True)
    assert (item["status"], len(item["examples"])) == ("harmless", 5)
    told = list(engine.run([CampaignLabel(item["campaign_id"], "deceptive")]))
    assert len(flagged(told)) == item["posts"]
    assert {x["probability"] for x in told} == {1}
    back = list(engine.run(campaign("back", seed=1, fresh=0, start=20 * DAY)))
    assert len(by_campaign(back)) >= 47
    assert {x["campaign_id"] for x in back if x["revision"]} == {item["campaign_id"]}


def test_a_posts_own_label_stands_over_its_campaigns(engine):
    plot = campaign()
    verdicts = list(engine.run([plot[0], Label("plot-0", "truthful"), *plot[1:]]))
    name = engine.campaigns()[0]["campaign_id"]
    verdicts += engine.run([Label("plot-1", "truthful"), CampaignLabel(name, "deceptive")])
    assert not {"plot-0", "plot-1"} & flagged(verdicts)
    [back] = engine.run([Label("plot-1", None)])
    assert (back["action"], back["campaign_id"]) == ("flag", name)


def test_a_flag_names_its_campaign_once_the_label_behind_it_is_withdrawn(engine):
    plot = campaign()
    list(engine.run([plot[0], Label("plot-0", "deceptive"), *plot[1:]]))
    [own], copies = engine.run([Label("plot-0", None)]), []
    engine.release(copies.extend)
    assert by_campaign([own]) == {"plot-0"}
    assert {(each["cause"], each["action"]) for each in copies} == {("copy", "flag")}
    assert by_campaign(copies) == {each["post_id"] for each in copies}


def test_clearing_its_posts_one_by_one_lets_a_campaign_off(engine):
    _, _, verdicts = caught(engine)
    verdicts += engine.run(Label(f"plot-{n}", "truthful") for n in range(25))
    verdicts += engine.run(chatter(200))
    assert not by_campaign(verdicts)


def aged(number, is_plot):
    """Groups that the priors cannot tell apart. In a plot, the accounts have many followers."""
    claim = " ".join(f"w{number}x{n}" for n in range(14))
    posts = campaign(f"g{number}", claim, 20, number, fresh=0, start=number * HOUR)
    return [replace(x, author=replace(x.author, followers=10**4 if is_plot else 5)) for x in posts]


def teach(engine, source=None):
    for number in range(40):
        list(engine.run(aged(number, number % 2)))
        listed = engine.campaigns(with_crowds=True)
        [name] = [x["campaign_id"] for x in listed if x["examples"][0].startswith(f"g{number}-")]
        list(engine.run([CampaignLabel(name, "deceptive" if number % 2 else "truthful", source)]))


def test_what_sets_campaigns_apart_is_learned_and_unlearned(engine):
    assert not by_campaign(engine.run(aged(100, is_plot=True)))
    teach(engine, "desk")
    verdicts = list(engine.run([*aged(101, is_plot=True), *aged(102, is_plot=False)]))
    assert len(by_campaign(verdicts, "g101")) == len(by_campaign(verdicts)) >= 18
    retracted = []
    engine.ask([Revoke(0, "t", "desk", True)], retracted.extend)
    assert {"g1-0", "g101-0"} <= {x["post_id"] for x in retracted if x["action"] == "retract"}
    assert not by_campaign(engine.run(aged(103, is_plot=True)))
    assert engine.ask([ListCampaigns(0, "t", None, True, 99)])["total"] == 44


def test_removals_alone_do_not_make_every_crowd_a_campaign(engine):
    for number in range(40):
        list(engine.run([*aged(number, False), Label(f"g{number}-3", "deceptive")]))
    engine.release()
    assert not by_campaign(engine.run(aged(100, is_plot=False)))


def test_labels_on_all_of_a_campaigns_posts_count_as_about_one(engine):
    _, members, verdicts = caught(engine, by_time(campaign(), chatter(1000, fresh=0.2)))
    by_model = {x["post_id"] for x in verdicts if (x["revision"], x["action"]) == (0, "flag")}
    others = sorted(set(members) - by_model)
    assert len(others) > 20
    list(engine.run(Label(name, "deceptive") for name in others))
    engine.release()
    assert 0 < engine.model.decision_maker.cut.label_counts[1] < 3


def test_a_label_for_an_unknown_campaign_is_counted(engine):
    assert list(engine.run([CampaignLabel("nothing", "deceptive")])) == []
    assert engine.counts["campaign_label", "unknown_campaign"] == 1


def test_an_edit_does_not_escape_and_a_deletion_retracts(engine):
    name, _, _ = caught(engine)
    edit, gone = engine.run([Edit(Post("plot-0", text="Hello"), 9 * HOUR), Delete("plot-1")])
    assert (edit["action"], edit["cause"], edit["campaign_id"]) == ("flag", "edit", name)
    assert gone["action"] == "retract"


def test_a_large_campaign_is_told_in_parts(engine, monkeypatch):
    monkeypatch.setattr(membership, "_TOLD_AT_ONCE", 7)
    name, members, _ = caught(engine)
    told = [x["post_id"] for x in engine.run([CampaignLabel(name, "truthful")])]
    assert sorted(told) == sorted(members)


@pytest.mark.parametrize(("says", "expected"), [(True, "deceptive"), (False, "truthful")])
def test_a_campaign_is_reviewed_once(says, expected):
    method = Scripted(lambda _: says)
    with Replay(reviewing()) as engine:
        verdicts, _ = review(engine, method, campaign())
        [item] = engine.campaigns(with_crowds=True)
        members = {x["post_id"] for x in verdicts if "campaign_id" in x}
    assert len(members) >= 47
    assert len(members.intersection(method.read)) == 1
    assert f"a review of one found it {expected}" in item["explanation"]


def story():
    groups = [campaign(), campaign("zh", CHINESE, urls=("https://x.example/a",)), chatter(900)]
    events = by_time(*groups, campaign("old", NEWS, fresh=0))
    for place, event in ((700, Label("old-1", "deceptive")), (500, Erase("plot-author-2"))):
        events.insert(place, event)
    name = next(x["campaign_id"] for x in replay(events) if x["revision"])
    events.insert(800, CampaignLabel(name, "truthful"))
    return events


SMALL = {"campaigns": {"posts": 1000}}


@pytest.mark.parametrize("size", [1, 7, 300])
def test_batch_size_never_changes_what_campaigns_do(size):
    assert replay(story(), size, **SMALL) == replay(story(), 10_000, **SMALL)


def test_a_restart_or_a_failed_batch_changes_nothing(tmp_path):
    def fail(_):
        raise OSError("full disk")

    events, verdicts = story(), []
    for start in range(0, len(events), 150):
        with Replay(Settings(**SMALL), tmp_path) as engine:
            engine.feed(events[start : start + 100], verdicts.extend)
            with pytest.raises(OSError, match="full disk"):
                engine.feed(campaign("lost", NEWS, size=9), fail)
            engine.feed(events[start + 100 : start + 150], verdicts.extend)
    told = [(x["id"], x["action"], x["campaign_id"]) for x in verdicts if "campaign_id" in x]
    whole = replay(events, **SMALL)
    assert told == [(x["id"], x["action"], x["campaign_id"]) for x in whole if "campaign_id" in x]


def test_labels_that_came_before_a_restart_count_for_a_crowd_that_forms_after_it(tmp_path):
    plot = close_campaign()
    labels = [*(Label(post.id, "truthful") for post in plot[:3]), Label(plot[3].id, "deceptive")]
    for events in (plot[:4], labels, plot[4:]):
        with Replay(Settings(), tmp_path) as engine:
            list(engine.run(events))
    [(_, crowd)] = CROWDS.among(stored(tmp_path))
    assert (crowd.posts, crowd.truthful, crowd.deceptive) == (50, 3, 1)


def test_a_viral_text_leaves_a_bounded_state(tmp_path):
    sizes = []
    for part in range(3):
        with Replay(Settings(**SMALL), tmp_path) as engine:
            list(engine.run(group(f"v{part}", [NEWS] * 2500, Random(part), fresh=0.2), 250))
            [crowd] = engine.campaigns(with_crowds=True)
        entries = stored(tmp_path)
        sizes.append(sum(len(value) for key, value in entries.items() if key.startswith(b"F")))
    assert crowd["posts"] == 7500
    assert max(sizes) < 1.3 * sizes[0]
    assert 0 < sum(len(each.posts) for each in logged(tmp_path)) <= 1500


def test_a_rare_tie_reaches_past_the_others_and_is_still_erased(tmp_path):
    plot = [replace(x, urls=("https://lure.example/a",)) for x in chatter(12, 1, fresh=1)]
    plot[0] = replace(plot[0], id="secret", author_id="secret")
    replay([*plot[:4], *chatter(3000)], 250, state=tmp_path, **SMALL)
    assert sum(len(each.posts) for each in logged(tmp_path)) <= 2004
    verdicts = replay([Erase("secret"), *plot[4:]], state=tmp_path, **SMALL)
    assert by_campaign(verdicts) == ids(plot[1:])
    assert holding(b"secret", stored(tmp_path)) == []


def test_harmless_crowds_are_the_same_after_a_restart_and_have_no_records(tmp_path):
    feed = by_time(campaign(fresh=0, size=120, urls=("https://x.example/a",)), chatter(300))
    settings = Settings(audit_rate=0)
    with Replay(settings) as engine:
        list(engine.run(feed))
        expected = engine.campaigns(with_crowds=True)
    for start in range(0, len(feed), 70):
        replay(feed[start : start + 70], state=tmp_path, audit_rate=0)
    with Replay(settings, tmp_path) as engine:
        assert engine.campaigns(with_crowds=True) == expected
    assert len(expected) == 2
    assert not list(CROWDS.among(stored(tmp_path)))


def test_an_erased_author_leaves_no_trace_in_a_campaign_or_a_crowd(tmp_path):
    feed = by_time(campaign(), campaign("old", NEWS, fresh=0))
    feed = [
        replace(x, id=f"secret{x.id}", author_id="secret") if x.id.endswith("-1") else x
        for x in feed
    ]
    with Replay(state=tmp_path) as engine:
        assert "secretplot-1" in by_campaign(engine.run(feed))
    with Replay(state=tmp_path) as engine:
        list(engine.run([Erase("secret")]))
        assert "secret" not in str(engine.campaigns(with_crowds=True))
    assert holding(b"secret", stored(tmp_path)) == []


def test_a_time_before_the_year_one_is_left_out_of_the_span(engine):
    plot = [replace(x, created_at=-9e10) for x in campaign()]
    list(engine.run(plot))
    [item] = engine.campaigns(with_crowds=True)
    assert (item["first_at"], item["last_at"]) == (None, None)


def test_a_labelled_campaign_that_has_expired_may_be_sent_again():
    brief = dict.fromkeys(("passed_days", "flagged_days", "profile_days"), 1 / DAY)
    with Replay(Settings(retention=brief)) as engine:
        name, members, _ = caught(engine)
        list(engine.run([CampaignLabel(name, "deceptive"), *chatter(4000)]))
        assert engine.campaigns() == []
        assert by_campaign(engine.run(campaign())) == members


def test_withdrawing_a_clearance_flags_those_that_joined_under_it(engine):
    name, _, _ = caught(engine)
    more = campaign("more", seed=1, start=2 * HOUR)
    events = [CampaignLabel(name, "truthful"), *more, CampaignLabel(name, None)]
    assert len(by_campaign(engine.run(events), "more")) >= 47


@pytest.mark.parametrize("how", ["reworded", "outlived"])
def test_an_erasure_finds_a_member_that_its_campaign_does_not_flag(tmp_path, how):
    plot = [replace(x, id="secret") if x.id == "plot-1" else x for x in campaign(fresh=0)]
    with Replay(Settings(retention={"passed_days": 1 / DAY}), tmp_path) as engine:
        list(engine.run(plot))
        [item] = engine.campaigns(with_crowds=True)
        list(engine.run([CampaignLabel(item["campaign_id"], "truthful")]))
        edit = Edit(Post("secret", text="Hello"), 9 * HOUR)
        list(engine.run([edit] if how == "reworded" else chatter(2000)))
        list(engine.run([Erase("plot-author-1")]))
    assert holding(b"secret", stored(tmp_path)) == []


@pytest.mark.parametrize("place", [1, 20])
@pytest.mark.parametrize(
    "event",
    [
        Delete("plot-0"),
        Erase("plot-author-0"),
        Label("plot-0", "deceptive"),
        Edit(Post("plot-0", text=f"{CLAIM} today"), HOUR),
    ],
)
def test_a_campaign_is_reviewed_whatever_becomes_of_its_first_post(event, place):
    events, method = campaign(), Scripted(lambda _: True)
    events.insert(place, event)
    with Replay(reviewing(margin=1e-9)) as engine:
        review(engine, method, events)
        [item] = engine.campaigns()
    assert len(method.read) == 1
    assert "a review of one found it deceptive" in item["explanation"]


def test_an_edit_does_not_put_a_member_back_in_the_queue():
    edits = [Edit(Post(f"plot-{n}", text=f"{CLAIM} {n}"), 9 * HOUR) for n in range(1, 6)]
    method = Scripted(lambda _: True)
    with Replay(reviewing()) as engine:
        verdicts, _ = review(engine, method, [*campaign(), *edits])
    assert len(by_campaign(verdicts).intersection(method.read)) == 1


def test_first_ratings_are_found_after_a_restart_in_a_ring_that_has_wrapped(tmp_path):
    people = group("plot", [None] * 400, Random(0))
    plot = [replace(x, id=x.id + item, item_id=item, rating=5) for x in people for item in "abcd"]
    verdicts = replay(plot[:1302], state=tmp_path, **SMALL)
    verdicts += replay(
        [*plot[1302:], *[replace(x, id=f"{x.id}e") for x in plot[:800]]], state=tmp_path, **SMALL
    )
    assert by_campaign(verdicts) >= ids(plot)
