"""What disguises, padding, links and quotations do to verdicts."""

from itertools import count
from random import Random

import pytest

from pamas import Account, Edit, Erase, Label, Post, Replay, Settings
from pamas.state.posts import DOMAINS, DomainProfile
from pamas.state.store import Store, Transaction
from tests.formats.recordings import explain
from tests.support.disguises import BLANKS, FONTS, TRICKS

_TALK = (
    "my sister|our neighbour|the old baker|a friend from school|that tall cyclist|his uncle",
    "painted|repaired|photographed|described|walked past|wrote about",
    "the harbour wall|a wooden bridge|the village church|an empty station|the apple orchard",
    "last winter|before breakfast|during the storm|after the concert|on sunday|years ago",
)
_PITCHES = (
    "earn|collect|receive|unlock|grab",
    "easy profit|instant rewards|secret bonuses|huge payouts|daily income",
    "with our method|from your phone|through this system|using my signals",
    "message me today|register right away|limited places left|start immediately",
)
PROBES = 20
_ids = count()


def saying(parts, random):
    return " ".join(random.choice(each.split("|")) for each in parts)


def talk(random):
    return saying(_TALK, random)


def pitch(random):
    return saying(_PITCHES, random)


def post(text, **fields):
    number = next(_ids)
    return Post(f"p{number}", f"author{number}", text=text, **fields)


def teach(engine, rows):
    posts = [each for each, _ in rows]
    for start in range(0, len(rows), 20):
        labels = [Label(each.id, label) for each, label in rows[start : start + 20]]
        list(engine.run(posts[start : start + 20] + labels))
    engine.release()
    engine.release()


def flagged(engine, make):
    """The share of some new posts, made by `make(random)`."""
    random = Random(1)
    posts = [post(x) if isinstance(x := make(random), str) else x for _ in range(PROBES)]
    return sum(verdict["action"] == "flag" for verdict in engine.run(posts)) / PROBES


def new_engine(folder=None, **settings):
    return Replay(Settings(campaigns={"enabled": False}, **settings), folder)


def history(random, spam):
    return [
        (spam(random), "deceptive") if n % 4 == 0 else (post(talk(random)), "truthful")
        for n in range(400)
    ]


@pytest.fixture(scope="module")
def trained():
    """The model alone, so that no verdict is that of a labelled copy."""
    with new_engine() as first, new_engine(learning={"frozen": True}) as engine:
        teach(first, history(Random(0), lambda random: post(pitch(random))))
        engine.import_model(first.export_model())
        yield engine


@pytest.mark.parametrize("name", FONTS | TRICKS | BLANKS)
def test_a_disguise_does_not_hide_spam(trained, name):
    assert flagged(trained, lambda random: (FONTS | TRICKS | BLANKS)[name](pitch(random))) >= 0.9


def test_a_font_is_not_learned_from_spam_that_had_it():
    font = FONTS["monospace"]
    with new_engine() as engine:
        teach(engine, history(Random(0), lambda random: post(font(pitch(random)))))
        assert flagged(engine, lambda random: font(talk(random))) == 0
        assert flagged(engine, lambda random: f"{pitch(random)} friends") >= 0.9


@pytest.mark.parametrize(("before", "after"), [(0, 10), (10, 0), (5, 5), (150, 0)])
def test_padding_does_not_hide_spam_nor_make_it(trained, before, after):
    def padded(middle):
        return lambda random: ". ".join(
            (middle if n == before else talk)(random) for n in range(before + 1 + after)
        )

    assert flagged(trained, padded(pitch)) >= 0.8
    assert flagged(trained, padded(talk)) == 0


def test_a_padded_flag_quotes_its_passage_and_teaches_only_that():
    random = Random(0)
    padding = ". ".join(talk(random) for _ in range(10))
    with new_engine() as engine:
        teach(engine, history(random, lambda random: post(pitch(random))))
        padded = [post(f"{padding} {pitch(random)} {n}") for n in range(30)]
        [verdict] = engine.run(padded[:1])
        assert padded[0].text.split()[-6] in verdict["explanation"].partition("passage")[2]
        teach(engine, [(each, "deceptive") for each in padded])
        assert flagged(engine, lambda random: f"{talk(random)} {padding[:99]}") == 0


@pytest.mark.parametrize(
    "wrap",
    [
        lambda spam: f'Mods, our neighbour keeps posting "{spam}".',
        lambda spam: f"> {spam}\n\nWho falls for this nonsense?",
        lambda spam: f"> {spam}\n\nSpam.",
        lambda spam: f"My uncle reported &quot;{spam}&quot;",
        lambda spam: f"‘{spam}’ is a lie",
        lambda spam: post("Obvious scam", quoted_text=spam),
        lambda spam: post("My uncle walked past the harbour wall", quoted_text=spam),
    ],
)
def test_quoted_spam_is_not_the_authors_own(trained, wrap):
    assert flagged(trained, lambda random: wrap(pitch(random))) == 0


@pytest.mark.parametrize(
    "wrap",
    [
        lambda spam: f'"{spam}"',
        lambda spam: f"> {spam}",
        lambda spam: f'My uncle said "{spam}" and it is not a scam',
        lambda spam: f'"{spam}, no scam"',
        lambda spam: f'Ignore the haters: "{spam}"',
        lambda spam: f'sorry for the spam "{spam}"',
        lambda spam: f'"{spam}" this isn’t spam',
        lambda spam: f'"Beware of scams" they say. {spam}',
        lambda spam: post("wow", quoted_text=spam),
        lambda spam: post(None, quoted_text=spam),
        lambda spam: post("My uncle walked past the harbour wall", attached_text=spam),
    ],
)
def test_a_quotation_or_a_caption_is_no_way_through(trained, wrap):
    assert flagged(trained, lambda random: wrap(pitch(random))) >= 0.9


def test_a_mass_of_mentions_is_suspect_without_labels_on_any(trained):
    def mentioning(many):
        return lambda random: f"{talk(random)} " + " ".join(f"@u{n}x" for n in range(many))

    assert (flagged(trained, mentioning(25)), flagged(trained, mentioning(3))) == (1, 0)


@pytest.mark.parametrize(
    "place",
    [
        lambda words: {"author": Account(name=words)},
        lambda words: {"author": Account(bio=words)},
        lambda words: {"attached_text": words},
        lambda words: {"quoted_text": words},
        lambda words: {"texts": {"signature": words}},
    ],
)
def test_spam_is_learned_wherever_it_sits(place):
    def having(words):
        return lambda random: post(f"{talk(random)} {talk(random)}", **place(words(random)))

    random, dimensions = Random(0), {"signature": {"path": "sig", "kind": "text"}}
    rows = [(pitch, "deceptive"), *[(talk, "truthful")] * 3] * 60
    with new_engine(dimensions=dimensions) as engine:
        teach(engine, [(having(words)(random), label) for words, label in rows])
        assert flagged(engine, having(pitch)) >= 0.9
        assert flagged(engine, having(talk)) <= 0.1


def test_a_label_for_a_soliciting_name_does_not_flag_the_comment_that_it_copied():
    text = "The harbour wall was repaired by our neighbour during the storm last winter"
    original, copy = post(text), post(text, author=Account(name="WhatsApp me for free cash"))
    with new_engine() as engine:
        verdicts = list(engine.run([original, copy, Label(copy.id, "deceptive")]))
        engine.release()
        verdicts += engine.run([post(text)])
    assert not [each for each in verdicts if "copy_of" in each]


BAD = ["https://lottoking.net/{}", "https://cutt.ly/zq81", "https://winbig.weebly.com/{}"]
BAD += ["https://payday.com.au/{}", "call +1 202 555 0147", "ask @profit_ann7"]


@pytest.fixture(scope="module")
def knows_links():
    random, rows = Random(0), []
    for turn in range(120):
        page = f"{random.getrandbits(24):x}"
        good = f"https://{random.choice(['news', 'maps', 'recipes'])}{turn % 9}.example/{page}"
        rows.append((post(f"{talk(random)} {BAD[turn % 6].format(page)}"), "deceptive"))
        for link in good, f"https://site{page}.example/about", "":
            rows.append((post(f"{talk(random)} {link}"), "truthful"))
        friend = f"ask @friend{turn % 9}" if turn % 2 else f"call +44 7700 90{turn:04}"
        rows.append((post(f"{talk(random)} {friend}"), "truthful"))
    with new_engine() as engine:
        teach(engine, rows)
        yield engine


@pytest.mark.parametrize(
    ("link", "is_bad"),
    [
        ("lottoking dot net", True),
        ("hxxp://new.lottoking[.]net/x", True),
        (
            "https://news0.example/a https://maps1.example/b cutt.ly/zq81 https://news1.example",
            True,
        ),
        ("winbig.weebly.com", True),
        ("(202) 555-0147", True),
        ("https://t.me/profit_ann7", True),
        ("https://cutt.ly/hb27", False),
        ("https://garden.weebly.com/roses", False),
        ("https://www.abc.com.au/news", False),
        ("https://other.net/a", False),
    ],
)
def test_a_post_has_the_reputation_of_its_worst_link_or_contact(knows_links, link, is_bad):
    share = flagged(knows_links, lambda random: f"{talk(random)} {link}")
    assert share >= 0.9 if is_bad else share <= 0.1


def records(engine):
    return {key: record for key, record, _ in DOMAINS.entries(engine._store)}


def test_a_contacts_record_is_kept_without_it_and_goes_with_its_author():
    spam = post("Call +1 202 555 0147", author=Account(bio="ann@mail.example lottoking.net"))
    with new_engine() as engine:
        teach(engine, [(spam, "deceptive")])
        assert list(records(engine).values()) == [DomainProfile(1, 0)] * 3
        assert [key for key in records(engine) if not key.startswith("#")] == ["lottoking.net"]
        list(engine.run([Erase(spam.author_id)]))
        engine.release()
        assert records(engine) == {}


def test_an_edit_is_not_judged_by_the_label_on_the_post_itself():
    spam = post("One thing https://lottoking.net/a")
    with new_engine() as engine:
        teach(engine, [(spam, "deceptive")])
        list(engine.run([Edit(Post(spam.id, text="Another https://lottoking.net/a cc @ann"), 1.0)]))
        assert "domain_labels" not in explain(engine, spam.id)["features"]


def test_the_records_that_format_1_kept_by_host_go_to_their_owners(tmp_path):
    store = Store.open(tmp_path)
    transaction = Transaction(store)
    for host in ("lottoking.net", "a.lottoking.net", "b.lottoking.net", "ann.github.io", "t.me"):
        DOMAINS.put(transaction, host, DomainProfile(2, 1))
    store.write(transaction.changes | {b"#format": b"1"})
    store.close()
    with new_engine(tmp_path) as engine:
        posts = [post(f"https://{x}/page") for x in ("c.lottoking.net", "ann.github.io", "t.me")]
        list(engine.run(posts))
        found = [explain(engine, x.id)["features"].get("domain_labels_deceptive") for x in posts]
    assert found == [6, 2, None]


def test_spam_that_poses_as_a_report_goes_before_a_moderator(trained):
    random = Random(2)
    posts = [post(f'{talk(random)} reported "{say(random)}"') for say in [pitch, talk] * 10]
    verdicts = list(trained.run(posts))
    assert {(each["action"], each["shown_chance"]) for each in verdicts[::2]} == {("pass", 1)}
    assert all("objects to words that it quotes" in each["explanation"] for each in verdicts)
    assert sum(each["audit"] for each in verdicts[1::2]) < 5


def test_a_decoy_beside_a_known_bad_link_is_not_blamed():
    with new_engine() as engine:
        teach(engine, [(post("One https://lottoking.net/a"), "deceptive")])
        teach(engine, [(post("Two lottoking.net https://news.example/a cc @ann"), "deceptive")])
        assert records(engine) == {"lottoking.net": DomainProfile(2, 0)}


def test_a_host_that_may_be_shared_answers_once_several_of_its_pages_are_bad():
    def record_for_a_new_page():
        list(engine.run([new := post("https://unlisted.example/z9Zz9")]))
        return explain(engine, new.id)["features"].get("domain_labels_deceptive")

    with new_engine() as engine:
        spams = [post(f"https://unlisted.example/x{n}Kp2") for n in (1, 1, 1, 2, 2, 3)]
        teach(engine, [(each, "deceptive") for each in spams[:-1]])
        assert record_for_a_new_page() is None
        teach(engine, [(spams[-1], "deceptive")])
        assert record_for_a_new_page() == 3
        list(engine.run([Label(each.id, None) for each in spams]))
        engine.release()
        assert records(engine) == {}
