"""`pamas dead-letters`."""

import asyncio
from contextlib import aclosing
from typing import Annotated

import typer

from pamas.cli.options import Brokers, Config, Shadow
from pamas.cli.terminal import print_json, printable, quieten_kafka, say
from pamas.settings import load_settings

_EXCERPT = 120

app = typer.Typer(help="See and resend the records that could not be read.", no_args_is_help=True)


@app.command("list")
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
                    print(
                        printable(
                            f"{letter.topic}/{letter.partition}@{letter.offset}: {letter.cause}"
                        )
                    )
                    print(f"    {printable((value or '')[:_EXCERPT])}")
        return count

    quieten_kafka()
    say(f"Dead letters: {asyncio.run(show()):,}.")


@app.command()
def replay(shadow: Shadow = False, brokers: Brokers = None, config: Config = None) -> None:
    """Send the dead letters back to their topics, once. Any that still fail come back."""
    from pamas.stream import dead_letters

    quieten_kafka()
    sent, left = asyncio.run(
        dead_letters.replay(load_settings(config, brokers=brokers, shadow=shadow or None))
    )
    say(f"Sent back: {sent:,}.")
    if left:
        say(f"Empty, too long or from another feed, so only in `list --all`: {left:,}.")


def _text(data: bytes | None) -> str | None:
    return None if data is None else data.decode(errors="backslashreplace")
