"""What edits and erasure do with names, bios, mentions, captions and quotes."""

import orjson
import pytest
from msgspec.structs import replace

from pamas import Edit, Erase, Label, Post, Replay, Settings
from pamas.engine.decide.edits import edited, says_the_same
from pamas.engine.messages import Explain
from pamas.records import Account, LinkCard
from pamas.state.store import Store
from tests.feeds.support import NOON, read, status
from tests.support.feeds import labelled, posts_of, shop
from tests.support.reviews import Scripted, review, reviewing
from tests.support.stored import holding

POST = Post("p", "ann", text="Hi @bob.", author=Account(followers=3, name="Ann", bio="Tea"))
HTML = '<p>See <a href="https://go.example/1">this</a>, @bob</p>'
CARD = {"url": "https://news.example/story", "title": "A story", "description": "Of tea"}


def after(post, *edits, label="truthful"):
    """The post as it is stored, and whether its label stands."""
    with Replay(Settings()) as engine:
        list(engine.run([post, Label("p", label), *edits]))
        told = engine.ask([Explain(0, "t", "p")])
    return told["post"], bool(told["labels"])


def update(**fields):
    return read({"event": "status.update", "payload": status(HTML, **fields)})[0]


@pytest.mark.parametrize(
    "change", [{"attached_text": "Free coins"}, {"quoted_text": "Win"}, {"mentions": ("cy",)}]
)
def test_a_change_to_what_it_says_ends_its_label(change):
    stored, stands = after(POST, Edit(Post("p", **change), 1))
    assert (set(change) <= set(stored), stands) == (True, False)


def test_a_new_name_or_own_text_is_taken_and_the_label_stands():
    edit = Post("p", author=Account(followers=9, name="Coins"), texts={"b": "new"})
    stored, stands = after(replace(POST, texts={"a": "kept", "b": "old"}), Edit(edit, 1))
    assert stored["author"] == {"followers": 3, "name": "Coins", "bio": "Tea"}
    assert (stored["texts"], stands) == ({"a": "kept", "b": "new"}, True)


def test_an_empty_value_removes_the_old_one_and_is_otherwise_no_change():
    empty = Post("p", attached_text="", quoted_text="", mentions=())
    assert edited(POST, empty) == POST
    full = replace(POST, attached_text="A", quoted_text="B", mentions=("cy",))
    cleared = edited(full, empty)
    assert (cleared.attached_text, cleared.quoted_text, cleared.mentions) == ("", "", ())
    assert not says_the_same(full, cleared)


def test_a_new_text_drops_the_old_mentions_and_keeps_the_captions():
    post = edited(replace(POST, mentions=("bob",), attached_text="A"), Post("p", text="Bye"))
    assert (post.mentions, post.attached_text) == (None, "A")


@pytest.mark.parametrize("edited_at", [None, NOON + 9])
@pytest.mark.parametrize("label", ["truthful", "deceptive"])
def test_a_late_link_card_is_read_and_the_label_stands(edited_at, label):
    [post] = read(status(HTML))
    stored, stands = after(post, update(card=CARD, edited_at=edited_at), label=label)
    assert (stored["attached_text"], stands) == ("A story\nOf tea", True)
    assert list(stored["urls"]) == ["https://go.example/1", CARD["url"]]


def test_the_label_stands_when_the_card_goes_again():
    [post] = read(status(HTML, card=CARD))
    stored, stands = after(post, update(edited_at=NOON + 9))
    assert (stored["attached_text"], stands) == ("", True)


def test_a_post_that_was_stored_without_these_fields_keeps_its_label():
    old = Post(
        "p", created_at=NOON, text="See this, @bob", urls=("https://go.example/1",), images=()
    )
    account, mentions = {"display_name": "Ann", "note": "Tea"}, [{"acct": "Bob@b.example"}]
    stored, stands = after(old, update(card=CARD, account=account, mentions=mentions))
    assert (stored["author"]["name"], stands) == ("Ann", True)


@pytest.mark.parametrize("card", [None, CARD])
@pytest.mark.parametrize("before", [None, "A cat"])
def test_spam_edited_into_an_alt_text_is_judged_anew(before, card):
    def picture(alt):
        return [{"url": "https://a.example/1.png", "description": alt}]

    [post] = read(status(HTML, media_attachments=picture(before)))
    edit = update(media_attachments=picture("A cat\nFree coins"), card=card, edited_at=NOON + 9)
    stored, stands = after(post, edit)
    assert ("Free coins" in stored["attached_text"], stands) == (True, False)


def test_erasure_leaves_none_of_them_in_any_stored_value(tmp_path):
    def theirs(number):
        return Post(
            f"p-{number}",
            "ann",
            text=f"A kettle, number {number}",
            author=Account(name="secretname", bio="secretbio https://secretsite.example"),
            mentions=("secretfriend",),
            attached_text="secretcaption @secrethandle\nsecretcard",
            quoted_text="secretquote",
            texts={"pros": "secretpros"},
            link_card=LinkCard(text="secretcard"),
        )

    def holders():
        store = Store.open(tmp_path)
        keys = holding(b"secret", store.scan(b""))
        store.close()
        return keys

    own = {"pros": {"path": "pros", "kind": "text"}}
    settings, rows = Settings(dimensions=own, review=reviewing().review), shop(120)
    events = labelled(rows[:40] + [(theirs(n), "deceptive") for n in range(6)] + rows[40:80])
    events += [theirs(6), Edit(Post("p-0", attached_text="secretedit"), 1)]
    with Replay(settings, tmp_path) as engine:
        review(engine, Scripted(lambda _: True), events, every=20)
        list(engine.run([theirs(7), Label("p-6", "truthful")]))
    assert len(holders()) > 8
    with Replay(settings, tmp_path) as engine:
        verdicts = list(engine.run([Erase("ann"), *posts_of(rows[80:])]))
        engine.release()
        assert b"secret" not in engine.export_model() + orjson.dumps(verdicts)
    assert holders() == []
