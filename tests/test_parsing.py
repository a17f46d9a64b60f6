import json
import random

import pytest

from pamas.errors import BadRecordError
from pamas.feeds.parsing import MAX_RECORD_BYTES, parse_event, tidy_post
from pamas.feeds.reader import Reader
from pamas.records import Account, Delete, Edit, Engagement, Erase, Label, Post
from pamas.settings import Settings
from pamas.spelling import Spelling

NOON = 1_772_366_400
FULL_POST = {
    "id": "p1",
    "author_id": "a1",
    "created_at": "2026-03-01T12:00:00Z",
    "title": "Café",
    "text": "很好",
    "lang": "zh",
    "rating": 5,
    "item_id": "i1",
    "urls": ["https://example.org/a"],
    "images": ["a.jpg"],
    "author": {"created_at": NOON - 60, "followers": 3, "following": 900, "verified": False},
    "engagement": {"likes": 2, "shares": 40, "replies": 0},
}
DEEP = b"[" * 99 + b"]" * 99


def record(**fields):
    return json.dumps(fields).encode()


def test_every_field_of_a_post_is_read():
    assert parse_event(record(**FULL_POST)) == Post(
        id="p1",
        author_id="a1",
        created_at=NOON,
        title="Café",
        text="很好",
        lang="zh",
        rating=5,
        item_id="i1",
        urls=("https://example.org/a",),
        images=("a.jpg",),
        author=Account(NOON - 60, followers=3, following=900, verified=False),
        engagement=Engagement(likes=2, shares=40, replies=0),
    )


def test_a_feeds_own_fields_and_a_posts_label_are_ignored():
    assert parse_event(record(id="p1", type="review", label="deceptive", x=[1])) == Post("p1")


@pytest.mark.parametrize("blank", [None, "", " "])
def test_a_blank_id_time_or_number_is_unknown(blank):
    post = dict.fromkeys(["author_id", "item_id", "created_at", "rating"], blank)
    author = dict.fromkeys(Account.__struct_fields__, blank)
    engagement = dict.fromkeys(Engagement.__struct_fields__, blank)
    parsed = parse_event(record(id="p1", author=author, engagement=engagement, **post))
    assert parsed == Post("p1", author=Account(), engagement=Engagement())


@pytest.mark.parametrize(
    ("written", "read"), [(7, "7"), (7.0, "7"), (" 007 ", "007"), (2**63 + 1, str(2**63 + 1))]
)
def test_an_id_is_text_however_it_was_written(written, read):
    assert parse_event(record(id=written, author_id=written)) == Post(read, read)
    assert parse_event(record(post_id=written, label=None)) == Label(read, None)


def test_numbers_may_be_written_as_text():
    post = parse_event(record(id="p1", rating=" 4.5", author={"followers": "12", "verified": 1}))
    assert post == Post("p1", rating=4.5, author=Account(followers=12, verified=True))


def test_accents_typed_apart_from_their_letters_give_the_same_text():
    post = parse_event(record(id="p1", title="Cafe\u0301", text="tre\u0300s"))
    assert (post.title, post.text) == ("Caf\u00e9", "tr\u00e8s")


@pytest.mark.parametrize(
    "time",
    [
        "2026-03-01T12:00:00Z",
        "2026-03-01t12:00:00z",
        "2026-03-01T12:00:00.000000000Z",
        "2026-03-01T17:30:00+05:30",
        "2026-03-01T07:00:00-0500",
        "2026-03-01 12:00",
        "2026-03-01 12:00:00 UTC",
        "20260301T120000Z",
        str(NOON),
        f"{NOON}.0",
        *(NOON * 1000**power for power in range(4)),
    ],
)
def test_one_moment_is_the_same_in_every_accepted_format(time):
    post = parse_event(record(id="p1", created_at=time, author={"created_at": time}))
    assert (post.created_at, post.author.created_at) == (NOON, NOON)


@pytest.mark.parametrize("date", ["2026-03-01", "20260301"])
def test_a_date_alone_is_its_midnight(date):
    assert parse_event(record(id="p1", created_at=date)).created_at == NOON - 12 * 3600


@pytest.mark.parametrize(
    "time",
    ["01/03/2026", "2026-02-30", "2026", 20260301, "20260301120000", 202603011200, True, 1e30],
)
def test_an_ambiguous_or_impossible_time_is_refused_with_its_value(time):
    with pytest.raises(BadRecordError, match=r"^created_at is .*: expected ISO 8601") as refusal:
        parse_event(record(id="p1", created_at=time))
    assert json.loads(str(refusal.value).split()[2].rstrip(":")) == time


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"post_id": "p1", "label": " Deceptive", "source": "q"}, Label("p1", "deceptive", "q")),
        ({"post_id": "p1", "label": None}, Label("p1", None)),
        ({"id": "row-9", "post_id": "p1", "label": "truthful"}, Label("p1", "truthful")),
        ({"id": "c1", "post_id": "p1", "text": "Hi", "label": "truthful"}, Post("c1", text="Hi")),
        ({"id": "c1", "post_id": "p1"}, Post("c1")),
    ],
)
def test_labels_are_told_from_posts_that_name_a_parent(fields, expected):
    assert parse_event(record(**fields)) == expected


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (b'{"id": "p1", "text": "cut of', "not JSON: unexpected end"),
        ('{"id": "é", "rating": NaN}'.encode(), 'column 23, where it reads "NaN}"'),
        (b'{"id": "p1"} {"id": "p2"}', "not JSON: .* column 14"),
        (b'{"id": "caf\xe9"}', r"not UTF-8 text \(byte 12 is 0xe9\)"),
        (b'"p1"', "expected one JSON object"),
        (b'{"text": "Hi"}', "missing required field `id`"),
        (b'{"id": " "}', r"\$\.id"),
        (b'{"id": 1.2345678901234567e18}', r"\$\.id"),
        (record(id="x" * 513), r"512.*\$\.id"),
        (record(id="p1", urls=["x"] * 1001), r"1000.*\$\.urls"),
        (b'{"id": "p1", "rating": "five"}', 'rating is "five": expected a number'),
        (b'{"id": "p1", "rating": "nan"}', r"\$\.rating"),
        (b'{"id": "p1", "author": {"followers": 1e300}}', r"\$\.author\.followers"),
        (b'{"id": "p1", "author": {"created_at": "May"}}', 'author.created_at is "May"'),
        (b'{"id": "p1", "other": [%b]}' % DEEP, "nested deeper than the limit of 100"),
        (b'{"id": "p1", "text": "%b"}' % (b"x" * 500_001), r"<= 500000.*text"),
        (b'{"id": "p1", "text": "%b"}' % (b"http://a " * 1001), "more links than the limit"),
        (b'{"id": "p1", "created_at": %b}' % DEEP, "created_at is an array"),
        (b'{"post_id": "p1", "label": %b}' % DEEP, "label is an array"),
        (b'{"post_id": "p1", "label": "spam"}', 'label is "spam": expected "deceptive" or'),
        (b'{"post_id": "p1", "label": 1}', "label is 1: expected"),
        (b'{"post_id": "p1"}', "missing required field `label`"),
        (b'{"id": "p1", "edited_at": "soon"}', 'edited_at is "soon"'),
        (b'{"id": "1.89E+18"}', "a spreadsheet has rounded it"),
        (b'{"id": "p1", "rating": "1,234"}', "thousands or a fraction: set decimal_mark"),
        (b'{"id": "p1", "author": {"followers": "1.234"}}', "thousands or a fraction"),
        (b'{"delete": " "}', "not a valid delete"),
        (b'{"erase": ["a1"]}', "not a valid erase"),
        (b'{"delete": "p1", "erase": "a1"}', "not both"),
    ],
    ids=lambda value: ascii(value)[:40],
)
def test_a_bad_record_names_its_cause(bad, cause):
    with pytest.raises(BadRecordError, match=cause):
        parse_event(bad)


def test_a_record_may_be_as_long_as_the_limit_and_no_longer():
    longest = b'{"id": "p1"}'.ljust(MAX_RECORD_BYTES)
    assert parse_event(longest) == Post("p1")
    with pytest.raises(BadRecordError, match="limit of 1,000,000 bytes"):
        parse_event(longest + b" ")


LABELS_TOPIC = Reader(Settings())


def among_labels(record):
    [event] = LABELS_TOPIC.read(record, is_label=True)
    return event


def test_a_post_is_refused_where_only_labels_belong():
    with pytest.raises(BadRecordError, match="not a valid label"):
        among_labels(record(id="p1", label="deceptive"))


@pytest.mark.parametrize("parse", [parse_event, among_labels])
def test_deletions_and_erasures_are_read_among_posts_and_among_labels(parse):
    assert (parse(record(delete=7)), parse(record(erase="a1"))) == (Delete("7"), Erase("a1"))


def test_a_post_with_the_time_of_an_edit_is_an_edit():
    assert parse_event(record(id="p1", edited_at=NOON, text="Hi")) == Edit(
        Post("p1", text="Hi"), NOON
    )


@pytest.mark.parametrize(
    "own",
    [
        {"edited_at": None},
        {"edited_at": False},
        {"delete": "no"},
        {"alias": "x", "fields": {"a": 1}},
    ],
)
def test_a_posts_own_fields_cannot_make_it_something_else(own):
    assert parse_event(record(id="p1", text="Hi", **own)) == Post("p1", text="Hi")


def damaged(rng):
    """A post or label with one field, and perhaps one byte, replaced by something odd."""
    odd = [None, True, -1, 2**64, 1e308, "", "²" * 9, "9" * 400, "\ud83d", "\0", [], [[]], {}]
    odd += ["0001-01-01T00:00+23:59", "9999-12-31T23:59-23:59", {"created_at": {}}, {"likes": "x"}]
    fields = rng.choice([FULL_POST | {"label": "truthful"}, {"post_id": "p1", "label": None}])
    name = rng.choice([*fields, "post_id", "campaign_id", "source", "type"])
    data = bytearray(record(**fields | {name: rng.choice(odd)}))
    if rng.random() < 0.3:
        data[rng.randrange(len(data))] = rng.randrange(256)
    return bytes(data)


@pytest.mark.parametrize("parse", [parse_event, among_labels])
def test_a_damaged_record_is_read_or_refused_briefly_and_never_crashes(parse):
    rng, events, messages = random.Random(0), [], []
    for _ in range(5000):
        try:
            events.append(parse(damaged(rng)))
        except BadRecordError as error:
            messages.append(str(error))
    assert min(len(events), len(messages)) > 100
    assert max(len(message.encode()) for message in messages) < 300


def test_a_tidy_record_is_read_as_any_other_would_be():
    values = [None, "", " ", " a ", "7.0", "1E+15", "e\u0301", "x" * 600, "2026-03-01", 20260301]
    values += [0, 1.5, NOON * 1000, 1e300, True, [], ["a"], [1], {}, {"x": json.loads(DEEP)}]
    changes = [{name: value} for name in (*FULL_POST, "label", "type") for value in values]
    for group, kind in (("author", Account), ("engagement", Engagement)):
        changes += [{group: {name: value}} for name in kind.__struct_fields__ for value in values]
    records = [record(**FULL_POST | change) for change in changes]
    tidy = {each: post for each in records if (post := tidy_post(each, Spelling()))}
    assert tidy == {each: parse_event(each) for each in tidy}
    assert 100 < len(tidy) < len(records)
