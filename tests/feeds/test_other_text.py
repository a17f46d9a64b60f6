"""Names, bios, mentions, captions and quotes, from each kind of feed."""

import random
import time
import unicodedata

import orjson
import pytest

from pamas import parse_event
from pamas.errors import BadRecordError
from pamas.feeds.preview import Sample, preview_of
from pamas.feeds.reader import Reader
from pamas.records import Account, Delete, Edit, Label, Post
from pamas.settings import Settings
from tests.feeds.support import NOON, read, read_file, sample, status

BASE = {"id": "p", "author_id": "a", "text": "Hi"}
GIVEN = BASE | {
    "author": {"name": "Cafe\u0301", "bio": "Beans"},
    "mentions": ["@ann", 7, "ann"],
    "attached_text": ["A cup", None, "", "Yes"],
    "quoted_text": "Tea",
}
READ = Post(
    **BASE,
    author=Account(name="Café", bio="Beans"),
    mentions=("ann", "7"),
    attached_text="A cup\nYes",
    quoted_text="Tea",
)


@pytest.fixture(params=["parse_event", "plain", "mapped", "debezium"])
def native(request):
    return {
        "parse_event": lambda record: parse_event(orjson.dumps(record)),
        "plain": lambda record: read(record)[0],
        "mapped": lambda record: read(record, fields={"lang": "locale"})[0],
        "debezium": lambda record: read({"op": "c", "after": record})[0],
    }[request.param]


def test_every_native_reader_takes_them(native):
    assert native(GIVEN) == READ


@pytest.mark.parametrize(
    ("given", "found"),
    [
        ("@ann,bob cy", ("ann", "bob", "cy")),
        ("['ann', 'bob@b.example']", ("ann", "bob@b.example")),
        ("1890000000000000001", ("1890000000000000001",)),
        ([{"id": 1, "username": "ann"}, {"id": 2}, {}, None, [3], True], ("ann", "2")),
        ([], ()),
        (list(range(2000)), tuple(map(str, range(1000)))),
    ],
)
def test_mentions_are_read_as_feeds_write_them(native, given, found):
    assert native(BASE | {"mentions": given}).mentions == found


@pytest.mark.parametrize("odd", [3, 1.5, True, {"count": 3}, [[1]], [{"n": {}}], "", " ", None])
def test_another_shape_is_ignored(native, odd):
    names = "mentions", "attached_text", "quoted_text", "texts", "link_card"
    record = BASE | dict.fromkeys(names, odd) | {"author": {"name": odd, "bio": odd, "posts": 1}}
    assert native(record) == Post(**BASE, author=Account(posts=1))


def test_a_record_cannot_fill_what_only_settings_and_presets_do(native):
    assert native(BASE | {"texts": {"a": "b"}, "link_card": {"text": "c"}}) == Post(**BASE)


def test_an_overlong_text_keeps_its_ends_and_is_not_refused(native):
    text = native(BASE | {"quoted_text": f"start{'.' * 600_000}end"}).quoted_text
    assert (text[:5], len(text), text[-3:]) == ("start", 50_000, "end")


def test_they_do_not_turn_a_label_or_a_deletion_into_a_post():
    extras = {"id": 9, "mentions": ["a"], "quoted_text": "x", "texts": ["y"]}
    for record, event in [
        ({"post_id": "p", "label": "truthful"}, Label("p", "truthful")),
        ({"delete": "p"}, Delete("p")),
    ]:
        assert parse_event(orjson.dumps(record | extras)) == event
        assert read(record | extras | {"author": {"name": "A moderator"}}) == [event]


def test_only_an_edit_keeps_an_empty_text_which_removes_the_old_one():
    record = {"id": "p", "attached_text": []}
    assert read(record) == [Post("p")]
    edit = Edit(Post("p", attached_text=""), NOON)
    assert read(record | {"edited_at": NOON}) == [edit]
    assert read({"op": "u", "ts_ms": NOON * 1000, "after": record}) == [edit]


def test_a_table_has_them_as_columns(tmp_path):
    (path := tmp_path / "feed.csv").write_text(
        "id,author_id,text,Author.Name,author.bio,Mentions,Attached Text,quoted_text\n"
        'p,a,Hi,Café,Beans,"@ann, 7","A cup\nYes",Tea\n'
        "p,a,Hi,,NULL,3,,\n"
    )
    assert read_file(path) == ([READ, Post(**BASE)], [])


def test_they_may_be_mapped_and_the_preview_says_from_where():
    fields = {"mentions": "tags.*.who", "attached_text": "photos.*.alt", "quoted_text": "re.body"}
    fields |= {"author": {"name": "by.nick", "bio": "by.about"}}
    record = BASE | {
        "by": {"nick": "Café", "about": "Beans"},
        "tags": [{"who": "ann"}, {"who": 7}],
        "photos": [{"alt": "A cup"}, {}, {"alt": "Yes"}],
        "re": {"body": "Tea"},
        "quoted_text": "Not this",
    }
    assert read(record, fields=fields) == [READ]
    samples = [Sample("1", orjson.dumps(record))]
    [shown] = preview_of(samples, Settings(fields=fields), False, 1)["records"]
    sources = {each["field"]: each["source"] for each in shown["fields"]}
    assert (sources["attached_text"], sources["author.bio"]) == ("photos.*.alt", "by.about")


def test_the_preview_lists_another_shape_as_ignored():
    samples = [Sample("1", orjson.dumps(BASE | {"mentions": 3, "quoted_text": "Tea"}))]
    assert preview_of(samples, Settings(), False, 1)["records"][0]["ignored"] == ["mentions"]


def test_the_authors_name_may_also_be_a_dimension():
    own = {"n": {"path": "author.name", "kind": "number"}}
    assert read(BASE | {"author": {"name": 7}}, dimensions=own) == [Post(**BASE, fields={"n": 7})]


def test_a_text_dimension_is_a_text_or_a_list_of_them():
    own = {"pros": {"path": "pros", "kind": "text"}, "n": {"path": "n", "kind": "number"}}
    assert Settings(dimensions=own).topology.own == ("pros", "n")
    for given, texts in [("Hot", "Hot"), (["Hot", None, 5], "Hot\n5"), (" ", None), ([], None)]:
        [post] = read(BASE | {"pros": given, "n": 1}, dimensions=own)
        assert (post.texts, post.fields) == (texts and {"pros": texts}, {"n": 1})
    with pytest.raises(BadRecordError, match="pros is an array: expected a text"):
        read(BASE | {"pros": [{"a": "Hot"}]}, dimensions=own)


ACCOUNT = {
    "display_name": "Ann",
    "note": '<p>Tea &amp; <a href="https://shop.example/a">my shop</a></p>',
    "fields": [{"name": "Site", "value": '<a href="https://b.example">https://b.example</a>'}],
}
FULL_STATUS = status(
    '<p>Hi <a href="https://go.example/1">there</a></p>',
    account=ACCOUNT,
    mentions=[{"id": "1", "username": "bob", "acct": "bob@b.example"}],
    media_attachments=[{"description": "A cup"}, {"description": None}],
    poll={"options": [{"title": "Yes"}, {"title": "No"}]},
    card={"url": "https://shop.example/", "title": "Shop", "description": "Cheap"},
    quote={"quoted_status": {"content": '<p>Buy <a href="https://q.example">it</a></p>'}},
)


def test_mastodon():
    [post] = read(FULL_STATUS)
    bio = "Tea & my shop (https://shop.example/a)\nSite: https://b.example"
    assert post.author == Account(name="Ann", bio=bio)
    assert post.mentions == ("bob@b.example",)
    assert post.attached_text == "A cup\nYes\nNo\nShop\nCheap"
    assert post.quoted_text == "Buy it (https://q.example)"
    assert post.urls == ("https://go.example/1", "https://shop.example/")
    assert (post.attached_by_author, post.urls_by_author) == ("A cup\nYes\nNo", post.urls[:1])


def test_mastodons_blanks_are_unknown_and_a_broken_bio_is_read_as_it_is():
    blank = {"display_name": "", "note": "<p></p>", "fields": []}
    [post] = read(status("Hi", account=blank, poll=None, card=None, quote={"state": "pending"}))
    assert (post.author, post.attached_text, post.quoted_text) == (Account(), None, None)
    assert read(status("Hi", account={"note": "<![x]>"}))[0].author.bio == "<![x]>"


QUOTED = "https://b.example/@bob/1"
LINK = f'<a href="{QUOTED}"><span>https://</span><span>b.example/@bob/1</span></a>'


@pytest.mark.parametrize(
    ("html", "quote", "text"),
    [
        (f'<p class="quote-inline">RE: {LINK}</p><p>True</p>', {"state": "accepted"}, "True"),
        (f'<p>True<span class="quote-inline"><br>RE: {LINK}</span></p>', {"id": "1"}, "True"),
        (f'<p class="quote-inline">Free coins {LINK}</p>', {"id": "1"}, f"Free coins {QUOTED}"),
        (f'<p class="quote-inline">RE: {LINK}</p>', None, f"RE: {QUOTED}"),
    ],
)
def test_a_quotes_fallback_is_not_the_authors_but_hides_nothing_else(html, quote, text):
    [post] = read(status(html, quote=quote, card={"url": QUOTED}))
    assert (post.text, post.urls) == (text, (QUOTED,) * (QUOTED in text))


@pytest.mark.parametrize(
    ("html", "text"),
    [
        (
            "<p>a</p><blockquote><p>b<br>c</p><p>d</p></blockquote><p>e</p>",
            "a\n\n> b\n> c\n> d\n\ne",
        ),
        ("<blockquote>a<blockquote>b</blockquote>c</blockquote>d", "> a\n> b\n> c\n\nd"),
        ("</blockquote>a<blockquote>b", "a\n\n> b"),
        ("a &amp; b <c &amp", "a & b <c &"),
    ],
)
def test_a_blockquotes_lines_are_marked(html, text):
    assert read(status(html))[0].text == text


def jetstream(**fields):
    record = sample("jetstream-v1")
    record["commit"]["record"] |= fields
    return record


@pytest.mark.parametrize("is_beside_a_quote", [False, True])
@pytest.mark.parametrize(
    "embed",
    [
        {"$type": "app.bsky.embed.images", "images": [{"alt": "A"}, {"alt": ""}, {"alt": "B"}]},
        {"$type": "app.bsky.embed.video", "alt": "A\nB"},
        {"external": {"uri": "https://a.example", "title": "A", "description": "B"}},
    ],
)
def test_jetstream(embed, is_beside_a_quote):
    if is_beside_a_quote:
        embed = {"$type": "app.bsky.embed.recordWithMedia", "media": embed}
    [post] = read(jetstream(embed=embed, facets=[{"features": [{"did": "did:plc:b"}]}]))
    assert (post.attached_text, post.mentions) == ("A\nB", ("did:plc:b",))


FULL_X = {
    "data": {
        "id": "1",
        "author_id": "5",
        "text": "Hi",
        "entities": {
            "mentions": [{"id": "6", "username": "bob"}],
            "urls": [{"url": "https://a.example", "title": "Shop", "description": "Cheap"}],
        },
        "attachments": {"media_keys": ["m"], "poll_ids": ["p"]},
        "referenced_tweets": [{"type": "replied_to", "id": "2"}, {"type": "quoted", "id": "3"}],
    },
    "includes": {
        "users": [{"id": "6", "name": "Bob"}, {"id": "5", "name": "Ann", "description": "Tea"}],
        "media": [{"media_key": "n", "alt_text": "Other"}, {"media_key": "m", "alt_text": "A cup"}],
        "polls": [{"id": "p", "options": [{"label": "Yes"}, {"label": "No"}]}],
        "tweets": [
            {"id": "2", "text": "The parent"},
            {"id": "3", "text": "This…", "note_tweet": {"text": "This &amp; that"}},
        ],
    },
}
FULL_TWEET = {
    "id_str": "1",
    "text": "Hi",
    "user": {"id_str": "5", "name": "Ann", "description": "Tea"},
    "entities": {
        "user_mentions": [{"id": 6, "name": "Bob", "screen_name": "bob"}],
        "urls": [
            {"unwound": {"url": "https://a.example", "title": "Shop", "description": "Cheap"}}
        ],
        "polls": [{"options": [{"text": "Yes"}, {"text": "No"}]}],
        "media": [{"ext_alt_text": "A cup"}],
    },
    "extended_entities": {"media": [{"ext_alt_text": "A cup"}]},
    "quoted_status": {"text": "This…", "extended_tweet": {"full_text": "This &amp; that"}},
}


@pytest.mark.parametrize("record", [FULL_X, FULL_TWEET])
def test_x_and_twitter(record):
    [post] = read(record)
    assert (post.author, post.mentions) == (Account(name="Ann", bio="Tea"), ("bob",))
    assert sorted(post.attached_text.splitlines()) == ["A cup", "Cheap", "No", "Shop", "Yes"]
    assert (post.quoted_text, post.urls) == ("This & that", ("https://a.example",))


FULL_REDDIT = sample("reddit") | {
    "gallery_data": {"items": [{"caption": "A &amp; B", "outbound_url": "https://a.example"}, {}]},
    "poll_data": {"options": [{"text": "Yes"}]},
    "crosspost_parent_list": [{"title": "Tea", "selftext": "[removed]"}],
}


def test_reddit():
    [post] = read(FULL_REDDIT)
    assert (post.attached_text, post.quoted_text) == ("A & B\nYes", "Tea")
    assert post.urls == ("https://a.example",)


@pytest.mark.parametrize("name", ["amazon-2023", "yelp"])
def test_a_reviewers_name_is_read_and_an_items_is_not(name):
    assert read(sample(name) | {"user_name": "Ann"})[0].author == Account(name="Ann")
    assert read(sample(name) | {"name": "Kettle"})[0].author is None


def places(value):
    """Each (container, key) within it."""
    keys = value if type(value) is dict else range(len(value)) if type(value) is list else ()
    for key in keys:
        yield value, key
        yield from places(value[key])


@pytest.mark.parametrize("whole", [GIVEN, FULL_STATUS, FULL_X, FULL_TWEET, FULL_REDDIT])
def test_damage_to_them_never_crashes_the_reader(whole):
    rng, reader, read_whole, causes = random.Random(0), Reader(Settings()), 0, ""
    for _ in range(1000):
        record = orjson.loads(orjson.dumps(whole))
        inside, key = rng.choice(list(places(record)))
        inside[key] = rng.choice(
            [None, True, 7, 1e308, "", "<![x]>", [], [[]], [{}], {}, {"a": []}]
        )
        try:
            read_whole += len(reader.read(orjson.dumps(record)))
        except BadRecordError as error:
            causes += f"{error}\n"
    assert read_whole > 500
    for name in ("mentions", "attached_text", "quoted_text", "name", "bio", "link_card"):
        assert f".{name}" not in causes


MARKS = "a" + "\u0301\u0316" * 50_000


@pytest.mark.parametrize(
    "record",
    [
        BASE | {"text": MARKS, "attached_text": MARKS, "author": {"bio": "\u0f73" * 100_000}},
        *(
            status(html, account={"note": html}, quote={"id": "1"})
            for html in ("<a " * 50_000, "<!--" * 50_000, "<blockquote>a" * 10_000)
        ),
    ],
    ids=["marks", "tags", "comments", "blockquotes"],
)
def test_hostile_text_is_read_in_linear_time(record):
    start = time.process_time()
    assert read(record)
    assert time.process_time() - start < 2


def test_a_long_run_of_emoji_does_not_stop_accents_being_composed():
    text = "e\u0301" + "🙂" * 100 + "o\u0323\u0302"
    assert read(BASE | {"text": text})[0].text == unicodedata.normalize("NFC", text)
