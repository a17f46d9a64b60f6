"""`pamas bridge`."""

import asyncio
from typing import Annotated

import typer

from pamas.cli.options import Brokers, Config
from pamas.settings import load_settings

app = typer.Typer(help="Copy a feed that is not on Kafka to the posts topic.", no_args_is_help=True)


@app.command()
def jetstream(
    url: Annotated[str, typer.Argument(help="The WebSocket's whole address, v1 or v2.")],
    resume: Annotated[
        bool, typer.Option("--resume/--from-now", help="Whether to use the saved cursor.")
    ] = True,
    brokers: Brokers = None,
    config: Config = None,
) -> None:
    """Copy Bluesky's Jetstream until stopped. The next run resumes where this one ends."""
    from pamas.stream.logs import start_logging
    from pamas.stream.services.bridge import run_bridge
    from pamas.stream.services.jetstream import Endpoint

    # One bridge feeds both the live workers and their shadow.
    settings = load_settings(config, brokers=brokers, shadow=False)
    start_logging(verbose=False)
    asyncio.run(run_bridge(settings, Endpoint(url), resume))
