"""Cuts a JSON array, or a run of indented objects, into one record for each object."""

import codecs
import json
import re
from collections.abc import Iterable, Iterator
from itertools import chain

from pamas.errors import BadRecordError
from pamas.feeds.parsing import MAX_RECORD_BYTES

# Each record with the number of its first line, or why there is none at that line.
Block = list[tuple[int, bytes | BadRecordError]]

_LONGEST_TOKEN = 16
_BETWEEN = re.compile(r"[\s,\[\]\ufeff]*")
# Only the end of each value is wanted here, so numbers are left unconverted.
_decode = json.JSONDecoder(parse_int=str, parse_float=str).raw_decode


class LayoutError(Exception):
    """The rest of the file cannot be read."""


def documents(chunks: Iterable[bytes], is_member: bool = False) -> Iterator[Block]:
    """With `is_member`, `chunks` begin at an array inside an object, and run to that one's end."""
    text, line, open_arrays = "", 1, 0
    pieces = _decoded(chunks)
    for piece in chain(pieces, [None]):
        text += piece or ""
        block: Block = []
        at, fault = 0, None
        while (gap := _BETWEEN.match(text, at)) and not fault:
            open_arrays += gap[0].count("[") - gap[0].count("]")
            line, at = line + gap[0].count("\n"), gap.end()
            if at == len(text):
                break
            if is_member and not open_arrays:
                yield block
                _check_end(chain([text[at:]], pieces), line)
                return
            try:
                _, end = _decode(text, at)
            except json.JSONDecodeError as error:
                fault = f"line {line + text.count(chr(10), at, error.pos)}: not JSON: {error.msg}"
                is_at_end = len(text) - error.pos < _LONGEST_TOKEN or "Unterminated" in error.msg
                if piece is not None and is_at_end:  # so the rest may be yet to come
                    fault = None
                    break
            except RecursionError:
                fault = f"line {line}: the record is nested too deeply"
            else:
                block.append((line, text[at:end].encode()))
                line, at = line + text.count("\n", at, end), end
        text = text[at:]
        yield block
        if fault:
            raise LayoutError(fault)
        if len(text) > MAX_RECORD_BYTES:
            raise LayoutError(
                f"line {line}: an object is longer than the limit of {MAX_RECORD_BYTES:,} bytes; "
                "if it holds a list of posts, take them out with jq -c '.NAME[]'"
            )
    if open_arrays:
        raise LayoutError(f"line {line}: the array is not closed, so the file may be cut short")


def _check_end(pieces: Iterable[str], line: int) -> None:
    rest = "{"
    for piece in pieces:
        if len(rest := rest + piece) > MAX_RECORD_BYTES:
            break
    try:
        json.loads(rest)
    except (ValueError, RecursionError):
        raise LayoutError(
            f"line {line}: after this list the object should end, and the file with it"
        ) from None


def _decoded(chunks: Iterable[bytes]) -> Iterator[str]:
    try:
        yield from codecs.iterdecode(chunks, "utf-8")
    except UnicodeDecodeError:
        raise LayoutError("not UTF-8 text: save it as UTF-8") from None
