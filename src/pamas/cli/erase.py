"""`pamas erase`."""

from typing import Annotated

import typer

from pamas.cli.command_client import CommandClient
from pamas.cli.options import Brokers, Config, Folder, Shadow
from pamas.cli.terminal import say
from pamas.engine.messages import Forget


def erase(
    author_ids: Annotated[list[str], typer.Argument(metavar="AUTHOR_ID...")],
    state: Folder = None,
    shadow: Shadow = False,
    brokers: Brokers = None,
    config: Config = None,
) -> None:
    """Remove authors' posts, features, examples and verdict text, and retract their flags."""
    client = CommandClient(state, shadow, brokers, config)
    client.ask(Forget(0, client.token, [author.strip() for author in author_ids]))
    say("Erased." if state else "The workers have the erasure, and carry it out in turn.")
    if not state and not client.settings.shadow:
        say("A shadow keeps its own tables: if you run one, repeat this with --shadow.")
