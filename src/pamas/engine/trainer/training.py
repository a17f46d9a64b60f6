"""Teaches a hierarchy from the log of examples and the sample of the feed."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import cycle, islice

import numpy as np

from pamas.agents import learning
from pamas.agents.adaptation import adapt_if_due
from pamas.agents.hierarchy import Hierarchy
from pamas.engine.trainer.feature_cache import FeatureCache
from pamas.engine.trainer.samples import KEPT, Samples
from pamas.settings import Settings
from pamas.state.examples import EXAMPLES, Coverage, Example, Sample, TrainerState, features_of
from pamas.state.features.matrix import Features
from pamas.state.store import Transaction

_LARGEST_STEP = 500
# A step takes so many unlabelled posts for each label, within these bounds.
_SAMPLES_A_LABEL, _FEWEST_SAMPLES, _MOST_SAMPLES = 4, 30, 250
# Up to so many labels, the model is fitted anew now and then. That gains less, and costs more,
# as they mount up, so the gaps grow with the square of their number.
_FEW_LABELS, _REFIT_GAP = 2500, 1 / 4000


@dataclass
class Training:
    """The making of one version."""

    model: Hierarchy
    log: TrainerState
    transaction: Transaction
    samples: Samples
    known: FeatureCache

    def run(self, start: int, posts: int, settings: Settings) -> None:
        """Learn the examples from `start` on, less those that an import or a rollback set aside.

        The feed has brought so many `posts` in all.
        """
        model, log, how = self.model, self.log, settings.learning
        start, few = max(start, log.oldest), log.oldest + _FEW_LABELS
        if is_from_scratch := start == log.oldest:
            log.coverage = Coverage()

        @cache
        def supply() -> tuple[Iterator[Sample], int]:
            some = self.samples.unlabelled(_samples_for(log.logged - start))
            return cycle(some), min(len(some), _MOST_SAMPLES)

        for step in _steps(start, log):
            if examples := self._read(step):
                is_known = examples[-1].posts and step.stop < log.logged
                reached = examples[-1].posts if is_known else posts * step.stop // log.logged
                log.coverage.add(reached, len(examples), sum(each.deceptive for each in examples))
                source, most = supply() if log.coverage.unlabelled(1) else ((), 0)
                some = list(islice(source, min(_samples_for(len(examples)), most)))
                batch = self._batch(features_of([*examples, *some]), examples, some)
                learning.learn(model, batch, how.memory)
                # With few labels a useful auditor can look useless, and the gains mute one that is.
                if how.adapt and (step.stop > few or not some):
                    adapt_if_due(model)
            if step.start < few <= step.stop < log.logged:
                self._refit(step.stop)
        log.coverage.add(posts, 0, 0)
        # The posts that the last fit took for truthful were only waiting for their labels.
        has_new, is_one_sided = start < log.logged, not log.coverage.has_both_classes
        is_refuted = has_new and log.unlabelled_at_fit and is_one_sided
        if is_fitted := _is_fit_due(log, is_from_scratch) or (is_refuted and not supply()[1]):
            self._refit(log.logged)
        # A new fit moves every score. The sample, having been learned, scores lower than new posts
        # will, so it is judged again only where the scores so far are no guide at all.
        cut = model.decision_maker.cut
        is_lost = log.logged and (is_from_scratch or (is_fitted and not cut.is_calibrated))
        if is_lost and (latest := self.samples.latest()):
            cut.resurvey(model.judge(self.known.features_of(latest), settings.policy).log_odds)
        if is_fitted:
            cut.doubt_survey()
        if log.logged > few:
            self.known.clear()

    def _refit(self, stop: int) -> None:
        log, needs_samples = self.log, self.log.coverage.unlabelled(1) > 0
        # Gains that have followed the labels one by one are better than held-out ones, unless
        # unlabelled posts had a part in them.
        with_gains = needs_samples or log.unlabelled_at_fit > 0
        some = self.samples.unlabelled() if needs_samples else []
        log.logged_at_fit, log.samples_at_fit, log.unlabelled_at_fit = stop, log.samples, len(some)
        numbers = range(max(log.oldest, stop - _FEW_LABELS - _LARGEST_STEP), stop)
        # The labels behind an imported model are not in the log, so it can only be added to.
        if not self.model.origin.base and (examples := self._read(numbers)):
            batch = self._batch(self.known.features_of([*examples, *some]), examples, some)
            learning.refit(self.model, batch, with_gains)

    def _read(self, numbers: range) -> list[Example]:
        aside = self.model.origin.set_aside
        wanted = [n for n in numbers if not (aside and any(a <= n < b for a, b in aside))]
        return list(EXAMPLES.load(self.transaction, map(str, wanted)).values())

    def _batch(
        self, features: Features, examples: Sequence[Example], unlabelled: Sequence[Sample]
    ) -> learning.Batch:
        return learning.Batch(
            features,
            np.array([example.deceptive for example in examples], float),
            np.array([example.share for example in examples], float),
            self.log.coverage.unlabelled(len(examples)),
            self.log.coverage.two_sided,
            [sample.shown for sample in unlabelled],
        )


def _samples_for(labels: int) -> int:
    return max(_SAMPLES_A_LABEL * labels, _FEWEST_SAMPLES)


def _is_fit_due(log: TrainerState, is_from_scratch: bool) -> bool:
    kept, new, coverage = log.logged - log.oldest, log.logged - log.logged_at_fit, log.coverage
    # The last fit knew too little of the feed, as when removals came before any other posts.
    used = log.unlabelled_at_fit
    has_outgrown = used < KEPT and log.samples - log.samples_at_fit > used // 4
    if kept > _FEW_LABELS:
        return has_outgrown and not coverage.has_both_classes
    has_grown = new > 0 and new >= _REFIT_GAP * kept**2
    return kept > 0 and (is_from_scratch or has_grown or (has_outgrown and coverage.two_sided < 1))


def _steps(start: int, log: TrainerState) -> Iterator[range]:
    """Small at first, while each one still changes much."""
    while start < log.logged:
        stop = min(start + min(_LARGEST_STEP, 25 + (start - log.oldest) // 10), log.logged)
        yield range(start, stop)
        start = stop
