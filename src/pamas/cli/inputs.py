"""The files that a command was given, read as the settings say."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import TypeVar

from pamas.cli.terminal import BadLines, say
from pamas.feeds.files import read_records
from pamas.feeds.reader import Reader
from pamas.settings import Settings

T = TypeVar("T")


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
