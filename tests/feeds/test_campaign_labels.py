import orjson
import pytest

from pamas import CampaignLabel, Label, Post, Replay, parse_event
from pamas.errors import BadRecordError
from tests.feeds.support import read, read_file
from tests.support.campaigns import campaign

WHOLE = {"campaign_id": "c1", "label": "truthful", "source": "q"}
OWN_NAMES = {"post_id": "target", "label": "outcome", "source": "by.team", "deceptive": ["spam"]}

READERS = pytest.mark.parametrize(
    "reader",
    [
        lambda record: [parse_event(orjson.dumps(record))],
        read,
        lambda record: read(record, is_label=True),
        lambda record: read(record, format="yelp"),
        lambda record: read(record, format="debezium"),
        lambda record: read({"op": "c", "after": record}),
        lambda record: read(record, True, fields={"id": "key", "item_id": "campaign_id"}),
    ],
)


@READERS
@pytest.mark.parametrize("extra", [{}, {"id": 9}, {"type": "campaign_label"}, {"post_id": None}])
def test_a_label_on_a_campaign_is_read_in_every_format(reader, extra):
    assert reader(WHOLE | extra) == [CampaignLabel("c1", "truthful", "q")]


@READERS
def test_with_a_post_id_it_is_that_posts_label(reader):
    assert reader(WHOLE | {"post_id": "p1"}) == [Label("p1", "truthful", "q")]


@pytest.fixture(scope="module")
def item():
    with Replay() as engine:
        list(engine.run(campaign()))
        return engine.campaigns()[0]


@READERS
def test_an_item_that_is_fed_back_is_refused_unless_it_has_gained_a_label(reader, item):
    with pytest.raises(BadRecordError, match="this is a campaign, which is never learned from"):
        reader(item)
    assert reader(item | {"label": None}) == [CampaignLabel(item["campaign_id"], None)]


@pytest.mark.parametrize("own", [{}, {"text": "Hi", "label": "truthful"}])
def test_a_post_with_a_campaign_id_of_its_own_stays_a_post(own):
    record, post = (
        {"id": "p1", "campaign_id": "spring-sale"} | own,
        Post("p1", text=own.get("text")),
    )
    assert [parse_event(orjson.dumps(record))] == read(record) == [post]
    assert read(record, fields={"item_id": "campaign_id"})[0].item_id == "spring-sale"
    with pytest.raises(BadRecordError, match="not a valid label"):
        read(record, is_label=True)


def test_a_labelled_post_whose_text_is_not_read_is_not_taken_for_a_label():
    with pytest.raises(BadRecordError, match='add text = "body"'):
        read(WHOLE | {"id": "p1", "body": "Hi"})


def test_both_the_feeds_own_names_and_the_native_ones_are_read():
    own = {"campaign_id": "c1", "outcome": "Spam", "by": {"team": "t"}}
    assert read(own, True, labels=OWN_NAMES) == [CampaignLabel("c1", "deceptive", "t")]
    assert read(WHOLE, True, labels=OWN_NAMES) == [CampaignLabel("c1", "truthful", "q")]


def test_a_deleted_row_withdraws_its_label():
    assert read({"op": "d", "before": WHOLE}, True) == [CampaignLabel("c1", None, "q")]


def test_a_table_of_them_is_read_and_a_bad_row_is_named(tmp_path):
    path = tmp_path / "labels.csv"
    path.write_text(f"Campaign ID;Label\n c1 ;Deceptive\nc2;\n{'c' * 513};truthful\n")
    events, [problem] = read_file(path)
    assert events == [CampaignLabel("c1", "deceptive"), CampaignLabel("c2", None)]
    assert ":4: not a valid campaign label" in problem
