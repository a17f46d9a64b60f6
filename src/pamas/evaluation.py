"""Measures detection on labelled posts, with every verdict given before its label is known."""

from collections import deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from msgspec.structs import replace
from sklearn import metrics

from pamas.errors import PamasError
from pamas.records import Event, Judgement, Label, Post, Verdict
from pamas.replay import Replay
from pamas.settings import Settings

# A frozen run learns train with this delay too, as a feed would teach it.
DEFAULT_DELAY = 200

Row = tuple[Post, Judgement]


class Outcome(NamedTuple):
    """A test post, its true label, and its first verdict."""

    post: Post
    deceptive: bool
    verdict: Verdict


@dataclass(frozen=True)
class Figures:
    """The ranking figures are None unless both classes occur."""

    posts: int
    deceptive: int
    flagged: int
    auc: float | None
    average_precision: float | None
    macro_f1: float
    accuracy: float
    precision: float
    recall: float


def with_delayed_labels(rows: Iterable[Row], delay: int) -> Iterator[Event]:
    """Each post, and its label once `delay` further posts have gone by; the rest at the end."""
    pending: deque[Label] = deque()
    for post, label in rows:
        yield post
        pending.append(Label(post.id, label))
        if len(pending) > delay:
            yield pending.popleft()
    yield from pending


def evaluate(
    train: Sequence[Row], test: Sequence[Row], settings: Settings, delay: int | None
) -> list[Outcome]:
    """Replay train and then test, with labels `delay` posts late.

    If `delay` is None the run is frozen: all of train's labels are known, and none of test's.
    """
    _check_ids(train, test)
    with Replay(settings) as engine:
        if delay is None:
            deque(engine.run(with_delayed_labels(train, DEFAULT_DELAY)), maxlen=0)
            engine.release()
            verdicts = engine.run(post for post, _ in test)
        else:
            verdicts = engine.run(with_delayed_labels([*train, *test], delay))
        wanted = {post.id for post, _ in test}
        first = {v["post_id"]: v for v in verdicts if not v["revision"] and v["post_id"] in wanted}
    return [Outcome(post, label == "deceptive", first[post.id]) for post, label in test]


def measure(outcomes: Sequence[Outcome]) -> Figures:
    truth = np.array([outcome.deceptive for outcome in outcomes])
    flagged = np.array([outcome.verdict["action"] == "flag" for outcome in outcomes])
    scores = np.array([outcome.verdict["probability"] for outcome in outcomes])
    ranks = 0 < truth.sum() < len(truth)
    return Figures(
        posts=len(truth),
        deceptive=int(truth.sum()),
        flagged=int(flagged.sum()),
        auc=float(metrics.roc_auc_score(truth, scores)) if ranks else None,
        average_precision=float(metrics.average_precision_score(truth, scores)) if ranks else None,
        macro_f1=float(metrics.f1_score(truth, flagged, average="macro", zero_division=0)),
        accuracy=float((truth == flagged).mean()),
        precision=float(metrics.precision_score(truth, flagged, zero_division=0)),
        recall=float(metrics.recall_score(truth, flagged, zero_division=0)),
    )


def without_engagement(rows: Iterable[Row]) -> list[Row]:
    """An export's likes and shares were counted long after the moment of the verdict."""
    return [(replace(post, engagement=None), label) for post, label in rows]


def _check_ids(train: Sequence[Row], test: Sequence[Row]) -> None:
    if not test:
        raise PamasError("the test file has no labelled posts")
    seen = {post.id for post, _ in train}
    for post, _ in test:
        if post.id in seen:
            raise PamasError(
                f'test post "{post.id}" has the id of an earlier post, so it would be skipped as '
                "resent: ids must be unique across both files"
            )
        seen.add(post.id)
