"""Teaches a hierarchy from the log of examples and the sample of the feed."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import cache
from itertools import cycle, islice

import numpy as np

from pamas.agents import learning
from pamas.agents.adaptation import adapt_if_due
from pamas.agents.hierarchy import Hierarchy
from pamas.engine.trainer import samples
from pamas.engine.trainer.feature_cache import FeatureCache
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


def train(
    model: Hierarchy,
    start: int,
    posts: int,
    log: TrainerState,
    transaction: Transaction,
    settings: Settings,
    known: FeatureCache,
) -> None:
    """Learn the examples from `start` on, less those that an import or a rollback set aside.

    The feed has brought so many `posts` in all.
    """
    how, start, few = settings.learning, max(start, log.oldest), log.oldest + _FEW_LABELS
    if is_from_scratch := start == log.oldest:
        log.coverage = Coverage()

    @cache
    def supply() -> tuple[Iterator[Sample], int]:
        wanted = max(_SAMPLES_A_LABEL * (log.logged - start), _FEWEST_SAMPLES)
        if wanted > samples.KEPT:
            some = samples.all_unlabelled(transaction)
        else:
            some = samples.latest_unlabelled(wanted, log, transaction)
        return cycle(some), min(len(some), _MOST_SAMPLES)

    for step in _steps(start, log):
        if examples := _read(step, model, transaction):
            is_known = examples[-1].posts and step.stop < log.logged
            reached = examples[-1].posts if is_known else posts * step.stop // log.logged
            deceptive = sum(each.deceptive for each in examples)
            log.coverage.add(reached, len(examples), deceptive)
            unlabelled: list[Sample] = []
            if log.coverage.unlabelled(1):
                source, most = supply()
                count = min(max(_SAMPLES_A_LABEL * len(examples), _FEWEST_SAMPLES), most)
                unlabelled = list(islice(source, count))
            learning.learn(model, _batch(examples, unlabelled, log, features_of), how.memory)
            # With few labels a useful auditor can look useless, and the gains mute one that is.
            if how.adapt and (step.stop > few or not unlabelled):
                adapt_if_due(model)
        if step.start < few <= step.stop < log.logged:
            _refit(model, step.stop, log, transaction, known)
    log.coverage.add(posts, 0, 0)
    # The posts that the last fit took for truthful were only waiting for their labels.
    is_refuted = start < log.logged and log.unlabelled_at_fit and not log.coverage.has_both_classes
    if is_fitted := _is_fit_due(log, is_from_scratch) or (is_refuted and not supply()[1]):
        _refit(model, log.logged, log, transaction, known)
    # A new fit moves every score. The sample, having been learned, scores lower than new posts
    # will, so it is judged again only where the scores so far are no guide at all.
    cut = model.decision_maker.cut
    is_lost = log.logged and (is_from_scratch or (is_fitted and not cut.is_calibrated))
    if is_lost and (latest := samples.latest(transaction)):
        cut.resurvey(model.judge(known.features_of(latest), settings.policy).log_odds)
    if is_fitted:
        cut.doubt_survey()
    if log.logged > few:
        known.clear()


def _is_fit_due(log: TrainerState, is_from_scratch: bool) -> bool:
    kept, new, coverage = log.logged - log.oldest, log.logged - log.logged_at_fit, log.coverage
    # The last fit knew too little of the feed, as when removals came before any other posts.
    used = log.unlabelled_at_fit
    has_outgrown = used < samples.KEPT and log.samples - log.samples_at_fit > used // 4
    if kept > _FEW_LABELS:
        return has_outgrown and not coverage.has_both_classes
    has_grown = new > 0 and new >= _REFIT_GAP * kept**2
    return kept > 0 and (is_from_scratch or has_grown or (has_outgrown and coverage.two_sided < 1))


def _refit(
    model: Hierarchy, stop: int, log: TrainerState, transaction: Transaction, known: FeatureCache
) -> None:
    needs_samples = log.coverage.unlabelled(1) > 0
    # Gains that have followed the labels one by one are better than held-out ones, unless
    # unlabelled posts had a part in them.
    with_gains = needs_samples or log.unlabelled_at_fit > 0
    some = samples.all_unlabelled(transaction) if needs_samples else []
    log.logged_at_fit, log.samples_at_fit, log.unlabelled_at_fit = stop, log.samples, len(some)
    numbers = range(max(log.oldest, stop - _FEW_LABELS - _LARGEST_STEP), stop)
    # The labels behind an imported model are not in the log, so it can only be added to.
    if not model.origin.base and (examples := _read(numbers, model, transaction)):
        learning.refit(model, _batch(examples, some, log, known.features_of), with_gains)


def _steps(start: int, log: TrainerState) -> Iterator[range]:
    """Small at first, while each one still changes much."""
    while start < log.logged:
        stop = min(start + min(_LARGEST_STEP, 25 + (start - log.oldest) // 10), log.logged)
        yield range(start, stop)
        start = stop


def _read(numbers: Iterable[int], model: Hierarchy, transaction: Transaction) -> list[Example]:
    set_aside = model.origin.set_aside
    wanted = [str(n) for n in numbers if not any(start <= n < stop for start, stop in set_aside)]
    return list(EXAMPLES.load(transaction, wanted).values())


def _batch(
    examples: Sequence[Example],
    unlabelled: Sequence[Sample],
    log: TrainerState,
    read: Callable[[Sequence[Example | Sample]], Features],
) -> learning.Batch:
    return learning.Batch(
        read([*examples, *unlabelled]),
        np.array([example.deceptive for example in examples], float),
        np.array([example.share for example in examples]),
        log.coverage.unlabelled(len(examples)),
        log.coverage.two_sided,
        [sample.shown for sample in unlabelled],
    )
