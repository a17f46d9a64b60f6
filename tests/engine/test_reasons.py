"""Explanations say only what a moderator can check, and `pamas explain` says why a post passed."""

import re
from functools import cache
from random import Random

import pytest

from pamas import Label, Post, Replay, Settings
from pamas.agents.versions import archive
from pamas.engine.messages import Explain, Revoke
from pamas.records import Account
from tests.support.feeds import first_verdicts, labelled, posts_of, replay, shop

COUNTS = re.compile(r'"([^"]+)" \((?:in )?(\d+) (?:deceptive )?and (\d+)')
FILLER = "river garden window coffee guitar winter market bridge pencil forest dinner yellow"
LURES = "subscribe jackpot casino voucher"


@cache
def rows(place="text"):
    """Every third post is deceptive, and has a lure in `place` and a link to one site."""
    random, made = Random(1), []
    for n in range(240):
        is_bad = n % 3 == 0
        words = random.sample(FILLER.split(), 5)
        lure = " ".join(random.sample((LURES if is_bad else FILLER).split(), 2))
        said = {"text": " ".join(words)}
        if place == "link":
            said["text"] += f" https://{'prize-club' if is_bad else words[0]}.com/{n}"
        elif place == "text":
            said["text"] += f", to me: {lure}!" if is_bad else f" {lure}"
        else:
            said |= in_place(place, lure)
        made.append((Post(f"p{n}", **said), "deceptive" if is_bad else "truthful"))
    return made


def in_place(place, text):
    return {"author": Account(bio=text)} if place == "bio" else {"texts": {"pros": text}}


def taught(engine, place="text", source=None):
    list(engine.run(labelled(rows(place), source=source)))
    engine.release()
    return engine


def verdict_on(engine, post_id="new", **fields):
    return first_verdicts(engine.run([Post(post_id, **fields)]))[0]


def cited(verdict):
    said = [verdict["explanation"], *(each["flag"] for each in verdict["auditor_flags"])]
    return {x.lower(): (int(y), int(z)) for x, y, z in COUNTS.findall(" ".join(said))}


def count(term, labelled_rows):
    having = [y for post, y in labelled_rows if re.search(rf"\b{term}\b", post.text.lower())]
    return having.count("deceptive"), having.count("truthful")


def test_cited_counts_are_those_of_the_labels_that_stand():
    extra = [(Post(f"x{n}", text=f"casino jackpot night {n}"), "deceptive") for n in range(6)]
    probe = {"text": "A casino jackpot, to me!"}
    with Replay() as engine:
        taught(engine)
        list(engine.run(labelled(extra, source="rogue")))
        engine.release()
        before = cited(verdict_on(engine, "a", **probe))
        list(engine.run([Label("p0", None), Label("p3", "truthful")]))
        engine.ask([Revoke(0, "t", "rogue", True)])
        after = cited(verdict_on(engine, "b", **probe))
    standing = [(x, "truthful" if x.id == "p3" else y) for x, y in rows() if x.id != "p0"]
    assert {"casino", "jackpot"} <= before.keys() & after.keys()
    assert before == {term: count(term, rows() + extra) for term in before}
    assert after == {term: count(term, standing) for term in after}


def test_words_are_quoted_once_as_written_and_never_punctuation_or_everyday_ones():
    with Replay() as engine:
        text = verdict_on(taught(engine), text="river, to me: v0uch3r j\u202eackpot!")[
            "explanation"
        ]
    assert [x for x, *_ in COUNTS.findall(text)].count("v0uch3r") == 1
    assert not {",", ":", "!", "to", "me", "to me"} & set(re.findall('"([^"]*)"', text))
    assert text.isprintable()


def test_a_word_that_only_shares_its_letters_with_labelled_ones_gets_no_counts():
    with Replay() as engine:
        verdict = verdict_on(taught(engine), text="jackpots vouchers casinos")
    [flag] = [each for each in verdict["auditor_flags"] if each["auditor"] == "spelling"]
    assert flag["flag"] == "the spelling as a whole, not any word that labels single out"
    assert not cited(verdict)


def test_a_site_is_blamed_for_its_own_labels_alone():
    with Replay() as engine:
        taught(engine, "link")
        known = verdict_on(engine, "a", text="Look at prize-club[.]com/new")
        alike = verdict_on(engine, "b", text="Look at https://prize-clubs.com/new")
    assert re.search(r'"prize-club.com"(: | \(in )80 deceptive(,| and) 0', known["explanation"])
    [flag] = [each for each in alike["auditor_flags"] if each["auditor"] == "sources"]
    assert flag["flag"] == "the spelling of its link, with no counts of labels to back it"


@pytest.mark.parametrize(("place", "where"), [("bio", "the author's bio"), ("own", "pros")])
def test_words_outside_the_text_are_cited_with_their_place(place, where):
    with Replay(Settings(dimensions={"pros": {"path": "a", "kind": "text"}})) as engine:
        verdict = verdict_on(taught(engine, place), text="Hi", **in_place(place, "Our cas1no"))
    assert verdict["explanation"].startswith(f'In {where}, the word "cas1no" (in ')


def test_a_bare_link_is_not_blamed_for_its_wording():
    bare = [(Post(f"b{n}", text=f"https://site{n}.example/"), "deceptive") for n in range(40)]
    with Replay() as engine:
        list(taught(engine).run(labelled(bare)))
        engine.release()
        text = verdict_on(engine, text="https://other.example/")["explanation"]
    assert "the text is only a link" in text.lower()


def test_a_passage_is_quoted_as_written_without_its_links():
    text = f"{FILLER}. " * 6 + "Subscribe j4ckpot https://x.example/a casino " + f"{FILLER}. " * 6
    with Replay() as engine:
        said = verdict_on(taught(engine), text=text)["explanation"]
    assert re.search('one passage of a longer text: ".*j4ckpot … casino', said)


def test_a_model_without_counts_quotes_words_and_claims_nothing_of_labels():
    with Replay() as engine:
        counts = taught(engine).model.term_counts
        counts.entries[:], counts.posts[:] = 0, 0
        text = verdict_on(engine, text="casino")["explanation"]
    assert 'such as "casino", with no counts of labels to back it' in text


def test_no_truthful_count_is_held_against_a_word_where_only_removals_are_labelled():
    removals = [Label(post.id, label) for post, label in rows() if label == "deceptive"]
    with Replay() as engine:
        list(engine.run(posts_of(rows()) + removals))
        engine.release()
        text = verdict_on(engine, text="casino jackpot")["explanation"]
    assert "0 truthful labelled posts, which are all deceptive" in text


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("Please subscribe, and SUBSCRIBE", 'the soliciting words "Please", "SUBSCRIBE"'),
        ("WIN BIG today!!!", "the text has 2 words in capitals and 3 exclamation marks"),
        ("Try the c4sino", 'as in "c4sino" for "casino"'),
        ("Try the ca\u200bsino", '"ca\u200bsino", which has invisible characters'),
    ],
)
def test_general_signs_are_counted_or_named(text, expected):
    [verdict] = replay([Post("p", text=text)])
    assert any(expected in each["flag"] for each in verdict["auditor_flags"])


def test_measures_that_nobody_can_check_are_only_called_faint_signs():
    said = repr(replay(labelled(shop(1500))))
    assert "faint signs of style" in said
    assert not re.search(r"per 100|variance of|Flesch|in 0 posts|the text has \d+ words \(", said)


def why_passed(engine, post_id):
    return engine.ask([Explain(0, "t", post_id)])["scoring"]["why_passed"]


def test_a_pass_is_explained_by_the_version_that_judged_it(tmp_path):
    verdicts = first_verdicts(replay(labelled(shop(600)), state=tmp_path))[::15]
    assert len({each["model_version"] for each in verdicts}) > 3
    with Replay(state=tmp_path) as engine:
        for each in verdicts:
            is_flag = each["action"] == "flag"
            assert why_passed(engine, each["post_id"]) == (None if is_flag else each["explanation"])


def test_the_votes_explain_a_pass_whose_version_is_gone(tmp_path, monkeypatch):
    monkeypatch.setattr(archive, "_LONGEST_CHAIN", 1)
    verdicts = first_verdicts(replay(labelled(shop(600)), state=tmp_path))
    early = next(x for x in verdicts if x["model_version"] == 2 and x["action"] == "pass")
    with Replay(state=tmp_path) as engine:
        text = why_passed(engine, early["post_id"])
    assert "Version 2 of the model judged it, and is no longer held" in text
    assert re.search(r"votes were: .+ for truthful; .+ for deceptive", text)


def test_the_votes_explain_a_pass_that_new_settings_would_score_differently(tmp_path):
    verdicts = first_verdicts(replay(labelled(shop(600)), state=tmp_path))
    passes = [each for each in verdicts[-40:] if each["action"] == "pass"]
    with Replay(Settings(routing=False), tmp_path) as engine:
        assert any("scores it differently" in why_passed(engine, x["post_id"]) for x in passes)


def test_explain_shows_how_a_post_was_read_where_that_differs():
    posts = [Post("a", text="Fr33 at prize[.]net or bob@mail.org"), Post("b", text="Plain words")]
    with Replay() as engine:
        list(engine.run(posts))
        disguised, plain = (engine.ask([Explain(0, "t", x.id)])["reading"] for x in posts)
    assert plain == {}
    assert disguised == {
        "text": "Free at https:// or bob@mail.org",
        "link_owners": ["prize.net"],
        "contacts": ["bob@mail.org"],
    }
