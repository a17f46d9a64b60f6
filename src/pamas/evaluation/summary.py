"""An evaluation as JSON and as text. Both begin with what the moderators' decisions buy."""

from dataclasses import asdict

from pamas.evaluation.figures import Workload, measure
from pamas.evaluation.modes import Evaluation

BUDGET_TITLES = {"half": "half the budget", "this": "this run", "double": "double the budget"}

_TITLES = {"auc": "AUC", "macro_f1": "macro-F1", "brier_score": "Brier score"}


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
