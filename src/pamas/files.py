"""Reads JSON Lines, from a file, a gzipped file or standard input."""

import gzip
import sys
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from io import BufferedIOBase
from pathlib import Path
from typing import TypeVar, cast

from pamas.errors import BadRecordError, PamasError
from pamas.parsing import MAX_RECORD_BYTES

_BLOCK_BYTES = 256 * 1024

T = TypeVar("T")


def read_records(
    paths: Iterable[Path], parse: Callable[[bytes], T], on_bad_line: Callable[[str], None]
) -> Iterator[list[T]]:
    """Yield parsed records in blocks, as soon as they can be read, so a pipe is never held up.

    A line that cannot be parsed goes to `on_bad_line` as "file:line: cause". `-` is stdin.
    """
    for path in paths:
        name = "stdin" if str(path) == "-" else str(path)
        number = 0
        for lines in _blocks_of_lines(path):
            records = []
            for line in lines:
                number += 1
                if line.strip() or len(line) > MAX_RECORD_BYTES:
                    try:
                        records.append(parse(line))
                    except BadRecordError as error:
                        on_bad_line(f"{name}:{number}: {error}")
            yield records


def _blocks_of_lines(path: Path) -> Iterator[list[bytes]]:
    try:
        with _open(path) as stream:
            unfinished = b""
            while block := stream.read1(_BLOCK_BYTES):
                *lines, unfinished = (unfinished + block).split(b"\n")
                # Enough of an endless line to refuse it, without holding the rest.
                unfinished = unfinished[: MAX_RECORD_BYTES + 1]
                yield lines
            yield [unfinished]
    except (OSError, EOFError, zlib.error) as error:
        cause = getattr(error, "strerror", None) or error
        raise PamasError(f"cannot read {path}: {cause}") from None


def _open(path: Path) -> AbstractContextManager[BufferedIOBase]:
    if str(path) == "-":
        return nullcontext(cast(BufferedIOBase, sys.stdin.buffer))
    return gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb")
