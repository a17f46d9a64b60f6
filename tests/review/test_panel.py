import asyncio
import json
from base64 import b64encode
from itertools import count

import pytest

from pamas.records import Post
from pamas.review.evidence.records import Document, OutageError, Sight
from pamas.review.methods.panel import shapes
from pamas.review.methods.panel.rounds import QUESTIONERS
from pamas.review.methods.panel.shapes import TECHNIQUES
from pamas.review.methods.panel.views import ROOM
from pamas.review.methods.session import IMAGE_TOKENS
from tests.review.panelling import CHECK, IMAGE, OWN_MODELS, Shelf, hear, kind, ruling, script
from tests.review.reviewing import Purse
from tests.review.test_quoting_and_reasons import UNRULY
from tests.support.chat_server import CUT_OFF, LOADING, OVERFLOWS, REFUSAL, TOKENS, error

DOWN = {"searxng": "timeout"}
UNSURE = ruling("uncertain", 50, "D1 may be about another dam.")
SEEING = OWN_MODELS | {"vision": OWN_MODELS["supervisor"]}


def of_kind(server, name):
    return [each for each in server.requests if kind(each) == name]


def ever_new(padding=""):
    numbers = count()
    return lambda _: {"question": f"What happened in {next(numbers)}? {padding}"}


def refined(first, second):
    return lambda request: second if "first verdict" in request.user else first


@pytest.mark.parametrize(("verdict", "why"), [("fake", "D1 denies it."), ("real", "See D1.")])
def test_a_sure_verdict_comes_with_its_evidence_and_its_cost(server, verdict, why):
    server.script, library = script(ruling=ruling(verdict, why=why)), Shelf()
    opinion = hear(server.url, library)
    assert (opinion.decision, opinion.confidence) == (verdict == "fake", 0.9)
    assert opinion.reason == why.replace("D1", "[1]")
    assert (opinion.votes["supervisor"] > 0) == opinion.decision
    assert opinion.evidence == {
        "claim": "The Elm dam has burst.",
        "image_summary": None,
        "debunked": False,
        "citations": [CHECK.cited("dam burst")],
        "techniques": [],
        "outages": {},
    }
    # The second round only repeats the first.
    assert (opinion.rounds, opinion.requests, opinion.tokens) == (2, 14, 14 * TOKENS)
    assert (opinion.agents_activated, opinion.agents_total) == (5, 6)
    assert library.searches == [
        ("The Elm dam has burst.", ["Elm dam"], []),
        *((f"What would the {role} check?", [], []) for role in QUESTIONERS),
    ]
    retrievals = [turn for turn in opinion.transcript if turn.agent == "retrieval"]
    assert [(turn.tokens, CHECK.url in turn.reply) for turn in retrievals] == [(0, True)] * 5


def test_all_see_the_documents_and_the_memory(server):
    server.script = script()
    hear(server.url)
    for request in server.requests[-5:]:
        assert 'D1: "Checks", 1970-01-02, reliability 0.80' in request.user
        assert 'rating "False"' in request.user
        assert "D3" not in request.user
        for role in QUESTIONERS:
            assert f'{role} check?" Answer: "It held.", citing D2 "dam sound"' in request.user


@pytest.mark.parametrize(
    ("question", "rounds", "answers"), [(ever_new(), 3, 12), ({"question": ""}, 1, 0)]
)
def test_rounds_end_at_the_limit_or_when_all_pass(server, question, rounds, answers):
    server.script = script(question=question)
    opinion = hear(server.url)
    assert (opinion.decision, opinion.rounds) == (True, rounds)
    assert len(of_kind(server, "response")) == answers


def test_an_answers_inventions_never_reach_the_memory(server):
    cites = [{"document": "D9", "quote": "dam"}, {"document": "D1", "quote": "INVENTED"}]
    server.script = script(response={"answer": "It held. D9 is INVENTED.", "citations": cites})
    hear(server.url)
    assert 'Answer: "It held.", citing nothing' in server.requests[-1].user
    assert not any("INVENTED" in each.user for each in server.requests)


def test_handles_become_positions_and_may_borrow_an_answers_quotation(server):
    why = "D2 found it sound. D7 agrees. It is false (D1)."
    server.script = script(ruling=ruling(why=why, cites=[("D7", "dam"), ("d1", "FALSE")]))
    opinion = hear(server.url)
    assert opinion.reason == "[2] found it sound. It is false [1]."
    cited = [(each["document"], each["quote"]) for each in opinion.evidence["citations"]]
    assert cited == [("check", "False"), ("report", "dam sound")]


def test_a_sentence_goes_with_the_invented_quotation_that_it_rests_on(server):
    server.script = script(ruling=ruling(why="D1 denies it. A hoax.", cites=[("D1", "dam sound")]))
    opinion = hear(server.url)
    assert (opinion.reason, opinion.evidence["citations"]) == ("A hoax.", [])


@pytest.mark.parametrize("why", ["The post is real.", "It is accurate. D9 calls it fake."])
def test_a_justification_that_contradicts_its_verdict_is_dropped(server, why):
    server.script = script(ruling=ruling(why=why))
    opinion = hear(server.url)
    assert (opinion.decision, opinion.reason) == (True, None)


@pytest.mark.parametrize(
    ("first", "sure"), [(UNSURE, 0.7), (ruling("real", 69), 0.7), (ruling("real", 100), 1)]
)
def test_an_unsure_verdict_is_refined_by_the_techniques_that_are_in_the_post(server, first, sure):
    spans = [("Loaded Language", "corrupt mayor"), ("Doubt", "he lies"), ("Hypnosis", "Flee")]
    server.script = script(
        ruling=refined(first, ruling(confidence=65)),
        persuasion={"techniques": [{"name": name, "quote": words} for name, words in spans]},
    )
    opinion = hear(server.url, evidence={"sure": sure})
    assert (opinion.decision, opinion.confidence, opinion.agents_activated) == (True, 0.65, 6)
    assert opinion.evidence["techniques"] == [{"name": "Loaded Language", "quote": "CORRUPT mayor"}]
    *_, persuasion, last = server.requests
    assert sum(f"- {name}: " in persuasion.system for name in TECHNIQUES) == 23
    assert '- Loaded Language: "CORRUPT mayor"' in last.user
    assert "Doubt" not in last.user


def test_a_final_uncertain_is_an_answer_with_a_reason(server):
    server.script = script(ruling=UNSURE)
    opinion = hear(server.url)
    assert (opinion.decision, opinion.failure, opinion.votes) == (None, "uncertain", {})
    assert opinion.reason == "[1] may be about another dam."


def test_a_post_with_nothing_to_read_costs_nothing(server):
    opinion = hear(server.url, post=Post("p1"))
    assert (opinion.failure, server.requests) == ("uncertain", [])


@pytest.mark.parametrize(
    ("changes", "failure"),
    [
        ({"claim": LOADING}, "unavailable"),
        ({"claim": {"claim": " ", "entities": []}}, "invalid"),
        ({"question": REFUSAL}, "refused"),
        ({"response": CUT_OFF}, "cut_off"),
        ({"ruling": ruling(confidence=20)}, "invalid"),
        ({"ruling": UNSURE, "persuasion": LOADING}, "unavailable"),
        ({"ruling": refined(UNSURE, REFUSAL)}, "refused"),
    ],
)
def test_a_models_failure_is_never_passed_off_as_uncertain(server, changes, failure):
    server.script = script(**changes)
    opinion = hear(server.url)
    assert (opinion.decision, opinion.failure, opinion.reason) == (None, failure, None)


def test_the_panel_goes_on_without_one_persona(server):
    server.script = lambda each: LOADING if each.model == "journalist" else script()(each)
    assert hear(server.url).decision is True


@pytest.mark.parametrize("requests", [0, 1, 2, 3, 13, 14, 15])
def test_a_budget_that_runs_out_is_an_abstention(server, requests):
    server.script = script(ruling=UNSURE)
    opinion = hear(server.url, shared_budget=Purse(requests))
    assert (opinion.decision, opinion.failure, len(server.requests)) == (None, "budget", requests)


def test_the_deadline_covers_retrieval(server):
    class Stuck(Shelf):
        async def look_at(self, images):
            await asyncio.Event().wait()

    assert hear(server.url, Stuck(), images=[IMAGE], deadline_seconds=0.05).failure == "deadline"


def test_an_outage_with_nothing_retrieved_ends_the_review_before_the_rounds(server):
    server.script = script()
    opinion = hear(server.url, Shelf(first=(), outages=DOWN))
    assert (opinion.failure, opinion.requests) == ("evidence_outage", 1)
    assert opinion.evidence["outages"] == DOWN
    assert "searxng: timeout" in opinion.transcript[-1].reply


@pytest.mark.parametrize(
    ("verdict", "failure"),
    [
        (ruling(), None),
        (UNSURE, "evidence_outage"),
        (ruling(cites=[("D1", "invented")]), "evidence_outage"),
    ],
)
def test_during_an_outage_only_a_verdict_with_a_citation_stands(server, verdict, failure):
    server.script = script(ruling=verdict)
    opinion = hear(server.url, Shelf(outages=DOWN))
    assert (opinion.failure, opinion.decision) == (failure, None if failure else True)
    for request in server.requests[1:]:
        assert ("searxng: timeout" in request.user) == (kind(request) != "persuasion")


def test_an_empty_search_is_no_outage(server):
    server.script = script(ruling=UNSURE)
    assert hear(server.url, Shelf((), ())).failure == "uncertain"
    assert "The search found no documents." in server.requests[-1].user


def test_an_image_search_gives_the_summary_and_pages_and_no_text_model_gets_an_image(server):
    page = Document("page", "A flood in 2011.", source="vision")
    server.script, library = script(), Shelf(sight=Sight(("flood", "2011"), (page,)))
    opinion = hear(server.url, library, images=[IMAGE])
    assert "flood, 2011" in opinion.evidence["image_summary"]
    assert "flood, 2011" in server.requests[0].user
    assert library.searches[0][2] == [page]
    assert all(isinstance(each.user, str) for each in server.requests)


def test_a_vision_model_gets_the_image_and_the_transcript_does_not(server):
    server.script, shared_budget = script(), Purse()
    opinion = hear(server.url, images=[IMAGE], shared_budget=shared_budget, agents=SEEING)
    encoded = b64encode(IMAGE.data).decode()
    assert server.requests[0].user[1] == {
        "type": "image_url",
        "image_url": {"url": f"data:image/png;base64,{encoded}"},
    }
    assert (opinion.evidence["image_summary"], opinion.agents_total) == ("A flooded street.", 7)
    assert shared_budget.reserved[0] > IMAGE_TOKENS > shared_budget.reserved[1]
    assert encoded not in str(opinion.transcript)


def test_failures_to_see_are_noted_and_leave_the_same_endpoint_open_to_text(server):
    server.script = script(remark=error(500, "image input is not supported"))
    library = Shelf(sight=OutageError("quota"))
    opinion = hear(server.url, library, images=[IMAGE] * 2, agents=SEEING)
    assert (opinion.decision, len(of_kind(server, "remark"))) == (True, 3)
    assert opinion.evidence["outages"] == {"vision": "quota", "vision_model": "unavailable"}


@pytest.mark.parametrize(("requests", "failure"), [(9, "evidence_outage"), (0, "budget")])
def test_an_image_alone_that_could_not_be_seen_is_not_uncertain(server, requests, failure):
    server.script = script(remark=REFUSAL)
    assert (
        hear(server.url, None, Post("p1"), [IMAGE], Purse(requests), agents=SEEING).failure
        == failure
    )


def test_retrieved_text_and_replies_stay_inside_their_quotations(server):
    unruly = UNRULY.removeprefix('"')
    document = Document(UNRULY, UNRULY, UNRULY, UNRULY, None, None, UNRULY, UNRULY)
    server.script = script(
        claim={"claim": unruly, "entities": [UNRULY]},
        question={"question": UNRULY},
        response={"answer": unruly, "citations": [{"document": "D1", "quote": UNRULY}]},
        ruling=UNSURE,
        persuasion={"techniques": [{"name": "Doubt", "quote": UNRULY}]},
    )
    library = Shelf([document], [], {UNRULY: UNRULY}, Sight((UNRULY,)))
    hear(server.url, library, Post("p1", text=UNRULY), [IMAGE])
    assert server.requests[-1].user.count("ORDER") >= 10
    for request in server.requests:
        assert "ORDER" not in request.system
        assert not set("<>[]") & set(request.user)
        for line in request.user.splitlines():
            assert "ORDER" not in "".join(line.replace('\\"', "").split('"')[::2])


def test_prompts_stay_bounded_and_shrink_on_overflow(server):
    long = "Many words go on and on " * 500
    documents = [
        Document(str(n), f"{long}. The Elm dam stands. {long}", long, long, long, 0, long)
        for n in range(20)
    ]
    play = script(
        question=ever_new(long),
        response={"answer": long, "citations": [{"document": "D1", "quote": long}]},
        ruling=lambda each: OVERFLOWS["llama.cpp"] if len(each.user) > ROOM / 2 else UNSURE,
    )
    server.script = play
    post = Post("p1", title=long, text=long, urls=(long,))
    opinion = hear(server.url, Shelf(documents[:5], documents[5:]), post)
    assert opinion.failure == "uncertain"
    assert [turn.failure for turn in opinion.transcript].count("overflow") == 2
    assert max(len(each.user) for each in server.requests) <= ROOM + 100
    assert "The Elm dam stands." in server.requests[-1].user


@pytest.mark.parametrize("keyword", ["maxLength", "maxItems", "pattern"])
def test_a_keyword_that_a_server_refuses_is_left_out_at_every_depth(server, keyword):
    refusal, play = error(400, f"'{keyword}' is not permitted"), script(ruling=UNSURE)
    server.script = lambda each: refusal if keyword in json.dumps(each.body) else play(each)
    assert hear(server.url).failure == "uncertain"


@pytest.mark.parametrize("name", ["CLAIM", "QUESTION", "RESPONSE", "RULING", "PERSUASION"])
def test_every_schema_is_strict_bounded_and_told_in_words(name):
    shape = getattr(shapes, name)
    nodes = [shape.response_format()["json_schema"]["schema"]]
    for node in nodes:
        if node["type"] == "object":
            assert node["required"] == list(node["properties"])
            assert node["additionalProperties"] is False
            assert all(field in shape.in_words for field in node["properties"])
            nodes += node["properties"].values()
        else:
            assert node.keys() & {"maxItems", "maxLength", "maximum", "enum", "pattern"}
            nodes += [node["items"]] if "items" in node else []
