"""Runs a long-lived command, whose failure goes to its log."""

import asyncio
import logging
from collections.abc import Coroutine
from typing import Annotated

import typer

from pamas.cli.terminal import EXIT_FAILED
from pamas.errors import PamasError

MetricsPort = Annotated[int | None, typer.Option(metavar="PORT")]
Verbose = Annotated[bool, typer.Option("--verbose", help="Log what aiokafka does.")]
ServeShadow = Annotated[bool, typer.Option("--shadow", help="Serve the shadow's workers.")]


def serve(service: Coroutine[None, None, None], verbose: bool) -> None:
    from pamas.stream.logs import start_logging

    start_logging(verbose)
    try:
        asyncio.run(service)
    except Exception as error:
        is_ours = isinstance(error, PamasError)
        logging.getLogger("pamas").error(error if is_ours else "crashed", exc_info=not is_ours)
        raise typer.Exit(EXIT_FAILED) from None
