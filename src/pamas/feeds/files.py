"""Reads files and standard input, gzipped or not, and cuts them into records by their layout."""

import gzip
import re
import sys
import zlib
from codecs import BOM_UTF8
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from io import BufferedIOBase, BufferedReader
from itertools import chain
from pathlib import Path
from typing import TypeVar, cast

from pamas.errors import BadRecordError, PamasError, failing_as
from pamas.feeds.field_hints import UnreadFieldError
from pamas.feeds.layouts import Block, LayoutError, Table, documents, header_in
from pamas.feeds.parsing import MAX_RECORD_BYTES, load

_BLOCK_BYTES = 256 * 1024
_GZIP_MAGIC = b"\x1f\x8b"

T = TypeVar("T")

# How far down a header or a first object may be.
_LINES_OF_DOUBT = 100
_UNDECIDED = re.compile(rb"\s*(\[\s*|\{[^\r\n]*)?")
_DOCUMENTS = re.compile(rb"\s*(\[\s*[{\]]|\{([^\r\n]*[,:\[{])?[ \t]*[\r\n])")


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
    with failing_as(f"cannot read {path}"):
        return path.read_bytes()


def write_bytes(path: Path, data: bytes) -> None:
    with failing_as(f"cannot write {path}"):
        path.write_bytes(data)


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


def records_in(chunks: Iterator[bytes], columns: Collection[str]) -> Iterator[Block]:
    """`columns` are names, beyond the usual ones, that mark a line as a table's header."""
    start = b""
    for chunk in chunks:
        start = (start + chunk).removeprefix(BOM_UTF8)
        if len(start) > MAX_RECORD_BYTES or not _UNDECIDED.fullmatch(start):
            break
    if _DOCUMENTS.match(start):
        return documents(chain([start], chunks))
    return _lines_or_rows(_blocks_of_lines(chain([start], chunks)), columns)


def _lines_or_rows(blocks: Iterator[list[bytes]], columns: Collection[str]) -> Iterator[Block]:
    above: list[bytes] = []
    written = 0
    for lines in blocks:
        for place, line in enumerate(lines):
            if line.lstrip().startswith(b"{") and b"\0" not in line:
                return _json_lines(chain([above + lines[place:]], blocks))
            above.append(line[:1000])
            if header := header_in(line, columns):
                rows = chain([lines[place + 1 :]], blocks)
                return Table(header, columns).records(rows, first_line=len(above) + 1)
            if (written := written + bool(line.strip())) == _LINES_OF_DOUBT:
                raise _unknown_layout(above)
    if written > 1:
        raise _unknown_layout(above)
    return _json_lines([above])


def _json_lines(blocks: Iterable[list[bytes]]) -> Iterator[Block]:
    first = 1
    for lines in blocks:
        yield [
            (number, line)
            for number, line in enumerate(lines, first)
            if len(line) > MAX_RECORD_BYTES or line.removeprefix(BOM_UTF8).strip()
        ]
        first += len(lines)


def _unknown_layout(lines: list[bytes]) -> LayoutError:
    number, line = next((n, line) for n, line in enumerate(lines, 1) if line.strip())
    cause = ""
    try:
        load(line)
    except BadRecordError as error:
        cause = f"line {number}: {error}"
    if "not UTF-8" in cause:
        return LayoutError(cause)
    return LayoutError(
        f'it has neither JSON objects nor a header row with an "id" column ({cause}); for columns '
        'with other names, add id = "..." and text = "..." to pamas.toml under [fields]'
    )


def _blocks_of_lines(chunks: Iterable[bytes]) -> Iterator[list[bytes]]:
    r"""Lines may end in LF, CRLF or CR.

    >>> list(_blocks_of_lines([b"a\r", b"\nb\rc", b"d"]))
    [[b'a'], [b'b'], [], [b'cd']]
    """
    unfinished, after_return = b"", False
    for chunk in chunks:
        data = unfinished + (chunk.removeprefix(b"\n") if after_return else chunk)
        after_return = chunk.endswith(b"\r")
        if b"\r" in data:
            data = data.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
        *lines, unfinished = data.split(b"\n")
        # Enough of an endless line to refuse it, without holding the rest.
        unfinished = unfinished[: MAX_RECORD_BYTES + 1]
        yield lines
    yield [unfinished] if unfinished else []
