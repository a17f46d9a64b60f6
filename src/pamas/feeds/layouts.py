"""Tells a file's layout from its first lines, and cuts it into JSON records."""

import re
from codecs import BOM_UTF8
from collections.abc import Collection, Iterable, Iterator
from itertools import chain

from pamas.errors import BadRecordError
from pamas.feeds.documents import documents
from pamas.feeds.lines import Block, LayoutError, blocks_of_lines
from pamas.feeds.parsing import MAX_RECORD_BYTES, load
from pamas.feeds.tables import Table, header_in

# How far down a header or a first object may be.
_LINES_OF_DOUBT = 100
_UNDECIDED = re.compile(rb"\s*(\[\s*|\{[^\r\n]*)?")
_DOCUMENTS = re.compile(rb"\s*(\[\s*[{\]]|\{([^\r\n]*[,:\[{])?[ \t]*[\r\n])")


def records_in(chunks: Iterator[bytes], columns: Collection[str]) -> Iterator[Block]:
    """`columns` are names, beyond the usual ones, that mark a line as a table's header."""
    start = b""
    for chunk in chunks:
        start = (start + chunk).removeprefix(BOM_UTF8)
        if len(start) > MAX_RECORD_BYTES or not _UNDECIDED.fullmatch(start):
            break
    if _DOCUMENTS.match(start):
        return documents(chain([start], chunks))
    return _lines_or_rows(blocks_of_lines(chain([start], chunks)), columns)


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
