"""What any release stored must open, whole, in this one."""

import lzma
from pathlib import Path

import msgspec
import pytest

from pamas import Delete, Label, Post, Replay
from pamas.agents.codec import MODEL_FORMAT, import_model
from pamas.stages.messages import Explain, Revoke
from pamas.state.store import Store
from pamas.state.table import STATE_FORMAT

HERE = Path(__file__).parent


def stored(name):
    return lzma.decompress((HERE / f"{name}.xz").read_bytes())


@pytest.mark.parametrize("number", range(1, STATE_FORMAT + 1))
def test_stored_state_goes_on_as_it_would_have(number, tmp_path):
    state = msgspec.msgpack.decode(stored(f"state-{number}"))
    store = Store.open(tmp_path)
    store.write(state["entries"])
    store.close()
    with Replay(state=tmp_path) as engine:
        verdicts = list(engine.run(msgspec.convert(state["posts"], list[Post])))
        assert [verdict["probability"] for verdict in verdicts] == pytest.approx(
            [verdict["probability"] for verdict in state["verdicts"]], abs=1e-4
        )
        assert engine.ask([Explain(0, "t", "review-2")])["post"]["text"] == "New"
        events = [Post("early"), Label("named", "deceptive"), Delete("7", by_alias=True)]
        events += [Label("review-3", "deceptive", "bot")]
        assert [v["cause"] for v in engine.run(events)] == ["post", "label", "label", "delete"]
        assert engine.ask([Revoke(0, "t", "queue", True)])["removed"] == 150


@pytest.mark.parametrize("number", range(1, MODEL_FORMAT + 1))
def test_an_exported_model_opens(number):
    model = import_model(stored(f"model-{number}"))
    assert model.journal.labels == 150
    assert model.decision_maker.cut.is_calibrated
    assert model.trust()["auditor"]["wording"] > 0.5
