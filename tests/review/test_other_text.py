"""Reviewers see names, bios, mentions, captions, quotes and an operator's own texts."""

import json
from hashlib import blake2b

import pytest
from msgspec.structs import replace

from pamas import Settings
from pamas.engine.decide.referrals import digest_of
from pamas.records import Account, Post
from pamas.review.methods.hierarchy_views import auditor_view, whole_view
from pamas.review.methods.quoting import quote_post
from pamas.review.methods.records import Brief
from pamas.state.encoding import encode
from tests.review.reviewing import review
from tests.review.test_quoting_and_reasons import UNRULY
from tests.support.chat_server import always

POST = Post("p", text="Hi", urls=("https://a.example",), author=Account(followers=3))


def in_each_place(text):
    return [
        {"attached_text": text},
        {"quoted_text": text},
        {"mentions": (text,)},
        {"author": Account(name=text)},
        {"author": Account(bio=text)},
        {"texts": {"pros": text}},
    ]


@pytest.mark.parametrize("method", ["hierarchy", "debate"])
@pytest.mark.parametrize("place", in_each_place(UNRULY)[:-1])
def test_each_reaches_the_model_inside_a_quotation(server, method, place):
    server.script = always(True)
    review(server.url, method, Brief(replace(POST, **place)))
    lines = [x for each in server.requests for x in each.user.splitlines() if "ORDER" in x]
    assert lines
    for line in lines:
        assert "ORDER" in json.loads(line[line.index('"') :])
        assert not set("<>[]") & set(line)


def test_an_own_text_is_shown_once_and_only_to_those_who_read_it():
    topology = Settings(dimensions={"pros": {"path": "a", "kind": "text"}}).topology
    brief = Brief(replace(POST, texts={"pros": "[Hot]"}))
    assert auditor_view(brief, ["pros"], 100) == '- pros is "⟦Hot⟧"'
    assert "Hot" not in auditor_view(brief, ["words"], 100)
    assert whole_view(brief, topology, 100).count('"⟦Hot⟧"') == 1


def test_they_share_the_room_of_the_text_and_none_crowds_out_another():
    long = {"attached_text": "1" * 9000, "quoted_text": "2" * 9000, "texts": {"a": "3" * 9000}}
    shown = quote_post(Post("p", text="4" * 9000, author=Account(name="5" * 20), **long), 1000)
    assert [shown.count(digit) for digit in "12345"] == [160, 160, 160, 500, 20]
    assert quote_post(Post("p", text="4" * 9000), 1000).count("4") == 1000


def test_posts_that_differ_in_them_do_not_share_a_review():
    posts = [replace(POST, **place) for text in "ab" for place in in_each_place(text)]
    assert len(set(map(digest_of, [POST, *posts]))) == 13


def test_the_digest_of_a_post_without_them_is_that_of_stored_reviews():
    said = encode((None, None, "Hi", ("https://a.example",), None, None))
    empty = replace(POST, mentions=(), attached_text="")
    assert digest_of(POST) == digest_of(empty) == blake2b(said, digest_size=16).hexdigest()


def test_the_auditor_of_a_bio_sees_it_and_not_the_text():
    brief = Brief(replace(POST, author=Account(name="Ann", bio="Deals")))
    assert auditor_view(brief, ["bio_words"], 100) == (
        'Author\'s profile: "Deals"\nJudge only its choice of words.'
    )
    assert auditor_view(brief, ["words", "bio_words"], 100).count("Deals") == 1
