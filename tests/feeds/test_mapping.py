import orjson
import pytest

from pamas.errors import BadRecordError, PamasError
from pamas.feeds.preview import NEEDS
from pamas.feeds.reader import Reader
from pamas.records import Account, Delete, Edit, Erase, Label, Post
from pamas.settings import Settings, load_settings
from pamas.state.features.catalogue import CATALOGUE
from tests.feeds.support import NOON, read, sample

FIELDS = {"id": "key", "author_id": "by.name", "text": "parts.0", "urls": "links.*.to"}
LABELS = {"post_id": "target", "label": "outcome", "deceptive": ["Spam", True], "truthful": 0}
ROW = {"id": 7, "text": "Hi"}


def test_paths_reach_into_objects_and_lists():
    record = {"key": 1, "by": {"name": "a", "fans": 3}, "parts": ["Hi"], "links": [{"to": "u"}, {}]}
    assert read(record | {"rating": 4}, fields=FIELDS | {"author": {"followers": "by.fans"}}) == [
        Post("1", "a", text="Hi", urls=("u",), rating=4, author=Account(followers=3))
    ]


def test_a_mapping_overrides_one_field_of_a_preset():
    [post] = read(sample("reddit"), fields={"item_id": "subreddit"})
    assert (post.id, post.item_id) == ("t3_aaa", "health")


@pytest.mark.parametrize("is_label", [False, True])
@pytest.mark.parametrize(
    ("said", "meant"),
    [(" SPAM", "deceptive"), ("TRUE", "deceptive"), (0.0, "truthful"), (None, None)],
)
def test_a_label_is_read_in_the_feeds_own_words(said, meant, is_label):
    record = {"target": 1, "outcome": said}
    assert read(record, is_label, fields=FIELDS, labels=LABELS) == [Label("1", meant)]


def test_true_is_no_label_until_its_meaning_is_declared():
    with pytest.raises(BadRecordError, match=r'label is "TRUE".*\[labels\] as deceptive = '):
        read({"post_id": "p1", "label": "TRUE"})


def test_posts_that_call_their_id_post_id_are_told_from_their_labels():
    post, label = {"post_id": 1, "text": "Hi"}, {"post_id": 1, "label": "truthful"}
    with pytest.raises(BadRecordError, match='add id = "post_id"'):
        read(post)
    assert read(post | label, fields={"id": "post_id"}) == [Post("1", text="Hi")]
    assert read(label, fields={"id": "post_id"}) == [Label("1", "truthful")]


@pytest.mark.parametrize("is_label", [False, True])
def test_deletions_and_erasures_keep_their_form_under_a_mapping(is_label):
    assert read({"delete": 1}, is_label, fields=FIELDS, labels=LABELS) == [Delete("1")]
    assert read({"erase": "a"}, is_label, fields=FIELDS, labels=LABELS) == [Erase("a")]


def test_a_past_post_carries_its_answer_and_must_for_evaluation():
    reader = Reader(Settings(fields={"label": "is_fake"}, labels=LABELS))
    assert reader.read_labelled(b'{"id": 1, "is_fake": true}') == [(Post("1"), "deceptive")]
    assert reader.read_past(b'{"id": 1, "is_fake": ""}') == [(Post("1"), None)]
    with pytest.raises(BadRecordError, match="the post has no label"):
        reader.read_labelled(b'{"id": 1}')


def test_declared_dimensions_are_read_as_numbers_and_categories():
    kinds = {"price": "number", "shop": "category", "absent": "number"}
    own = {name: {"path": f"order.{name}", "kind": kind} for name, kind in kinds.items()}
    [post] = read({"id": 1, "order": {"price": "4,5", "shop": 12}}, dimensions=own)
    assert post.fields == {"price": 4.5, "shop": "12"}
    with pytest.raises(BadRecordError, match=r'order\.price is "NaN": expected a number'):
        read({"id": 1, "order": {"price": "NaN"}}, dimensions=own)


@pytest.mark.parametrize(
    ("record", "line"),
    [
        ({"id": 1, "body": "Hi"}, 'text = "body"'),
        ({"id": 1, "Text": "Hi"}, 'text = "Text"'),
        (ROW | {"user": {"name": "A", "id": 5}}, 'author_id = "user.id"'),
        (ROW | {"author": "a1"}, 'author_id = "author"'),
        (ROW | {"author": {"id": "a1"}}, 'author_id = "author.id"'),
        ({"reviewId": "r1"}, 'id = "reviewId"'),
    ],
)
def test_a_field_under_another_name_is_refused_with_the_line_that_reads_it(record, line):
    with pytest.raises(BadRecordError, match=rf"under \[fields\], add {line}"):
        read(record)
    field, path = line.replace('"', "").split(" = ")
    assert getattr(read(record, fields={field: path})[0], field)


def test_a_field_that_only_looks_like_the_text_can_be_ignored():
    assert read({"id": 1, "body": "sedan"}, fields={"ignore": ["body"]}) == [Post("1")]


def test_a_feed_without_authors_is_warned_of_once_with_its_unread_fields():
    reader, warnings = Reader(Settings()), []
    for _ in range(300):
        reader.read(orjson.dumps(ROW | {"who": "a1"}))
        warnings += reader.warnings()
    assert len(warnings) == 1
    assert "any author_id" in warnings[0]
    assert "Fields not read: who." in warnings[0]
    assert reader.counts == {("post", "no_author"): 300}


def test_some_anonymous_posts_are_no_cause_for_a_warning():
    reader = Reader(Settings())
    for author in (None, "a1"):
        reader.read(orjson.dumps(ROW | {"author_id": author}))
    assert reader.warnings(is_over=True) == []


@pytest.mark.parametrize("is_wrapped", [False, True])
@pytest.mark.parametrize(
    ("change", "events"),
    [
        ({"op": "c", "after": ROW | {"edited_at": 5}}, [Post("7", text="Hi")]),
        ({"op": "r", "after": orjson.dumps(ROW).decode()}, [Post("7", text="Hi")]),
        ({"op": "u", "after": ROW}, [Edit(Post("7", text="Hi"), NOON)]),
        (
            {"op": "u", "after": ROW | {"text": "__debezium_unavailable_value"}},
            [Edit(Post("7"), NOON)],
        ),
        ({"op": "d", "before": {"id": 7}, "after": None}, [Delete("7")]),
        ({"op": "t", "source": {}}, []),
    ],
)
def test_a_debezium_change_is_a_post_an_edit_or_a_deletion(change, events, is_wrapped):
    change = change | {"ts_ms": NOON * 1000}
    assert read({"schema": {}, "payload": change} if is_wrapped else change) == events


@pytest.mark.parametrize("is_label", [False, True])
def test_a_deleted_row_of_labels_withdraws_its_label(is_label):
    row = {"id": 3, "target": 7, "outcome": "spam"}
    assert read({"op": "c", "after": row}, is_label, labels=LABELS) == [Label("7", "deceptive")]
    assert read({"op": "d", "before": row}, is_label, labels=LABELS) == [Label("7", None)]


def test_a_deleted_label_that_names_no_post_is_refused():
    with pytest.raises(BadRecordError, match="REPLICA IDENTITY FULL"):
        read({"op": "d", "before": {"id": 3}}, is_label=True)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ('[fields]\nauther_id = "x"', 'Closest match: "fields.author_id"'),
        ('[labels]\ndeceptive = [1]\ntruthful = ["1"]', "cannot mean both"),
        ('[registry]\nurl = "http://u:p@127.0.0.1"', "not in the url"),
    ],
)
def test_a_mistake_in_the_feeds_settings_is_named(tmp_path, text, message):
    (config := tmp_path / "pamas.toml").write_text(text)
    with pytest.raises(PamasError, match=message):
        load_settings(config)


def test_every_dimension_says_which_fields_it_needs():
    assert NEEDS.keys() == CATALOGUE.keys()
