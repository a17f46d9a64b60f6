"""`pamas labels`."""

from typing import Annotated

import typer

from pamas.cli.command_client import CommandClient, with_client
from pamas.cli.options import AsJson
from pamas.cli.terminal import print_json, print_table, say
from pamas.engine.messages import ListSources, Revoke

Source = Annotated[str, typer.Argument(help="As the labels' `source` field has it.")]

app = typer.Typer(help="See where labels come from, and undo a source's.", no_args_is_help=True)


@app.command()
@with_client
def sources(client: CommandClient, as_json: AsJson = False) -> None:
    """List the sources of labels, and how often each agrees with the verdicts."""
    known = client.ask(ListSources(0, client.token))["sources"]
    if as_json:
        print_json(known)
    else:
        print_table("Sources of labels", known)


@app.command()
@with_client
def revoke(client: CommandClient, source: Source) -> None:
    """Unlearn a source's labels, revise the verdicts that they turned, and refuse any more."""
    reply = client.ask(Revoke(0, client.token, _checked(source), revoked=True))
    for warning in reply["warnings"]:
        say(warning)
    say(
        f'Revoked "{source}". Examples removed: {reply["removed"]:,}; '
        f"model version: {reply['model_version']}."
    )


@app.command()
@with_client
def allow(client: CommandClient, source: Source) -> None:
    """Take new labels from a revoked source again. Its earlier ones stay withdrawn."""
    client.ask(Revoke(0, client.token, _checked(source), revoked=False))
    say(f'New labels from "{source}" are accepted.')


def _checked(source: str) -> str:
    if not 0 < len(source.strip()) <= 512:
        raise typer.BadParameter("a source's name has 1 to 512 characters")
    return source.strip()
