"""Finds what a model quoted in the text that it claims to quote."""

import re
from collections.abc import Iterable

from pamas.review.methods.panel.shapes import LONGEST_QUOTATION
from pamas.review.methods.quoting import LOOK_ALIKES

_SAME = [*("".join(pair) for pair in LOOK_ALIKES.items()), "'‘’", '"“”']
_CLASSES = {mark: f"[{re.escape(marks)}]" for marks in _SAME for mark in marks}
# Thai, Chinese and Japanese put no space between words.
_LETTER = r"[^\W\u0e00-\u0e7f\u2e80-\u9fff]"
_EDGE = rf"(?:(?<!{_LETTER})|(?!{_LETTER}))"
_WRAPPING = " \"'“”‘’….,;:!?"


def own_words(quotation: str, texts: Iterable[str | None]) -> str | None:
    """The quotation as the first text that holds it spells it. Part of a word is not a match.

    >>> own_words("the ⟦OLD⟧ dam.", ["The [old]  dam held."])
    'The [old]  dam'
    >>> own_words("true", ["It is untrue."])
    """
    sources = [text for text in texts if text]
    for reading in _readings(quotation):
        words = ("".join(_CLASSES.get(c, re.escape(c)) for c in word) for word in reading.split())
        pattern = re.compile(_EDGE + r"\s++".join(words) + _EDGE, re.IGNORECASE)
        for text in sources:
            if found := pattern.search(text):
                return found[0]
    return None


def _readings(quotation: str) -> list[str]:
    """As given; less a prompt's escapes and added marks; and less a word that was cut in two."""
    given = quotation[:LONGEST_QUOTATION]
    bare = re.sub(r"\\[nrt]", " ", given).replace('\\"', '"').strip(_WRAPPING)
    readings = [given, bare]
    if len(given) == LONGEST_QUOTATION or given.endswith("…"):
        readings.append(bare.rpartition(" ")[0])
    return [each for each in dict.fromkeys(readings) if re.search(r"\w", each)]
