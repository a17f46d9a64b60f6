"""Reads a post's texts and mentions, in time that is linear in their length.

A feed may have fields of these names that mean something else, so another shape is unknown.
"""

import re
import unicodedata
from itertools import pairwise
from typing import Any

from pamas.records import MOST_LINKS
from pamas.spelling import identifier, tokens

# Edits can fill every field in turn, and the post must still fit in one Kafka message.
_LONGEST = 50_000
_LONGEST_HANDLE = 200
# Combining marks are among these. No script stacks so many.
_COMPOSED_ENDS = 20_000
_STACK = re.compile(r"[^\w\s\x00-\x7f]{32}")
# A table cannot tell a count of mentions from one id, except by its size.
_NO_LIST = re.compile(r"\d{1,4}(\.0)?|true|false|", re.IGNORECASE)
_HANDLES = ("acct", "username", "screen_name", "handle", "did", "id_str", "id")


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
