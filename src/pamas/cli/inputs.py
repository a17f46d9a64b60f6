"""The files that a command is given, read as the settings say."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import Annotated, Any, TypeVar

import typer

from pamas.cli.terminal import BadLines, say
from pamas.feeds.files import read_records
from pamas.feeds.reader import Reader
from pamas.settings import Settings

T = TypeVar("T")


def input_files(meaning: str, metavar: str | None = None) -> Any:
    return input_file(meaning, metavar=metavar, allow_dash=True)


def input_file(meaning: str, **more: Any) -> Any:
    return typer.Argument(help=meaning, exists=True, dir_okay=False, **more)


def file_option(meaning: str, metavar: str = "FILE", exists: bool = False) -> Any:
    return typer.Option(metavar=metavar, help=meaning, exists=exists, dir_okay=False)


_FEED = "Posts and labels as JSON, CSV or TSV, gzipped or not; - is standard input."
Files = Annotated[list[Path], input_files(_FEED, "FILE...")]


class Inputs:
    def __init__(self, settings: Settings) -> None:
        self.reader = Reader(settings)
        self.bad_lines = BadLines()

    def blocks(self, paths: Iterable[Path], read: Callable[[bytes], list[T]]) -> Iterator[list[T]]:
        """`read` is one of the reader's methods. Its warnings are said as they arise."""
        for block in read_records(paths, read, self.bad_lines, self.reader.columns):
            for warning in self.reader.warnings():
                say(warning)
            yield list(chain.from_iterable(block))
        for warning in self.reader.warnings(is_over=True):
            say(warning)

    def finish(self) -> None:
        """Say what was skipped, and set the exit status."""
        if ignored := self.reader.counts["record", "ignored"]:
            say(f"Records skipped as not posts, such as likes and reposts: {ignored:,}.")
        self.bad_lines.finish()
