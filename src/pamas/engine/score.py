"""Gives a batch of posts their first verdicts, and draws the samples from them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from hashlib import blake2b
from itertools import accumulate, compress, pairwise

import numpy as np
import orjson

from pamas.agents.cut import bins_of
from pamas.agents.hierarchy import Hierarchy, Scores
from pamas.agents.passages import judge_with_passages
from pamas.agents.reasons.explanation import BELOW_THE_CUT, WITHHELD, explain
from pamas.engine.budget.controller import Budget, Candidate, Choice
from pamas.engine.budget.edits import choose_again
from pamas.engine.decide.referrals import mark_for_review
from pamas.engine.decide.verdicts import first_verdict
from pamas.engine.messages import FeedSample, Visit
from pamas.records import Post, Verdict
from pamas.settings import Settings
from pamas.state.compiled import Bools, Floats, Ints
from pamas.state.examples import Sample
from pamas.state.features.contents import Contents
from pamas.state.features.matrix import Features
from pamas.state.features.measures import measure
from pamas.state.posts import Case, Snapshot, encode
from pamas.state.reading.posts import Reading
from pamas.state.reputation import Reputation, keys_to_teach, reputation_after_edit, reputations
from pamas.state.store import Transaction

Judged = dict[str, tuple[Case, Verdict | None]]


@dataclass
class Hearing:
    """One partition's posts and the model to judge them; once heard, the outcome."""

    model: Hierarchy
    visits: Sequence[Visit]
    readings: Sequence[Reading]
    transaction: Transaction
    budget: Budget
    counts: Counter[tuple[str, str]]
    # For an edit: the case of its one post as it stood.
    earlier: Case | None = None
    # Each post's case and, unless nobody will read it, its verdict.
    judged: Judged = field(init=False)
    feed_sample: FeedSample = field(init=False)

    @property
    def posts(self) -> list[Post]:
        return [reading.post for reading in self.readings]


def hear(hearings: Sequence[Hearing], settings: Settings, explain_passes: bool) -> None:
    """As one batch. All must have the same model."""
    model = hearings[0].model
    visits = [visit for each in hearings for visit in each.visits]
    readings = [reading for each in hearings for reading in each.readings]
    reputed = [reputation for each in hearings for reputation in _reputations(each)]
    owners, views, _ = zip(*reputed, strict=True)
    contents = Contents(readings, [visit.author_items for visit in visits], owners)
    posts, histories = contents.posts, [x.history + y for x, y in zip(visits, views, strict=True)]
    features = Features(contents, measure(contents, histories, settings.rating_scale))
    ruling = judge_with_passages(model, features, settings.policy, settings.rating_scale)
    cut = model.decision_maker.cut
    audit_draws, survey_draws = _draws(posts)
    own_cut = ruling.cut
    if hearings[0].budget.per_day:
        ruling, chances, drawn = _within_budget(hearings, ruling, audit_draws, settings)
    else:
        chances = _audit_chances(model, ruling, settings)
        if ruling.passages and settings.audit_rate:
            # Only a person can tell a report of spam from spam that poses as one.
            chances[ruling.passages.quoting_spam] = 1
        drawn = audit_draws < chances
    audited = drawn & ~ruling.flagged
    rows = np.flatnonzero(ruling.flagged | audited | explain_passes)
    # A flag that the budget withheld is explained by what speaks against the post.
    withheld = (ruling.log_odds > own_cut) & ~ruling.flagged
    explained = ruling
    if withheld.any():
        explained = replace(ruling, cut=np.where(withheld, own_cut, ruling.cut))
    reasons = dict(zip(rows.tolist(), explain(model, features, explained, rows), strict=True))

    judged: Judged = {}
    snapshots = _snapshots(model, features, ruling)
    version, calibrated, agents = model.version, cut.is_calibrated, model.topology.size
    columns = ruling.flagged, ruling.probability, np.where(ruling.flagged, 1, chances), audited
    outcomes = zip(visits, *(column.tolist() for column in columns), strict=True)
    for row, (visit, flagged, probability, chance, is_audited) in enumerate(outcomes):
        subjects = visit.author, visit.item, *keys_to_teach(readings[row], reputed[row])
        case = Case(subjects, snapshots[row], probability, version, calibrated, chance, is_audited)
        verdict = None
        if row in reasons:
            verdict = first_verdict(visit.post_id, case, flagged, reasons[row], agents)
            if withheld[row]:
                verdict["explanation"] = f"{WITHHELD} {verdict['explanation']}"
                if verdict["verdict"] == "deceptive":
                    verdict["explanation"] += f" It is {BELOW_THE_CUT}."
            case.flag = orjson.dumps(verdict) if flagged else None
        judged[visit.post_id] = case, verdict
    if settings.review.is_configured:
        mark_for_review([judged[post.id][0] for post in posts], posts, ruling, settings.review)

    sampled = survey_draws < cut.sample_share * (not settings.learning.frozen)
    bins, edges = bins_of(ruling.log_odds), accumulate([len(x.visits) for x in hearings], initial=0)
    for hearing, (start, end) in zip(hearings, pairwise(edges), strict=True):
        hearing.judged = judged
        hearing.feed_sample = _feed_sample(hearing, bins[start:end], sampled[start:end])


def _snapshots(model: Hierarchy, features: Features, ruling: Scores) -> list[bytes]:
    contents = features.contents
    columns = features.packed(), contents.author_items, model.votes_cast(ruling), contents.owners
    snapshots = list(map(Snapshot, *columns))
    if passages := ruling.passages:
        # Otherwise a label would teach that the padding is deceptive.
        values, flagged = passages.features.packed(), ruling.flagged
        for row, passage in passages.deciding.items():
            if flagged[row]:
                snapshots[row].values = values[passage]
                snapshots[row].passage = passages.features.contents.readings[passage].text
    return list(map(encode, snapshots))


def _reputations(hearing: Hearing) -> list[Reputation]:
    if hearing.earlier:
        return [reputation_after_edit(hearing.readings[0], hearing.earlier, hearing.transaction)]
    return reputations(hearing.readings, hearing.transaction)


def _audit_chances(model: Hierarchy, ruling: Scores, settings: Settings) -> Floats:
    cut, is_learning = model.decision_maker.cut, not settings.learning.frozen
    return cut.audit_chances(
        ruling.log_odds, ruling.cut[0], settings.audit_rate, is_learning
    ).round(6)


def _within_budget(
    hearings: Sequence[Hearing], ruling: Scores, draws: Floats, settings: Settings
) -> tuple[Scores, Floats, Bools]:
    """The ruling with each post's own cut; each one's chance of an audit; and those drawn."""
    choices: list[Choice] = []
    for each in hearings:
        rows = slice(len(choices), len(choices) + len(each.visits))
        columns = ruling.log_odds[rows], ruling.cut[rows], draws[rows]
        tie_breaks = 1 - _draws(each.posts, b"ties")[0]
        candidates = [
            Candidate(log_odds, cut, post.created_at, visit.at, draw, tie_break)
            for post, visit, log_odds, cut, draw, tie_break in zip(
                each.posts, each.visits, *(x.tolist() for x in (*columns, tie_breaks)), strict=True
            )
        ]
        if each.earlier:
            choices.append(choose_again(each.budget, candidates[0], each.earlier, each.transaction))
        else:
            choices += each.budget.choose(candidates, each.transaction, each.counts)
    cuts, chances, drawn = np.array(choices, float).T
    if (by_rate := np.isnan(chances)).any():
        usual = _audit_chances(hearings[0].model, ruling, settings)
        # By their scores, the flags that the budget withheld would nearly all come back as audits.
        chances[by_rate] = np.where(ruling.flagged, settings.audit_rate, usual)[by_rate]
    return replace(ruling, cut=cuts), chances, np.where(by_rate, draws < chances, drawn > 0)


def _feed_sample(hearing: Hearing, bins: Ints, sampled: Bools) -> FeedSample:
    """Of its own posts alone, since each partition may commit or fail by itself."""
    visits, samples = hearing.visits, []
    for visit, post in compress(zip(visits, hearing.posts, strict=True), sampled.tolist()):
        case = hearing.judged[post.id][0]
        about = visit.at, visit.author, post.created_at
        samples.append(Sample(*about, encode(post), case.snapshot, bool(case.flag or case.audited)))
    return FeedSample(visits[-1].at, dict(Counter(bins.tolist())), samples)


def _draws(posts: Sequence[Post], salt: bytes = b"") -> Floats:
    """Two rows of numbers from 0 to 1, fixed by the ids, so that a redone batch draws the same."""
    digests = b"".join([blake2b(salt + x.id.encode(), digest_size=8).digest() for x in posts])
    draws: Floats = np.frombuffer(digests, "<u4").reshape(-1, 2).T / 2**32
    return draws
