"""One self-contained HTML page about a run."""

import numpy as np
from jinja2 import Environment, PackageLoader, StrictUndefined

from pamas.agents.hierarchy import Policy
from pamas.agents.versions.summary import summarise
from pamas.evaluation import charts
from pamas.evaluation.figures import Columns, Operating, at_base_rate, measure
from pamas.evaluation.modes import Evaluation
from pamas.evaluation.summary import BUDGET_TITLES, headline

_MISTAKES_SHOWN = 10
_RECALLS = (0.1, 0.25, 0.5, 0.75, 0.9)


def render(evaluation: Evaluation, policy: Policy, base_rate: float) -> str:
    run, outcomes, missed = evaluation.run, evaluation.outcomes, evaluation.missed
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
        headline=headline(evaluation),
        workloads={BUDGET_TITLES[name]: each for name, each in evaluation.workloads.items()},
        load=evaluation.workloads["this"],
        comparison=evaluation.comparison,
        # Spread over the run, since the first were missed for want of labels.
        missed=missed[:: -max(len(missed) // _MISTAKES_SHOWN, 1)][:_MISTAKES_SHOWN],
        method=evaluation.method,
        unit=evaluation.unit,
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
