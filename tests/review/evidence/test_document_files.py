import gzip
import io
import json
import sys
from pathlib import Path

import pytest

from pamas.errors import PamasError
from pamas.review.evidence_files import read_documents

REVIEW = {
    "@type": "ClaimReview",
    "url": "https://www.checks.example/dam",
    "name": "No, the <i>dam</i> held",
    "claimReviewed": "The dam has burst.",
    "datePublished": "1970-01-02",
    "author": {"@type": "Organization", "name": "Checks"},
    "reviewRating": {"alternateName": "False", "ratingValue": 5, "bestRating": 5},
}
CHECK = {
    "url": REVIEW["url"],
    "title": REVIEW["name"],
    "reviewDate": "1970-01-02T00:00:00Z",
    "publisher": {"name": "Checks"},
    "textualRating": "False",
}
MEDIA = {"@type": "MediaReview", "name": "A photo", "claimReviewed": "A photo shows it."}
LAYOUTS = {
    "feed": {"dataFeedElement": [{"item": None}, None, {"item": [MEDIA, None, REVIEW]}]},
    "array": [REVIEW, None, MEDIA],
    "object": REVIEW,
    "graph": {"@graph": [{"@type": "WebPage", "text": "Menu"}, {"@id": "#logo"}, REVIEW]},
    "reply": {"claims": [{"text": "The dam has burst.", "claimReview": [CHECK]}]},
}
SAVED = {
    "compact": lambda value: json.dumps(value).encode(),
    "windows": lambda value: json.dumps(value, indent=2).replace("\n", "\r\n").encode("utf-8-sig"),
    "gzip": lambda value: gzip.compress(json.dumps(value).encode()),
}


@pytest.fixture
def read(tmp_path):
    def read(*records):
        lines = [each if isinstance(each, bytes) else json.dumps(each).encode() for each in records]
        (path := tmp_path / "f").write_bytes(b"\n".join(lines))
        bad = []
        found = list(read_documents(path, bad.append))
        return found, [each.removeprefix(f"{path}:") for each in bad]

    return read


def long_feed(indent=None):
    items = [{"item": [REVIEW | {"claimReviewed": f"Claim {n}"}]} for n in range(5000)]
    feed = {"@type": "DataFeed", "dataFeedElement": [*items, {"item": None}], "name": "Daily"}
    return json.dumps(feed, indent=indent).encode()


@pytest.mark.parametrize("saved", SAVED)
@pytest.mark.parametrize("layout", LAYOUTS)
def test_every_layout_gives_the_same_document(read, layout, saved):
    [found], bad = read(SAVED[saved](LAYOUTS[layout]))
    assert (found, bad) == (read(REVIEW)[0][0], [])
    assert (found.text, found.title) == ("The dam has burst.", "No, the dam held")
    assert (found.publisher, found.published_at, found.rating) == ("Checks", 86400, "False")


def test_standard_input(monkeypatch):
    data = io.BufferedReader(io.BytesIO(SAVED["gzip"](REVIEW)))
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(data))
    assert [each.rating for each in read_documents(Path("-"), pytest.fail)] == ["False"]


@pytest.mark.parametrize("indent", [None, 1])
def test_a_feed_may_be_longer_than_a_record(read, indent):
    found, bad = read(long_feed(indent))
    assert (len({each.id for each in found}), bad) == (5000, [])


def test_many_graphs_are_not_taken_for_one_long_one(read):
    assert len(read(*[LAYOUTS["graph"]] * 3000)[0]) == 3000


@pytest.mark.parametrize("damage", [lambda b: b[:-200], lambda b: b[:-1], lambda b: b + b])
def test_a_long_feed_that_is_cut_or_continued_is_an_error(read, damage):
    with pytest.raises(PamasError, match=r"cannot read .*: line 1"):
        read(damage(long_feed()))


def test_an_id_follows_the_url_and_the_claim_alone(read):
    changes = [{}, {"reviewRating": None, "name": "New"}, {"claimReviewed": "B"}, {"url": None}]
    ids = [each.id for each in read(*(REVIEW | change for change in changes))[0]]
    assert ids[0] == ids[1]
    assert len(set(ids)) == 3


@pytest.mark.parametrize(
    ("rating", "words"),
    [
        ({"ratingValue": "1", "worstRating": "1", "bestRating": "5"}, "False"),
        ({"ratingValue": 1, "worstRating": 5, "bestRating": 1}, "True"),
        ({"ratingValue": -1, "worstRating": -1, "bestRating": -1}, None),
        ({"ratingValue": 1}, None),
        ({"ratingValue": "nan", "bestRating": 5}, None),
        ([{"alternateName": {"@value": "Faux", "@language": "fr"}}], "Faux"),
    ],
)
def test_a_rating_and_a_publisher_are_derived(read, rating, words):
    [found], _ = read(REVIEW | {"reviewRating": rating, "author": None, "datePublished": None})
    assert (found.rating, found.publisher, found.published_at) == (words, "checks.example", None)


def test_an_accent_typed_apart_is_the_same_claim(read):
    (one, other), _ = read(*(REVIEW | {"claimReviewed": each} for each in ("é", "e\u0301")))
    assert one == other


def test_plain_documents(read):
    full = {"id": 7, "text": "a <b", "url": "https://a.example", "published_at": 86400}
    found, bad = read(full | {"rating": False}, b"", {"title": "T"}, {"title": "T"}, {"text": "U"})
    assert (found[0].id, found[0].text, found[0].rating, bad) == ("7", "a <b", "False", [])
    assert (found[0].publisher, found[0].published_at, found[1].text) == ("a.example", 86400, "T")
    assert found[1].id == found[2].id != found[3].id


@pytest.mark.parametrize(
    ("record", "cause"),
    [
        (b"{oops", "not JSON"),
        ({"id": "a", "body": "b"}, "a text or a title"),
        ({"text": " "}, "neither text nor title"),
        ({"text": ["a"]}, "text is an array"),
        ({"text": "a", "id": {}}, "id is an object"),
        ({"text": "a", "url": "javascript:alert(1)"}, "url is"),
        ({"text": "a", "published_at": "01/02/2024"}, "published_at is"),
        (REVIEW | {"datePublished": "14/03/2024"}, "date is"),
        ({"text": "a", "published_at": 2024}, "published_at is"),
        ({"@graph": [REVIEW | {"claimReviewed": ""}]}, "has no claimReviewed"),
        ({"claims": [{"claimReview": [CHECK]}]}, "has no text"),
    ],
)
def test_a_bad_line_is_named_and_the_rest_are_read(read, record, cause):
    found, [bad] = read(REVIEW, record, {"text": "last"})
    assert len(found) == 2
    assert bad.startswith("2: ")
    assert cause in bad


@pytest.mark.parametrize("data", [b"id,text\n1,a", '{"text": "a"}'.encode("utf-16")])
def test_another_format_is_refused(read, data):
    with pytest.raises(PamasError, match="JSON Lines documents, as UTF-8"):
        read(data)


def test_a_title_cannot_stand_for_a_rated_claim(tmp_path):
    (path := tmp_path / "a.jsonl").write_text('{"title": "The dam is sound", "rating": "False"}')
    bad = []
    assert list(read_documents(path, bad.append)) == []
    assert "needs the claim that was rated" in bad[0]
