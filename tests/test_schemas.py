"""docs/schemas against the records' declarations, and against real input and output."""

import msgspec
import orjson
import pytest

from pamas import Replay
from pamas.errors import BadRecordError
from pamas.evaluation.synthetic import generate
from pamas.feeds.parsing import parse_event
from pamas.records import Campaign, CampaignLabel, Label, Post, Verdict
from tests.support.campaigns import campaign
from tests.support.feeds import flipped, labelled, replay, shop
from tests.support.schemas import schema, violations


def outline(node, root, path=""):
    """Every field's path, with its JSON types or its values, and every path that is required."""
    if "$ref" in node:
        return outline(root["$defs"][node["$ref"].rpartition("/")[2]], root, path)
    kinds = node.get("enum") or node.get("type", [])
    facts = {(path, kind or "null") for kind in ([kinds] if isinstance(kinds, str) else kinds)}
    facts |= {(f"{path}.{name}", "required") for name in node.get("required", [])}
    parts = [(path, each) for each in node.get("anyOf", [])]
    parts += [(f"{path}.{name}", each) for name, each in node.get("properties", {}).items()]
    parts += [(f"{path}[]", node[key]) for key in ("items", "additionalProperties") if key in node]
    return facts.union(*(outline(each, root, place) for place, each in parts))


def declared_and_published(record, name):
    declared, published = msgspec.json.schema(record), schema(name)
    tagless = {fact for fact in outline(declared, declared) if fact[0] != ".type"}
    return tagless, outline(published, published)


@pytest.mark.parametrize(("record", "name"), [(Verdict, "verdict"), (Campaign, "campaign")])
def test_an_output_schema_says_what_its_record_declares(record, name):
    declared, published = declared_and_published(record, name)
    assert published == declared


@pytest.mark.parametrize(
    ("record", "name", "extra"),
    [
        (Post, "post", {".edited_at"}),
        (Label, "label", {".campaign_id"}),
        (CampaignLabel, "label", {".post_id"}),
    ],
)
def test_an_input_schema_allows_all_that_its_record_declares(record, name, extra):
    declared, published = declared_and_published(record, name)
    assert declared <= published
    assert {path for path, _ in published} - {path for path, _ in declared} == extra


def test_the_demos_feed_and_its_verdicts_are_valid():
    feed = list(generate(300, 0))
    assert violations("post", [post for post, _ in feed]) == []
    assert violations("label", [{"post_id": p["id"], "label": label} for p, label in feed]) == []
    events = [*labelled(shop(300)), *labelled(flipped(shop(300))), Post("anonymous")]
    verdicts = orjson.loads(orjson.dumps(replay(events)))
    assert {verdict["action"] for verdict in verdicts} == {"flag", "retract", "pass"}
    assert violations("verdict", verdicts) == []


def test_a_campaign_its_label_and_its_revisions_are_valid():
    with Replay() as engine:
        verdicts = list(engine.run(campaign()))
        [item] = engine.campaigns()
        label = {"campaign_id": item["campaign_id"], "label": "truthful"}
        verdicts += engine.run([parse_event(orjson.dumps(label))])
        items = [item, *engine.campaigns(with_crowds=True)]
    assert {v["action"] for v in verdicts if v["cause"] == "campaign"} == {"flag", "retract"}
    for name, records in ("verdict", verdicts), ("campaign", items), ("label", [label]):
        assert violations(name, orjson.loads(orjson.dumps(records))) == []


@pytest.mark.parametrize(
    ("name", "record"),
    [
        ("post", {"text": "no id"}),
        ("post", {"id": " "}),
        ("post", {"id": "p" * 513}),
        ("post", {"id": "p1", "rating": "five"}),
        ("post", {"id": "p1", "urls": [7]}),
        ("label", {"post_id": "p1", "label": "spam"}),
        ("label", {"post_id": "p1"}),
        ("label", {"campaign_id": "c1"}),
        ("label", {"campaign_id": "c1", "label": "spam"}),
        ("label", {"label": "truthful"}),
    ],
)
def test_the_schemas_refuse_what_the_parser_refuses(name, record):
    assert violations(name, [record])
    with pytest.raises(BadRecordError):
        parse_event(orjson.dumps(record))
