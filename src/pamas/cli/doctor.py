"""`pamas doctor`."""

import asyncio
from pathlib import Path
from typing import Annotated

import typer

from pamas.cli.options import Brokers, Config
from pamas.cli.terminal import printable, quieten_kafka, say
from pamas.settings import load_settings

_EXIT_PROBLEMS = 1


def doctor(
    state: Annotated[
        Path | None, typer.Option(metavar="DIR", help="The folder that `run` will be given.")
    ] = None,
    shadow: Annotated[bool, typer.Option("--shadow", help="Check the shadow instead.")] = False,
    brokers: Brokers = None,
    config: Config = None,
) -> None:
    """Check the brokers, credentials, topics and state folder. Changes nothing."""
    from pamas.stream.admin.doctor import examine

    settings = load_settings(config, brokers=brokers, state_dir=state, shadow=shadow or None)

    async def report() -> int:
        problems = 0
        async for level, subject, detail in examine(settings):
            print(printable(f"{level:8}{subject}: {detail}"), flush=True)
            problems += level == "problem"
        return problems

    quieten_kafka()
    if problems := asyncio.run(report()):
        say(f"Problems to fix: {problems}.")
        raise typer.Exit(_EXIT_PROBLEMS)
    say("All is well.")
