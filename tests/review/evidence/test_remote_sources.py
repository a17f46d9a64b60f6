import asyncio
import gzip
import json
import logging
import threading
from contextlib import aclosing

import pytest
from pydantic import ValidationError

from pamas.review.evidence.fetcher import Cache, Pace
from pamas.review.evidence.records import OutageError, Sight
from pamas.review.evidence.remotes import Remotes
from pamas.settings.review import RemoteOptions
from tests.support import evidence_services as services
from tests.support.chat_server import DROP, HANG, Reply
from tests.support.evidence_services import KEY, entity, snak, statement
from tests.support.web_server import web_server

SWITCHES = {
    "searxng": {},
    "fact_check": {"fact_check_key": KEY},
    "wikidata": {"wikidata_contact": "ops@example.org"},
    "vision": {"vision_key": KEY},
}
EMPTY = {
    "searxng": services.searxng([]),
    "fact_check": services.fact_check([]),
    "wikidata": services.wikidata({}),
    "vision": services.vision({}),
}
PAGES = [
    {"url": f"https://www.example.org/{n}", "title": f"<b>Dam</b> {n}", "content": "It held."}
    for n in range(5)
]
each_source = pytest.mark.parametrize("source", SWITCHES)


def using(options, work, trust_environment=False):
    async def run():
        async with aclosing(Remotes(RemoteOptions(**options), trust_environment)) as remotes:
            return await work(remotes)

    return asyncio.run(run())


def settings(source, server):
    return SWITCHES[source] | {f"{source}_url": server.url}


def ask(source, script, queries=("dam",), **options):
    """For each query its documents or its outage; and the requests that the server got."""

    async def one(remotes, query):
        if source == "vision":
            try:
                return list((await remotes.look_at([query.encode()])).pages)
            except OutageError as error:
                return str(error)
        documents, outages = await remotes.search(query, [query])
        return outages.get(source, documents)

    async def work(remotes):
        return [await one(remotes, query) for query in queries]

    with web_server(script) as server:
        return using(settings(source, server) | options, work), server.requests


def first(reply, then):
    replies = [reply]
    return lambda request: replies.pop() if replies else then(request)


def test_each_source_is_off_until_it_is_configured():
    with web_server(lambda _: Reply({})) as server:
        urls = {f"{source}_url": server.url for source in SWITCHES if source != "searxng"}
        assert using(urls, lambda remotes: remotes.search("dam", ["Dam"])) == ([], {})
        assert using(urls, lambda remotes: remotes.look_at([b"image"])) is None
        assert not server.requests
        assert not RemoteOptions(**urls, fact_check_key=" ").has_remote_source
        assert all(RemoteOptions(**settings(each, server)).has_remote_source for each in SWITCHES)


@pytest.mark.parametrize(
    "bad",
    [
        {"searxng_url": f"http://me:{KEY}@localhost"},
        {"vision_url": f"https://localhost/?key={KEY}"},
        {"fact_check_key": f"{KEY}\nX: y"},
        {"wikidata_contact": "me\r\nX: y"},
        {"language": "en|de"},
    ],
)
def test_bad_settings_are_refused_without_their_secret(bad):
    with pytest.raises(ValidationError, match=next(iter(bad))) as caught:
        RemoteOptions(**bad)
    assert KEY not in str(caught.value)


@each_source
def test_an_empty_answer_is_cached(source):
    answers, requests = ask(source, EMPTY[source], ["dam", "dam"])
    assert (answers, len(requests)) == ([[], []], 1)


@each_source
@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (Reply(b"", 503), "unavailable (HTTP 503)"),
        (Reply(b"Forbidden", 403), "forbidden (HTTP 403)"),
        (Reply(b"", 302, {"Location": "/moved"}), "redirected (HTTP 302)"),
        (Reply({"error": {"code": "internal", "info": KEY}}), "answered with an error"),
        (Reply(b"<html>Sign in</html>"), "unreadable reply"),
        (Reply({"results": 1, "claims": 1, "search": 1, "responses": []}), "unreadable reply"),
        (Reply(b"{}", headers={"Content-Length": 100}), "unreachable"),
        (
            Reply(gzip.compress(b" " * 11_000_000), headers={"Content-Encoding": "gzip"}),
            "reply too large",
        ),
        (DROP, "unreachable"),
    ],
)
def test_an_outage_is_reported_and_not_cached(source, reply, cause):
    answers, requests = ask(source, first(reply, EMPTY[source]), ["dam", "dam"])
    assert (answers, len(requests)) == ([cause, []], 2)


@each_source
def test_a_silent_server_times_out(source):
    assert ask(source, lambda _: HANG, timeout_seconds=0.05)[0] == ["timed out"]


@each_source
def test_requests_past_the_rate_are_not_sent(source):
    answers, requests = ask(source, EMPTY[source], "abc", **{f"{source}_per_minute": 2})
    assert (answers, len(requests)) == ([[], [], "rate limited"], 2)


@pytest.mark.parametrize("headers", [{"Retry-After": 600}, {}])
def test_a_long_pause_is_kept_without_stalling(headers):
    answers, requests = ask("searxng", first(Reply(b"Slow", 429, headers), EMPTY["searxng"]), "ab")
    assert (answers, len(requests)) == (["rate limited (HTTP 429)", "rate limited"], 1)


def test_a_short_pause_is_waited_out():
    lag = Reply({"error": {"code": "maxlag"}}, headers={"Retry-After": "0.02"})
    answers, requests = ask("wikidata", first(lag, EMPTY["wikidata"]))
    assert (answers, len(requests)) == ([[]], 2)


def test_the_pace_frees_a_place_after_a_minute_and_keeps_a_pause():
    now = [0]
    pace = Pace(1, lambda: now[0])
    assert [pace.take(), pace.take()] == [0, 60]
    now[0] = 60
    pace.pause(5)
    assert pace.take() == 5
    now[0] = 65
    assert pace.take() == 0


@pytest.mark.parametrize(
    ("entries", "hours", "misses"), [(2, 1, "abcba"), (0, 1, "abacabaa"), (2, 0, "abacabaa")]
)
def test_the_cache_is_bounded_and_expires(entries, hours, misses):
    now, asked = [0], []
    cache = Cache(entries, hours, clock=lambda: now[0])

    async def miss(key):
        asked.append(key)

    for now[0], key in zip([0, 0, 0, 0, 0, 0, 3599, 3600], "abacabaa", strict=True):
        asyncio.run(cache.get(key, lambda key=key: miss(key)))
    assert asked == list(misses)


def test_sources_are_asked_at_once_and_one_outage_spares_the_others():
    both, found = threading.Barrier(2, timeout=10), services.searxng(PAGES[:1])

    def script(request):
        if request.query.get("pageno", "1") == "1":
            both.wait()
        return found(request)

    with web_server(script) as server:
        options = settings("searxng", server) | settings("fact_check", server)
        documents, outages = using(options, lambda remotes: remotes.search("dam", []))
    assert (len(documents), outages) == (1, {"fact_check": "not found (HTTP 404)"})


@pytest.mark.parametrize("trusted", [False, True])
def test_a_proxy_is_used_only_if_the_environment_is_trusted(trusted, monkeypatch):
    with web_server(EMPTY["searxng"]) as server, web_server(EMPTY["searxng"]) as proxy:
        for name in ("no_proxy", "NO_PROXY"):
            monkeypatch.delenv(name, raising=False)
        monkeypatch.setenv("http_proxy", proxy.url)
        using(settings("searxng", server), lambda remotes: remotes.search("dam", []), trusted)
    assert (len(proxy.requests), len(server.requests)) == (trusted, not trusted)


@pytest.mark.parametrize("source", ["fact_check", "vision"])
def test_a_key_reaches_neither_log_nor_error(source, caplog):
    with caplog.at_level(logging.DEBUG):
        answers, _ = ask(source, EMPTY[source], **{f"{source}_key": f"wrong-{KEY}"})
    assert answers == ["rejected (HTTP 400)"]
    assert "HTTP Request" in caplog.text
    assert KEY not in caplog.text


def test_searxng_pages_are_followed_to_the_end_or_to_enough():
    [found], requests = ask("searxng", services.searxng(PAGES[:3]))
    assert [each.title for each in found] == ["Dam 0", "Dam 1", "Dam 2"]
    assert len({each.id for each in found}) == len(requests) == 3
    [fewer], requests = ask("searxng", services.searxng(PAGES), remote_results=3)
    assert (fewer, len(requests)) == (found, 2)


def test_searxng_results_are_tidied():
    long = PAGES[0] | {"content": "x" * 9000, "publishedDate": "1970-01-02T00:00:00"}
    results = [long, long, {"url": "javascript:alert(1)", "title": "t"}, {"title": None}]
    packed = gzip.compress(json.dumps({"results": results}).encode())
    [[found]], _ = ask("searxng", lambda _: Reply(packed, headers={"Content-Encoding": "gzip"}))
    assert (found.source, found.publisher, found.published_at) == ("searxng", "example.org", 86400)
    assert len(found.text) == 4000


def test_a_query_gives_searxng_no_command():
    answers, requests = ask("searxng", EMPTY["searxng"], ["!! !wp :fr <3 dam! &format=html", "!!"])
    assert answers == [[], []]
    assert [each.query["q"] for each in requests] == ["wp fr 3 dam! &format=html"]


def test_unresponsive_engines_are_an_outage_only_without_results():
    down = [["bing", "timeout"]]
    assert ask("searxng", services.searxng([], 2, down))[0] == ["its engines did not respond"]
    assert len(ask("searxng", services.searxng(PAGES[:1], 2, down))[0][0]) == 1


def test_a_failed_later_page_is_an_outage():
    script = first(Reply({"results": PAGES[:1]}), lambda _: Reply(b"", 500))
    assert ask("searxng", script)[0] == ["unavailable (HTTP 500)"]


def test_fact_checks_are_paged_and_any_field_may_be_absent():
    review = {"url": "https://checks.example/1", "textualRating": "False", "title": KEY}
    dated = review | {"publisher": {"name": "Checks"}, "reviewDate": "1970-01-02T00:00:00Z"}
    claims = [{"text": "A", "claimReview": [dated, {}]}, {}, {"text": "B", "claimReview": [review]}]
    [found], requests = ask("fact_check", services.fact_check(claims))
    assert [(each.text, each.publisher, each.published_at, each.rating) for each in found] == [
        ("A", "Checks", 86400, "False"),
        ("B", "checks.example", None, "False"),
    ]
    assert {(each.source, each.title) for each in found} == {("fact_check", "(key)")}
    assert requests[1].query == requests[0].query | {"pageToken": "t2"}


def test_endless_pages_end():
    answers, requests = ask("fact_check", lambda _: Reply({"nextPageToken": "more"}))
    assert (answers, len(requests)) == ([[]], 3)


def test_wikidata_statements_become_sentences():
    ended = [snak("time", {"time": "+2017-01-20T00:00:00Z", "precision": 10})]
    claims = {
        "P1": [
            statement("wikibase-item", {"id": "Q2"}, P582=ended),
            statement("wikibase-item", {"id": "Q3"}, "preferred"),
            statement("wikibase-item", {"id": "Q10"}, "deprecated"),
            statement("wikibase-item", {"id": "Q404"}),
            {"rank": "normal", "mainsnak": {"snaktype": "somevalue"}},
        ],
        "P2": [statement("time", {"time": "+1952-00-00T00:00:00Z", "precision": 9})],
        "P3": [
            statement("quantity", {"amount": "+221", "unit": "http://www.wikidata.org/entity/Q4"}),
            statement("globe-coordinate", {"latitude": 1.5, "precision": 0.001}),
            statement("external-id", "0001"),
        ],
    }
    names = {"P1": "owner", "P2": "opened", "P3": "height", "Q2": "the city", "Q4": "metre"}
    entities = {f"Q{n}": entity(f"Damascus {n}") for n in range(10, 18)}
    entities |= {key: entity(name) for key, name in names.items()}
    entities["Q3"] = entity("the state", "mul")
    entities["Q1"] = entity("Dam", claims=claims, descriptions={"en": {"value": "a barrier"}})
    [[found], unnamed], requests = ask("wikidata", services.wikidata(entities), ["dam", "Damas"])
    assert found.text.splitlines() == [
        "Dam; description; a barrier.",
        "Dam; owner; the state.",
        "Dam; owner; the city (until 2017-01).",
        "Dam; opened; 1952.",
        "Dam; height; 221 metre.",
    ]
    assert (found.id, found.title, found.source, unnamed) == ("wikidata:Q1", "Dam", "wikidata", [])
    assert requests[1].query["continue"] == "7"
    assert "(ops@example.org)" in requests[0].headers["user-agent"]


def test_a_large_entity_is_labelled_in_batches_and_cut_between_sentences():
    numbers = range(2, 200)
    entities = {f"{kind}{n}": entity(f"{kind}{n} " * 10) for kind in "PQ" for n in numbers}
    claims = {f"P{n}": [statement("wikibase-item", {"id": f"Q{n}"})] for n in numbers}
    entities["Q1"] = entity("Dam", claims=claims)
    [[found]], _ = ask("wikidata", services.wikidata(entities))
    assert 3800 < len(found.text) <= 4000
    assert found.text.endswith(".")


def test_vision_merges_what_it_sees_in_each_image():
    page = {"url": "https://news.example/shark", "pageTitle": "A <b>shark</b> &amp; a road"}
    seen = {"pagesWithMatchingImages": [page], "bestGuessLabels": [{"label": "shark"}]}
    more = seen | {"webEntities": [{"score": 2.5}, {"description": "Flood"}]}
    error = {"error": {"code": 13, "message": "Internal"}}
    responses = {b"1": {"webDetection": seen}, b"2": {"webDetection": more} | error, b"3": error}
    with web_server(services.vision(responses)) as server:

        def look(*images):
            return using(settings("vision", server), lambda remotes: remotes.look_at(images))

        sight = look(b"1", b"2", b"new")
        assert sight.labels == ("shark", "Flood")
        assert [(each.text, each.source) for each in sight.pages] == [
            ("A shark & a road", "vision")
        ]
        assert look() == look(b"new") == Sight()
        with pytest.raises(OutageError, match="failed on an image"):
            look(b"1", b"3")
        with pytest.raises(OutageError, match="too large"):
            look(bytes(7_000_001))
