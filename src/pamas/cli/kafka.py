"""`pamas doctor`, `send`, `watch` and `dead-letters`."""

import asyncio
import signal
from contextlib import aclosing
from pathlib import Path
from typing import Annotated

import msgspec
import orjson
import typer

from pamas.cli.inputs import Inputs
from pamas.cli.options import Brokers, Config, FeedFormat, Files, Shadow
from pamas.cli.terminal import print_json, printable, say
from pamas.cli.verdict_styles import Style, printer
from pamas.errors import PamasError
from pamas.records import Event, Verdict
from pamas.settings import load_settings

_EXIT_PROBLEMS = 1
_EXCERPT = 120

dead_letters = typer.Typer(
    help="See and resend the records that could not be read.", no_args_is_help=True
)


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

    if problems := asyncio.run(report()):
        say(f"Problems to fix: {problems}.")
        raise typer.Exit(_EXIT_PROBLEMS)
    say("All is well.")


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

    # Python would wait for the thread that reads the input, which may never return.
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    sent = asyncio.run(client.send(settings, inputs.blocks(files, with_events), rate))
    say("; ".join(f"{count:,} to {topic}" for topic, count in sent.items()) or "Nothing to send.")
    inputs.finish()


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
                print_verdict(verdict, record.timestamp / 1000)
                if (shown := shown + 1) == limit:
                    return

    asyncio.run(show(topic))


@dead_letters.command("list")
def list_letters(
    replayed_too: Annotated[
        bool, typer.Option("--all", help="Those already replayed too.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Whole, one JSON object a line.")] = False,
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
