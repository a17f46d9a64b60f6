"""`pamas evidence`."""

import asyncio
from contextlib import aclosing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from pamas.cli.inputs import input_files
from pamas.cli.options import AsJson, Config, switch
from pamas.cli.terminal import EXIT_FAILED, BadLines, print_fields, print_json, say
from pamas.errors import needing_extra
from pamas.records import Post
from pamas.review.evidence.records import Evidence, Hit
from pamas.settings import load_settings
from pamas.settings.review import EvidenceOptions, Review

if TYPE_CHECKING:
    from pamas.review.evidence.index import Index

app = typer.Typer(help="Keep and search the local index of evidence.", no_args_is_help=True)

IndexDir = Annotated[
    Path | None,
    typer.Option("--index", metavar="DIR", help="In place of review.evidence.index_dir."),
]
_PROGRESS_EVERY = 2000
_CHARACTERS_SHOWN = 300


@app.command()
def add(
    files: Annotated[
        list[Path],
        input_files(
            "ClaimReview feeds or JSON Lines documents, gzipped or not; - is standard input.",
            "FILE...",
        ),
    ],
    folder: IndexDir = None,
    config: Config = None,
) -> None:
    """Add documents to the index. One that is there already is replaced if it has changed."""
    from pamas.review.evidence_files import read_documents

    def on_progress(count: int) -> None:
        if count % _PROGRESS_EVERY == 0:
            say(f"Read {count:,} documents.")

    options, bad_lines = _review(config, folder).evidence, BadLines()
    index = _open(options, create=True)
    counts = index.add((x for path in files for x in read_documents(path, bad_lines)), on_progress)
    say(
        f"Added {counts['added']:,}, changed {counts['changed']:,}, left {counts['unchanged']:,} "
        f"as they were. {options.index_dir} holds {len(index):,} documents."
    )
    bad_lines.finish()


@app.command()
def remove(
    ids: Annotated[list[str], typer.Argument(metavar="ID...", help="As `search` shows them.")],
    folder: IndexDir = None,
    config: Config = None,
) -> None:
    """Take documents out of the index, such as a fact-check that was withdrawn."""
    removed = _open(_review(config, folder).evidence).remove(ids)
    say(f"Removed {removed:,} of {len(set(ids)):,}.")
    if removed < len(set(ids)):
        raise typer.Exit(EXIT_FAILED)


@app.command()
def search(
    query: Annotated[str, typer.Argument(help="A claim, or a post's text.")],
    top: Annotated[int | None, typer.Option(min=1, max=20, metavar="N")] = None,
    remote: Annotated[bool, switch("--remote", "Ask the remote sources too.")] = False,
    folder: IndexDir = None,
    as_json: AsJson = False,
    config: Config = None,
) -> None:
    """Show the most reliable documents on QUERY, with the four signals of each."""
    with needing_extra("evidence"):
        from pamas.review.evidence.library import Sources

    review = _review(config, folder, top)
    options = review.evidence if remote else review.evidence.without_remote_sources()

    async def ask() -> Evidence:
        async with aclosing(Sources(options, review.trust_environment)) as sources:
            return await sources.search(query, Post("query"))

    hits, outages = asyncio.run(ask())
    for number, row in enumerate(map(_row, hits), 1):
        if as_json:
            print_json(row)
        else:
            row["text"] = row["text"][:_CHARACTERS_SHOWN]
            print_fields(f"{number}.", {name: x for name, x in row.items() if x is not None})
    for source, cause in outages.items():
        say(f"pamas: {source} could not be asked: {cause}")
    if outages:
        raise typer.Exit(EXIT_FAILED)
    if not hits:
        say("Nothing was found.")


def _review(config: Path | None, folder: Path | None, top: int | None = None) -> Review:
    flags = {"evidence": {"index_dir": folder, "documents": top}}
    return load_settings(config, review=flags).review


def _open(options: EvidenceOptions, create: bool = False) -> "Index":
    with needing_extra("evidence"):
        from pamas.review.evidence.index import Index
    return Index(options.index_dir, options.embedder, create)


def _row(hit: Hit) -> dict[str, Any]:
    row: dict[str, Any] = dict(hit.document.cited(hit.document.text))
    row["text"], row["reliability"] = row.pop("quote"), round(hit.reliability, 3)
    return row | {"signals": {name: round(x, 3) for name, x in hit.signals._asdict().items()}}
