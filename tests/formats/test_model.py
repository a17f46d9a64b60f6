"""A model that any release exported must judge the same in this one."""

import pytest

from pamas import Label
from tests.formats.recordings import Site, assert_kept, events_from, judge, recording, releases_with


@pytest.fixture(params=releases_with("model"))
def recorded(request):
    return recording(request.param, "model")


@pytest.fixture
def site(recorded, tmp_path):
    (file := tmp_path / "model").write_bytes(recorded["file"])
    site = Site(tmp_path, recorded["config"])
    site.pamas("model", "import", file)
    return site


def test_it_gives_the_same_probabilities_and_votes(recorded):
    judged = judge(recorded["file"], recorded["config"], recorded["probes"])
    assert_kept(recorded["judged"], judged, 2e-4)


def test_it_does_so_after_being_exported_again(recorded, site):
    judged = judge(site.freeze().export(), recorded["config"], recorded["probes"])
    assert_kept(recorded["judged"], judged, 2e-4)


def test_it_keeps_its_auditors_memory_and_journal(recorded, site):
    [now], then = site.freeze().pamas("model", "show", "--json"), dict(recorded["summary"])
    # A later release may add auditors and dimensions, and log that it has.
    auditors = {each["auditor"]: each for each in now["auditors"]}
    for before in then.pop("auditors"):
        after = auditors[before["auditor"]]
        assert_kept(
            before, after | {"dimensions": after["dimensions"][: len(before["dimensions"])]}
        )
    earlier = {name: now[name][: len(then[name])] for name in ("changes", "coordinators")}
    assert_kept(then, now | earlier)


def test_learning_goes_on_from_it(recorded, site):
    posts = events_from(recorded["probes"][:20])
    labels = [Label(post.id, "truthful" if n % 4 else "deceptive") for n, post in enumerate(posts)]
    with site.engine() as engine:
        list(engine.run(posts + labels))
        engine.release()
    [summary] = site.pamas("model", "show", "--json")
    assert summary["labels"] == recorded["summary"]["labels"] + len(labels)
