"""Reads ids, numbers, times, labels and texts as exports spell them, and never guesses.

A feed may use the name of a text or of mentions for something else, so another shape is unknown.
"""

import re
import unicodedata
from collections.abc import Mapping
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import pairwise
from typing import Any

import orjson

from pamas.errors import BadRecordError
from pamas.records import MOST_LINKS, Judgement

_YEAR_5000 = 1e11
# Such as 20260301 or 20260301120000, which as counts since 1970 would be other dates.
_DATE_AS_DIGITS = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])[0-3]\d(\d{4}|\d{6})?(\.0)?")
_ROUNDED_ID = re.compile(r"\d([.,]\d+)?[eE]\+\d+")
_SPACED_DIGITS = re.compile(r"(?<=\d)[\s'’](?=\d{3}(?!\d))")
_GROUPED = {
    ".": re.compile(r"[-+]?[1-9]\d{0,2}(,\d{3})+(\.\d+)?"),
    ",": re.compile(r"[-+]?[1-9]\d{0,2}(\.\d{3})+(,\d+)?"),
}
_ONE_GROUP = re.compile(r"[-+]?[1-9]\d{0,2}[.,]\d{3}")
_LINK_SEPARATOR = re.compile(r"[,;|]?\s+|[,;|](?=https?://)")
_QUOTED_CHARACTERS = 40

# Edits can fill every field in turn, and the post must still fit in one Kafka message.
_LONGEST = 50_000
_LONGEST_HANDLE = 200
# Combining marks are among these. No script stacks so many.
_COMPOSED_ENDS = 20_000
_STACK = re.compile(r"[^\w\s\x00-\x7f]{32}")
# A table cannot tell a count of mentions from one id, except by its size.
_NO_LIST = re.compile(r"\d{1,4}(\.0)?|true|false|", re.IGNORECASE)
_HANDLES = ("acct", "username", "screen_name", "handle", "did", "id_str", "id")


@dataclass(frozen=True)
class Spelling:
    """What the operator has said about the forms that would otherwise be ambiguous."""

    date_format: str | None = None
    decimal_mark: str | None = None
    label_words: Mapping[str, Judgement] = field(default_factory=dict)

    def time(self, value: Any, name: str) -> float | None:
        """Seconds since the epoch, or None for a blank. A time without a zone is UTC.

        >>> Spelling().time("1970-01-02 00:00", "at"), Spelling().time(1772366400123, "at")
        (86400.0, 1772366400.123)
        >>> Spelling(date_format="%d/%m/%Y").time("02/01/1970", "at")
        86400.0
        """
        if value is None:
            return None
        if type(value) is str and value[-1:] == "Z" and not self.date_format:
            try:  # the commonest form, at once
                return datetime.fromisoformat(value).timestamp()
            except ValueError:
                pass
        if self.date_format:
            try:
                return _in_utc(datetime.strptime(str(value).strip(), self.date_format))  # noqa: DTZ007
            except (ValueError, re.error):
                pass
        try:
            return _seconds(value)
        except (ValueError, TypeError, OverflowError):
            other = (
                f"the date_format {quote(self.date_format)}"
                if self.date_format
                else 'a form that you declare, such as date_format = "%d/%m/%Y %H:%M"'
            )
            raise BadRecordError(
                f"{name} is {quote(value)}: expected ISO 8601 (2026-03-01T12:00:00Z), "
                f"seconds to nanoseconds since 1970, or {other}"
            ) from None

    def number(self, text: str, name: str, is_count: bool = False) -> float | None:
        """A number with either decimal mark, and perhaps grouped thousands; None for a blank.

        >>> [Spelling().number(text, "n") for text in ("4,5", "1.234,5", "1 234", "1,234,567")]
        [4.5, 1234.5, 1234.0, 1234567.0]
        """
        text = _SPACED_DIGITS.sub("", text.strip()).replace("−", "-")
        mark = self.decimal_mark
        if not mark and _ONE_GROUP.fullmatch(text):
            # A count is whole, so its comma groups; anything else's point is the usual decimal.
            if is_count != ("," in text):
                raise BadRecordError(
                    f"{name} is {quote(text)}, which may be thousands or a fraction: "
                    'set decimal_mark = "." or ","'
                )
            mark = "."
        for decimal, grouped in _GROUPED.items():
            if mark in (None, decimal) and grouped.fullmatch(text):
                return float(text.replace("," if decimal == "." else ".", "").replace(",", "."))
        try:
            return float(text if mark == "." else text.replace(",", ".")) if text else None
        except ValueError:
            raise BadRecordError(f"{name} is {quote(text)}: expected a number") from None

    def judgement(self, value: Any) -> Judgement | None:
        if value is None:
            return None
        said = word(value) if isinstance(value, str | int | float) else ""
        if said == "deceptive" or said == "truthful":
            return "deceptive" if said == "deceptive" else "truthful"
        if said in self.label_words:
            return self.label_words[said]
        raise BadRecordError(
            f'label is {quote(value)}: expected "deceptive" or "truthful"; to say what other '
            "words mean, list them in pamas.toml under [labels] as deceptive = [...] and "
            "truthful = [...]"
        )


def word(value: object) -> str:
    """
    >>> word(" Spam"), word(True), word("TRUE"), word(1.0)
    ('spam', 'true', 'true', '1')
    """
    return str(value).strip().casefold().removesuffix(".0")


def identifier(value: Any, name: str) -> Any:
    """Numeric ids become text. A blank id is no id, so that such posts never pool."""
    if value is None or (type(value) is str and value.isalnum()):
        return value
    if type(value) is str:
        value = value.strip()
        if value.endswith((".0", ",0")) and value[:-2].isdigit():
            return value[:-2]
        if "+" in value and _ROUNDED_ID.fullmatch(value):
            raise BadRecordError(
                f"{name} is {quote(value)}: a spreadsheet has rounded it; export the column as text"
            )
        return value or None
    if type(value) is int or (type(value) is float and value.is_integer() and abs(value) < 2**53):
        return str(int(value))
    return value


def links(cell: str) -> list[str] | None:
    """A list that was written as text.

    >>> links("['https://a.example', 'b.jpg']"), links("https://a.example/1,2|https://b.example")
    (['https://a.example', 'b.jpg'], ['https://a.example/1,2', 'https://b.example'])
    """
    if not (cell := cell.strip()):
        return None
    if cell[0] == "[" and cell[-1] == "]":
        quoted = re.findall(r""""([^"]*)"|'([^']*)'""", cell.replace("\\/", "/"))
        return [double or single for double, single in quoted] or links(cell[1:-1]) or []
    return list(filter(None, _LINK_SEPARATOR.split(cell)))


def tokens(cell: str) -> list[str]:
    """A list that was written as text, of items that hold no space or comma."""
    return re.findall(r"""[^\s,;|\[\]"']+""", cell)


def pdq_hashes(value: object) -> list[str] | None:
    """A list of them, or a list that was written as text."""
    if type(value) is str:
        value = tokens(value) or None
    if value is None:
        return None
    given = [each for each in (value if type(value) is list else [value]) if each not in (None, "")]
    for each in given:
        if not (type(each) is str and re.fullmatch("[0-9a-fA-F]{64}", each)):
            raise BadRecordError(
                f"image_hashes has {quote(each)}: expected a PDQ hash, of 64 hexadecimal digits"
            )
    return list(map(str, given))


def quote(value: object) -> str:
    """A short form of a feed's value, for a message."""
    if isinstance(value, list | dict):  # which may be nested too deeply to print
        return "an array" if isinstance(value, list) else "an object"
    return orjson.dumps(value[:_QUOTED_CHARACTERS] if isinstance(value, str) else value).decode()


def iso_time(seconds: float) -> str:
    """
    >>> iso_time(86400.5)
    '1970-01-02T00:00:00Z'
    """
    return datetime.fromtimestamp(int(seconds), UTC).isoformat().replace("+00:00", "Z")


def _seconds(value: Any) -> float | None:
    if isinstance(value, str):
        value = value.strip()
        if not value:
            return None
        is_epoch = len(value) > 8 and value.replace(".", "", 1).isdigit()
        if not is_epoch:
            iso = value.upper().removesuffix(" UTC").replace("/", "-")
            return _in_utc(datetime.fromisoformat(iso))
    if type(value) in (str, int, float) and not _DATE_AS_DIGITS.fullmatch(str(value)):
        for per_second in (1, 1e3, 1e6, 1e9):
            if abs(seconds := float(value) / per_second) < _YEAR_5000:
                return seconds
    raise ValueError(value)


def _in_utc(moment: datetime) -> float:
    return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).timestamp()


def composed(text: str) -> str:
    r"""In NFC: an accent may be typed apart from its letter, and is the same text.

    >>> composed("cafe\u0301") == "caf\u00e9"
    True
    """
    if len(text) > 3 * _COMPOSED_ENDS:  # the middle of such a text is seldom read
        start, end = composed(text[:_COMPOSED_ENDS]), composed(text[-_COMPOSED_ENDS:])
        return start + text[_COMPOSED_ENDS:-_COMPOSED_ENDS] + end
    if unicodedata.is_normalized("NFC", text):
        return text
    # Sorting a stack of marks takes quadratic time, so a tall one is done in parts.
    cuts = [0, *(stack.end() for stack in _STACK.finditer(text)), len(text)]
    return "".join(unicodedata.normalize("NFC", text[start:end]) for start, end in pairwise(cuts))


def prose(value: Any) -> str | None:
    r"""A text, or a list of them with a line for each.

    >>> prose(["A cat ", None, "", "Yes"]), prose([]), prose(7), prose([7])
    ('A cat\nYes', '', None, None)
    """
    if type(value) is list:
        texts = [each.strip() for each in value if type(each) is str]
        value = "\n".join(filter(None, texts)) if texts or not value else None
    if type(value) is not str:
        return None
    text, half = composed(value.strip()), _LONGEST // 2
    # Both ends are kept, so that padding on one side does not hide a message.
    return text if len(text) <= _LONGEST else f"{text[: half - 1]}\n{text[-half:]}"


def handles(value: Any) -> list[str] | None:
    """Each account once, from a list or from one that was written as text.

    >>> handles("@ann, bob"), handles([7, {"id": 8, "username": "cy"}]), handles(3), handles("3")
    (['ann', 'bob'], ['7', 'cy'], None, None)
    """
    if type(value) is str:
        value = None if _NO_LIST.fullmatch(value.strip()) else tokens(value)
    if type(value) is not list:
        return None
    found = list(dict.fromkeys(filter(None, map(_handle, value))))
    return found[:MOST_LINKS] if found or not value else None


def _handle(mention: Any) -> str | None:
    if type(mention) is dict:
        mention = next(filter(None, map(mention.get, _HANDLES)), None)
    name = mention if type(mention) is str else identifier(mention, "mentions")
    return name.strip().removeprefix("@")[:_LONGEST_HANDLE] if type(name) is str else None
