"""How labels, and the unlabelled posts around them, change a hierarchy."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from pamas.agents.calibration import BaseRate
from pamas.agents.decision_maker import FIRST_SEAT, situations
from pamas.agents.hierarchy import Hierarchy, Policy
from pamas.agents.priors import prior_curves
from pamas.agents.scorecard import Scorecard, Targets, usual_knots
from pamas.state.compiled import Floats, Ints
from pamas.state.features.matrix import Features, Inputs

# What an unlabelled post counts for in a scorecard; and a cleared one, which was shown for looking
# deceptive and so has more to teach.
_UNLABELLED_WEIGHT, _CLEARED_WEIGHT = 0.5, 3.0
# This share of the unlabelled posts, the likeliest to be deceptive, hardly counts.
_SUSPECT_SHARE, _SUSPECT_WEIGHT = 0.02, 0.05
# Nor do posts whose words are this like those of one of the latest deceptive posts.
_ALIKE, _SAME, _REMOVALS_COMPARED = 0.4, 0.9, 200
# Without truthful labels, the correction fades over about so many.
_FADING_LABELS = 20
# So many deceptive labels halve the priors.
_PRIOR_LABELS = 5

# A scorecard, after its place among all; the rows that it can see; and its inputs for them.
_View = tuple[int, Scorecard, Ints, Inputs]


class Batch(NamedTuple):
    """Labelled posts, and after them any unlabelled ones, which are taken for truthful."""

    features: Features
    # For the labelled posts: their class, and how much of one piece of evidence each is.
    deceptive: Floats
    weight: Floats
    # How many posts of the feed the unlabelled ones stand for.
    unlabelled: float = 0.0
    # From 0 if moderators report only what they remove, to 1 if they answer both ways.
    two_sided: float = 1.0
    # For each unlabelled post, whether it was flagged or audited.
    shown: Sequence[bool] = ()


class _Rows(NamedTuple):
    """For every post of a batch, its class and what it counts for."""

    deceptive: Floats
    # In a scorecard, where the rare class counts for more.
    balanced: Floats
    # In the feed, but that truthful posts are thinned by `thinning`.
    weight: Floats
    thinning: float
    are_labelled: bool = False


def learn(model: Hierarchy, batch: Batch, remember: bool = True) -> None:
    """Learn from new labels, at every level.

    Every agent first votes on the posts, before it sees their labels. Trust and the gains learn
    from those votes, so an auditor that routing leaves asleep can still earn both.
    """
    features, labels, rows = batch.features, len(batch.deceptive), _weigh(model, batch)
    decision_maker, journal = model.decision_maker, model.journal
    views, traits, met = list(_views(model, features)), features.traits, situations(features)
    cast = np.full((len(model.scorecards), len(features)), np.nan)
    for index, scorecard, seen, inputs in views:
        cast[index, seen] = scorecard.score(inputs).sum(axis=1)
    places = model.window.add(journal.labels + journal.unlabelled, rows.deceptive, met, traits)
    for auditor, its_votes in zip((*model.auditors, *model.reserve), cast[1:], strict=True):
        auditor.trail[places] = its_votes
    journal.labels += labels
    journal.unlabelled += len(features) - labels
    model.fallback.learn(features.positions[:labels], batch.deceptive)
    model.term_counts.learn(features.contents, batch.deceptive, model.topology.own)

    votes, gains = cast[1 : 1 + len(model.auditors)].T.copy(), decision_maker.gains_for(features)
    columns = _columns(model, cast[0], decision_maker.memory.recall(traits).evidence, votes)
    log_odds = decision_maker.combine(columns, gains)[:labels]
    if remember:
        flagged = log_odds > decision_maker.cut.log_odds()
        _remember(model, features, batch.deceptive, np.flatnonzero(flagged != batch.deceptive))
    _learn_trust(model, rows, votes, gains)
    decision_maker.cut.learn(log_odds, batch.deceptive, batch.weight, batch.two_sided)
    if rows.deceptive.all() and batch.unlabelled:
        # With nothing truthful beside them, they would teach that all is deceptive.
        return
    if batch.unlabelled:
        fair = batch.weight * batch.two_sided
        decision_maker.correct(columns[:labels], met[:labels], batch.deceptive, fair)
        decision_maker.fade_correction(batch.two_sided ** (labels / _FADING_LABELS))
    else:
        decision_maker.absorb_correction()
    decision_maker.learn_gains(columns, met, rows.deceptive, rows.weight, rows.thinning)
    _count_classes(decision_maker.base_rate, batch, rows)
    decision_maker.current_rate.learn(rows.deceptive, rows.balanced)
    _teach(model, views, rows, decision_maker.current_rate.log_odds, cast)


def refit(model: Hierarchy, batch: Batch, with_gains: bool) -> None:
    """Fit the scorecards anew to all labels, which makes the most of a few.

    Trust and the gains then learn from held-out votes, or else stay as `learn` left them. So do
    the memory and the seats.
    """
    features, labels, rows = batch.features, len(batch.deceptive), _weigh(model, batch)
    decision_maker, met = model.decision_maker, situations(features)
    if rows.deceptive.all() and batch.unlabelled:
        # Whatever was taken for truthful has since been removed, so nothing learned holds.
        for scorecard in model.scorecards:
            scorecard.forget(prior_curves())
        decision_maker.forget()
        return
    priors = prior_curves(model.norms.shares()) / (1 + batch.deceptive.sum() / _PRIOR_LABELS)
    for scorecard in model.scorecards:
        scorecard.forget(priors)
    rate = BaseRate(len(features))
    rate.learn(rows.deceptive, rows.balanced)
    cast = np.full((len(model.scorecards), len(features)), np.nan)
    _teach(model, _views(model, features), rows, rate.log_odds, cast)
    if not with_gains:
        return
    decision_maker.current_rate.take_share_of(rate)
    decision_maker.base_rate.counts[:] = 0
    _count_classes(decision_maker.base_rate, batch, rows)
    votes = cast[1 : 1 + len(model.auditors)].T.copy()
    for auditor in model.auditors:
        auditor.squares[:] = 0
    decision_maker.trust.forget()
    model.coordinators.trust.forget()
    _learn_trust(model, rows, votes, decision_maker.gains_for(features))
    # The memory holds these very posts, so its gain cannot be learned from them.
    columns = _columns(model, cast[0], np.zeros(len(votes)), votes)
    decision_maker.refit_gains(columns, met, rows.deceptive, rows.weight, rows.thinning)
    fair = batch.weight * batch.two_sided
    decision_maker.correct(columns[:labels], met[:labels], batch.deceptive, fair)
    log_odds = decision_maker.combine(columns, decision_maker.gains_for(features))
    decision_maker.cut.forget_labels()
    decision_maker.cut.learn(log_odds[:labels], batch.deceptive, batch.weight, batch.two_sided)


def feed_sample(model: Hierarchy, tally: Floats, sample: Floats) -> None:
    """Learn what the feed is like from its posts, labelled or not."""
    model.decision_maker.cut.feed_sample(tally)
    model.norms.learn(sample)
    centre_priors(model)


def centre_priors(model: Hierarchy) -> None:
    """Until the first label, evidence is how far a post's priors exceed the feed's."""
    if not model.journal.labels:
        priors = prior_curves(model.norms.shares())
        for scorecard in model.scorecards:
            scorecard.start_from(priors)


def _weigh(model: Hierarchy, batch: Batch) -> _Rows:
    samples = len(batch.features) - len(batch.deceptive)
    if not samples:
        return _Rows(batch.deceptive, batch.weight, batch.weight, 1.0, are_labelled=True)
    deceptive = np.append(batch.deceptive, np.zeros(samples))
    innocence, each = _innocence(model, batch), batch.unlabelled / samples
    labelled = batch.weight * np.where(batch.deceptive, 1, _CLEARED_WEIGHT)
    balanced = np.append(labelled, _UNLABELLED_WEIGHT * min(each, 1) * innocence)
    ratio = balanced @ (1 - deceptive) / max(balanced @ deceptive, 1)
    balanced *= np.where(deceptive, np.sqrt(max(ratio, 1)), 1)
    # Truthful posts are thinned to about one a row, so that no sample has the weight of thousands.
    thinning = 1 / max(each, 1)
    weight = np.append(batch.weight, each * innocence) * np.where(deceptive, 1, thinning)
    return _Rows(deceptive, balanced, weight, thinning)


def _innocence(model: Hierarchy, batch: Batch) -> Floats:
    """How far each unlabelled post can be taken for truthful."""
    labels = len(batch.deceptive)
    probability = model.judge(batch.features, Policy(routed=False)).probability[labels:]
    # Without truthful labels to check it, the model's own view would only confirm itself.
    innocence: Floats = 1 - batch.two_sided * probability
    shown = np.array(batch.shown, bool)
    if model.decision_maker.cut.label_counts[1]:
        count = int(_SUSPECT_SHARE * len(probability))
        suspects = np.argsort(-probability, kind="stable")[:count]
        # Where only removals are reported, a post that was shown and kept is as good as cleared.
        innocence[suspects] *= np.maximum(_SUSPECT_WEIGHT, shown[suspects] * (1 - batch.two_sided))
    removed = np.flatnonzero(batch.deceptive)[-_REMOVALS_COMPARED:]
    words = batch.features.hashed(("words",), np.arange(len(batch.features)))
    likeness = words.likeness(removed)[labels:]
    # A wave of spam is mostly unlabelled too. Only those that moderators saw and kept can clear it.
    innocence[(likeness > _ALIKE) & ~shown] *= batch.two_sided
    innocence[likeness > _SAME] = 0
    return innocence


def _count_classes(rate: BaseRate, batch: Batch, rows: _Rows) -> None:
    samples = len(rows.deceptive) - len(batch.deceptive)
    each = np.full(samples, batch.unlabelled / max(samples, 1))
    rate.learn(rows.deceptive, np.append(batch.weight, each))


def _views(model: Hierarchy, features: Features) -> Iterator[_View]:
    """For each scorecard that has anything to see."""
    known, index_of = features.known(model.dimensions), model.dimensions.index
    for index, scorecard in enumerate(model.scorecards):
        sees = np.logical_or.reduce(known.take(list(map(index_of, scorecard.dimensions)), axis=0))
        if len(seen := sees.nonzero()[0]):
            yield index, scorecard, seen, features.inputs(scorecard.dimensions, seen)


def _teach(
    model: Hierarchy, views: Iterable[_View], rows: _Rows, baseline: float, held_out: Floats
) -> None:
    """Writes each scorecard's held-out votes into its row of `held_out`."""
    usual = usual_knots(model.norms.shares())
    for index, scorecard, seen, inputs in views:
        targets = Targets(rows.deceptive[seen], rows.balanced[seen], baseline, rows.are_labelled)
        held_out[index, seen] = scorecard.learn(inputs, targets, usual)


def _columns(model: Hierarchy, own: Floats, recalled: Floats, votes: Floats) -> Floats:
    """What the gains multiply."""
    columns = np.column_stack([np.ones(len(own)), own, recalled, votes * model.seat_trust()])
    return np.where(np.isnan(columns), 0, columns)


def _remember(model: Hierarchy, features: Features, deceptive: Floats, mistakes: Ints) -> None:
    memory, posts = model.decision_maker.memory, features.contents.posts
    if len(mistakes):
        distinctive = model.norms.distinctive(features.traits[mistakes])
        for row, traits in zip(mistakes, distinctive, strict=True):
            memory.learn(posts[row].id, traits, bool(deceptive[row]), model.journal)
    model.journal.trim()


def _learn_trust(model: Hierarchy, rows: _Rows, votes: Floats, gains: Floats) -> None:
    groups, is_cast, weight = model.coordinators, ~np.isnan(votes), np.minimum(rows.balanced, 1)
    cast, starts = np.where(is_cast, votes, 0), groups.bounds[:-1]
    leads = np.add.reduceat(cast * (groups.trust.factors * gains[:, FIRST_SEAT:]), starts, axis=1)
    leads[~np.logical_or.reduceat(is_cast, starts, axis=1)] = np.nan
    groups.trust.learn(votes, rows.deceptive, weight)
    model.decision_maker.trust.learn(leads, rows.deceptive, weight)
    squares, counts = (cast * cast).sum(axis=0).tolist(), is_cast.sum(axis=0).tolist()
    for auditor, its_squares, count in zip(model.auditors, squares, counts, strict=True):
        auditor.note_votes(its_squares, count)
