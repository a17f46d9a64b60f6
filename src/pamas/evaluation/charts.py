"""The lines of the report's charts."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from sklearn import metrics

from pamas.evaluation.figures import Columns
from pamas.evaluation.run import Run

_MOST_POINTS = 300
_CURVE_STEPS = 20
_FEWEST_IN_STEP = 100
_CALIBRATION_BINS = 10
_FEWEST_IN_BIN = 20

Points = Sequence[tuple[float, float]]


@dataclass(frozen=True)
class Chart:
    """Both axes start at 0."""

    title: str
    note: str
    x_label: str
    y_label: str
    lines: dict[str, Points]
    x_end: float = 1
    y_end: float = 1
    # A dashed line to compare with.
    guide: Points = ()
    dots: bool = False


def precision_and_recall(columns: Columns) -> Chart:
    precision, recall, _ = metrics.precision_recall_curve(columns.truth, columns.scores)
    kept = np.unique(np.linspace(0, len(recall) - 2, _MOST_POINTS).astype(int))
    share = float(columns.truth.mean())
    return Chart(
        "Precision against recall",
        "Every possible cut. Flagging at random would follow the dashed line.",
        "recall",
        "precision",
        {"test": list(zip(recall[kept].tolist(), precision[kept].tolist(), strict=True))},
        guide=[(0, share), (1, share)],
    )


def calibration(columns: Columns) -> Chart:
    order = columns.scores.argsort()
    starts = [0]
    for edge in columns.scores[order].searchsorted(np.linspace(0, 1, _CALIBRATION_BINS + 1)[1:-1]):
        if min(edge - starts[-1], len(order) - edge) >= _FEWEST_IN_BIN:
            starts.append(edge)
    points = [
        (float(columns.scores[rows].mean()), float(columns.truth[rows].mean()))
        for rows in np.split(order, starts[1:])
    ]
    return Chart(
        "Calibration",
        f"In tenths, joined until they hold {_FEWEST_IN_BIN}. The dashed line is perfect.",
        "probability given",
        "share deceptive",
        {"test": points},
        guide=[(0, 0), (1, 1)],
        dots=True,
    )


def learning_curve(run: Run) -> Chart:
    truth, scores = np.array(run.course).T
    steps = int(np.clip(len(truth) // _FEWEST_IN_STEP, 1, _CURVE_STEPS))
    points = [
        (float(rows[-1] + 1), float(metrics.roc_auc_score(truth[rows], scores[rows])))
        for rows in np.array_split(np.arange(len(truth)), steps)
        if 0 < truth[rows].mean() < 1
    ]
    return Chart(
        "Learning curve",
        "AUC on each stretch of all the posts, in order. The dashed line is chance.",
        "posts seen",
        "AUC",
        {"all posts": points},
        x_end=len(truth),
        guide=[(0, 0.5), (len(truth), 0.5)],
        dots=True,
    )


def trust(run: Run, level: str) -> Chart:
    lines: dict[str, list[tuple[float, float]]] = {}
    for posts, snapshot in run.trust.items():
        for agent, weight in snapshot[level].items():
            lines.setdefault(agent, []).append((posts, weight))
    moved = [name for name, points in lines.items() if len({weight for _, weight in points}) > 1]
    return Chart(
        f"Trust in {level}s",
        "Those that had something to see. A line ends if its agent is pruned.",
        "posts seen",
        "trust",
        {name: lines[name] for name in sorted(moved, key=lambda name: -lines[name][-1][1])},
        x_end=len(run.course),
        y_end=2,
    )
