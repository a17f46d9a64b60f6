"""Quotes a post as it was written, but short and harmless to whatever shows it."""

import re
import unicodedata
from collections.abc import Sequence

from pamas.state.reading.posts import Reading

LONGEST_QUOTE = 60
_LONGEST_PASSAGE = 160
_MOST_MARKS = 3
# These take no room and turn no text round. Emoji and some scripts need them.
_HARMLESS_INVISIBLES = "\u00ad\u200b\u200c\u200d\u2060"
_LINK = re.compile(r"https?://")


def quotes(reading: Reading, pieces: Sequence[str], place: str) -> list[str]:
    """Of these pieces of one of the reading's texts."""
    return list(map(harmless, reading.quote(pieces, place)))


def passage(reading: Reading, place: str) -> str:
    """The start of the reading's text, which was taken from `place`. Links are left out."""
    start = reading.text.lstrip(".,;:!? ")[: _LONGEST_PASSAGE + 1]
    pieces = [piece.strip() for piece in _LINK.split(start)]
    return harmless(" … ".join(reading.quote(list(filter(None, pieces)), place)), _LONGEST_PASSAGE)


def harmless(text: str, longest: int = LONGEST_QUOTE) -> str:
    r"""One line, with no control character, pile of marks or quotation mark to end a quote.

    >>> harmless('a\u202eb\x1b\n"c"'), len(harmless("e" + "\u0301" * 50)), harmless("abcde", 3)
    ("ab 'c'", 4, 'abc…')
    """
    if len(text) <= longest and text.isascii() and text.isprintable() and '"' not in text:
        return text
    kept, marks, seen = list[str](), 0, text[: 4 * longest]
    for character in seen:
        category = unicodedata.category(character)
        if category[0] == "M" or character in _HARMLESS_INVISIBLES:
            marks += 1
            kept += character * (marks <= _MOST_MARKS)
        elif category[0] != "C" or character.isspace():
            marks = 0
            kept.append(character)
    line = " ".join("".join(kept).split()).replace('"', "'")
    return line if len(line) <= longest and seen == text else f"{line[:longest]}…"
