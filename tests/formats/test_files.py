"""An index, a student or a screen that any release wrote must answer the same in this one."""

from pathlib import Path

import msgspec
import pytest

from tests.formats.internals import Index, LearnedScreen, Student, read_manifest
from tests.formats.recordings import (
    assert_kept,
    command,
    events_from,
    recording,
    releases_with,
    write_files,
)
from tests.support.feeds import write_lines

# Arithmetic on 8-bit weights differs a little between processors.
_COSINE_TOLERANCE, _LOG_ODDS_TOLERANCE = 0.01, 0.25


@pytest.fixture(params=releases_with("index"))
def index(request, tmp_path, monkeypatch):
    """The index names its encoder by a relative path."""
    recorded = recording(request.param, "index")
    write_files(tmp_path, recorded["files"])
    monkeypatch.chdir(tmp_path)
    return recorded


def test_an_index_holds_its_documents_and_scores_them_the_same(index):
    opened = Index(Path(index["index"]), index["encoder"])
    assert len(opened) == len(index["documents"])
    for document in index["documents"]:
        assert_kept(document, msgspec.to_builtins(opened.get(document["id"])))
    for query, scores in index["found"].items():
        found = {each.document.id: each._asdict() for each in opened.search(query)}
        assert found.keys() == scores.keys()
        assert_kept(scores, found, _COSINE_TOLERANCE)


def test_an_index_can_be_added_to_and_removed_from(index):
    encoder = index["encoder"]
    Path("pamas.toml").write_text(
        f'[review.evidence]\nindex_dir = "{index["index"]}"\n'
        f'embedder = "{encoder}"\nreranker = "{encoder}"\n'
    )
    added = write_lines(Path("new.jsonl"), [{"id": "new", "text": "The dam is closing."}])
    command("evidence", "add", added)
    command("evidence", "remove", "lemon")
    hits = command("evidence", "search", "dam", "--top", 20, "--json")
    expected = {each["id"] for each in index["documents"]} - {"lemon"} | {"new"}
    assert {each["document"] for each in hits} == expected


@pytest.mark.parametrize("release", releases_with("student"))
def test_a_student_keeps_its_record_and_its_answers(release, tmp_path):
    recorded = recording(release, "student")
    write_files(tmp_path, recorded["files"])
    folder = tmp_path / recorded["folder"]
    manifest = msgspec.to_builtins(read_manifest(folder))
    assert_kept(recorded["manifest"], manifest | {"format": recorded["manifest"]["format"]})
    answers = list(map(Student.load(folder, "post").log_odds, events_from(recorded["probes"])))
    assert_kept(recorded["log_odds"], answers, _LOG_ODDS_TOLERANCE)


@pytest.mark.parametrize("release", releases_with("screen"))
def test_a_screen_lets_the_same_posts_through(release):
    recorded = recording(release, "screen")
    answers = LearnedScreen.decode(recorded["file"]).judge(events_from(recorded["probes"]))
    assert answers.tolist() == recorded["is_worth_review"]
