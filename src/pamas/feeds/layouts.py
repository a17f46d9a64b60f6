"""Cuts a JSON array, a run of indented objects, or a CSV or TSV file into JSON records."""

import codecs
import csv
import json
import re
from collections.abc import Collection, Iterable, Iterator
from contextlib import suppress
from itertools import chain
from typing import Any, NamedTuple

import orjson

from pamas.errors import BadRecordError
from pamas.feeds.field_hints import likeness
from pamas.feeds.mapping import NATIVE_NAMES
from pamas.feeds.parsing import MAX_RECORD_BYTES, Fields
from pamas.feeds.reading import fold
from pamas.spelling import quote

# Each record with the number of its first line, or why there is none at that line.
Block = list[tuple[int, bytes | BadRecordError]]

_LONGEST_TOKEN = 16
_BETWEEN = re.compile(r"[\s,\[\]\ufeff]*")
# Only the end of each value is wanted here, so numbers are left unconverted.
_decode = json.JSONDecoder(parse_int=str, parse_float=str).raw_decode
_DELIMITERS = ",;\t|"
# Any word may be a text or somebody's name, so in these columns only a database's null is one.
_SURE_NULLS = frozenset({"", "NULL", "\\N"})
_NULLS = _SURE_NULLS | {"null", "NaN", "nan", "NA", "N/A", "n/a", "-", "#N/A", "None"}
_TOTALS = frozenset({"total", "totals", "grand total", "subtotal"})
_UNCLOSED = "a quote is not closed, or one inside a quoted cell is not doubled"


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


class Header(NamedTuple):
    delimiter: str
    names: list[str]


def header_in(line: bytes, expected: Collection[str]) -> Header | None:
    """A header names an id, or two known columns. A title above it does neither.

    >>> header_in(b"ID; Review Text", ()), header_in(b"Export of posts;;", ())
    (Header(delimiter=';', names=['id', 'review_text']), None)
    """
    text = line.decode("utf-8-sig", "replace")
    try:
        splits = [(next(csv.reader([text], **_dialect(d)), []), d) for d in _DELIMITERS]
    except csv.Error:
        return None
    cells, delimiter = max(splits, key=lambda split: len(split[0]))
    names = _names(cells)
    ids = [name for name in names if likeness("id", name) or name in ("delete", "erase")]
    usual = {*expected, *NATIVE_NAMES}
    known = [x for x in names if x in usual or likeness("text", x) or likeness("author_id", x)]
    return Header(delimiter, names) if ids or len(known) > 1 else None


class Table:
    def __init__(self, header: Header, expected: Collection[str]) -> None:
        self._header = header
        self._paths = [name.split(".") for name in header.names]
        self._nulls = [_SURE_NULLS if _is_free(n, expected) else _NULLS for n in header.names]
        named = [name for name in header.names if name]
        for name in named:
            if named.count(name) > 1:
                raise LayoutError(f"two columns are called {quote(name)}: rename one")
        # With both `author` and `author.followers`, neither can hold the other.
        self._paths = [[".".join(p)] if p[0] in named else p for p in self._paths]

    def records(self, blocks: Iterable[list[bytes]], first_line: int) -> Iterator[Block]:
        """A row whose quoted cell has not ended waits for the next block; those before do not."""
        csv.field_size_limit(max(csv.field_size_limit(), MAX_RECORD_BYTES))
        lines: list[str] = []
        for block in chain(blocks, [None]):
            lines += _decoded_lines(block or [], first_line + len(lines))
            found, done = self._rows(lines, first_line, is_over=block is None)
            lines, first_line = lines[done:], first_line + done
            yield found

    def _rows(self, lines: list[str], first_line: int, is_over: bool) -> tuple[Block, int]:
        found: Block = []
        done = 0
        while done < len(lines):
            rest = (lines[place] for place in range(done, len(lines)))
            rows = csv.reader(rest, strict=True, **_dialect(self._header.delimiter))
            start = done
            try:
                for cells in rows:
                    if self._are_rows(lines[done : start + rows.line_num]):
                        raise csv.Error("two stray quotes enclose several rows")
                    if (record := self._record(cells)) is not None:
                        found.append((first_line + done, record))
                    done = start + rows.line_num
            except csv.Error as error:
                may_go_on = "end of data" in str(error) and not is_over
                if may_go_on and sum(map(len, lines[done:])) <= MAX_RECORD_BYTES:
                    break
                found.append((first_line + done, self._unquoted(lines[done])))
                done += 1
        return found, done

    def _are_rows(self, lines: list[str]) -> bool:
        """Whether the lines of one quoted TSV record are each a whole row instead."""
        is_spread = self._header.delimiter == "\t" and len(lines) > 1 < len(self._paths)
        return is_spread and all(
            line.count("\t") == len(self._paths) - 1 for line in lines if line.strip()
        )

    def _unquoted(self, line: str) -> bytes | BadRecordError:
        """Many TSV files quote nothing, so a quote at the start of a cell is part of it."""
        cells = line.removesuffix("\n").split("\t")
        if len(line) > MAX_RECORD_BYTES:
            return BadRecordError(f"the row is longer than the limit of {MAX_RECORD_BYTES:,} bytes")
        is_whole = self._header.delimiter == "\t" and len(cells) == len(self._paths)
        return (is_whole and self._record(cells)) or BadRecordError(_UNCLOSED)

    def _record(self, cells: list[str]) -> bytes | BadRecordError | None:
        names = self._header.names
        if not "".join(cells).strip() or self._repeats_header(cells):
            return None
        if any(names[len(cells) :]) or "".join(cells[len(names) :]).strip():
            hint = f": quote any cell that holds {quote(self._header.delimiter)}"
            return BadRecordError(
                f"the row has {len(cells)} cell{'s' * (len(cells) != 1)} and the header has "
                f"{len(names)}{hint * (len(cells) > len(names))}"
            )
        if cells[0].strip(" :").lower() in _TOTALS and likeness("id", names[0]):
            return BadRecordError("this is a row of totals: remove it")
        record: Fields = {}
        for path, nulls, cell in zip(self._paths, self._nulls, cells, strict=False):
            if path[0]:
                _place(record, path, None if cell.strip() in nulls else _value(path[-1], cell))
        try:
            return orjson.dumps(record)
        except orjson.JSONEncodeError:
            return BadRecordError("the row is nested too deeply")

    def _repeats_header(self, cells: list[str]) -> bool:
        names = self._header.names
        return fold(cells[-1][:200]) == names[-1] and _names(cells) == names


def _dialect(delimiter: str) -> dict[str, Any]:
    return {"delimiter": delimiter, "skipinitialspace": True}


def _names(cells: list[str]) -> list[str]:
    return [fold(cell[:200].lstrip("\ufeff").strip('"')) for cell in cells]


def _is_free(name: str, expected: Collection[str]) -> bool:
    is_known = name in ("title", "item_id", "post_id", "campaign_id", "label") or name in expected
    return is_known or any(likeness(field, name) for field in ("id", "text", "author_id"))


def _decoded_lines(lines: list[bytes], first_line: int) -> Iterator[str]:
    for number, line in enumerate(lines, first_line):
        try:
            yield line.decode() + "\n"
        except UnicodeDecodeError:
            raise LayoutError(f'line {number}: not UTF-8 text: save it as "CSV UTF-8"') from None


def _value(name: str, cell: str) -> Any:
    """A database exports an object or a list as JSON inside the cell."""
    if cell.startswith(('{"', "[{")) and name != "title" and not likeness("text", name):
        with suppress(orjson.JSONDecodeError):
            return orjson.loads(cell)
    return cell.strip() if name == "lang" else cell


def _place(record: Fields, path: list[str], value: Any) -> None:
    """An object whose cells are all empty is null."""
    for step in path[:-1]:
        if type(record.get(step)) is not dict:
            if value is None:
                record.setdefault(step, None)
                return
            record[step] = {}
        record = record[step]
    record[path[-1]] = value
