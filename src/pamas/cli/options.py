"""Arguments that several commands share."""

from pathlib import Path
from typing import Annotated, Any

import typer

from pamas.settings.feeds import Format


def option(metavar: str | None, meaning: str, **more: Any) -> Any:
    return typer.Option(metavar=metavar, help=meaning, **more)


def switch(name: str, meaning: str, **more: Any) -> Any:
    return typer.Option(name, help=meaning, **more)


Config = Annotated[Path | None, option("FILE", "The settings file, in place of ./pamas.toml.")]
Folder = Annotated[
    Path | None, option("DIR", "Act on a folder that `score` keeps, instead of on Kafka.")
]
FeedFormat = Annotated[
    Format | None,
    typer.Option("--format", help="The feed's format, if it is not to be recognised."),
]
Shadow = Annotated[bool, switch("--shadow", "Act on the shadow instead.")]
AsJson = Annotated[bool, switch("--json", "Print JSON.")]
Engagement = Annotated[
    bool, switch("--engagement", "Use likes and shares; only if known at posting time.")
]
Brokers = Annotated[str | None, option("HOST:PORT,...", "Kafka's bootstrap list.")]
