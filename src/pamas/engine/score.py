"""Gives a batch of posts their first verdicts, and draws the samples from them."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from hashlib import blake2b
from itertools import accumulate

import numpy as np
import orjson

from pamas.agents.cut import bins_of
from pamas.agents.hierarchy import Hierarchy, Scores
from pamas.agents.passages import judge_with_passages
from pamas.agents.reasons.explanation import BELOW_THE_CUT, WITHHELD, explain
from pamas.engine.budget.controller import Budget, Candidate, Choice
from pamas.engine.decide.referrals import referrals_of
from pamas.engine.decide.verdicts import first_verdict
from pamas.engine.messages import FeedSample
from pamas.records import Verdict
from pamas.settings import Settings
from pamas.state.blocks import Block
from pamas.state.compiled import Bools, Floats, Ints
from pamas.state.encoding import encode
from pamas.state.examples import Sample
from pamas.state.features.contents import Contents
from pamas.state.features.matrix import Features
from pamas.state.features.measures import measure
from pamas.state.posts import Case
from pamas.state.reading.memo import READINGS
from pamas.state.reading.posts import Reading
from pamas.state.reputation import Reputation, keys_to_teach, reputation_after_edit, reputations
from pamas.state.store import Transaction


@dataclass
class Scored:
    """The outcome for a batch, by row."""

    block: Block
    # Those that are flagged, audited or to be reviewed. The others have theirs in the block.
    cases: dict[int, Case]
    # Unless nobody will read it.
    verdicts: dict[int, Verdict]
    feed_sample: FeedSample

    def case(self, row: int) -> Case:
        return self.cases.get(row) or self.block.case(row)


@dataclass
class ScoreRequest:
    """One partition's encoded posts, what the profiles said of them, and the model to judge by."""

    model: Hierarchy
    posts: list[bytes]
    arrivals: list[float]
    history: Floats
    author_items: list[tuple[str, ...]]
    transaction: Transaction
    budget: Budget
    # For an edit: the case of its one post as it stood.
    earlier: Case | None = None
    # Once scored: the outcome, which others may share, and its own rows there.
    scored: Scored = field(init=False)
    rows: range = field(init=False)


def score_posts(
    requests: Sequence[ScoreRequest],
    settings: Settings,
    explain_passes: bool,
    counts: Counter[tuple[str, str]],
) -> Scored:
    """As one batch. All must have the same model."""
    model, posts = requests[0].model, [post for each in requests for post in each.posts]
    starts = accumulate([len(each.posts) for each in requests], initial=0)
    for each, start in zip(requests, starts, strict=False):
        each.rows = range(start, start + len(each.posts))
    readings = READINGS.read(posts)
    reputed = [x for each in requests for x in _reputations(each, readings)]
    owners, labels, _ = map(list, zip(*reputed, strict=True))
    author_items = [items for each in requests for items in each.author_items]
    history = np.concatenate([each.history for each in requests])
    history[:, -2:] = labels
    contents = Contents(readings, author_items, owners)
    features = Features(contents, measure(contents, history, settings.rating_scale))
    ruling = judge_with_passages(model, features, settings.policy, settings.rating_scale)

    ids, own_cut, cut = [post.id for post in contents.posts], ruling.cut, model.decision_maker.cut
    audit_draws, sample_draws = _draws(ids)
    if requests[0].budget.per_day:
        ruling, chances, drawn = _within_budget(
            requests, ruling, contents, audit_draws, settings, counts
        )
    else:
        chances = _audit_chances(model, ruling, settings)
        if ruling.passages and settings.audit_rate:
            # Only a person can tell a report of spam from spam that poses as one.
            chances[ruling.passages.quoting_spam] = 1
        drawn = audit_draws < chances

    subjects = [
        (x.post.author_id, x.post.item_id, *keys_to_teach(x, reputation))
        for x, reputation in zip(readings, reputed, strict=True)
    ]
    voters, votes = model.votes_cast(ruling)
    block = Block(
        ids=ids,
        posts=posts,
        names=list(map(encode, zip(subjects, author_items, owners, strict=True))),
        values=features.measures,
        votes=votes.astype("<f4"),
        probability=ruling.probability,
        shown_chance=np.where(ruling.flagged, 1.0, chances),
        voters=voters,
        model_versions=[model.version] * len(ids),
        calibrated=[cut.is_calibrated] * len(ids),
    )
    is_shown = ruling.flagged | drawn
    cases = {row: _shown_case(block, ruling, row) for row in np.flatnonzero(is_shown).tolist()}
    if settings.review.is_configured:
        for row, referral in referrals_of(contents.posts, ruling, settings.review):
            cases.setdefault(row, block.case(row)).referral = referral
    rows = np.flatnonzero(is_shown | explain_passes)
    verdicts = _verdicts(model, features, ruling, own_cut, rows, block, cases)

    arrivals, samples = [at for each in requests for at in each.arrivals], []
    sampled = sample_draws < cut.sample_share * (not settings.learning.frozen)
    for row in np.flatnonzero(sampled).tolist():
        post, case = contents.posts[row], cases.get(row) or block.case(row)
        about = arrivals[row], post.author_id, post.created_at
        samples.append(Sample(*about, posts[row], case.snapshot, bool(is_shown[row])))
    tally = dict(Counter(bins_of(ruling.log_odds).tolist()))
    scored = Scored(block, cases, verdicts, FeedSample(arrivals[-1], tally, samples))
    for each in requests:
        each.scored = scored
    return scored


def _reputations(request: ScoreRequest, readings: Sequence[Reading]) -> list[Reputation]:
    own = readings[request.rows.start : request.rows.stop]
    if request.earlier:
        return [reputation_after_edit(own[0], request.earlier, request.transaction)]
    return reputations(own, request.transaction)


def _shown_case(block: Block, ruling: Scores, row: int) -> Case:
    case, passages = block.case(row), ruling.passages
    case.audited = bool(ruling.log_odds[row] <= ruling.cut[row])
    if passages and row in passages.deciding and not case.audited:
        # Otherwise a label would teach that the padding is deceptive.
        snapshot, passage = block.snapshot(row), passages.deciding[row]
        snapshot.values = passages.features.measures[passage].tobytes()
        snapshot.passage = passages.features.contents.readings[passage].text
        case.snapshot = encode(snapshot)
    return case


def _verdicts(
    model: Hierarchy,
    features: Features,
    ruling: Scores,
    own_cut: Floats,
    rows: Ints,
    block: Block,
    cases: dict[int, Case],
) -> dict[int, Verdict]:
    """For these rows. A flag is also kept in its case."""
    flagged, verdicts, agents = ruling.flagged, {}, model.topology.size
    # A flag that the budget withheld is explained by what speaks against the post.
    withheld = (ruling.log_odds > own_cut) & ~flagged
    if withheld.any():
        ruling = replace(ruling, cut=np.where(withheld, own_cut, ruling.cut))
    columns = block.probability, block.shown_chance, flagged, withheld
    reasons = explain(model, features, ruling, rows)
    judge = block.model_versions[0], block.calibrated[0]
    for row, why, probability, chance, is_flagged, is_withheld in zip(
        rows.tolist(), reasons, *(column[rows].tolist() for column in columns), strict=True
    ):
        # A verdict needs only the author, so a pass is spared making a snapshot.
        author = (features.contents.posts[row].author_id,)
        case = cases.get(row) or Case(author, b"", probability, *judge, chance, False)
        verdict = verdicts[row] = first_verdict(block.ids[row], case, is_flagged, why, agents)
        if is_withheld:
            verdict["explanation"] = f"{WITHHELD} {verdict['explanation']}"
            if verdict["verdict"] == "deceptive":
                verdict["explanation"] += f" It is {BELOW_THE_CUT}."
        case.flag = orjson.dumps(verdict) if is_flagged else None
    return verdicts


def _audit_chances(model: Hierarchy, ruling: Scores, settings: Settings) -> Floats:
    cut, is_learning = model.decision_maker.cut, not settings.learning.frozen
    return cut.audit_chances(
        ruling.log_odds, ruling.cut[0], settings.audit_rate, is_learning
    ).round(6)


def _within_budget(
    requests: Sequence[ScoreRequest],
    ruling: Scores,
    contents: Contents,
    draws: Floats,
    settings: Settings,
    counts: Counter[tuple[str, str]],
) -> tuple[Scores, Floats, Bools]:
    """The ruling with each post's own cut; each one's chance of an audit; and those drawn."""
    choices: list[Choice] = []
    times = [post.created_at for post in contents.posts]
    tie_breaks = 1 - _draws([post.id for post in contents.posts], b"ties")[0]
    columns = [column.tolist() for column in (ruling.log_odds, ruling.cut, draws, tie_breaks)]
    for each in requests:
        rows = slice(each.rows.start, each.rows.stop)
        log_odds, cut, draw, tie_break = (column[rows] for column in columns)
        candidates = list(
            map(Candidate, log_odds, cut, times[rows], each.arrivals, draw, tie_break)
        )
        if each.earlier:
            choices.append(each.budget.choose_again(candidates[0], each.earlier, each.transaction))
        else:
            choices += each.budget.choose(candidates, each.transaction, counts)
    cuts, chances, drawn = np.array(choices, float).T
    if (by_rate := np.isnan(chances)).any():
        usual = _audit_chances(requests[0].model, ruling, settings)
        # By their scores, the flags that the budget withheld would nearly all come back as audits.
        chances[by_rate] = np.where(ruling.flagged, settings.audit_rate, usual)[by_rate]
    return replace(ruling, cut=cuts), chances, np.where(by_rate, draws < chances, drawn > 0)


def _draws(ids: Sequence[str], salt: bytes = b"") -> Floats:
    """Two rows of numbers from 0 to 1, fixed by the ids, so that a redone batch draws the same."""
    digests = b"".join([blake2b(salt + x.encode(), digest_size=8).digest() for x in ids])
    draws: Floats = np.frombuffer(digests, "<u4").reshape(-1, 2).T / 2**32
    return draws
