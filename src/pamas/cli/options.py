"""Arguments that several commands share."""

from pathlib import Path
from typing import Annotated

import typer
from typer.models import ArgumentInfo

from pamas.settings.feeds import Format


def input_files(meaning: str, metavar: str | None = None) -> ArgumentInfo:
    argument: ArgumentInfo = typer.Argument(
        metavar=metavar, help=meaning, exists=True, dir_okay=False, allow_dash=True
    )
    return argument


_FEED = "Posts and labels as JSON, CSV or TSV, gzipped or not; - is standard input."
Files = Annotated[list[Path], input_files(_FEED, "FILE...")]
Config = Annotated[
    Path | None, typer.Option(metavar="FILE", help="The settings file, in place of ./pamas.toml.")
]
Folder = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="Act on a folder that `score` keeps, instead of on Kafka."),
]
FeedFormat = Annotated[
    Format | None,
    typer.Option("--format", help="The feed's format, if it is not to be recognised."),
]
Shadow = Annotated[bool, typer.Option("--shadow", help="Act on the shadow instead.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Engagement = Annotated[
    bool, typer.Option("--engagement", help="Use likes and shares; only if known at posting time.")
]
Brokers = Annotated[
    str | None, typer.Option(metavar="HOST:PORT,...", help="Kafka's bootstrap list.")
]
