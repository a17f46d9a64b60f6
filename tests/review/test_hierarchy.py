import pytest
from msgspec.structs import replace

from pamas.agents.topology import Topology
from pamas.records import Account, Post
from pamas.review.methods.hierarchy import MOST_POSTS_IN_A_NOTE
from pamas.review.methods.records import Brief, Experience, Note, Opinion
from pamas.state.features.catalogue import NUMBERS
from tests.review.reviewing import NOVICE, Purse, learn, review
from tests.support.chat_server import LOADING, REFUSAL, TOKENS, always, answer

POST = Post("p1", title="Dam news", text="The dam has burst.", urls=("https://example.org/dam",))
WITH_EVERY_PART = replace(POST, attached_text="A wall of water", author=Account(bio="I fish."))
FEATURES = dict.fromkeys(NUMBERS, 1.0) | {"posts_24h": 12}
RICH = Brief(WITH_EVERY_PART, FEATURES, {"posts_24h": 1}, ("item-7",))
NAMED = {name: {"model": name} for name in [*Topology.declared().seated, "model_logic"]}
MISTAKE = Opinion(True, reason="It shouts.")


def hear(server, brief=RICH, **options):
    opinion = review(server.url, "hierarchy", brief, auditors=NAMED, **options)
    return opinion, {request.model: request.user for request in server.requests}


def test_an_auditor_sees_its_own_dimensions_and_the_decision_maker_sees_all(server):
    _, prompts = hear(server, whole_tree_share=1)
    tempo = "12 posts by this author in 24 hours (typical: 1 post)"
    for cue, readers in {
        tempo: {"tempo", "chief"},
        "The dam has burst": {"wording", "spelling", "model_logic", "m", "chief"},
        "Dam news": {"headline", "chief"},
        "example.org": {"sources", "chief"},
        "item-7": {"portfolio"},
        "conclusions follow": {"model_logic"},
    }.items():
        assert {name for name, prompt in prompts.items() if cue in prompt} == readers


def test_the_briefs_own_topology_and_fields_are_used(server):
    topology = Topology.declared({"geo": ("country", "length")}, {"only": ("geo",)}, ("country",))
    brief = Brief(Post("p1", fields={"country": "nl"}), topology=topology)
    opinion = review(server.url, "hierarchy", brief)
    assert server.requests[0].user == '- country is "nl"'
    assert set(opinion.votes) == {"auditor:geo", "coordinator:only", "decision_maker"}


def test_sure_agreement_lets_agents_sleep_and_the_saving_is_close_to_the_real_one(server):
    server.script = always(True, confidence=99)
    routed, _ = hear(server)
    whole, _ = hear(server, whole_tree_share=1)
    assert (routed.agents_activated, routed.tokens) == (7, 5 * TOKENS)
    assert (whole.agents_activated, whole.tokens_saved_pct) == (whole.agents_total, 0)
    assert routed.tokens_saved_pct == pytest.approx(100 * (1 - routed.tokens / whole.tokens), abs=3)


def test_doubt_wakes_more_agents(server):
    server.script = always(True, confidence=52)
    opinion, _ = hear(server)
    assert opinion.agents_activated == opinion.agents_total


def test_the_decision_maker_hears_the_summaries_and_the_dissent_and_has_the_last_word(server):
    server.script = lambda each: answer(
        each, each.model in ("model_logic", "chief"), reason=f"From {each.model}."
    )
    opinion, prompts = hear(server)
    alpha = {"coordinator": "alpha", "decision": "truthful", "key_cue": "From wording."}
    assert opinion.coordinator_summaries[0] == alpha
    assert 'alpha: truthful, "From wording."' in prompts["chief"]
    assert 'says deceptive: "From model_logic."' in prompts["chief"]
    assert (opinion.decision, opinion.reason) == (True, "From chief.")


def test_a_tied_group_passes_both_sides_up(server):
    server.script = lambda each: answer(each, each.model == "wording", reason=f"From {each.model}.")
    topology = Topology.declared(groups={"one": ("wording",), "two": ("tempo",)})
    opinion, prompts = hear(server, Brief(POST, topology=topology))
    assert opinion.coordinator_summaries[0]["decision"] == "tied"
    assert all(f"From {name}." in prompts["chief"] for name in ("wording", "model_logic"))


def test_an_auditor_that_fails_casts_no_vote_and_another_is_woken(server):
    server.script = lambda each: REFUSAL if each.model == "wording" else answer(each, True, 99)
    opinion, _ = hear(server)
    assert "auditor:wording" not in opinion.votes
    assert "auditor:reputation" in opinion.votes


def test_without_the_decision_maker_there_is_no_verdict(server):
    server.script = lambda each: LOADING if each.model == "chief" else answer(each, True)
    opinion, _ = hear(server)
    assert (opinion.decision, opinion.failure) == (None, "unavailable")


def test_a_budget_that_runs_out_midway_ends_in_an_abstention(server):
    opinion, _ = hear(server, shared_budget=Purse(3))
    assert (opinion.decision, opinion.failure, len(server.requests)) == (None, "budget", 3)


def test_labels_move_trust_so_that_the_agents_who_were_right_are_asked_first(server):
    server.script = lambda each: answer(each, each.model in ("tempo", "habits", "prose", "chief"))
    opinion, _ = hear(server, whole_tree_share=1)
    server.requests.clear()
    experience = learn(server.url, NOVICE, RICH, opinion, True)
    assert (server.requests, experience.notes) == ([], ())
    hear(server, experience=experience)
    assert server.requests[0].model == "habits"


def test_an_abstention_teaches_nothing(server):
    assert learn(server.url, NOVICE, RICH, Opinion(None), True) == NOVICE


def test_a_mistake_leaves_a_note_that_is_read_but_kept_out_of_other_posts_transcripts(server):
    server.script = always(True, reason="Shouting proves little.")
    experience = learn(server.url, NOVICE, RICH, MISTAKE, False)
    assert experience.notes == (Note("Shouting proves little.", ("p1",)),)
    assert "found it truthful" in server.requests[0].user
    server.script = always(True)
    opinion, prompts = hear(server, replace(RICH, post=Post("p2")), experience=experience)
    assert "Shouting proves little." in prompts["chief"]
    assert "Shouting proves little." not in repr(opinion)


def notes(count, posts=1):
    made = [Note(f"note {n}", tuple(f"{n}.{m}" for m in range(posts))) for n in range(count)]
    return Experience(notes=tuple(made))


def test_old_notes_become_one_summary_that_names_all_their_posts(server):
    kept = learn(server.url, notes(4), RICH, MISTAKE, False, notes=4).notes
    assert [note.post_ids for note in kept] == [("0.0", "1.0", "2.0"), ("3.0",), ("p1",)]


@pytest.mark.parametrize("posts", [1, MOST_POSTS_IN_A_NOTE])
def test_when_old_notes_cannot_be_summarised_the_oldest_goes(server, posts):
    if posts == 1:
        server.script = lambda each: REFUSAL if "older notes" in each.user else answer(each, True)
    before = notes(4, posts)
    kept = learn(server.url, before, RICH, MISTAKE, False, notes=4).notes
    assert kept[:-1] == before.notes[1:]


def test_trust_is_learned_even_if_the_reflection_fails(server):
    server.script = lambda _: LOADING
    experience = learn(server.url, NOVICE, RICH, Opinion(True, votes={"auditor:tempo": -2}), False)
    assert experience.notes == ()
    assert experience.trust["auditor:tempo"][0] > experience.trust["auditor:habits"][0]
