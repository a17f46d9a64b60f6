"""The one trainer: logs examples, learns from them, and releases versions of the model."""

from collections.abc import Sequence
from itertools import groupby
from math import inf

from msgspec.structs import replace

from pamas.agents.cut import FEWEST_POSTS
from pamas.agents.hierarchy import Hierarchy
from pamas.agents.learning import centre_priors
from pamas.agents.versions.archive import Models
from pamas.agents.versions.migration import is_as_declared
from pamas.engine.campaigns.tables import CAMPAIGN_KEY
from pamas.engine.intake import admit
from pamas.engine.messages import (
    EVERYWHERE,
    Erased,
    FeedSample,
    Forget,
    ForTrainer,
    LabelsChanged,
    ListSources,
    MakeVersion,
    ModelPiece,
    Outbox,
    ReviewLabelled,
    Revoke,
    RevokeSource,
    Stage,
    UseVersion,
)
from pamas.engine.trainer import labellers, model_imports
from pamas.engine.trainer.example_log import ExampleLog
from pamas.engine.trainer.feature_cache import FeatureCache
from pamas.engine.trainer.samples import Samples
from pamas.engine.trainer.track_record import TrackRecords
from pamas.engine.trainer.training import Training
from pamas.errors import PamasError, suggestion
from pamas.records import Erase
from pamas.settings import Settings
from pamas.state.examples import LABELLERS, TRAINER, TrainerState
from pamas.state.store import Transaction

# A refit reads the whole log, so it waits until this share of the log has changed, or for a second
# for each so many examples.
_REFIT_SHARE = 0.1
_REFIT_EXAMPLES_PER_SECOND = 200
_KEPT_BY_IMPORT = "The model descends from an import, which keeps all that it had learned by then."
# Messages that are taken a run at a time.
_RUNS: dict[type, str] = {LabelsChanged: "feed", FeedSample: "feed", Erased: "erasures"}


class _Batch:
    """What the trainer keeps, as one batch sees it."""

    def __init__(self, settings: Settings, transaction: Transaction, out: Outbox) -> None:
        self.state, self.transaction, self.out = _state(transaction), transaction, out
        self.log = ExampleLog(settings, self.state, transaction, out)
        self.samples = Samples(self.state, transaction, settings.retention.passed_days)
        self.reviewers = TrackRecords(self.state, transaction, out)


class Trainer:
    """Versions are made only when a message asks, so batch boundaries never change the model."""

    def __init__(self, settings: Settings, models: Models) -> None:
        self._settings = settings
        self._learning = settings.learning
        self._declared = settings.topology
        self._models = models
        self._model: Hierarchy | None = None
        self._features = FeatureCache()

    def __call__(self, inbox: Sequence[ForTrainer], transaction: Transaction, out: Outbox) -> None:
        batch = _Batch(self._settings, transaction, out)
        for _, run in groupby(inbox, lambda message: _RUNS.get(type(message))):
            messages = list(run)
            if erased := [message for message in messages if isinstance(message, Erased)]:
                self._features.clear()
                batch.samples.remove_authors({each.author for each in erased}, erased[0].at)
            if reports := [message for message in messages if isinstance(message, LabelsChanged)]:
                batch.log.take(reports)
            for message in messages:
                self._take(message, batch)
        TRAINER.put(transaction, "", batch.state)

    def is_due(self, transaction: Transaction, now: float) -> bool:
        """Whether a driver that has a clock should send a `MakeVersion` now."""
        state, learning = _state(transaction), self._learning
        has_lasted = now - state.released_at >= learning.seconds_per_version
        if state.regraded and has_lasted:
            return True
        if learning.frozen:
            return state.logged - state.oldest > learning.examples
        waiting, surveyed = state.logged - state.learned, sum(state.tally.values())
        patience = learning.seconds_for_next_version(state.learned)
        seen = self._working_model(state).decision_maker.cut.posts_seen
        return (
            waiting >= learning.labels_for_next_version(state.learned)
            or (waiting > 0 and now - state.waiting_since >= patience)
            or (surveyed >= FEWEST_POSTS and (surveyed >= seen or has_lasted))
            or self._needs_refit(state, now)
        )

    def is_outdated(self, transaction: Transaction) -> bool:
        """Whether new settings or an upgrade call for a refit before the next post."""
        return self._is_outdated(_state(transaction)) and not self._learning.frozen

    def _is_outdated(self, state: TrainerState) -> bool:
        is_reshaped = not is_as_declared(self._working_model(state), self._declared)
        return is_reshaped or state.coverage.is_of_format_1

    def _take(self, message: ForTrainer, batch: _Batch) -> None:
        match message:
            case FeedSample() if not self._learning.frozen:
                batch.samples.gather(message)
            case ReviewLabelled():
                batch.reviewers.grade(message, self._working_model(batch.state))
            case MakeVersion():
                if message.urgent:
                    batch.state.stale_since = -inf
                self._release(message.at, batch)
                batch.log.trim(message.at)
            case Erased():
                batch.log.remove_author(message.author, message.at)
                batch.reviewers.remove_author(message.author)
                batch.out.for_reviewers.append((EVERYWHERE, message))
            case Forget():
                for author in message.authors:
                    admit(Erase(author), message.at, message.at, message.at, batch.out)
                batch.out.replies[message.token] = {}
            case ListSources():
                known = labellers.load(batch.transaction)
                batch.out.replies[message.token] = labellers.describe(known, message.at)
            case Revoke():
                self._revoke(message, batch)
            case ModelPiece():
                self._import(message, batch)

    def _release(self, at: float, batch: _Batch) -> None:
        batch.reviewers.publish(at)
        state, refit = batch.state, self._needs_refit(batch.state, at)
        has_labels = state.logged > state.learned
        has_posts = sum(state.tally.values()) >= FEWEST_POSTS
        if self._learning.frozen or not (refit or has_labels or has_posts):
            return
        model, posts = self._working_model(state), state.posts
        batch.samples.take_in(model)
        if refit:
            model = self._starting_point(model, batch.transaction)
            state.stale, state.logged_at_refit = 0, state.logged
            batch.out.counts["model", "refitted"] += 1
        training = Training(model, state, batch.transaction, batch.samples, self._features)
        training.run(state.oldest if refit else state.learned, posts, self._settings)
        batch.out.counts["example", "learned"] += state.logged - state.learned
        cause = "refit" if refit else "labels" if has_labels else "survey"
        model.origin = replace(model.origin, cause=cause, revocations=state.revocations)
        self._publish(model, state, at, batch.out)

    def _starting_point(self, current: Hierarchy, transaction: Transaction) -> Hierarchy:
        """A model that knows the feed as `current` does, but none of the log's examples."""
        base = current.origin.base
        model = model_imports.read(base, transaction) if base else Hierarchy(self._declared)
        if not is_as_declared(model, self._declared):
            model.declared = self._declared
            model.rearrange(self._declared)
        model.origin, model.norms = current.origin, current.norms
        model.decision_maker.cut.inherit_survey(current.decision_maker.cut)
        centre_priors(model)
        return model

    def _publish(self, model: Hierarchy, state: TrainerState, at: float, out: Outbox) -> None:
        state.learned, state.released_at = state.logged, at
        state.version = model.version = state.version + 1
        model.origin = replace(model.origin, made_at=at, examples=state.logged)
        self._model = model
        out.model_entries |= self._models.publish(model)
        out.counts["model", "released"] += 1
        out.hops[Stage.DECIDE].append((EVERYWHERE, UseVersion(at, model.version)))

    def _revoke(self, request: Revoke, batch: _Batch) -> None:
        state, out, known = batch.state, batch.out, labellers.load(batch.transaction)
        was_seen, hint = request.source in known.sources, suggestion(request.source, known.sources)
        record = labellers.record_of(known, request.source, request.at)
        if request.revoked:
            record.revoked, record.learned, record.seniority = True, 0, 0
        elif record.revoked or not was_seen:
            del known.sources[request.source]
        LABELLERS.put(batch.transaction, "", known)
        removed = batch.log.remove_source(request.source, request.at) if request.revoked else 0
        if request.revoked:
            batch.reviewers.remove_source(request.source, request.at)
        if removed:
            state.revocations += 1
            self._release(request.at, batch)
        ban = RevokeSource(request.at, request.source, request.revoked)
        out.hops[Stage.DECIDE].append((EVERYWHERE, ban))
        out.hops[Stage.CAMPAIGN].append((CAMPAIGN_KEY, ban))
        warnings = {
            f'No label from "{request.source}" was known.{hint}': not was_seen,
            "The model in use keeps them until learning.frozen is unset.": self._learning.frozen,
            _KEPT_BY_IMPORT: self._working_model(state).origin.base is not None,
        }
        out.replies[request.token] = {
            "removed": removed,
            "model_version": state.version,
            "warnings": [warning for warning, applies in warnings.items() if applies],
        }

    def _import(self, piece: ModelPiece, batch: _Batch) -> None:
        state, out, current = batch.state, batch.out, self._working_model(batch.state)
        try:
            model = model_imports.receive(piece, current, self._declared, state, batch.transaction)
        except PamasError as error:
            out.replies[piece.token] = {"error": str(error)}
            return
        if model is not None:
            state.stale, state.logged_at_refit = 0, state.logged
            self._publish(model, state, piece.at, out)
            reply = out.replies[piece.token] = {"model_version": model.version}
            # A rollback must not bring back the labels of a source that was revoked since.
            if model.origin.revocations != state.revocations:
                self._release(piece.at, batch)
                reply["refitted_as"] = state.version

    def _working_model(self, state: TrainerState) -> Hierarchy:
        if self._model is None or self._model.version != state.version:
            self._model = self._models.working_copy(state.version)
        return self._model

    def _needs_refit(self, state: TrainerState, now: float) -> bool:
        model = self._working_model(state)
        if self._is_outdated(state) or model.origin.revocations != state.revocations:
            return True
        kept = state.logged - state.oldest
        changed = state.logged - state.logged_at_refit + state.stale
        waited = now - state.stale_since >= kept / _REFIT_EXAMPLES_PER_SECOND - 1
        return state.stale > 0 and (waited or changed >= _REFIT_SHARE * kept)


def _state(transaction: Transaction) -> TrainerState:
    return TRAINER.get(transaction, "") or TrainerState()
