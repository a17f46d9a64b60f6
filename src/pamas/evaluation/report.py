"""One self-contained HTML page about a run."""

from collections.abc import Sequence

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from pamas.agents.hierarchy import Policy
from pamas.agents.summary import summarise
from pamas.evaluation import charts
from pamas.evaluation.figures import Columns, Operating, at_base_rate, measure
from pamas.evaluation.run import Outcome, Run

_MISTAKES_SHOWN = 10
_RECALLS = (0.1, 0.25, 0.5, 0.75, 0.9)


def render(
    run: Run, outcomes: Sequence[Outcome], policy: Policy, base_rate: float, method: str, unit: str
) -> str:
    """`outcomes` are the run's own, or one for each author; `unit` says which."""
    columns = Columns.of(outcomes)
    ranked = [charts.precision_and_recall(columns)] if columns.has_both_classes else []
    wrong = [
        o for o, right in zip(outcomes, columns.truth == columns.flagged, strict=True) if not right
    ]
    wrong.sort(key=lambda outcome: -outcome.verdict["confidence"])
    environment = Environment(
        loader=PackageLoader(__name__.rpartition(".")[0], "."),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("report.html.jinja").render(
        method=method,
        unit=unit,
        figures=measure(outcomes),
        charts=[*ranked, charts.calibration(columns), charts.learning_curve(run)],
        trust_charts=[charts.trust(run, "coordinator"), charts.trust(run, "auditor")],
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
