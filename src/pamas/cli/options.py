"""Arguments that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

Files = Annotated[
    list[Path],
    typer.Argument(
        metavar="FILE...",
        help="JSON Lines of posts and labels, gzipped if named .gz; - is standard input.",
        exists=True,
        dir_okay=False,
        allow_dash=True,
    ),
]
Config = Annotated[
    Path | None, typer.Option(metavar="FILE", help="The settings file, in place of ./pamas.toml.")
]
Folder = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="Act on a folder that `score` keeps, instead of on Kafka."),
]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Engagement = Annotated[
    bool, typer.Option("--engagement", help="Use likes and shares; only if known at posting time.")
]
Brokers = Annotated[
    str | None, typer.Option(metavar="HOST:PORT,...", help="Kafka's bootstrap list.")
]
