"""`pamas evaluate`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import orjson
import typer

from pamas.cli.options import Config
from pamas.cli.terminal import BadLines
from pamas.files import read_records
from pamas.parsing import parse_labelled_post
from pamas.settings import load_settings

LabelledFile = Annotated[
    Path, typer.Argument(help="JSON Lines of posts with a `label`.", exists=True, dir_okay=False)
]

_TITLES = {"auc": "AUC", "macro_f1": "macro-F1", "average_precision": "average precision"}


def evaluate(
    train: LabelledFile,
    test: LabelledFile,
    delay: Annotated[
        int | None,
        typer.Option(min=0, metavar="N", help="Each label comes N posts late (200 if not given)."),
    ] = None,
    frozen: Annotated[
        bool, typer.Option("--frozen", help="Learn all of TRAIN's labels and none of TEST's.")
    ] = False,
    engagement: Annotated[
        bool,
        typer.Option("--engagement", help="Use likes and shares; only if known at posting time."),
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    config: Config = None,
) -> None:
    """Replay TRAIN and then TEST, and measure the verdicts on TEST."""
    from pamas import evaluation

    if frozen and delay is not None:
        raise typer.BadParameter("give either --delay or --frozen")
    if not frozen and delay is None:
        delay = evaluation.DEFAULT_DELAY
    settings, bad_lines = load_settings(config), BadLines()

    def read(path: Path) -> list[evaluation.Row]:
        rows = [
            row for rows in read_records([path], parse_labelled_post, bad_lines) for row in rows
        ]
        return rows if engagement else evaluation.without_engagement(rows)

    figures = asdict(
        evaluation.measure(evaluation.evaluate(read(train), read(test), settings, delay))
    )
    if as_json:
        print(
            orjson.dumps(
                {"mode": "frozen" if frozen else "delayed", "delay": delay} | figures
            ).decode()
        )
    else:
        print("Frozen after TRAIN" if frozen else f"Labels {delay} posts late")
        for name, value in figures.items():
            shown = (
                "needs both classes"
                if value is None
                else f"{value:,}"
                if isinstance(value, int)
                else f"{value:.3f}"
            )
            print(f"  {_TITLES.get(name, name):18} {shown}")
    bad_lines.finish()
