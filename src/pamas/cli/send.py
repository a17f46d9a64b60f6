"""`pamas send`."""

import asyncio
import signal
from typing import Annotated

import typer

from pamas.cli.inputs import Inputs
from pamas.cli.options import Brokers, Config, FeedFormat, Files
from pamas.cli.terminal import quieten_kafka, say
from pamas.records import Event
from pamas.settings import load_settings


def send(
    files: Files,
    rate: Annotated[
        float | None, typer.Option(min=0.001, metavar="N", help="At most N events a second.")
    ] = None,
    feed_format: FeedFormat = None,
    brokers: Brokers = None,
    config: Config = None,
) -> None:
    """Send files of posts and labels to their topics, for workers with the same settings."""
    from pamas.stream.admin import client

    settings = load_settings(config, brokers=brokers, format=feed_format)
    inputs = Inputs(settings)

    def with_events(record: bytes) -> list[tuple[list[Event], bytes]]:
        events = inputs.reader.read_json(record)
        return [(events, record.strip())] if events else []

    quieten_kafka()
    # Python would wait for the thread that reads the input, which may never return.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    sent = asyncio.run(client.send(settings, inputs.blocks(files, with_events), rate))
    say("; ".join(f"{count:,} to {topic}" for topic, count in sent.items()) or "Nothing to send.")
    inputs.finish()
