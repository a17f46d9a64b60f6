"""`pamas model`."""

from pathlib import Path
from typing import Annotated

import typer

from pamas.agents.hierarchy import Hierarchy
from pamas.agents.versions.archive import Archive
from pamas.agents.versions.codec import export_model, import_model
from pamas.agents.versions.summary import summarise
from pamas.cli.command_client import CommandClient, with_client
from pamas.cli.inputs import input_file
from pamas.cli.options import AsJson, option
from pamas.cli.terminal import print_fields, print_json, print_table, say
from pamas.engine.trainer.model_imports import pieces_of
from pamas.errors import PamasError
from pamas.feeds.files import read_bytes, write_bytes
from pamas.spelling import iso_time

Version = Annotated[int | None, option("N", "By default, the latest.", min=0)]

_LATEST_SHOWN = 10

app = typer.Typer(help="Look at, save and replace the learned model.", no_args_is_help=True)


@app.command("list")
@with_client
def list_versions(client: CommandClient, as_json: AsJson = False) -> None:
    """List the versions that can be shown, exported or rolled back to."""
    versions = [
        {
            "version": header.version,
            # Files have no clock.
            "made_at": None if client.state else iso_time(header.origin.made_at),
            "cause": header.origin.cause,
            "labels": header.journal.labels,
            "auditors": len(header.topology.seated),
        }
        for header in client.archive().headers()
    ]
    if as_json:
        print_json(versions)
    else:
        print_table("Versions; the last is in use", versions, "only the untrained version 0")


@app.command()
@with_client
def show(
    client: CommandClient,
    version: Annotated[int | None, typer.Argument(min=0, help="By default, the latest.")] = None,
    as_json: AsJson = False,
) -> None:
    """Show a version: its cut, its agents and their trust, its changes and its action log."""
    summary = summarise(_version(client.archive(), version), client.settings.policy)
    if as_json:
        print_json(summary)
        return
    facts = {name.replace("_", " "): x for name, x in summary.items() if not isinstance(x, list)}
    print_fields("Model", facts)
    print_table("Coordinators", summary["coordinators"])
    print_table("Auditors", summary["auditors"])
    print_table("Latest changes to the hierarchy", summary["changes"][-_LATEST_SHOWN:])
    print_table("Latest actions of the decision-maker", summary["actions"][-_LATEST_SHOWN:])


@app.command()
@with_client
def export(
    client: CommandClient,
    file: Annotated[Path, typer.Argument(dir_okay=False, help="The model file to write.")],
    version: Version = None,
) -> None:
    """Write a version to a file."""
    model = _version(client.archive(), version)
    write_bytes(file, export_model(model))
    say(f"Wrote version {model.version}, learned from {model.journal.labels:,} labels, to {file}.")


@app.command("import")
@with_client
def import_(client: CommandClient, file: Annotated[Path, input_file("A model file.")]) -> None:
    """Make a model file the next version, on every worker. Learning goes on from it."""
    data = read_bytes(file)
    import_model(data)  # so that a wrong file is refused before anything is sent
    reply = client.ask(*pieces_of(data, client.token, is_rollback=False), may_create=True)
    say(f"Imported {file} as version {reply['model_version']}.")


@app.command()
@with_client
def rollback(
    client: CommandClient,
    version: Annotated[int, typer.Argument(min=0, help="A version from `pamas model list`.")],
) -> None:
    """Go back to an earlier version, on every worker. The labels since then are set aside."""
    data = export_model(_version(client.archive(), version))
    reply = client.ask(*pieces_of(data, client.token, is_rollback=True))
    say(f"Version {reply['model_version']} is a copy of version {version}.")
    if reply.get("refitted_as", 0) > reply["model_version"]:
        say(f"Version {reply['refitted_as']} is that, less the sources that were revoked since.")


def _version(archive: Archive, version: int | None) -> Hierarchy:
    if version and version > archive.latest:
        raise PamasError(f"there is no model version {version}: the latest is {archive.latest}")
    return archive.working_copy(archive.latest if version is None else version)
