"""An evaluation as JSON, text or one HTML page. Each begins with what the decisions buy."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from itertools import compress

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined
from sklearn import metrics

from pamas.agents.hierarchy import Policy
from pamas.agents.versions.summary import summarise
from pamas.evaluation.figures import Columns, Operating, Workload, at_base_rate, measure
from pamas.evaluation.modes import Evaluation
from pamas.evaluation.run import Run

BUDGET_TITLES = {"half": "half the budget", "this": "this run", "double": "double the budget"}

_TITLES = {"auc": "AUC", "macro_f1": "macro-F1", "brier_score": "Brier score"}
_MOST_POINTS = 300
_CURVE_STEPS = 20
_FEWEST_IN_STEP = 100
_CALIBRATION_BINS = 10
_FEWEST_IN_BIN = 20
_MISTAKES_SHOWN = 10
_RECALLS = (0.1, 0.25, 0.5, 0.75, 0.9)

Points = Sequence[tuple[float, float]]


def as_record(evaluation: Evaluation) -> dict[str, object]:
    loads = {name: asdict(each) for name, each in evaluation.workloads.items()}
    return {
        "moderation": loads["this"] | {"with_half": loads["half"], "with_double": loads["double"]},
        **evaluation.options,
        **_figures(evaluation),
        "missed_ids": [each.post.id for each in evaluation.missed],
    }


def as_text(evaluation: Evaluation) -> str:
    lines = [*headline(evaluation), "", _row("", "decisions", "caught", "missed", "flags right")]
    for name, load in evaluation.workloads.items():
        cells = load.decisions, _share(load.caught), load.missed, _share(load.flag_precision)
        lines.append(_row(BUDGET_TITLES[name], *cells))
    lines += [evaluation.comparison, "", evaluation.method]
    for name, value in _figures(evaluation).items():
        lines.append(f"  {_TITLES.get(name, name.replace('_', ' ')):18} {_number(value)}")
    return "\n".join(lines)


def headline(evaluation: Evaluation) -> list[str]:
    load, unit = evaluation.workloads["this"], evaluation.unit
    daily = f" ({load.decisions_per_day:,.1f} a day)" if load.decisions_per_day else ""
    spent = f"{load.decisions:,} decision{'s' * (load.decisions != 1)}{daily}"
    if load.caught is None:
        return [f"{spent} caught nothing, since no {unit} is deceptive.", _about_flags(load)]
    missed = f"Missed, as neither flagged nor shown to a moderator: {load.missed:,}"
    authors = {each.post.author_id for each in evaluation.missed}
    if unit == "post" and len(authors) > 1 and None not in authors:
        missed += f", by {len(authors):,} authors"
    caught = f"{spent} caught {_share(load.caught)} of the deceptive {unit}s."
    return [caught, _about_flags(load), f"{missed}."]


def _about_flags(load: Workload) -> str:
    if not load.flags:
        return "Nothing was flagged."
    unseen = f"; the moderators did not get to {load.flags_unseen:,}" * bool(load.flags_unseen)
    return f"Flags: {load.flags:,}, of which {_share(load.flag_precision)} were right{unseen}."


def _figures(evaluation: Evaluation) -> dict[str, float | None]:
    figures = asdict(measure(evaluation.outcomes))
    return {f"{evaluation.unit}s": figures.pop("judged")} | figures


def _row(title: str, *cells: int | str) -> str:
    shown = (f"{cell:,}" if isinstance(cell, int) else cell for cell in cells)
    return f"  {title:18}" + "".join(f"{cell:>13}" for cell in shown)


def _share(value: float | None) -> str:
    return "-" if value is None else f"{value:.1%}"


def _number(value: float | None) -> str:
    if value is None:
        return "needs both classes"
    return f"{value:,}" if isinstance(value, int) else f"{value:.3f}"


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


def render(evaluation: Evaluation, policy: Policy, base_rate: float) -> str:
    run, outcomes, missed = evaluation.run, evaluation.outcomes, evaluation.missed
    columns = Columns.of(outcomes)
    ranked = [precision_and_recall(columns)] if columns.has_both_classes else []
    wrong = list(compress(outcomes, columns.truth != columns.flagged))
    wrong.sort(key=lambda outcome: -outcome.verdict["confidence"])
    environment = Environment(
        loader=PackageLoader(__name__.rpartition(".")[0], "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("report.html.jinja").render(
        headline=headline(evaluation),
        workloads={BUDGET_TITLES[name]: each for name, each in evaluation.workloads.items()},
        load=evaluation.workloads["this"],
        comparison=evaluation.comparison,
        # Spread over the run, since the first were missed for want of labels.
        missed=missed[:: -max(len(missed) // _MISTAKES_SHOWN, 1)][:_MISTAKES_SHOWN],
        method=evaluation.method,
        unit=evaluation.unit,
        figures=measure(outcomes),
        charts=[*ranked, calibration(columns), learning_curve(run)],
        trust_charts=[trust(run, "coordinator"), trust(run, "auditor")],
        base_rate=base_rate,
        cuts=_cuts(columns, base_rate) if columns.has_both_classes else {},
        model=summarise(run.model, policy),
        mistakes={
            "Truthful, but flagged": [o for o in wrong if not o.deceptive][:_MISTAKES_SHOWN],
            "Deceptive, but passed": [o for o in wrong if o.deceptive][:_MISTAKES_SHOWN],
        },
    )


def _cuts(columns: Columns, base_rate: float) -> dict[str, Operating]:
    truth, flagged, scores = columns
    cuts = {"as flagged in this run": at_base_rate(truth, flagged, base_rate)}
    for cut in np.quantile(scores[truth], 1 - np.array(_RECALLS), method="lower"):
        cuts[f"probability ≥ {cut:g}"] = at_base_rate(truth, scores >= cut, base_rate)
    return cuts
