"""Arguments that several commands share."""

from pathlib import Path
from typing import Annotated

import typer

Files = Annotated[
    list[Path],
    typer.Argument(
        metavar="FILE...",
        help="JSON Lines of posts and labels, gzipped or not; - is standard input.",
        exists=True,
        dir_okay=False,
        allow_dash=True,
    ),
]
Config = Annotated[
    Path | None, typer.Option(metavar="FILE", help="The settings file, in place of ./pamas.toml.")
]
Brokers = Annotated[
    str | None, typer.Option(metavar="HOST:PORT,...", help="Kafka's bootstrap list.")
]
