import numpy as np
import pytest

from pamas import PamasError
from pamas.agents.hierarchy import Hierarchy
from pamas.agents.learning import Batch, learn
from pamas.agents.topology import Topology
from pamas.agents.versions import archive as archive_module
from pamas.agents.versions.archive import Archive
from pamas.agents.versions.codec import MODEL_FORMAT, export_model, import_model
from tests.support.features import features_of

SMALL = Topology.declared(
    {"one": ("rating", "length"), "two": ("gap", "links")}, {"a": ("one", "two")}
)


def versions(count):
    """Publish that many versions, some with other auditors; returns their files and the store."""
    archive, model, files, store = Archive(SMALL), Hierarchy(SMALL), {}, {}
    for version in range(1, count + 1):
        random = np.random.default_rng(version)
        features = features_of(20, rating=random.uniform(1, 5, 20), gap=random.uniform(1, 99, 20))
        learn(model, Batch(features, random.integers(2, size=20).astype(float), np.ones(20)))
        if version % 3 == 0:
            trial = {"trial": ("rating", "gap" if version % 2 else "links")} if version % 9 else {}
            model.rearrange(Topology(SMALL.auditors | trial, {"a": ("one", "two", *trial)}))
        model.version = version
        entries = archive.publish(model)
        archive.absorb(entries)
        store |= entries
        files[version] = export_model(model)
    return files, {key: value for key, value in store.items() if value is not None}


@pytest.mark.parametrize("step", [1, 4, -1])
def test_another_worker_rebuilds_every_version_exactly(step):
    files, store = versions(20)
    reader = Archive(SMALL)
    reader.absorb(store)
    for version in list(files)[::step]:
        assert export_model(reader.load(version)) == files[version]


def test_a_version_that_is_still_held_is_not_changed_by_loading_later_ones():
    files, store = versions(20)
    reader = Archive(SMALL)
    reader.absorb(store)
    held = {version: reader.load(version) for version in files}
    assert {version: export_model(model) for version, model in held.items()} == files


def test_old_versions_thin_out_but_some_remain_to_roll_back_to(monkeypatch):
    monkeypatch.setattr(archive_module, "_LONGEST_CHAIN", 2)
    files, store = versions(150)
    reader = Archive(SMALL, with_older=True)
    reader.absorb(store)
    kept = [header.version for header in reader.headers()]
    assert (kept[0], kept[-1], len(kept)) == (1, 150, 12 + 6)
    assert kept[1] - kept[0] > 5 * (kept[11] - kept[10])
    assert all(export_model(reader.working_copy(version)) == files[version] for version in kept)
    with pytest.raises(PamasError, match="no model version 2"):
        reader.working_copy(2)


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda data: data[:-10], "damaged or cut short"),
        (lambda data: b"\x80\x04a pickle", "not a model"),
        (lambda data: b"", "not a model"),
        (lambda data: data.replace(b"model %d" % MODEL_FORMAT, b"model 99"), "upgrade pamas"),
    ],
)
def test_a_wrong_model_file_is_refused(spoil, cause):
    with pytest.raises(PamasError, match=cause):
        import_model(spoil(export_model(Hierarchy(SMALL))))
