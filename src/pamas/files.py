"""Reads JSON Lines, from a file, a gzipped file or standard input."""

import gzip
import re
import sys
import zlib
from codecs import BOM_UTF8
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager, nullcontext
from io import BufferedIOBase
from pathlib import Path
from typing import TypeVar, cast

from pamas.errors import BadRecordError, PamasError
from pamas.parsing import MAX_RECORD_BYTES, NotAnObjectError

_BLOCK_BYTES = 256 * 1024
# A file that opens with this many lines, and no JSON object among them, is in another format.
_LINES_OF_DOUBT = 100
# JSON in other layouts, by its first line. A few of its lines would pass for records.
_OTHER_LAYOUTS = {
    re.compile(rb"\s*\[\s*(\{|$)"): "it is one JSON array; convert it with jq -c '.[]'",
    re.compile(rb"\s*\{\s*$"): "its objects span several lines; convert it with jq -c .",
    re.compile(rb"[^\r]*\}\r+\{"): "its lines end in CR alone; save it with LF or CRLF",
}

T = TypeVar("T")


def read_records(
    paths: Iterable[Path], parse: Callable[[bytes], T], on_bad_line: Callable[[str], None]
) -> Iterator[list[T]]:
    """Yield parsed records in blocks, as soon as they can be read, so a pipe is never held up.

    A line that cannot be parsed goes to `on_bad_line` as "file:line: cause". A file that is not
    JSON Lines at all raises one error instead. `-` is stdin.
    """
    for path in paths:
        yield from _read_file(path, parse, on_bad_line)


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


def _read_file(
    path: Path, parse: Callable[[bytes], T], on_bad_line: Callable[[str], None]
) -> Iterator[list[T]]:
    number, is_json_lines = 0, False
    # Bad lines wait here until a JSON object shows that the fault is theirs and not the file's.
    held: list[tuple[int, BadRecordError]] = []

    def report_held() -> None:
        for line_number, cause in held:
            on_bad_line(f"{_name(path)}:{line_number}: {cause}")
        held.clear()

    for lines in _blocks_of_lines(path):
        records = []
        for line in lines:
            number += 1
            if len(line) <= MAX_RECORD_BYTES and not line.removeprefix(BOM_UTF8).strip():
                continue
            if not is_json_lines and not held:
                _check_layout(path, line)
            try:
                records.append(parse(line))
                is_json_lines = True
            except BadRecordError as error:
                held.append((number, error))
                is_json_lines |= not isinstance(error, NotAnObjectError)
            if held and is_json_lines:
                report_held()
            elif len(held) >= _LINES_OF_DOUBT:
                raise _not_json_lines(path, "line {}: {}".format(*held[0]))
        yield records
    if len(held) > 1:
        raise _not_json_lines(path, "line {}: {}".format(*held[0]))
    report_held()


def _check_layout(path: Path, first_line: bytes) -> None:
    for pattern, cause in _OTHER_LAYOUTS.items():
        if pattern.match(first_line.removeprefix(BOM_UTF8)):
            raise _not_json_lines(path, cause)


def _not_json_lines(path: Path, cause: str) -> PamasError:
    return PamasError(f"{_name(path)} is not JSON Lines (one UTF-8 JSON object a line): {cause}")


def _name(path: Path) -> str:
    return "stdin" if str(path) == "-" else str(path)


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
        raise PamasError(f"cannot read {_name(path)}: {cause}") from None


def _open(path: Path) -> AbstractContextManager[BufferedIOBase]:
    if str(path) == "-":
        return nullcontext(cast(BufferedIOBase, sys.stdin.buffer))
    return gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb")
