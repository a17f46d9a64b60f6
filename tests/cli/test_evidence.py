"""From a ClaimReview feed to flags, as an operator would, with the real models."""

import json
from pathlib import Path

import pytest

from tests.review.evidence.checks import DAM, FEED, REPEAT
from tests.review.panelling import ruling, script
from tests.support.chat_server import LOADING, Reply, chat_server
from tests.support.evidence_services import KEY, fact_check
from tests.support.feeds import write_lines
from tests.support.schemas import violations
from tests.support.web_server import web_server

POSTS = [
    {"id": "repeat", "text": REPEAT},
    {"id": "denial", "text": "No, the Elm River dam has not burst."},
    {"id": "true", "text": "The Ashby bridge will close for repairs in March."},
    {"id": "wordless", "rating": 5},
]


def configure(**settings):
    lines = (f"review.{k.replace('__', '.')} = {json.dumps(v)}\n" for k, v in settings.items())
    Path("pamas.toml").write_text("".join(lines))


def reviews(result):
    assert result.status == 0, result.err
    assert violations("verdict", result.records) == []
    return {each["post_id"]: each for each in result.records if each["cause"] == "review"}


@pytest.fixture
def added(pamas):
    Path("feed.json").write_text(json.dumps(FEED))
    write_lines(Path("posts.jsonl"), POSTS)
    assert "Added 4, changed 0" in pamas("evidence", "add", "feed.json").err
    configure(method="evidence")


def test_add_search_and_remove(pamas, added):
    assert "Added 0, changed 0, left 4" in pamas("evidence", "add", "feed.json").err
    first, _ = pamas("evidence", "search", "dam flood", "--json", "--top", 2).records
    assert (first["url"], first["rating"], first["text"]) == (DAM.url, "False", DAM.text)
    assert DAM.url in pamas("evidence", "search", "dam flood").out
    assert DAM.url in pamas("evidence", "search", "dam flood \udcff").out
    assert pamas("evidence", "remove", first["document"]).status == 0
    assert pamas("evidence", "remove", first["document"]).status == 2
    assert reviews(pamas("review", "posts.jsonl")) == {}


def test_without_an_index_the_error_says_how_to_make_one(pamas):
    configure(method="evidence")
    for command in (("evidence", "search", "dam"), ("review", "test.jsonl")):
        result = pamas(*command)
        assert (result.status, "`pamas evidence add`" in result.err) == (2, True)


def test_a_repeat_is_flagged_with_the_link_though_the_fast_path_is_sure(pamas, added):
    configure(method="evidence", margin=1e-6)
    found = reviews(pamas("review", "posts.jsonl", "--state", "state"))
    assert {name: each["action"] for name, each in found.items()} == {"repeat": "flag"}
    assert found["repeat"]["explanation"].endswith(
        f'It repeats a claim that Checks rated "False": "{DAM.text}" {DAM.url}'
    )
    (citation,) = found["repeat"]["review"]["evidence"]["citations"]
    assert (citation["url"], citation["publisher"]) == (DAM.url, "Checks")
    assert DAM.url in pamas("explain", "repeat", "--state", "state").out
    write_lines(Path("labels.jsonl"), [{"post_id": "repeat", "label": "truthful"}])
    (cleared,) = pamas("review", "labels.jsonl", "--state", "state").records
    assert cleared["action"] == "retract"


def test_only_uncertain_posts_are_checked_if_so_set(pamas, added):
    configure(method="evidence", margin=1e-6, evidence__check="uncertain")
    assert reviews(pamas("review", "posts.jsonl")) == {}


def test_the_panel_hears_the_uncertain_posts_that_no_fact_check_settles(pamas, added):
    real = ruling(
        "real", why="D1 bears it out.", cites=[("D1", "dam has burst"), ("D9", "made up")]
    )
    with chat_server(script(ruling=real)) as server:
        configure(method="evidence", url=server.url, model="m", margin=100)
        found = reviews(pamas("review", "posts.jsonl"))
        asked = len(server.requests)
        configure(method="evidence", url=server.url, model="m", margin=1e-6)
        assert list(reviews(pamas("review", "posts.jsonl"))) == ["repeat"]
    assert len(server.requests) == asked == sum(x["review"]["requests"] for x in found.values())
    assert found["repeat"]["review"]["requests"] == 0
    assert [x["url"] for x in found["denial"]["review"]["evidence"]["citations"]] == [DAM.url]


def test_a_new_fact_check_beats_the_panels_cached_finding(pamas, added):
    claim = "The mayor has sold the town hall to a casino."

    def review(name):
        write_lines(Path("posts.jsonl"), [{"id": name, "text": claim}])
        return reviews(pamas("review", "posts.jsonl", "--state", "state"))[name]["review"]

    with chat_server(script(ruling=ruling("real"))) as server:
        configure(method="evidence", url=server.url, model="m", margin=100)
        assert review("first")["verdict"] == "truthful"
        assert review("second")["copy_of"] == "first"
        write_lines(Path("new.jsonl"), [{"text": claim, "rating": "False"}])
        pamas("evidence", "add", "new.jsonl")
        assert review("third")["evidence"]["debunked"]


@pytest.mark.parametrize("trouble", [{"attempts": 1}, {"budget_requests": 0}])
def test_fact_checks_flag_while_the_server_is_down_or_the_budget_spent(pamas, added, trouble):
    write_lines(Path("posts.jsonl"), [*POSTS[:1], *({"id": x, "text": x} for x in "abcdef")])
    with chat_server(lambda _: LOADING) as server:
        configure(method="evidence", url=server.url, model="m", margin=100, **trouble)
        assert list(reviews(pamas("review", "posts.jsonl"))) == ["repeat"]


def test_a_remote_fact_check_flags_and_its_outage_is_no_answer(pamas):
    review = {"url": DAM.url, "textualRating": "False", "publisher": {"name": "Checks"}}
    write_lines(Path("posts.jsonl"), POSTS[:1])
    with web_server(fact_check([{"text": DAM.text, "claimReview": [review]}])) as server:
        remote = {"evidence__fact_check_url": server.url, "evidence__fact_check_key": KEY}
        configure(margin=1e-6, **remote)
        assert (reviews(pamas("review", "posts.jsonl")), server.requests) == ({}, [])
        configure(margin=100, **remote)
        assert reviews(pamas("review", "posts.jsonl"))["repeat"]["action"] == "flag"
        server.script = lambda _: Reply(b"", 403)
        result = pamas("review", "posts.jsonl")
        assert "postponed evidence outage 1" in result.err
        assert "waiting 1" in result.err
        assert "With --state, the next run takes them up" in result.err
        assert pamas("evidence", "search", "dam", "--remote").status == 2


def test_an_evaluation_uses_no_evidence_from_after_the_post(pamas, added):
    times = {"before": "1970-02-01", "after": "1971-01-01", "undated": None}
    rows = [
        {"id": k, "text": REPEAT, "created_at": v, "label": "deceptive"} for k, v in times.items()
    ]
    write_lines(Path("test.jsonl"), rows)

    def abstentions(*flags):
        command = "evaluate", "train.jsonl", "test.jsonl", "--review", "evidence", "--json"
        return pamas(*command, *flags).records[0]["abstentions"]

    assert (abstentions(), abstentions("--undated-evidence")) == (2, 1)
    write_lines(Path("old.jsonl"), [{"text": DAM.text, "rating": "Fake", "published_at": 0}])
    pamas("evidence", "add", "old.jsonl")
    assert abstentions() == 1
