"""The commands that run for long and keep a log: `run`, `repartition`, `images` and `bridge`."""

import asyncio
import logging
from collections.abc import Coroutine
from pathlib import Path
from typing import Annotated

import typer

from pamas.cli.options import Brokers, Config
from pamas.cli.terminal import EXIT_FAILED, say
from pamas.errors import PamasError
from pamas.settings import load_settings

MetricsPort = Annotated[int | None, typer.Option(metavar="PORT")]
Verbose = Annotated[bool, typer.Option("--verbose", help="Log what aiokafka does.")]
ServeShadow = Annotated[bool, typer.Option("--shadow", help="Serve the shadow's workers.")]
bridge = typer.Typer(
    help="Copy a feed that is not on Kafka to the posts topic.", no_args_is_help=True
)


def run(
    brokers: Brokers = None,
    state: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Where to keep this worker's tables.")
    ] = None,
    metrics_port: MetricsPort = None,
    verbose: Annotated[bool, typer.Option("--verbose", help="Log what Faust does too.")] = False,
    shadow: Annotated[
        bool, typer.Option("--shadow", help="Read the same feed, but write only to own topics.")
    ] = False,
    config: Config = None,
) -> None:
    """Run a worker: posts and labels in from Kafka, verdicts out. Start more to share the load."""
    from pamas.stream.process import run_worker

    metrics = {"port": metrics_port}
    settings = load_settings(
        config, brokers=brokers, state_dir=state, metrics=metrics, shadow=shadow or None
    )
    serve(run_worker(settings), verbose)


def repartition(
    partitions: Annotated[int, typer.Argument(min=1, help="The new number.")],
    state: Annotated[
        Path | None, typer.Option(metavar="DIR", help="A folder with room for all of the state.")
    ] = None,
    brokers: Brokers = None,
    config: Config = None,
) -> None:
    """Split the state into more partitions, so that more workers can share it. Stop them first."""
    from pamas.stream.admin import repartition
    from pamas.stream.logs import start_logging

    settings = load_settings(config, brokers=brokers, state_dir=state)
    start_logging(verbose=False)
    if entries := asyncio.run(repartition.repartition(settings, partitions)):
        say(f"Moved {entries:,} entries into {partitions} partitions. Start the workers again.")
    else:
        say("The unfinished repartition is called off.")


def serve(service: Coroutine[None, None, None], verbose: bool) -> None:
    """A failure goes to the log."""
    from pamas.stream.logs import start_logging

    start_logging(verbose)
    try:
        asyncio.run(service)
    except Exception as error:
        is_ours = isinstance(error, PamasError)
        logging.getLogger("pamas").error(error if is_ours else "crashed", exc_info=not is_ours)
        raise typer.Exit(EXIT_FAILED) from None


def images(
    brokers: Brokers = None,
    metrics_port: MetricsPort = None,
    verbose: Verbose = False,
    shadow: ServeShadow = False,
    config: Config = None,
) -> None:
    """Fetch and hash posts' images for the workers on Kafka. Start more to share the load."""
    from pamas.stream.services.images import run_image_service

    metrics = {"port": metrics_port}
    settings = load_settings(config, brokers=brokers, metrics=metrics, shadow=shadow or None)
    serve(run_image_service(settings), verbose)


@bridge.command()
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
    from pamas.stream.services.bridge import Endpoint, run_bridge

    # One bridge feeds both the live workers and their shadow.
    settings = load_settings(config, brokers=brokers, shadow=False)
    start_logging(verbose=False)
    asyncio.run(run_bridge(settings, Endpoint(url), resume))
