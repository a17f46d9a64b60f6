"""Real training and real export, on a tiny model."""

import shutil
import sys
from pathlib import Path

import orjson
import pytest
from msgspec.structs import replace

from pamas import Post, Replay, Settings
from pamas.errors import PamasError
from pamas.feeds.delayed_labels import with_delayed_labels
from pamas.review.distillation.examples import Archived, Review, split
from pamas.review.distillation.run import distill, install, score, workshop
from pamas.review.student import MANIFEST, Student, read_manifest
from tests.review.student import tiny
from tests.support.feeds import write_lines


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir() if path.is_file()}


def test_a_winner_is_promoted_with_the_figures_of_the_model_that_is_served(trained):
    (manifest, is_promoted, folder), said = trained
    assert is_promoted
    assert read_manifest(folder) == manifest
    assert [bout.rival for bout in manifest.bouts] == ["the commoner class", "the fast path"]
    assert any(line.startswith("Step 200 of 200") for line in said)
    student, held_back = Student.load(folder, "post"), split(tiny.labelled(500), "post").held_back
    answers = [student.chance(each.post) > 0.5 for each in held_back]
    found = score([each.deceptive for each in held_back], answers)
    assert found == manifest.held_back["int8"] == manifest.bouts[0].ours
    assert (manifest.precision, manifest.examples.held_back) == ("int8", len(held_back))
    assert found.accuracy > 0.95


def test_pseudo_labels_are_recorded_as_model_labelled_and_no_text_is_kept(trained):
    manifest, _, folder = trained[0]
    record = (folder / manifest.files[2]).read_bytes()
    origins = [orjson.loads(line)["origin"] for line in record.splitlines()]
    assert 150 < origins.count("model-labelled") == manifest.examples.model_labelled < 200
    assert origins.count("human-labelled") == manifest.examples.human_labelled
    assert b"miracle" not in record + manifest.encode()


def test_a_loser_is_kept_aside_and_the_incumbent_is_untouched(trained, recipe, pamas):
    out = Path(shutil.copytree(trained[0].folder, "out"))
    before = contents(out)
    with Replay(Settings(), Path("state")) as engine:
        rows = [(post, tiny.word(deceptive)) for post, deceptive in tiny.rows(500)]
        list(engine.run(with_delayed_labels(rows, 20)))
    hardly = "--model", recipe.model, "--epochs", 1, "--min-steps", 1, "--rate", 1e-9
    result = pamas("distill", "--state", "state", "--out", out, *hardly)
    assert result.status == 3
    assert f"student {trained[0].manifest.name}. It is kept aside" in result.err
    assert contents(out) == before
    assert Student.load(out / "candidate", "post").name != Student.load(out, "post").name


def test_the_paper_form_decides_from_the_justification_where_the_panel_could_not(recipe, tmp_path):
    archive = []
    for number, (post, deceptive) in enumerate(tiny.rows(600, with_cues=False)):
        decision = None if number % 2 else deceptive
        review = Review("evidence/x/m", decision, "refuted" if deceptive else "confirmed", "photo")
        archive.append(Archived(post, deceptive, review))
    manifest, is_promoted, _ = distill(archive, tmp_path, replace(recipe, form="paper"), "cpu", id)
    assert is_promoted
    assert manifest.bouts[-1].rival == "the reviews"
    assert 0.7 < manifest.bouts[-1].theirs.accuracy < 0.9
    student, post = Student.load(tmp_path, "paper"), Post("p", text="w1 w2 w3 w4 w5")
    assert student.chance(post, "photo", "refuted") > 0.9
    assert student.chance(post, "photo", "confirmed") < 0.1


def test_a_promotion_that_is_cut_short_leaves_the_incumbent(trained, tmp_path):
    old, _, folder = trained[0]
    out = shutil.copytree(folder, tmp_path / "out")
    new = replace(old, weights="0" * 32)
    parts = dict.fromkeys(new.files, b"")
    (blocked := out / f"{MANIFEST}.new").mkdir()
    with pytest.raises(PamasError, match="cannot write"), workshop(out):
        install(out, new, parts)
    assert Student.load(out, "post").name == old.name
    blocked.rmdir()
    install(out, new, parts)
    assert set(contents(out)) == {MANIFEST, ".lock", *new.files}


def test_two_runs_cannot_share_a_folder(recipe, tmp_path):
    with workshop(tmp_path), pytest.raises(PamasError, match="another `pamas distill`"):
        distill(tiny.labelled(500), tmp_path, recipe, "cpu", id)


@pytest.mark.parametrize(
    ("posts", "options", "cause"),
    [
        (100, [], "too few human labels"),
        (500, ["--form", "paper"], "that have a review's justification"),
        (500, ["--device", "abacus"], 'cannot train on the device "abacus"'),
        (500, ["--model", "./train.jsonl"], 'cannot load the model "./train.jsonl"'),
        (500, ["--state", "."], "not both"),
        (500, ["--rate", "nan"], "between 0 and 1"),
    ],
)
def test_refusals_come_before_any_training(pamas, recipe, posts, options, cause):
    feed = write_lines(Path("feed.jsonl"), tiny.lines(posts))
    result = pamas("distill", feed, "--out", "out", "--model", recipe.model, *options)
    assert result.status == 2
    assert cause in result.err
    assert "Training" not in result.err


def test_a_missing_extra_is_named(pamas, monkeypatch):
    monkeypatch.setitem(sys.modules, "torch", None)
    result = pamas("distill", "train.jsonl", "--out", "out")
    assert (result.status, result.err) == (
        2,
        "pamas: distilling needs torch: in the checkout, pip install '.[distill]'\n",
    )
