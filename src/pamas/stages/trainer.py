"""The one trainer: logs examples, learns from them, and releases versions of the model."""

from collections.abc import Sequence

from pamas.agents.archive import Models
from pamas.agents.hierarchy import Hierarchy
from pamas.settings import Settings
from pamas.stages.messages import EVERYWHERE, Lesson, Outbox, Release, Report, Stop, Switch
from pamas.stages.training import refit, train
from pamas.state.ledger import EXAMPLE_NUMBERS, EXAMPLES, TRAINER, Subjects, TrainerState
from pamas.state.profiles import Labels
from pamas.state.store import Draft

# A refit reads the whole log, so it waits until the log has grown by this share, or this long.
_REFIT_GROWTH = 0.1
_REFIT_SECONDS = 600
_SMALL_LOG = 200


class Trainer:
    """Versions are made only at a `Release`, so batch boundaries never change the model."""

    def __init__(self, settings: Settings, models: Models) -> None:
        self._settings = settings
        self._topology = settings.topology
        self._models = models
        self._model: Hierarchy | None = None

    def __call__(self, inbox: Sequence[Report | Release], draft: Draft, out: Outbox) -> None:
        state = TRAINER.get(draft, "") or TrainerState()
        for message in inbox:
            if isinstance(message, Report):
                self._log(message, state, draft)
            elif state.waiting or self._needs_refit(state, message.at):
                self._release(state, message.at, draft, out)
        TRAINER.put(draft, "", state)

    def is_due(self, draft: Draft, now: float) -> bool:
        """Whether a driver that has a clock should send a `Release` now."""
        state = TRAINER.get(draft, "") or TrainerState()
        learning = self._settings.learning
        overdue = state.waiting > 0 and now - state.waiting_since >= learning.seconds_per_version
        enough = state.waiting >= learning.labels_for_next_version(state.learned)
        return enough or overdue or self._needs_refit(state, now)

    def is_reshaped(self, draft: Draft) -> bool:
        """Whether the declared auditors differ from the stored model's, which calls for a refit."""
        return self._is_reshaped(TRAINER.get(draft, "") or TrainerState())

    def _is_reshaped(self, state: TrainerState) -> bool:
        return self._working_model(state).topology != self._topology

    def _log(self, report: Report, state: TrainerState, draft: Draft) -> None:
        if not state.waiting:
            state.waiting_since = report.at
        state.waiting += 1
        for subject in Subjects.__struct_fields__:
            if (key := getattr(report.subjects, subject)) is not None:
                lesson = state.lessons.setdefault(subject, {}).setdefault(key, Labels())
                lesson.deceptive += report.change.deceptive
                lesson.truthful += report.change.truthful

        if (replaced := EXAMPLE_NUMBERS.get(draft, report.post_id)) is not None:
            _forget(replaced, draft)
            if replaced < state.learned and state.stale_since is None:
                state.stale_since = report.at
        if report.example is not None:
            EXAMPLES.put(draft, str(state.logged), report.example)
            EXAMPLE_NUMBERS.put(draft, report.post_id, state.logged)
            state.logged += 1

    def _release(self, state: TrainerState, at: float, draft: Draft, out: Outbox) -> None:
        scale = self._settings.rating_scale
        oldest = max(state.oldest, state.logged - self._settings.learning.examples)
        if self._needs_refit(state, at):
            model = refit(self._topology, draft, range(oldest, state.logged), scale)
            state.stale_since, state.logged_at_refit = None, state.logged
            out.counts["model", "refitted"] += 1
        else:
            model = self._working_model(state)
            train(model, draft, range(state.learned, state.logged), state.oldest, scale)
        for number in range(state.oldest, oldest):
            _forget(number, draft)
        out.counts["example", "learned"] += state.logged - state.learned
        state.oldest, state.learned, state.waiting = oldest, state.logged, 0

        state.version = model.version = state.version + 1
        self._model = model
        out.model_entries |= self._models.publish(model)
        out.counts["model", "released"] += 1
        for subject, lessons in state.lessons.items():
            for key, change in lessons.items():
                # A domain can be on nearly every post, so each partition keeps its own copy.
                stop, to = (Stop.DECIDE, EVERYWHERE) if subject == "domain" else (subject, key)
                out.hops[Stop(stop)].append((to, Lesson(at, key, change)))
        state.lessons = {}
        out.hops[Stop.DECIDE].append((EVERYWHERE, Switch(at, model.version)))

    def _working_model(self, state: TrainerState) -> Hierarchy:
        if self._model is None or self._model.version != state.version:
            self._model = self._models.working_copy(state.version)
        return self._model

    def _needs_refit(self, state: TrainerState, now: float) -> bool:
        if self._is_reshaped(state):
            return True
        if state.stale_since is None:
            return False
        kept = state.logged - state.oldest
        grown = state.logged - state.logged_at_refit >= _REFIT_GROWTH * kept
        return kept <= _SMALL_LOG or grown or now - state.stale_since >= _REFIT_SECONDS


def _forget(number: int, draft: Draft) -> None:
    if (example := EXAMPLES.get(draft, str(number))) is not None:
        EXAMPLES.delete(draft, str(number))
        EXAMPLE_NUMBERS.delete(draft, example.post.id)
