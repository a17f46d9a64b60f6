"""`pamas run`, `watch` and `repartition`."""

import asyncio
from contextlib import aclosing
from pathlib import Path
from typing import Annotated

import msgspec
import orjson
import typer

from pamas.cli.options import Brokers, Config
from pamas.cli.serving import serve
from pamas.cli.terminal import quieten_kafka, say
from pamas.cli.verdict_styles import Style, printer
from pamas.errors import PamasError
from pamas.records import Verdict
from pamas.settings import load_settings


def run(
    brokers: Brokers = None,
    state: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Where to keep this worker's tables.")
    ] = None,
    metrics_port: Annotated[int | None, typer.Option(metavar="PORT")] = None,
    verbose: Annotated[bool, typer.Option("--verbose", help="Log what Faust does too.")] = False,
    shadow: Annotated[
        bool, typer.Option("--shadow", help="Read the same feed, but write only to own topics.")
    ] = False,
    config: Config = None,
) -> None:
    """Run a worker: posts and labels in from Kafka, verdicts out. Start more to share the load."""
    from pamas.stream.process import run_worker

    settings = load_settings(
        config,
        brokers=brokers,
        state_dir=state,
        metrics={"port": metrics_port},
        shadow=shadow or None,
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


def watch(
    everything: Annotated[
        bool, typer.Option("--all", help="Passes too; needs the topics.verdicts setting.")
    ] = False,
    audit: Annotated[bool, typer.Option("--audit", help="The passes drawn for audit.")] = False,
    from_start: Annotated[
        bool, typer.Option("--from-start/--from-now", help="Where in the topic to begin.")
    ] = True,
    limit: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Stop after N verdicts.")
    ] = None,
    style: Annotated[Style, typer.Option("--as", help="How to print each verdict.")] = Style.TEXT,
    src: Annotated[
        str | None, typer.Option(metavar="DID", help="The labeller, for --as atproto.")
    ] = None,
    shadow: Annotated[bool, typer.Option("--shadow", help="The shadow's verdicts.")] = False,
    brokers: Brokers = None,
    config: Config = None,
) -> None:
    """Show flags and retractions as they are published."""
    from pamas.stream.admin import client

    settings = load_settings(config, brokers=brokers, shadow=shadow or None)
    topic = settings.topics.verdicts if everything else settings.topics.flagged
    topic = settings.topics.audit if audit else topic
    if topic is None:
        raise PamasError("--all reads the topic that the setting topics.verdicts names: set it")
    print_verdict = printer(style, src)

    async def show(topic: str) -> None:
        shown = 0
        async with aclosing(client.watch(settings, topic, from_start)) as records:
            async for record in records:
                if record.value is None:
                    continue
                try:
                    msgspec.json.decode(record.value, type=Verdict)
                    # Read again, to keep the fields that a later release has added.
                    verdict = orjson.loads(record.value)
                except (msgspec.DecodeError, ValueError) as error:
                    say(f"skipped a record that is not a verdict: {error}")
                    continue
                print_verdict(verdict, record.written_at)
                if (shown := shown + 1) == limit:
                    return

    quieten_kafka()
    asyncio.run(show(topic))
