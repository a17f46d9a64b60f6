import pytest

from pamas import Label, PamasError, Replay, Settings
from pamas.agents.versions.codec import encode_patch, export_model
from pamas.engine.messages import Revoke
from pamas.engine.trainer.model_imports import pieces_of
from tests.support.feeds import auc_on, flipped, labelled, posts_of, shop

ROWS = shop(2400)
GOOD, BAD, MORE, PROBE = ROWS[:600], ROWS[600:1800], ROWS[1800:2000], ROWS[2000:]


def learned(model):
    """A model's contents, apart from its number and origin."""
    same = type(model).__new__(type(model))
    vars(same).update(vars(model) | {"version": 0, "origin": type(model.origin)()})
    return encode_patch(same, None)


def teach(engine, rows, source=None):
    list(engine.run(labelled(rows, source=source)))
    engine.release()
    return engine.model


def test_a_rollback_restores_a_version_and_a_refit_does_not_bring_the_damage_back(tmp_path):
    with Replay(state=tmp_path) as engine:
        teach(engine, GOOD[:300])
        good = teach(engine, GOOD[300:], source="vendor")
        saved = export_model(engine.archive().working_copy(good.version))
        bad = teach(engine, flipped(BAD), source="vendor")
        engine.ask(pieces_of(saved, "t", is_rollback=True))
        assert engine.model.version == bad.version + 1
        assert learned(engine.model) == learned(good)

        assert teach(engine, MORE).journal.labels == len(GOOD) + len(MORE)
        engine.ask([Revoke(0, "t", "vendor", True)])
        assert engine.model.origin.cause == "refit"
        assert engine.model.journal.labels == 300 + len(MORE)
        assert auc_on(engine, PROBE) > 0.95


def test_an_imported_model_judges_at_once_and_outlives_a_refit(tmp_path, monkeypatch):
    monkeypatch.setattr("pamas.engine.trainer.model_imports.CHUNK_BYTES", 50_000)
    with Replay() as elsewhere:
        teach(elsewhere, GOOD)
        saved = elsewhere.export_model()
    with Replay(state=tmp_path) as engine:
        engine.import_model(saved)
        assert auc_on(engine, PROBE[:200]) > 0.95
        teach(engine, MORE[:20])
    with Replay(Settings(retention={"passed_days": 1e-6}), tmp_path) as engine:
        list(engine.run(Label(post.id, None) for post, _ in MORE[:20]))
        engine.release()
        assert (engine.model.origin.cause, engine.model.journal.labels) == ("refit", len(GOOD))
        assert auc_on(engine, PROBE[200:]) > 0.95


def test_a_model_with_other_declared_auditors_is_refused():
    with Replay(Settings(groups={"a": ("wording", "tempo")})) as elsewhere, Replay() as engine:
        with pytest.raises(PamasError, match="other auditors or groups"):
            engine.import_model(elsewhere.export_model())
        assert engine.model.version == 0


def test_a_frozen_model_keeps_its_labels_for_later(tmp_path):
    with Replay(Settings(learning={"frozen": True}), tmp_path) as engine:
        assert teach(engine, GOOD).version == 0
    with Replay(state=tmp_path) as engine:
        engine.release()
        assert engine.model.journal.labels == len(GOOD)


def test_a_model_frozen_for_longer_than_its_log_can_go_on(tmp_path):
    with Replay(Settings(learning={"frozen": True, "examples": 200}), tmp_path) as engine:
        teach(engine, GOOD)
    with Replay(state=tmp_path) as engine:
        engine.release()
        assert engine.model.journal.labels == 200


@pytest.mark.parametrize("revoke_first", [True, False])
def test_a_rollback_never_keeps_a_revoked_sources_labels(revoke_first):
    with Replay() as engine:
        untrained = engine.export_model()
        teach(engine, GOOD, source="vendor")
        rollback, revoke = (
            pieces_of(engine.export_model(), "a", True),
            [Revoke(0, "b", "vendor", True)],
        )
        engine.import_model(untrained)
        for commands in (revoke, rollback) if revoke_first else (rollback, revoke):
            engine.ask(commands)
        assert engine.model.journal.labels == 0


def test_the_log_of_examples_is_bounded():
    with Replay(Settings(learning={"examples": 100})) as engine:
        teach(engine, GOOD)
        list(engine.run([Label(GOOD[-1][0].id, None), *posts_of(MORE)]))
        engine.release()
        assert engine.model.journal.labels == 99
