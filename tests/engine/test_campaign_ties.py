"""What ties a wave together besides its text, and who is left out when it uses a decoy."""

from random import Random

import numpy as np
import pytest
from msgspec.structs import replace

from pamas import CampaignLabel, Delete, Erase, Replay, Settings
from pamas.engine.campaigns.auditors import KINDS, CrowdAuditors
from pamas.engine.campaigns.dimensions import CROWD_NUMBERS
from pamas.engine.campaigns.ring import MOST_OF_A_KIND
from tests.engine.test_campaigns import NEWS, by_campaign, ids, logged, stored
from tests.engine.test_crowd_audits import OPTIONS, QUIET, audits
from tests.support.campaigns import CLAIM, HOUR, by_time, chatter, flagged, group
from tests.support.feeds import replay
from tests.support.schemas import violations
from tests.support.stored import holding

PHONE = "+44 20 7946 0321"
WALLET = "0x" + "5aeb41c7" * 5


def word(random):
    return "".join(random.choices("bdfgkmnprvz", k=8))


def words(random, count=6):
    return " ".join(word(random) for _ in range(count))


def decoys(random, count):
    return " ".join(f"https://{word(random)}.example/a" for _ in range(count))


def saying(name, text, size=30, **options):
    random = Random(name)
    texts = [text(random) for _ in range(size)]
    return group(name, texts, random, **{"fresh_days": 1} | options)


def ageless(posts):
    return [replace(post, author=None) for post in posts]


def regulars(size, **options):
    posts = chatter(size, fresh=0, **options)
    return [replace(post, author_id=f"regular-{n % 40}") for n, post in enumerate(posts)]


def run(events, **options):
    with Replay(Settings(**options)) as engine:
        return list(engine.run(events)), engine.campaigns()


WAVES = {
    "second link": ("link", lambda r: f"{words(r)} {decoys(r, 1)} https://lure.example/a"),
    "middle link": ("link", lambda r: f"{decoys(r, 4)} lure.example/a {decoys(r, 4)}"),
    "link among one site's": (
        "link",
        lambda r: " ".join(
            "lure.example/a" if n == 20 else f"https://wiki.example/{word(r)}" for n in range(40)
        ),
    ),
    "paths": ("site", lambda r: f"{words(r)} https://lure.example/{word(r)}"),
    "subdomains": ("site", lambda r: f"{words(r)} https://{word(r)}.lure.co.uk/?a={word(r)}"),
    "tenant": ("site", lambda r: f"{words(r)} https://github.com/lure/{word(r)}"),
    "phone": ("contact", lambda r: f"{words(r)} {r.choice([PHONE, '020 7946 0321'])}"),
    "handle": (
        "contact",
        lambda r: f"{words(r)} {r.choice(['@lure_9', f't.me/lure_9/{r.random()}'])}",
    ),
    "e-mail": ("contact", lambda r: f"{words(r)} lure+{word(r)}@mail.example"),
    "wallet": ("contact", lambda r: f"{words(r)} {WALLET}"),
    "padded after": ("passage", lambda r: f"{CLAIM} {words(r, 40)}"),
    "padded before": ("passage", lambda r: f"{words(r, 90)} {CLAIM}"),
    "padded around": ("passage", lambda r: f"{words(r, 30)} {CLAIM} {words(r, 30)}"),
    "three words": ("phrase", lambda r: f"@{word(r)}@{word(r)}.social free crypto signals"),
}


@pytest.mark.parametrize("wave", WAVES)
def test_a_wave_is_one_campaign_named_for_what_it_shares(wave):
    tie, text = WAVES[wave]
    plot = saying("plot", text)
    verdicts, [item] = run(by_time(plot, chatter(100)))
    assert by_campaign(verdicts) == ids(plot)
    assert (item["ties"], item["posts"]) == ([tie], len(plot))
    assert violations("campaign", [item]) == []


@pytest.mark.parametrize("wave", WAVES)
def test_without_account_ages_a_wave_is_one_question(wave):
    plot = saying("plot", WAVES[wave][1], start=HOUR, hours=1)
    [asked] = audits(ageless(by_time(regulars(600), plot)))
    assert asked["post_id"] in ids(plot)


def test_a_message_in_a_caption_is_found_and_a_shared_link_card_is_not_a_rewording():
    plot = saying("plot", words, attached_text=lambda n: f"{CLAIM} memo{n}")
    card = {"attached_text": NEWS, "urls": ("https://news.example/library",)}
    readers = saying("reader", words, 60, fresh=0.3, fresh_days=14, **card)
    with Replay() as engine:
        assert by_campaign(engine.run(by_time(plot, readers))) == ids(plot)
        listed = engine.campaigns(with_crowds=True)
    assert [item["ties"] for item in listed] == [["attached"], ["link"]]
    assert "reworded" not in str(listed)


def test_a_contact_in_the_profiles_ties_a_wave_but_not_a_few_colleagues():
    def with_bio(posts, bio):
        return [replace(x, author=replace(x.author, bio=bio)) for x in posts]

    plot = with_bio(saying("plot", words), f"Call {PHONE}")
    staff = with_bio(saying("staff", words, 7), "Reporter at @daily_paper")
    verdicts, [item] = run(by_time(plot, staff))
    assert (by_campaign(verdicts), item["ties"]) == (ids(plot), ["profile"])


@pytest.mark.parametrize(
    ("text", "fresh"),
    [
        (lambda r: f"@{word(r)} really love this song", 0.1),
        (lambda r: f"{words(r, 20)} Sent from Pigeon Mail, free private secure inbox app", 0.1),
        (lambda _: "Hello world, my first post", 1),
    ],
)
def test_stock_phrases_and_footers_are_no_campaign_and_no_question(text, fresh):
    posts = saying("people", text, 200, fresh=fresh)
    assert not by_campaign(replay(posts))
    assert not audits(posts)


DECOYS = [
    lambda r: f"https://wiki.example/{word(r)}",
    lambda _: "thanks @famous_singer",
    lambda _: f"helpline {PHONE}",
]


@pytest.mark.parametrize("decoy", [*DECOYS, lambda _: "https://wiki.example/front"])
@pytest.mark.parametrize("is_first", [False, True])
def test_a_decoy_brings_no_old_account_into_the_campaign(decoy, is_first):
    people = saying("people", lambda r: f"{words(r)} {decoy(r)}", 90, fresh=0, hours=6)
    start = -HOUR if is_first else 3 * HOUR
    plot = saying(
        "plot", lambda r: f"{words(r)} {decoy(r)} lure.example/a", 60, start=start, hours=0.5
    )
    verdicts, [_] = run(by_time(people, plot))
    assert by_campaign(verdicts) == ids(plot)


@pytest.mark.parametrize("decoy", DECOYS)
def test_a_decoy_that_people_take_up_ties_no_more_posts(decoy):
    def text(random):
        return f"{words(random)} {decoy(random)}"

    plot = saying("plot", text)
    people = saying("people", text, 100, fresh=0, start=2 * HOUR)
    novice = saying("novice", text, 1, start=4 * HOUR)
    verdicts, [_] = run([*plot, *people, *novice])
    assert by_campaign(verdicts) == ids(plot)


@pytest.mark.parametrize("decoy", DECOYS)
def test_a_label_on_a_wave_spares_the_regulars_who_share_its_decoy(decoy):
    def text(random):
        return f"{words(random)} {decoy(random)}"

    plot, later = ageless(saying("plot", text, start=2 * HOUR)), Random(0)
    people = [replace(x, text=text(later)) for x in regulars(60, seed=1, start=4 * HOUR)]
    with Replay(Settings(**OPTIONS)) as engine:
        [asked] = [x for x in engine.run([*ageless(regulars(400)), *plot, *QUIET]) if x["revision"]]
        label = CampaignLabel(asked["campaign_id"], "deceptive")
        assert flagged(engine.run([label, *ageless(people)])) == ids(plot)


@pytest.mark.parametrize("decoy", DECOYS)
@pytest.mark.parametrize("prepare", [list, ageless])
def test_what_regulars_share_costs_no_question(decoy, prepare):
    random = Random(0)
    posts = regulars(300)
    posts[100:] = [replace(x, text=f"{x.text} {decoy(random)}") for x in posts[100:]]
    assert not audits(prepare(posts))


def many_ties(random):
    return f"{CLAIM} {words(random, 4)} one.example/a two.example/b {PHONE} {decoys(random, 30)}"


def test_a_wave_with_many_ties_is_counted_once():
    plot = saying("plot", lambda r: f"{words(r)} one.example/a two.example/b {PHONE}")
    _, [item] = run(plot)
    assert (item["ties"], item["posts"]) == (["link", "contact"], len(plot))


def test_a_wave_with_many_ties_leaves_a_question_for_the_next():
    first = saying("first", lambda r: f"{CLAIM} one.example/a two.example/{word(r)} b.example/c")
    second = saying("second", lambda _: NEWS, 20, start=2 * HOUR)
    asked = audits(ageless([*first, *second]))
    assert sorted(each["post_id"].partition("-")[0] for each in asked) == ["first", "second"]


@pytest.mark.parametrize("size", [1, 7])
def test_batch_size_never_changes_what_ties_do(size):
    waves = [saying(name, text, 20) for name, (_, text) in WAVES.items()]
    events = [*by_time(*waves, saying("many", many_ties, 200), chatter(200)), *[Delete("x")] * 600]
    small = {"campaigns": {"posts": 1000}}
    assert replay(events, size, **small) == replay(events, 10_000, **small)


def test_rows_are_few_and_hashed_and_erased(tmp_path):
    [post] = saying("secret", many_ties, 1, attached_text=NEWS)
    post = replace(post, author=replace(post.author, bio="ask @lure_9"))
    with Replay(state=tmp_path) as engine:
        list(engine.run([post, replace(post, id="secret", text="@a free crypto signals")]))
    [chunk] = logged(tmp_path)
    rows = {kind: marks.sizes.sum() for kind, marks in chunk.posts.marks.items()}
    assert set(rows) >= set(KINDS) - {"image", "items"}
    assert rows["link"] == rows["site"] == MOST_OF_A_KIND
    entries = {key: value for key, value in stored(tmp_path).items() if key.startswith(b"F")}
    assert holding(b"79460321", entries) == holding(b"lure_9", entries) == []
    with Replay(state=tmp_path) as engine:
        list(engine.run([Erase(post.author_id)]))
    [chunk] = logged(tmp_path)
    signatures = b"".join(each.signatures for each in chunk.posts.marks.values())
    assert not any(chunk.posts.table.tobytes() + signatures + "".join(chunk.posts.ids).encode())


def test_a_fit_from_when_there_were_four_kinds_still_holds():
    fit = np.concatenate([[0, 0, 1, 0], np.full(3 * len(CROWD_NUMBERS), 0.1)])
    inputs = np.ones(len(CROWD_NUMBERS))
    fitted, prior = CrowdAuditors(fit.tobytes()), CrowdAuditors()
    gains = [fitted.log_odds(x, inputs) - prior.log_odds(x, inputs) for x in ("link", "site")]
    assert gains == pytest.approx([2.1, 1.1])


def test_an_earlier_wave_of_contacts_does_not_make_the_next_look_usual():
    earlier = saying("earlier", lambda r: f"{words(r)} call +44 20 7946 {r.randrange(1000, 9999)}")
    plot = saying("plot", lambda r: f"{words(r)} call {PHONE}", start=2 * HOUR)
    verdicts, _ = run(by_time(earlier, plot, chatter(600, fresh=0)))
    assert by_campaign(verdicts) >= ids(plot)
