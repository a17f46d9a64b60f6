import random
from datetime import datetime

import msgspec
import orjson
import pytest

from pamas.errors import BadRecordError
from pamas.feeds.reader import Reader
from pamas.records import Account, Delete, Edit, Engagement, Label, Post
from pamas.settings import Settings
from pamas.settings.feeds import Format
from tests.feeds.support import EXPECTED, NOON, SAMPLES, read, read_file, sample


def described(event, aliases):
    if isinstance(event, Delete):
        return {"kind": "delete", "id": aliases[event.post_id] if event.by_alias else event.post_id}
    fields = msgspec.structs.asdict(event.post if isinstance(event, Edit) else event)
    aliases[fields.get("alias")] = fields.get("id")
    return fields | {"kind": type(event).__name__.lower(), "urls": list(fields.get("urls") or ())}


@pytest.mark.parametrize("is_chosen", [False, True], ids=["recognised", "chosen"])
@pytest.mark.parametrize("name", EXPECTED)
def test_every_sample_gives_its_expected_events(name, is_chosen):
    chosen = name.removesuffix(".jsonl").split("-")[0] if is_chosen else "auto"
    events, problems = read_file(SAMPLES / name, format=chosen)
    assert problems == []
    aliases = {}
    for event, expected in zip(events, EXPECTED[name], strict=True):
        if time := expected.get("created_at"):
            expected = expected | {"created_at": datetime.fromisoformat(time).timestamp()}
        found = described(event, aliases)
        assert {field: found[field] for field in expected} == expected


@pytest.mark.parametrize("name", ["mastodon", "x-v2", "twitter-v1"])
def test_the_authors_profile_is_read(name):
    [post] = read(sample(name))
    assert post.author == Account(NOON - 2.5 * 86400, followers=3, following=900, posts=410)


def test_likes_reposts_and_tombstones_are_counted_and_give_no_event():
    retweet = sample("x-v2")
    retweet["data"]["referenced_tweets"] = [{"type": "retweeted", "id": "1"}]
    status = orjson.loads(sample("mastodon")["payload"])
    records = [
        sample("jetstream-v1", 1),
        retweet,
        sample("twitter-v1") | {"retweeted_status": {"id_str": "1"}},
        status | {"reblog": status},
        {"limit": {"track": 5}},
    ]
    reader = Reader(Settings())
    assert [reader.read(record) for record in [*map(orjson.dumps, records), None]] == [[]] * 6
    assert reader.counts == {("record", "ignored"): 6}


def test_a_jetstream_update_is_an_edit():
    record = sample("jetstream-v1")
    [post] = read(record)
    record["commit"]["operation"] = "update"
    assert read(record) == [Edit(msgspec.structs.replace(post, created_at=None), NOON)]


def test_an_edited_tweet_keeps_the_id_of_its_first_version():
    record = sample("x-v2")
    record["data"]["edit_history_tweet_ids"] = ["17", record["data"]["id"]]
    [edit] = read(record)
    assert (edit.post.id, edit.edited_at) == ("17", NOON)


def test_a_page_of_results_gives_each_of_its_posts():
    record = sample("x-v2")
    posts = read(record | {"data": [record["data"], record["data"] | {"id": "2"}]})
    assert [post.id for post in posts] == [record["data"]["id"], "2"]
    assert posts[1].engagement == Engagement(likes=2, shares=40, replies=0)
    listing = {"kind": "Listing", "data": {"children": [{"kind": "t3", "data": sample("reddit")}]}}
    assert read(listing) == read(sample("reddit"))


def test_both_of_twitters_notices_of_deletion_are_read():
    assert read({"delete": {"status": {"id_str": "7"}}}) == [Delete("7")]
    assert read({"data": {"delete": {"tweet": {"id": "7"}}}}) == [Delete("7")]


def test_an_edited_reddit_post_is_an_edit():
    [post] = read(sample("reddit") | {"edited": False})
    assert read(sample("reddit") | {"edited": NOON + 9}) == [Edit(post, NOON + 9)]


def test_an_amazon_reviews_id_follows_from_its_user_item_and_time():
    review = sample("amazon-2023")
    changes = [{}, {"text": "x"}, {"user_id": "U2"}, {"parent_asin": "B2"}, {"timestamp": NOON + 1}]
    ids = [read(review | change)[0].id for change in changes]
    assert (ids[0], len(set(ids))) == (ids[1], 4)


@pytest.mark.parametrize("name", EXPECTED)
def test_a_native_post_with_another_formats_fields_is_still_native(name):
    native = {"id": "p1", "author_id": "a1", "text": "Hi"}
    theirs = sample(name.removesuffix(".jsonl"))
    extra = {key: value for key, value in theirs.items() if key not in Post.__struct_fields__}
    assert read(extra | native) == [Post(**native)]


def test_labels_may_be_mixed_into_a_chosen_format():
    assert read({"post_id": "r1", "label": None}, format="yelp") == [Label("r1", None)]


def test_a_record_that_is_not_in_the_chosen_format_is_refused():
    with pytest.raises(BadRecordError, match="not a Jetstream event"):
        read(sample("yelp"), format="jetstream")


ODD = [
    None,
    True,
    -1,
    2**63,
    1e308,
    "",
    "x",
    "<![x",
    "²",
    [],
    [[]],
    [{}],
    {},
    {"id": []},
    [1, None],
]
MORE_NAMES = ["data", "payload", "op", "kind", "edited", "edited_at", "entities", "embed", "id"]
MORE_NAMES += ["edit_history_tweet_ids", "attachments", "delete", "label", "post_id", "schema"]


def damage(value, rng):
    inner = [each for each in value.values() if type(each) is dict and each]
    inner += [each[0] for each in value.values() if type(each) is list and each]
    if (inner := [each for each in inner if type(each) is dict]) and rng.random() < 0.6:
        damage(rng.choice(inner), rng)
    elif value and rng.random() < 0.2:
        del value[rng.choice(list(value))]
    else:
        name = rng.choice([*value, rng.choice(MORE_NAMES)])
        value[name] = orjson.loads(orjson.dumps(rng.choice(ODD)))


@pytest.mark.parametrize("chosen", Format)
def test_a_damaged_record_is_read_or_refused_and_never_crashes(chosen):
    lines = [line for name in EXPECTED for line in (SAMPLES / name).read_bytes().splitlines()]
    lines.append(sample("mastodon")["payload"].encode())
    lines.append(b'{"op": "u", "ts_ms": 5, "after": {"id": 1, "author": {"posts": 1}, "n": 2}}')
    lines += [b'{"id": 1, "text": "x", "n": "2"}', b'{"post_id": 1, "label": "truthful"}'] * 2
    rng, outcomes = random.Random(0), set()
    own = {"fields": {"title": "a.*.b"}, "dimensions": {"n": {"path": "n", "kind": "number"}}}
    readers = [Reader(Settings(format=chosen, **settings)) for settings in ({}, own)]
    for _ in range(4000):
        record = orjson.loads(rng.choice(lines))
        for _ in range(rng.randint(1, 3)):
            damage(record, rng)
        try:
            events = rng.choice(readers).read(orjson.dumps(record), is_label=rng.random() < 0.1)
            outcomes.add(bool(events))
        except BadRecordError:
            outcomes.add("refused")
    assert {True, "refused"} <= outcomes
