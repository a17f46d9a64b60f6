"""A smaller state and model that 0.1.0 wrote, with default settings."""

import lzma

import msgspec
import pytest

from pamas import Delete, Label, Post, Replay, Settings
from tests.formats.internals import Revoke, import_model
from tests.formats.recordings import HERE, explain, write_state


def stored(name):
    return lzma.decompress((HERE / f"{name}.xz").read_bytes())


@pytest.fixture
def state(tmp_path):
    recorded = msgspec.msgpack.decode(stored("state-1"))
    write_state(tmp_path, recorded["entries"])
    return recorded


def test_stored_state_judges_as_it_would_have(state, tmp_path):
    posts = msgspec.convert(state["posts"], list[Post])
    with Replay(Settings(learning={"frozen": True}), tmp_path) as engine:
        labelled = {explain(engine, f"review-{n}")["post"]["text"] for n in range(150)}
        verdicts = list(engine.run(posts))
    fresh = {post.id for post in posts if post.text not in labelled}
    now, then = (
        {each["post_id"]: each["probability"] for each in some if each["post_id"] in fresh}
        for some in (verdicts, state["verdicts"])
    )
    assert len(then) > 30
    assert now == pytest.approx(then, abs=1e-4)


@pytest.mark.usefixtures("state")
def test_stored_state_goes_on(tmp_path):
    with Replay(state=tmp_path) as engine:
        assert explain(engine, "review-2")["post"]["text"] == "New"
        events = [Post("early"), Label("named", "deceptive"), Delete("7", by_alias=True)]
        events += [Label("review-3", "deceptive", "bot")]
        assert [v["cause"] for v in engine.run(events)] == ["post", "label", "label", "delete"]
        assert engine.ask([Revoke(0, "t", "queue", True)])["removed"] == 150


def test_an_exported_model_opens():
    model = import_model(stored("model-1"))
    assert model.journal.labels == 150
    assert model.decision_maker.cut.is_calibrated
    assert model.trust()["auditor"]["wording"] > 0.5
