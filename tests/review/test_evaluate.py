import json

import pytest
import typer

from pamas.cli.evaluate import evaluate_review
from pamas.errors import PamasError
from pamas.settings import Settings
from tests.review.reviewing import options_for
from tests.support.chat_server import BAD_KEY, REFUSAL, TOKENS, answer
from tests.support.feeds import write_lines

# What the scripted model says of each post, and the truth.
CASES = [("aye", True)] * 3 + [("nay", True)] + [("nay", False)] * 5 + [("mum", False)]
ROWS = [
    {"id": f"p{n}", "text": f"{said} {n}", "label": "verifiable" if truth else "not_verifiable"}
    for n, (said, truth) in enumerate(CASES)
]


def as_told(request):
    return REFUSAL if "mum" in request.user else answer(request, "aye" in request.user)


@pytest.fixture
def run(server, tmp_path, capsys):
    server.script = as_told

    def run(
        rows=ROWS, train=(), method="debate", task="verifiable", limit=None, as_json=True, **own
    ):
        server.requests.clear()
        files = write_lines(tmp_path / "train", train), write_lines(tmp_path / "test", rows)
        settings = Settings(state_dir=tmp_path / "state", review=options_for(server.url, **own))
        evaluate_review(*files, settings, method, task, limit, as_json=as_json)
        out = capsys.readouterr().out
        return json.loads(out) if as_json else out

    return run


def test_the_figures_keep_abstentions_apart(run):
    figures = run()
    assert (figures["posts"], figures["abstentions"]) == (10, 1)
    assert (figures["accuracy"], figures["accuracy_of_all"]) == (8 / 9, 0.8)
    assert figures["macro_f1"] == pytest.approx((6 / 7 + 10 / 11) / 2)
    assert (figures["recall"], figures["tokens"]) == (0.75, 30 * TOKENS)
    assert figures["failures"] == {"refused": 1}
    assert "macro-F1 0.883" in " ".join(run(as_json=False).split())


def test_a_model_that_never_answers_has_no_accuracy(run):
    assert run(ROWS[-1:])["accuracy"] is None


def test_a_run_resumes_after_a_half_written_line_and_pays_only_for_the_rest(run, server, tmp_path):
    run(limit=5)
    [journal] = (tmp_path / "state/review-evaluations").iterdir()
    journal.write_bytes(journal.read_bytes()[:-9])
    resumed = run()
    assert len(server.requests) == 3 * 6
    assert run(key="another-key", timeout_seconds=99) == resumed
    assert server.requests == []


@pytest.mark.parametrize(
    "change", [{"agents": {}}, {"rounds": 1}, {"rows": [ROWS[0] | {"text": "edited"}]}]
)
def test_other_settings_or_texts_are_not_mixed_in(run, server, change):
    run(limit=1)
    run(limit=1, **change)
    assert len(server.requests) == 3


def test_an_outage_stops_the_run_and_is_not_remembered(run, server):
    server.script = lambda each: as_told(each) if "aye" in each.user else BAD_KEY
    with pytest.raises(PamasError, match=r"in a row failed \(unauthorised\)"):
        run()
    server.script = as_told
    assert run()["abstentions"] == 1
    assert len(server.requests) == 3 * 7


def test_labels_of_another_task_are_reported(run, capsys):
    with pytest.raises(typer.Exit):
        run([ROWS[0], ROWS[1] | {"label": "deceptive"}])
    assert 'test:2: expected a post labelled "verifiable"' in capsys.readouterr().err
    with pytest.raises(PamasError, match="no posts labelled"):
        run(task="checkworthy")


def test_the_hierarchy_sees_trains_labels_and_none_of_tests(run, server):
    def posts(prefix, author):
        same = {"author_id": author, "text": "nay", "label": "deceptive"}
        return [same | {"id": f"{prefix}{n}"} for n in range(3)]

    def labels_seen(test, **options):
        run(test, posts("train", "known"), "hierarchy", None, **options)
        prompts = [each.user for each in server.requests if each.model == "chief"]
        return ["earlier labels on this author" in prompt for prompt in prompts]

    assert labels_seen(posts("a", "known"), limit=1) == [True]
    assert labels_seen(posts("a", "known")) == [True] * 2
    assert labels_seen(posts("b", "stranger")) == [False] * 3
    with pytest.raises(PamasError, match="id of an earlier post"):
        labels_seen(posts("train", "known"))
