"""The commands that need Kafka: the services, and those that check, feed and read its topics."""

import asyncio
import logging
import signal
from collections.abc import Coroutine
from contextlib import aclosing
from pathlib import Path
from typing import Annotated

import msgspec
import orjson
import typer

from pamas.cli.inputs import Files, Inputs
from pamas.cli.options import Brokers, Config, FeedFormat, Shadow, option, switch
from pamas.cli.terminal import EXIT_FAILED, print_json, printable, say
from pamas.cli.verdict_styles import Style, printer
from pamas.errors import PamasError
from pamas.records import Event, Verdict
from pamas.settings import load_settings
from pamas.stream.logs import start_logging

MetricsPort = Annotated[int | None, typer.Option(metavar="PORT")]
Verbose = Annotated[bool, switch("--verbose", "Log what aiokafka does.")]
ServeShadow = Annotated[bool, switch("--shadow", "Serve the shadow's workers.")]
bridge = typer.Typer(
    help="Copy a feed that is not on Kafka to the posts topic.", no_args_is_help=True
)
_EXIT_PROBLEMS = 1
_EXCERPT = 120

dead_letters = typer.Typer(
    help="See and resend the records that could not be read.", no_args_is_help=True
)


def run(
    brokers: Brokers = None,
    state: Annotated[Path | None, option("DIR", "Where to keep this worker's tables.")] = None,
    metrics_port: MetricsPort = None,
    verbose: Annotated[bool, switch("--verbose", "Log what Faust does too.")] = False,
    shadow: Annotated[
        bool, switch("--shadow", "Read the same feed, but write only to own topics.")
    ] = False,
    config: Config = None,
) -> None:
    """Run a worker: posts and labels in from Kafka, verdicts out. Start more to share the load."""
    from pamas.stream.process import run_worker

    flags = {"state_dir": state, "metrics": {"port": metrics_port}, "shadow": shadow or None}
    settings = load_settings(config, brokers=brokers, **flags)
    serve(run_worker(settings), verbose)


def repartition(
    partitions: Annotated[int, typer.Argument(min=1, help="The new number.")],
    state: Annotated[Path | None, option("DIR", "A folder with room for all of the state.")] = None,
    brokers: Brokers = None,
    config: Config = None,
) -> None:
    """Split the state into more partitions, so that more workers can share it. Stop them first."""
    from pamas.stream.admin import repartition

    settings = load_settings(config, brokers=brokers, state_dir=state)
    start_logging(verbose=False)
    if entries := asyncio.run(repartition.repartition(settings, partitions)):
        say(f"Moved {entries:,} entries into {partitions} partitions. Start the workers again.")
    else:
        say("The unfinished repartition is called off.")


def serve(service: Coroutine[None, None, None], verbose: bool) -> None:
    """A failure goes to the log."""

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
        bool, switch("--resume/--from-now", "Whether to use the saved cursor.")
    ] = True,
    brokers: Brokers = None,
    config: Config = None,
) -> None:
    """Copy Bluesky's Jetstream until stopped. The next run resumes where this one ends."""
    from pamas.stream.services.bridge import Endpoint, run_bridge

    # One bridge feeds both the live workers and their shadow.
    settings = load_settings(config, brokers=brokers, shadow=False)
    start_logging(verbose=False)
    asyncio.run(run_bridge(settings, Endpoint(url), resume))


def doctor(
    state: Annotated[Path | None, option("DIR", "The folder that `run` will be given.")] = None,
    shadow: Annotated[bool, switch("--shadow", "Check the shadow instead.")] = False,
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

    if problems := asyncio.run(report()):
        say(f"Problems to fix: {problems}.")
        raise typer.Exit(_EXIT_PROBLEMS)
    say("All is well.")


def send(
    files: Files,
    rate: Annotated[float | None, option("N", "At most N events a second.", min=0.001)] = None,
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

    # Python would wait for the thread that reads the input, which may never return.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    sent = asyncio.run(client.send(settings, inputs.blocks(files, with_events), rate))
    say("; ".join(f"{count:,} to {topic}" for topic, count in sent.items()) or "Nothing to send.")
    inputs.finish()


def watch(
    everything: Annotated[
        bool, switch("--all", "Passes too; needs the topics.verdicts setting.")
    ] = False,
    audit: Annotated[bool, switch("--audit", "The passes drawn for audit.")] = False,
    from_start: Annotated[
        bool, switch("--from-start/--from-now", "Where in the topic to begin.")
    ] = True,
    limit: Annotated[int | None, option("N", "Stop after N verdicts.", min=1)] = None,
    style: Annotated[Style, switch("--as", "How to print each verdict.")] = Style.TEXT,
    src: Annotated[str | None, option("DID", "The labeller, for --as atproto.")] = None,
    shadow: Annotated[bool, switch("--shadow", "The shadow's verdicts.")] = False,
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
                print_verdict(verdict, record.timestamp / 1000)
                if (shown := shown + 1) == limit:
                    return

    asyncio.run(show(topic))


@dead_letters.command("list")
def list_letters(
    replayed_too: Annotated[bool, switch("--all", "Those already replayed too.")] = False,
    as_json: Annotated[bool, switch("--json", "Whole, one JSON object a line.")] = False,
    shadow: Shadow = False,
    brokers: Brokers = None,
    config: Config = None,
) -> None:
    """List the dead letters, with the origin and cause of each."""
    from pamas.stream.dead_letters import read_letters

    settings = load_settings(config, brokers=brokers, shadow=shadow or None)

    async def show() -> int:
        count = 0
        async with aclosing(read_letters(settings, replayed_too)) as letters:
            async for letter in letters:
                count += 1
                key, value = _text(letter.key), _text(letter.value)
                if as_json:
                    print_json(dict(zip(letter._fields, (*letter[:4], key, value), strict=False)))
                else:
                    print(printable("{}/{}@{}: {}".format(*letter)))
                    print(f"    {printable((value or '')[:_EXCERPT])}")
        return count

    say(f"Dead letters: {asyncio.run(show()):,}.")


@dead_letters.command("replay")
def replay_letters(shadow: Shadow = False, brokers: Brokers = None, config: Config = None) -> None:
    """Send the dead letters back to their topics, once. Any that still fail come back."""
    from pamas.stream.dead_letters import replay

    settings = load_settings(config, brokers=brokers, shadow=shadow or None)
    sent, left = asyncio.run(replay(settings))
    say(f"Sent back: {sent:,}.")
    if left:
        say(f"Empty, too long or from another feed, so only in `list --all`: {left:,}.")


def _text(data: bytes | None) -> str | None:
    return None if data is None else data.decode(errors="backslashreplace")
