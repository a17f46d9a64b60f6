"""How a review meets its post."""

import orjson
import pytest

from pamas import Delete, Edit, Erase, Label, PamasError, Post, Replay, Settings
from pamas.engine.decide.referrals import digest_of
from pamas.engine.messages import Explain, Finding, Outbox, Reviewed
from pamas.engine.retention import Sweeper
from pamas.records import DAY
from pamas.review.methods.records import Opinion, Turn
from pamas.review.methods.transcripts import MOST_BYTES, pack_transcript, read_transcript
from pamas.state.blocks import POSTS
from pamas.state.posts import TRANSCRIPTS
from pamas.state.store import Store, Transaction
from tests.support.feeds import labelled, replay, shop
from tests.support.reviews import Scripted, review, reviewing
from tests.support.schemas import violations
from tests.support.stored import holding

POST = Post("p", "ann", text="A kettle that boils water.")
DAMNING = Opinion(True, 0.95, "It is an advert.", tokens_saved_pct=40.0)


@pytest.fixture
def story(monkeypatch):
    """Opinions among the events are reviews of POST, by a reviewer that can turn any verdict."""
    monkeypatch.setattr("pamas.engine.decide.reviews.UNTRIED.weight", 5.0)

    def tell(*events):
        verdicts = []
        with Replay(reviewing()) as engine:
            for event in events:
                if isinstance(event, Opinion):
                    answer = Reviewed(0, "p", digest_of(POST), Finding("r", event, "p"), None)
                    engine.take_reviews([answer], verdicts.extend)
                else:
                    engine.feed([event], verdicts.extend)
            engine.release()
            tell.labels_learned = engine.model.journal.labels
        assert violations("verdict", orjson.loads(orjson.dumps(verdicts))) == []
        assert [verdict["revision"] for verdict in verdicts] == list(range(len(verdicts)))
        tell.last = verdicts[-1]
        return [f"{verdict['cause']} {verdict['action']}" for verdict in verdicts]

    return tell


def test_a_review_revises_once_and_is_not_learned_as_a_label(story):
    assert story(POST, DAMNING, DAMNING, Opinion(False, 0.95)) == ["post pass", "review flag"]
    assert story.last["explanation"].endswith("deceptive: It is an advert.")
    assert story.last["routing_info"]["tokens_saved_pct"] == 40
    assert story.last["review"]["verdict"] == "deceptive"
    assert story.labels_learned == 0


def test_without_a_reason_none_is_shown(story):
    story(POST, Opinion(True, 0.95))
    assert story.last["explanation"] == "A review by language models found it deceptive."


def test_an_abstention_leaves_the_fast_verdict(story):
    assert story(POST, Opinion(None, failure="refused")) == ["post pass"]


def test_a_label_stands_over_a_review_and_its_withdrawal_returns_to_the_review(story):
    cleared, withdrawn = Label("p", "truthful"), Label("p", None)
    assert story(POST, cleared, DAMNING) == ["post pass"]
    assert story(POST, cleared, DAMNING, withdrawn) == ["post pass", "label flag"]
    told = story(POST, DAMNING, cleared, withdrawn)
    assert told == ["post pass", "review flag", "label retract", "label flag"]
    assert story.last["review"]["reason"] == "It is an advert."


@pytest.mark.parametrize(
    ("change", "before", "after"),
    [
        (Edit(Post("p", text="A kettle."), 1), ["edit pass"], "edit retract"),
        (Delete("p"), [], "delete retract"),
        (Erase("ann"), [], "erase retract"),
    ],
)
def test_a_change_to_the_post_voids_its_review(story, change, before, after):
    assert story(POST, change, DAMNING) == ["post pass", *before]
    assert story(POST, DAMNING, change) == ["post pass", "review flag", after]


def test_asking_for_reviews_changes_no_verdict_and_only_posts_near_the_cut_are_sent():
    events, asked = labelled(shop(600)), []
    for margin in (0.5, 2):
        with Replay(reviewing(margin=margin)) as engine:
            assert list(engine.run(events)) == replay(events)
            asked.append({each.post_id for each in engine.review_state.queue.requests.values()})
    assert set() < asked[0] < asked[1] < {post.id for post, _ in shop(600)}


def test_batch_size_never_changes_a_reviewed_verdict():
    events, runs = labelled(shop(250), delay=60), []
    events.insert(200, Erase(events[3].author_id))
    for block in (3, 1000):
        with Replay(reviewing(margin=4, queue_posts=12)) as engine:
            method = Scripted(lambda post: "http" in post.text)
            verdicts, done = review(engine, method, events, block, every=50)
        runs.append(verdicts)
        assert done["shed_full"] > 0
    assert runs[0] == runs[1]
    assert sum(verdict["cause"] == "review" for verdict in runs[0]) > 20


def test_a_transcript_is_explained_and_expires_with_its_post(tmp_path):
    with Replay(reviewing(), tmp_path) as engine:
        review(engine, Scripted(lambda _: False), [POST])
        [turn] = engine.ask([Explain(0, "t", "p")])["review"]["transcript"]
    assert POST.text in turn["prompt"]
    store = Store.open(tmp_path)
    for days, count in ((29, 1), (31, 0)):
        Sweeper(Settings().retention).sweep(swept := Transaction(store), days * DAY, 1000, Outbox())
        assert len(POSTS.load(swept, "p")) == len(TRANSCRIPTS.load(swept, "p")) == count
    store.close()


def test_a_transcript_too_large_for_a_message_keeps_every_turn():
    turns = [Turn("a", "m", n, "short", "é" * 900_000, None, 1) for n in range(10)]
    kept = read_transcript(pack_transcript(turns))
    assert [(turn["round"], turn["prompt"]) for turn in kept] == [(n, "short") for n in range(10)]
    assert MOST_BYTES / 4 < len(orjson.dumps(kept)) <= MOST_BYTES


def test_erasure_reaches_transcripts_the_queue_findings_grades_and_notes(tmp_path):
    theirs = [
        Post(f"secret-{n}", "secret-author", text=f"secret {x}") for n, x in enumerate("abcd")
    ]
    method = Scripted(lambda _: True)
    with Replay(reviewing(), tmp_path) as engine:
        labels = [Label("p", "truthful"), Label("secret-0", "truthful")]
        review(engine, method, [POST, *theirs[:3], *labels])
        list(engine.run([theirs[3], Label("secret-1", "truthful")]))
        state = engine.review_state
        assert len(state.memory.experience("scripted").notes) == 2
        assert (len(state.queue.requests), len(state.memory.lessons)) == (1, 1)
    with Replay(state=tmp_path) as engine:
        list(engine.run([Erase("secret-author")]))
        [note] = engine.review_state.memory.experience("scripted").notes
        with pytest.raises(PamasError, match="has not been judged"):
            engine.ask([Explain(0, "t", "secret-0")])
    assert note.post_ids == ("p",)
    store = Store.open(tmp_path)
    kept = holding(b"secret", store.scan(b""))
    store.close()
    assert [key for key in kept if not key.startswith(b"model/")] == []
