"""How labels, and surveys of the feed, change a hierarchy."""

from typing import NamedTuple

import numpy as np

from pamas.agents.cut import CutPolicy
from pamas.agents.decision_maker import situations
from pamas.agents.hierarchy import Hierarchy
from pamas.agents.scorecard import Scorecard
from pamas.state.compiled import Floats, Ints
from pamas.state.features import Features
from pamas.state.traits import traits_of


class Batch(NamedTuple):
    """Labelled posts."""

    features: Features
    deceptive: Floats
    # How many posts of the feed each one stands for.
    weight: Floats

    @property
    def tempered(self) -> Floats:
        """For those that learn label by label, which one full weight would throw off."""
        return np.sqrt(self.weight)


def learn(model: Hierarchy, batch: Batch, remember: bool = True) -> None:
    """Learn from new labels, at every level.

    Every agent first votes on the posts, before it sees their labels. Trust and the gains learn
    from those votes, so an auditor that routing leaves asleep can still earn both.
    """
    features, deceptive, weight = batch
    chief, roster = model.decision_maker, [*model.auditors, *model.reserve]
    own, *cast = [
        _test_then_train(s, batch, chief.current_rate.log_odds) for s in _scorecards(model)
    ]
    traits, met = traits_of(features), situations(features)
    rows = model.window.add(model.journal.labels, deceptive, met, traits)
    for auditor, its_votes in zip(roster, cast, strict=True):
        auditor.trail[rows] = its_votes
    model.journal.labels += len(features)

    votes, gains = np.column_stack(cast[: len(model.auditors)]), chief.gains_for(features)
    recalled = chief.memory.recall(traits).evidence
    columns = np.column_stack([np.ones(len(votes)), own, recalled, votes * model.seat_trust()])
    columns = np.nan_to_num(columns)
    log_odds = chief.base_rate.log_odds + (columns * gains).sum(axis=1)
    if remember:
        flagged = log_odds > chief.cut.log_odds(CutPolicy())
        _remember(model, batch, traits, np.flatnonzero(flagged != deceptive))
    _learn_trust(model, batch, votes, gains)
    chief.learn_gains(columns, met, deceptive, weight, model.journal.labels)
    chief.cut.learn(log_odds, deceptive, weight)
    chief.base_rate.learn(deceptive, weight)
    chief.current_rate.learn(deceptive, batch.tempered)


def rehearse(model: Hierarchy, batch: Batch) -> None:
    """Teach the scorecards alone, which is safe with labels that they have seen before."""
    for scorecard in _scorecards(model):
        _test_then_train(scorecard, batch, model.decision_maker.base_rate.log_odds, test=False)


def survey(model: Hierarchy, tally: Floats, seconds: float, sample: Floats) -> None:
    """Learn what the feed is like from its posts, labelled or not."""
    model.decision_maker.cut.survey(tally, seconds)
    model.norms.learn(sample)
    centre_priors(model)


def centre_priors(model: Hierarchy) -> None:
    """Until the first label, evidence is how far a post's priors exceed the feed's."""
    if not model.journal.labels:
        shares = model.norms.shares()
        for scorecard in _scorecards(model):
            scorecard.start_from_priors(shares)


def _scorecards(model: Hierarchy) -> list[Scorecard]:
    auditors = [*model.auditors, *model.reserve]
    return [model.decision_maker.scorecard, *(auditor.scorecard for auditor in auditors)]


def _test_then_train(scorecard: Scorecard, batch: Batch, base: float, test: bool = True) -> Floats:
    """Returns the votes from before the lesson; NaN for an abstention."""
    votes = np.full(len(batch.features), np.nan)
    rows = batch.features.has_any(scorecard.dimensions).nonzero()[0]
    if len(rows):
        inputs = batch.features.inputs(scorecard.dimensions, rows)
        if test:
            votes[rows] = scorecard.score(inputs).sum(axis=1)
        scorecard.learn(inputs, base, batch.deceptive[rows], batch.tempered[rows])
    return votes


def _remember(model: Hierarchy, batch: Batch, traits: Ints, mistakes: Ints) -> None:
    for row, distinctive in zip(mistakes, model.norms.distinctive(traits[mistakes]), strict=True):
        post_id, deceptive = batch.features.contents.posts[row].id, bool(batch.deceptive[row])
        model.decision_maker.memory.learn(post_id, distinctive, deceptive, model.journal)
    model.journal.trim()


def _learn_trust(model: Hierarchy, batch: Batch, votes: Floats, gains: Floats) -> None:
    weighted = votes * model.auditor_weights(gains)
    leads = np.empty((len(votes), len(model.coordinators)))
    for index, each in enumerate(model.coordinators):
        mute = np.isnan(votes[:, each.seats]).all(axis=1)
        leads[:, index] = np.where(mute, np.nan, np.nansum(weighted[:, each.seats], axis=1))
        each.trust.learn(
            np.ascontiguousarray(votes[:, each.seats]), batch.deceptive, batch.tempered
        )
    model.decision_maker.trust.learn(leads, batch.deceptive, batch.tempered)
    for auditor, cast in zip(model.auditors, votes.T, strict=True):
        auditor.hear_back(cast)
