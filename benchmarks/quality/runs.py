"""The runs of the benchmark. Each is one job for a pool of processes."""

from collections import Counter, deque
from dataclasses import dataclass
from math import log
from pathlib import Path
from random import Random

import numpy as np

from benchmarks.data import read_set
from benchmarks.quality import statistics
from benchmarks.quality.shadows import Shadows
from benchmarks.quality.statistics import Estimate, estimate
from pamas.evaluation.figures import Columns, measure
from pamas.evaluation.run import Outcome, by_author, evaluate
from pamas.feeds.delayed_labels import DEFAULT_DELAY, Row
from pamas.records import Label
from pamas.replay import Replay
from pamas.settings import Learning, Settings

THINNED_SHARE = 0.02
_STEP = 50


@dataclass
class Delayed:
    auc: Estimate
    macro_f1: Estimate
    woken: Estimate
    # AUC of the other ways to judge, and how often the first reason mattered most.
    others: dict[str, float]
    faithful: list[bool]
    # For all posts and for those whose subject had no label yet: posts, AUC, and a lookup's AUC.
    strangers: dict[str, tuple[int, Estimate, float]]


def delayed(folder: Path) -> Delayed:
    train, test = read_set(folder)
    shadows = Shadows({post.id for post, _ in test})
    with shadows.watching():
        outcomes = evaluate(train, test, Settings(), DEFAULT_DELAY).outcomes
    routing = [
        outcome.verdict["routing_info"] for outcome in outcomes if "copy_of" not in outcome.verdict
    ]
    return Delayed(
        estimate(statistics.auc, outcomes),
        estimate(statistics.macro_f1, outcomes),
        statistics.mean_of([each["agents_activated"] / each["agents_able"] for each in routing]),
        {name: _auc(outcomes, scores) for name, scores in shadows.scores.items()},
        shadows.faithful,
        _strangers([*train, *test], outcomes),
    )


def ablated(folder: Path, part: str) -> float:
    settings = Settings(learning=Learning.model_validate({part: False}))
    return measure(evaluate(*read_set(folder), settings, DEFAULT_DELAY).outcomes).auc or np.nan


def frozen(folder: Path) -> tuple[Estimate, Estimate, Estimate]:
    """AUC, macro-F1 and accuracy; on amazon-spammers the accuracy is by author."""
    outcomes = evaluate(*read_set(folder), Settings(), None).outcomes
    judged = by_author(outcomes) if folder.name == "amazon-spammers" else outcomes
    return (
        estimate(statistics.auc, outcomes),
        estimate(statistics.macro_f1, outcomes),
        estimate(statistics.accuracy, judged),
    )


def unlabelled(folder: Path) -> tuple[Estimate, Estimate, Estimate]:
    """AUC, the share of truthful posts flagged, and recall."""
    train, test = read_set(folder)
    with Replay() as engine:
        given = engine.run(post for post, _ in [*train, *test])
        verdicts = [verdict for verdict in given if not verdict["revision"]][len(train) :]
    outcomes = [
        Outcome(p, label == "deceptive", v) for (p, label), v in zip(test, verdicts, strict=True)
    ]
    return (
        estimate(statistics.auc, outcomes),
        estimate(statistics.false_flags, outcomes),
        estimate(statistics.recall, outcomes),
    )


def thinned(folder: Path, seed: int, label_all: bool) -> tuple[float, float, float, float]:
    """Average precision, the flags' mean probability and precision, and the share labelled."""
    train, test = (_thin(rows, Random(seed)) for rows in read_set(folder))
    rows, outcomes, labelled = [*train, *test], list[Outcome](), 0
    with Replay() as engine:
        for start in range(0, len(rows), _STEP):
            due = outcomes[max(0, start - DEFAULT_DELAY - _STEP) : max(0, start - DEFAULT_DELAY)]
            labels = [
                Label(post.id, "deceptive" if deceptive else "truthful")
                for post, deceptive, verdict in due
                if label_all or verdict["action"] == "flag" or verdict["audit"]
            ]
            labelled += len(labels)
            step = rows[start : start + _STEP]
            verdicts = engine.run([*labels, *(post for post, _ in step)])
            first = [verdict for verdict in verdicts if not verdict["revision"]]
            outcomes += [
                Outcome(p, label == "deceptive", v)
                for (p, label), v in zip(step, first, strict=True)
            ]
    truth, flagged, scores = Columns.of(outcomes[len(train) :])
    precision = measure(outcomes[len(train) :]).average_precision or np.nan
    return precision, scores[flagged].mean(), truth[flagged].mean(), labelled / len(rows)


def _thin(rows: list[Row], random: Random) -> list[Row]:
    authors = {post.author_id or post.id: label for post, label in rows}
    deceptive = sorted(author for author, label in authors.items() if label == "deceptive")
    count = round((len(authors) - len(deceptive)) * THINNED_SHARE / (1 - THINNED_SHARE))
    dropped = set(deceptive).difference(random.sample(deceptive, count))
    return [row for row in rows if row[0].author_id not in dropped]


def _auc(outcomes: list[Outcome], scores: list[float]) -> float:
    columns = Columns.of(outcomes)._replace(scores=np.array(scores))
    return statistics.auc(columns, np.ones(len(outcomes)))


def _strangers(rows: list[Row], outcomes: list[Outcome]) -> dict[str, tuple[int, Estimate, float]]:
    """The lookup adds the log-odds of the labels so far on a post's author and on its item."""
    counts: Counter[tuple[str, str | None, str]] = Counter()
    pending: deque[Row] = deque()
    lookups, groups = [], dict[str, list[int]](all=[], author=[], item=[])
    for place, (post, label) in enumerate(rows, start=len(outcomes) - len(rows)):
        subjects = {"author": post.author_id, "item": post.item_id}
        known = {
            kind: (counts[kind, key, "deceptive"], counts[kind, key, "truthful"])
            for kind, key in subjects.items()
            if key is not None
        }
        if place >= 0:
            lookups.append(sum(log((yes + 0.5) / (no + 0.5)) for yes, no in known.values()))
            for name in ["all"] * bool(known) + [k for k in known if not sum(known[k])]:
                groups[name].append(place)
        pending.append((post, label))
        if len(pending) > DEFAULT_DELAY:
            post, label = pending.popleft()
            counts.update([("author", post.author_id, label), ("item", post.item_id, label)])
    found = {}
    for name, places in groups.items():
        subset = [outcomes[place] for place in places]
        if Columns.of(subset).has_both_classes:
            lookup = _auc(subset, [lookups[place] for place in places])
            found[name] = len(subset), estimate(statistics.auc, subset), lookup
    return found
