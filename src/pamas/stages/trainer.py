"""The one trainer: logs examples, learns from them, and releases versions of the model."""

from collections.abc import Sequence

from pamas.agents.archive import Models
from pamas.agents.hierarchy import Hierarchy
from pamas.settings import Settings
from pamas.stages.messages import EVERYWHERE, Outbox, Release, Report, Stop, Switch
from pamas.stages.training import refit, train
from pamas.state.ledger import EXAMPLES, TRAINER, TrainerState
from pamas.state.store import Draft

# A refit reads the whole log, so it waits until this share of the log has changed, or this long.
_REFIT_SHARE = 0.1
_REFIT_SECONDS = 600
_SMALL_LOG = 200


class Trainer:
    """Versions are made only at a `Release`, so batch boundaries never change the model."""

    def __init__(self, settings: Settings, models: Models) -> None:
        self._learning = settings.learning
        self._topology = settings.topology
        self._models = models
        self._model: Hierarchy | None = None

    def __call__(self, inbox: Sequence[Report | Release], draft: Draft, out: Outbox) -> None:
        state = _state(draft)
        for message in inbox:
            if isinstance(message, Report):
                _log(message, state, draft)
            elif state.logged > state.learned or self._needs_refit(state, message.at):
                self._release(state, message.at, draft, out)
        TRAINER.put(draft, "", state)

    def is_due(self, draft: Draft, now: float) -> bool:
        """Whether a driver that has a clock should send a `Release` now."""
        state = _state(draft)
        waiting = state.logged - state.learned
        overdue = waiting > 0 and now - state.waiting_since >= self._learning.seconds_per_version
        enough = waiting >= self._learning.labels_for_next_version(state.learned)
        return enough or overdue or self._needs_refit(state, now)

    def is_reshaped(self, draft: Draft) -> bool:
        """Whether the declared auditors differ from the stored model's, which calls for a refit."""
        return self._working_model(_state(draft)).topology != self._topology

    def _release(self, state: TrainerState, at: float, draft: Draft, out: Outbox) -> None:
        if self._needs_refit(state, at):
            self._trim(state, draft)
            model = refit(self._topology, draft, state)
            state.superseded, state.logged_at_refit = {}, state.logged
            out.counts["model", "refitted"] += 1
        else:
            model = self._working_model(state)
            train(model, draft, state)
            self._trim(state, draft)
        out.counts["example", "learned"] += state.logged - state.learned
        state.learned = state.logged
        state.version = model.version = state.version + 1
        self._model = model
        out.model_entries |= self._models.publish(model)
        out.counts["model", "released"] += 1
        out.hops[Stop.DECIDE].append((EVERYWHERE, Switch(at, model.version)))

    def _trim(self, state: TrainerState, draft: Draft) -> None:
        while state.logged - state.oldest > self._learning.examples:
            EXAMPLES.delete(draft, str(state.oldest))
            state.oldest += 1

    def _working_model(self, state: TrainerState) -> Hierarchy:
        if self._model is None or self._model.version != state.version:
            self._model = self._models.working_copy(state.version)
        return self._model

    def _needs_refit(self, state: TrainerState, now: float) -> bool:
        if self._working_model(state).topology != self._topology:
            return True
        kept = state.logged - state.oldest
        changed = state.logged - state.logged_at_refit + len(state.superseded)
        return bool(state.superseded) and (
            kept <= _SMALL_LOG
            or changed >= _REFIT_SHARE * kept
            or now - state.superseded_since >= _REFIT_SECONDS
        )


def _state(draft: Draft) -> TrainerState:
    return TRAINER.get(draft, "") or TrainerState()


def _log(report: Report, state: TrainerState, draft: Draft) -> None:
    if report.supersedes is not None:
        if not state.superseded:
            state.superseded_since = report.at
        state.superseded[report.supersedes] = state.logged
    if report.example is not None:
        if state.logged == state.learned:
            state.waiting_since = report.at
        EXAMPLES.put(draft, str(state.logged), report.example)
        state.logged += 1
