"""The options of `pamas evaluate` that put moderators on a budget."""

from math import isfinite
from typing import Annotated

import typer

_PANEL = "Moderators who label only what they are shown"


def _check_budget(budget: float | None) -> float | None:
    if budget is not None and not (isfinite(budget) and 0 <= budget <= 100):
        raise typer.BadParameter("give the decisions for every 100 posts, from 0 to 100")
    return budget


def _check_share(share: float | None) -> float | None:
    if share is not None and not 0 < share < 1:
        raise typer.BadParameter("give a share above 0 and below 1, such as 0.03 for 3%")
    return share


BudgetOption = Annotated[
    float | None,
    typer.Option(
        metavar="N",
        callback=_check_budget,
        rich_help_panel=_PANEL,
        help="They decide N posts in every 100 (6 if only another of these options is given).",
    ),
]
FirstDecisionsOption = Annotated[
    int | None,
    typer.Option(
        min=0, metavar="N", rich_help_panel=_PANEL, help="And N more at the start (50 by default)."
    ),
]
RemovalsOption = Annotated[
    bool,
    typer.Option(
        "--removals-only", rich_help_panel=_PANEL, help="Only deceptive labels come back."
    ),
]
KnownBadOption = Annotated[
    int | None,
    typer.Option(
        min=0,
        metavar="N",
        rich_help_panel=_PANEL,
        help="First send N deceptive posts by other authors, with their labels.",
    ),
]
ThinOption = Annotated[
    float | None,
    typer.Option(
        metavar="SHARE",
        callback=_check_share,
        rich_help_panel=_PANEL,
        help="Drop deceptive posts at random until they are this share, such as 0.03.",
    ),
]
SeedOption = Annotated[
    int | None,
    typer.Option(
        metavar="N", rich_help_panel=_PANEL, help="Fixes what --thin and --known-bad draw."
    ),
]
