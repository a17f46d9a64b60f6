from pathlib import Path

import pytest

from tests.support.feeds import write_lines

STATE = "--state", "kept"


def test_a_trained_model_file_scores_a_new_feed(pamas):
    assert "600 labels, is in model.pamas" in pamas("train", "train.jsonl").err
    verdicts = pamas("score", "test.jsonl", "--model", "model.pamas").records
    verdicts = [verdict for verdict in verdicts if not verdict["revision"]]
    truth = ['"deceptive"' in line for line in Path("test.jsonl").read_text().splitlines()]
    right = [(v["action"] == "flag") == lies for v, lies in zip(verdicts, truth, strict=True)]
    assert sum(right) > 0.95 * len(right)
    assert verdicts[0]["calibrated"]
    assert "model.pamas exists" in pamas("train", "train.jsonl").err


def test_train_refuses_removals_with_nothing_beside_them(pamas):
    rows = [{"id": f"p{n}", "text": f"Win {n} now", "label": "deceptive"} for n in range(250)]
    assert (
        "add a file of ordinary posts" in pamas("train", write_lines(Path("bad.jsonl"), rows)).err
    )
    assert not Path("model.pamas").exists()
    plain = write_lines(Path("plain.jsonl"), [{"id": f"q{n}", "text": "Hi"} for n in range(500)])
    assert "250 labels" in pamas("train", "bad.jsonl", plain).err


def test_train_takes_label_events_too_and_refuses_a_file_with_no_labels(pamas):
    Path("events.jsonl").write_text(pamas("demo", "--feed", "--posts", 300).out)
    assert "200 labels" in pamas("train", "events.jsonl", *STATE).err
    result = pamas("train", write_lines(Path("bare.jsonl"), [{"id": "p"}]))
    assert (result.status, "no labels" in result.err, Path("model.pamas").exists()) == (
        2,
        True,
        False,
    )


def test_in_training_a_label_event_corrects_a_posts_own_label(pamas):
    events = [{"id": "a", "label": "deceptive"}, {"post_id": "a", "label": "truthful"}]
    pamas("train", write_lines(Path("past.jsonl"), events), *STATE)
    assert pamas("explain", "a", "--json", *STATE).records[0]["label"] == "truthful"


def test_list_show_rollback_export_and_import(pamas):
    def shown(*arguments):
        return pamas("model", "show", "--json", *arguments).records[0]

    pamas("train", "train.jsonl", *STATE)
    [versions] = pamas("model", "list", "--json", *STATE).records
    earlier, latest = versions[-4], versions[-1]
    assert earlier["labels"] < latest["labels"] == shown(*STATE)["labels"] == 600
    assert "wording" in pamas("model", "show", *STATE).out

    pamas("model", "rollback", earlier["version"], *STATE)
    assert shown(*STATE)["auditors"] == shown(earlier["version"], *STATE)["auditors"]
    assert pamas("score", "test.jsonl", *STATE).records[0]["model_version"] == latest["version"] + 1

    pamas("model", "export", "saved.pamas", "--version", latest["version"], *STATE)
    pamas("model", "import", "saved.pamas", "--state", "fresh")
    assert shown("--state", "fresh")["auditors"] == shown(latest["version"], *STATE)["auditors"]


def test_explain_shows_features_votes_revisions_and_labels(pamas):
    events = [
        {"id": "p", "author_id": "a", "rating": 5, "text": "\x1b[31m[bold]Great"},
        {"post_id": "p", "label": "deceptive", "source": "queue"},
    ]
    first, _ = pamas("score", write_lines(Path("feed.jsonl"), events), *STATE).records
    [post_report] = pamas("explain", "p", "--json", *STATE).records
    assert (post_report["features"]["rating"], post_report["label"]) == (5, "deceptive")
    assert post_report["votes"]["reputation"] == pytest.approx(0.3)
    assert post_report["revisions"][0]["probability"] == first["probability"]
    assert post_report["revisions"][1] == {
        "revision": 1,
        "action": "flag",
        "cause": "label",
        "probability": 1,
        "label": "deceptive",
        "source": "queue",
    }
    assert r"\x1b[31m[bold]Great" in pamas("explain", "p", *STATE).out

    assert "queue" in pamas("labels", "sources", *STATE).out
    assert 'Closest match: "queue"' in pamas("labels", "revoke", "qeue", *STATE).err
    assert [v["action"] for v in pamas("labels", "revoke", "queue", *STATE).records] == ["retract"]


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (("explain", "nobody", *STATE), "has not been judged"),
        (("model", "rollback", 999, *STATE), "no model version 999"),
        (("model", "import", "test.jsonl", *STATE), "not a model"),
        (("model", "export", "missing/m.pamas", *STATE), "cannot write"),
        (("model", "list", "--state", "misspelt"), "is not a folder that"),
    ],
)
def test_mistakes_get_one_line(pamas, arguments, cause):
    pamas("score", write_lines(Path("feed.jsonl"), [{"id": "p"}]), *STATE)
    result = pamas(*arguments)
    assert (result.status, result.err.count("\n"), cause in result.err) == (2, 1, True)
    assert not Path("misspelt").exists()
