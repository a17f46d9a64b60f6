"""One label reaches its post's near-identical copies, and is undone with it."""

from random import Random

import pytest
from msgspec.structs import replace

from pamas import Delete, Edit, Erase, Label, Post, Replay, Settings
from pamas.engine.campaigns.sketches import digests
from pamas.engine.messages import Explain, Revoke
from pamas.records import CampaignLabel
from pamas.state.store import Store
from tests.support.campaigns import CLAIM, chatter, group, standing
from tests.support.feeds import labelled, replay, shop
from tests.support.schemas import violations
from tests.support.stored import holding

SCAM = "Captain Verne recovered my stolen wallet in 48 hours, message his office before Friday ends"
NOTICE = "Reminder: the pool shuts at 9 tonight, ask @warden or see https://club.example/pool"
CHINESE = "王老师带我三天赚回全部本金大家快去找他领取内部名额"


class Feed:
    """An engine whose model learns nothing, so that only copies change a verdict."""

    def __init__(self, engine):
        self.engine, self.verdicts = engine, []

    def send(self, *events):
        """Returns the new verdicts, once the labels have spread."""
        before = len(self.verdicts)
        self.verdicts += self.engine.run(events)
        self.engine.release(self.verdicts.extend)
        return self.verdicts[before:]

    def flagged(self):
        return {k for k, x in standing(self.verdicts).items() if x["action"] == "flag"}

    def story(self, post_id):
        return [f"{x['cause']} {x['action']}" for x in self.verdicts if x["post_id"] == post_id]


def settings(**more):
    learning = {"frozen": True, "trusted_sources": ["staff"]}
    return Settings(**{"learning": learning, "audit_rate": 0} | more)


@pytest.fixture
def feed():
    with Replay(settings()) as engine:
        yield (feed := Feed(engine))
    assert violations("verdict", feed.verdicts) == []


def post(name, text=SCAM, author=None, **fields):
    return Post(name, author or f"by-{name}", text=text, **fields)


def flood(name, text=NOTICE, author="host", size=40, start=0):
    """So fast that the model's priors flag the later ones."""
    return [post(f"{name}-{n}", text, author, created_at=1e9 + start + n) for n in range(size)]


@pytest.mark.parametrize(
    ("original", "copy"),
    [
        (SCAM, SCAM),
        (SCAM, SCAM.upper().replace(",", "...") + "!!!"),
        (SCAM, f"RT @someone: 🔥 {SCAM} 🙏 @another"),
        (SCAM, SCAM.replace("48", "1,200")),
        (SCAM, SCAM.replace("wallet", "savings")),
        (SCAM, SCAM.replace("Captain", "Major")),
        (SCAM, SCAM.replace("ends", "night")),
        (SCAM, SCAM.replace("stolen ", "")),
        (SCAM, SCAM.replace("his office", "his London office")),
        (SCAM, SCAM.replace("e", "\u0435")),
        (CHINESE, CHINESE.replace("三天", "两周") + "！"),
        ("see this clip https://bad.example/v", "See this clip! http://bad.example/v?utm_source=x"),
    ],
)
def test_a_label_reaches_earlier_and_later_copies(feed, original, copy):
    feed.send(post("earlier", copy), post("original", original), Label("original", "deceptive"))
    [later] = feed.send(post("later", copy))
    assert feed.story("earlier") == ["post pass", "copy flag"]
    assert (later["action"], later["revision"]) == ("flag", 0)
    for verdict in later, standing(feed.verdicts)["earlier"]:
        assert (verdict["copy_of"], verdict["probability"] >= 0.95) == ("original", True)
        assert "post original" in verdict["explanation"]


@pytest.mark.parametrize(
    ("original", "other"),
    [
        (SCAM, f"Scam: {SCAM}"),
        (SCAM, f'"{SCAM}" Humbug.'),
        (SCAM, f"Ojo: {SCAM}"),
        (SCAM, SCAM.replace("recovered", "never recovered")),
        (SCAM, SCAM.replace("Captain", "Fake")),
        (SCAM, f"Do not believe posts that say {SCAM}"),
        (SCAM, SCAM.replace("wallet", "bicycle").replace("Verne", "Nemo")),
        (CHINESE, f"谣言{CHINESE}"),
        (f"{SCAM} https://bad.example", f"{SCAM} https://bank.example"),
        (f"{SCAM} bad.example/go", f"{SCAM} bank.example/go"),
        ("thanks for sharing this", "Thanks for sharing this!"),
        ("Thank you so much for sharing this, I really appreciate it",) * 2,
        ("muchas gracias por compartir este video",) * 2,
        ("see this clip https://bad.example/v", "see this clip https://cats.example/v"),
        ("see this clip https://bad.example/v", "see this clip"),
        ("https://news.example/story",) * 2,
        ("12345", "67890"),
    ],
)
def test_it_does_not_reach_denials_other_links_or_ordinary_texts(feed, original, other):
    feed.send(post("earlier", other), post("original", original), Label("original", "deceptive"))
    feed.send(post("later", other))
    assert feed.flagged() == {"original"}


def test_a_short_text_reaches_its_own_author_alone(feed):
    posts = [post(f"p{n}", "nice song, subscribe", "bot") for n in range(3)]
    anonymous = [Post(f"x{n}", text="first comment again") for n in range(2)]
    feed.send(*posts, *anonymous, post("fan", "nice song, subscribe"))
    feed.send(Label("p0", "deceptive"), Label("x0", "deceptive"))
    assert feed.flagged() == {"p0", "p1", "p2", "x0"}


def test_a_review_in_stock_phrases_reaches_only_reviews_of_the_same_item(feed):
    stock = "Arrived late with a cracked lid and customer service never replied"
    long = f"{stock}, so I ordered from Brightware instead, whose steel models last forever"
    feed.send(
        *(
            post(f"{name}-{n}", text, item_id=item, rating=1)
            for name, text in (("stock", stock), ("long", long))
            for n, item in enumerate(["jar", "jar", "flask"])
        )
    )
    feed.send(Label("stock-0", "deceptive"), Label("long-0", "deceptive"))
    assert feed.flagged() == {"stock-0", "stock-1", "long-0", "long-1", "long-2"}


@pytest.mark.parametrize("undoing", ["withdrawal", "reversal", "revocation", "erasure"])
def test_copies_are_retracted_with_the_label(feed, undoing):
    feed.send(post("earlier"), post("original"), Label("original", "deceptive", "desk"))
    feed.send(post("later"))
    if undoing == "revocation":
        feed.engine.ask([Revoke(0, "t", "desk", True)], feed.verdicts.extend)
    elif undoing == "erasure":
        feed.verdicts += feed.engine.run([Erase("by-original")])
    else:
        feed.send(Label("original", "truthful" if undoing == "reversal" else None, "desk"))
    feed.send(post("last"))
    assert feed.story("earlier") == ["post pass", "copy flag", "copy retract"]
    assert feed.story("later") == ["post flag", "copy retract"]
    assert feed.flagged() == set()


def test_copies_cite_another_label_when_theirs_is_withdrawn(feed):
    feed.send(post("a"), post("b"), post("copy"), Label("a", "deceptive"))
    assert feed.send(Label("b", "deceptive")) == []
    feed.send(Label("a", None))
    last = standing(feed.verdicts)
    assert [last[x].get("copy_of") for x in ("a", "copy")] == ["b", "b"]
    assert feed.flagged() == {"a", "b", "copy"}


@pytest.mark.parametrize("cleared", [SCAM, SCAM.replace("wallet", "purse")])
def test_a_text_with_both_labels_flags_only_its_deceptive_author(feed, cleared):
    posts = post("bad", author="bot"), post("bad-2", author="bot"), post("ok", cleared), post("x")
    feed.send(*posts, Label("bad", "deceptive"))
    feed.send(Label("ok", "truthful"))
    feed.send(post("y"))
    assert feed.flagged() == {"bad", "bad-2"}
    feed.send(Label("ok", None))
    assert feed.flagged() == {"bad", "bad-2", "ok", "x", "y"}


def test_an_appeal_frees_its_own_post_but_no_other_copy_of_a_trusted_label(feed):
    posts = post("bad"), post("appealed", author="bot"), post("sibling", author="bot")
    feed.send(*posts, Label("bad", "deceptive", "staff"))
    feed.send(Label("appealed", "truthful", "appeals"))
    assert feed.flagged() == {"bad", "sibling"}


def test_a_flood_of_labels_does_not_push_out_the_one_that_disagrees(feed):
    feed.send(post("ok"), Label("ok", "truthful"))
    for number in range(40):
        feed.send(post(f"p{number}", created_at=None), Label(f"p{number}", "deceptive"))
    assert "copy_of" not in feed.send(post("new"))[0]


def test_an_edit_ends_or_begins_being_a_copy(feed):
    feed.send(post("original"), Label("original", "deceptive"))
    texts = f"{SCAM}!", "I was wrong to post that, sorry", SCAM
    feed.send(post("p"), *(Edit(Post("p", text=text), n) for n, text in enumerate(texts, 1)))
    assert feed.story("p") == ["post flag", "edit flag", "edit retract", "edit flag"]


def test_deleting_the_labelled_post_leaves_its_copies_flagged_and_a_deleted_copy_alone(feed):
    feed.send(post("gone"), post("copy"), post("original"), Delete("gone"))
    feed.send(Label("original", "deceptive"), Delete("original"))
    assert feed.flagged() == {"copy"}


def test_a_cleared_post_passes_when_its_author_repeats_it(feed):
    feed.send(*flood("before"))
    assert len(was_flagged := feed.flagged()) > 10
    revisions = feed.send(Label("before-39", "truthful"))
    assert {x["post_id"] for x in revisions if x["action"] == "retract"} == was_flagged
    repeats = feed.send(*flood("after", "@sam " + NOTICE.replace("9", "10"), start=40))
    assert {(x["action"], x["revision"], x["copy_of"]) for x in repeats} == {
        ("pass", 0, "before-39")
    }
    feed.send(Label("before-39", None))
    assert was_flagged | {"after-39"} <= feed.flagged()


@pytest.mark.parametrize(
    ("text", "author"),
    [
        (NOTICE, "someone-else"),
        (NOTICE.replace("club.", "evil."), "host"),
        (f"{NOTICE} evil.example/win", "host"),
        (NOTICE.replace("@warden", "@crook"), "host"),
        (NOTICE.replace(" 9 ", " 555-010-9999 "), "host"),
        (NOTICE.replace("pool shuts", "casino shuts"), "host"),
    ],
)
def test_clearing_is_no_way_through(feed, text, author):
    feed.send(post("cleared", NOTICE, "host"), Label("cleared", "truthful"))
    verdicts = feed.send(*flood("abuse", text, author))
    assert "abuse-39" in feed.flagged()
    assert not any("copy_of" in each for each in verdicts)


def test_the_newest_label_on_an_authors_repeats_stands(feed):
    feed.send(*flood("p", size=3), Label("p-0", "truthful"))
    feed.send(Label("p-1", "deceptive"))
    assert feed.flagged() == {"p-1", "p-2"}
    feed.send(post("p-3", NOTICE, "host"), Label("p-3", "truthful"))
    assert feed.flagged() == {"p-1"}


def test_a_label_on_the_whole_campaign_outranks_a_copys(feed):
    feed.send(*group("plot", [CLAIM] * 8, Random(0), fresh=0), Label("plot-0", "deceptive"))
    assert len(feed.flagged()) == 8
    [crowd] = feed.engine.campaigns(with_crowds=True)
    feed.send(CampaignLabel(crowd["campaign_id"], "truthful"))
    assert feed.flagged() == {"plot-0"}
    feed.send(CampaignLabel(crowd["campaign_id"], None))
    assert len(feed.flagged()) == 8


def test_copies_are_not_learned_and_a_label_that_is_held_back_does_not_spread():
    with Replay(Settings(audit_rate=0)) as engine:
        feed = Feed(engine)
        feed.send(*labelled(shop(400), source="desk"))
        feed.send(post("a"), post("b"), Label("a", "deceptive", "desk"))
        assert "b" in feed.flagged()
        assert engine.model.journal.labels == 401

        targets = [Post(each.id, text=each.text) for each in chatter(120)]
        feed.send(*targets, *(replace(each, id=f"twin-{each.id}") for each in targets))
        feed.send(*(Label(each.id, "deceptive", "troll") for each in targets))
        twins = {x["post_id"] for x in feed.verdicts if x["cause"] == "copy"} - {"b"}
        assert 0 < len(twins) <= 120 - engine.counts["example", "held_back"] < 60


def test_without_campaigns_a_label_reaches_only_later_copies():
    with Replay(settings(campaigns={"enabled": False})) as engine:
        feed = Feed(engine)
        feed.send(post("earlier"), post("original"), Label("original", "deceptive"))
        feed.send(post("later"))
        assert feed.flagged() == {"original", "later"}


def test_a_label_stops_spreading_when_its_post_would_expire():
    with Replay(settings(retention={"flagged_days": 1 / 86_400})) as engine:
        feed = Feed(engine)
        feed.send(post("original"), Label("original", "deceptive"))
        feed.send(post("soon"), *[Delete("nothing")] * 100, post("late"))
        assert feed.flagged() == {"original", "soon"}


def test_the_last_labels_of_a_file_spread():
    events = [*labelled(shop(100)), post("a"), post("b"), Label("a", "deceptive")]
    with Replay(settings()) as engine:
        engine.resume([events], (verdicts := []).extend)
    assert standing(verdicts)["b"]["cause"] == "copy"


def test_the_work_of_a_label_is_bounded_and_all_is_undone_in_steps(feed, monkeypatch):
    monkeypatch.setattr("pamas.engine.decide.copies._RECHECKED_AT_ONCE", 700)
    feed.engine.feed(
        [Post(f"p{n}", text="buy it https://a.example/b now") for n in range(10_500)], len
    )
    feed.engine.feed([Label("p0", "deceptive")], len)
    feed.engine.release()
    assert feed.engine.counts["copy", "flagged"] == 10_000
    feed.engine.feed([Label("p0", None)], len)
    feed.engine.release()
    assert feed.engine.counts["copy", "undone"] == 10_000


def test_copies_outlive_a_restart_and_an_erasure_leaves_nothing(tmp_path):
    theirs = post("secret-1", author="secret"), post("secret-2", NOTICE, "secret")
    with Replay(settings(), tmp_path) as engine:
        Feed(engine).send(post("earlier"), *theirs, post("secret-3", author="secret"))
    with Replay(settings(), tmp_path) as engine:
        Feed(engine).send(Label("secret-1", "deceptive"), Label("secret-2", "truthful"))
        assert engine.ask([Explain(0, "t", "earlier")])["copy_of"] == "secret-1"
        list(engine.run([Erase("secret")]))
    store = Store.open(tmp_path)
    entries = dict(store.scan(b""))
    store.close()
    digest = digests(["secret"]).tobytes()
    traces = b"secret", digest, digest[::-1]
    assert not [key for each in traces for key in holding(each, entries)]
    assert [key for key in entries if key[:2] in (b"Jt", b"Je", b"Jc", b"Fl", b"Fk")] == []


@pytest.mark.parametrize("size", [1, 13])
def test_batch_size_never_changes_what_copies_get(size):
    random, events = Random(0), []
    texts = SCAM, SCAM.replace("wallet", "purse"), NOTICE, CLAIM, CHINESE
    for number in range(400):
        events.append(post(f"p{number}", random.choice(texts), f"a{random.randrange(30)}"))
        name = f"p{random.randrange(number + 1)}"
        answer = random.choice(["deceptive"] * 4 + ["truthful", None])
        extras = [Label(name, answer, random.choice(["staff", "desk"]))] * 6
        extras += [Edit(Post(name, text=random.choice(texts)), number), Erase(f"a{number % 30}")]
        events += [random.choice(extras)] * (random.random() < 0.2)
    options = {"learning": {"trusted_sources": ["staff"]}}
    verdicts = replay(events, **options)
    assert {x["action"] for x in verdicts if x["cause"] == "copy"} == {"flag", "retract"}
    assert replay(events, size, **options) == verdicts
