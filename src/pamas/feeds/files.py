"""Reads files of records, gzipped or not, and standard input."""

import gzip
import sys
import zlib
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from io import BufferedIOBase, BufferedReader
from pathlib import Path
from typing import TypeVar, cast

from pamas.errors import BadRecordError, PamasError
from pamas.feeds.field_hints import UnreadFieldError
from pamas.feeds.layouts import records_in
from pamas.feeds.lines import Block, LayoutError

_BLOCK_BYTES = 256 * 1024
_GZIP_MAGIC = b"\x1f\x8b"

T = TypeVar("T")


def read_records(
    paths: Iterable[Path],
    parse: Callable[[bytes], T],
    on_bad_line: Callable[[str], None],
    columns: Collection[str] = (),
) -> Iterator[list[T]]:
    """Yield parsed records in blocks, as soon as they can be read, so a pipe is never held up.

    A record that cannot be parsed goes to `on_bad_line` as "file:line: cause". A fault of the whole
    file, or of the settings, raises one error instead. `-` is stdin.
    """
    for path in paths:
        for block in numbered_records(path, columns):
            parsed = []
            for line, record in block:
                try:
                    if isinstance(record, BadRecordError):
                        raise record
                    parsed.append(parse(record))
                except UnreadFieldError as error:
                    raise PamasError(f"{name_of(path)}:{line}: {error}") from None
                except BadRecordError as error:
                    on_bad_line(f"{name_of(path)}:{line}: {error}")
            yield parsed


def numbered_records(path: Path, columns: Collection[str]) -> Iterator[Block]:
    """Each line, row or element of the file as JSON."""
    with reading(path) as chunks:
        yield from records_in(chunks, columns)


@contextmanager
def reading(path: Path) -> Iterator[Iterator[bytes]]:
    """The file's bytes in pieces. A fault of the whole file becomes an error that names it."""
    try:
        yield _chunks(path)
    except (OSError, EOFError, zlib.error, LayoutError) as error:
        cause = getattr(error, "strerror", None) or error
        raise PamasError(f"cannot read {name_of(path)}: {cause}") from None


def read_bytes(path: Path) -> bytes:
    try:
        return path.read_bytes()
    except OSError as error:
        raise PamasError(f"cannot read {path}: {error.strerror}") from None


def write_bytes(path: Path, data: bytes) -> None:
    try:
        path.write_bytes(data)
    except OSError as error:
        raise PamasError(f"cannot write {path}: {error.strerror}") from None


def name_of(path: Path) -> str:
    return "stdin" if str(path) == "-" else str(path)


def _chunks(path: Path) -> Iterator[bytes]:
    with ExitStack() as stack:
        is_stdin = str(path) == "-"
        raw = sys.stdin.buffer if is_stdin else stack.enter_context(path.open("rb"))
        stream = cast(BufferedIOBase, raw)
        if path.suffix.lower() == ".gz" or cast(BufferedReader, raw).peek(2)[:2] == _GZIP_MAGIC:
            stream = stack.enter_context(gzip.GzipFile(fileobj=raw))
        while chunk := stream.read1(_BLOCK_BYTES):
            yield chunk
