"""Folds a reading's characters coarsely, so that texts which differ a little have one signature.

Stored signatures depend on this table.
"""

import unicodedata
from functools import cache

import numpy as np

from pamas.state.compiled import Ints

# What a character may fold to, besides a letter.
BREAK, NOTHING = 0, 1

_UPRIGHT = {
    "a": "аАαΑɑ4",
    "b": "вВьЬΒ",
    "c": "сСϲϹ",
    "d": "ԁ",
    "e": "еЕεΕєЄ3",
    "g": "ɡ",
    "h": "нНһΗ",
    "j": "јЈϳ",
    "k": "кКκΚ",
    "l": "іІιΙıӏiI1",
    "m": "мМΜ",
    "n": "Νη",
    "o": "оОοΟօ0",
    "p": "рРρΡ",
    "q": "ԛ",
    "s": "ѕЅ5",
    "t": "тТτΤ",
    "u": "υս",
    "v": "νѵ",
    "w": "ԝω",
    "x": "хХχΧ",
    "y": "уУΥγ",
    "z": "Ζ",
}
_PLAIN = {mimic: letter for letter, mimics in _UPRIGHT.items() for mimic in mimics}
# Ideographs and Hangul syllables are their own plain forms, and the rest of Unicode has no letters
# that are in common use.
_OWN_FORMS = range(0x3400, 0xA000), range(0xAC00, 0xD7A4)
_DECOMPOSED = range(0x3400), range(0xA000, 0xAC00), range(0xF900, 0x10000)
_FILLERS = "\u034f\u115f\u1160\u3164\uffa0'’"


@cache
def folding_table() -> Ints:
    """By code point, in Unicode's first plane. The last stands for all beyond."""
    table = np.full(0x10000, BREAK, np.uint16)
    for codes in _OWN_FORMS:
        table[codes.start : codes.stop] = np.arange(codes.start, codes.stop)
    for codes in _DECOMPOSED:
        table[codes.start : codes.stop] = [_fold(chr(code)) for code in codes]
    return table


def _fold(character: str) -> int:
    r"""
    >>> "".join(chr(_fold(each)) for each in "Fŕ\u04153")
    'free'
    """
    category = unicodedata.category(character)
    is_accent = category in ("Mn", "Me") and not "\u0900" <= character < "\u1a00"
    if category == "Cf" or is_accent or character in _FILLERS:
        return NOTHING
    base = unicodedata.normalize("NFKD", character)[0]
    if not (base.isalnum() or category in ("Mn", "Mc")):
        return BREAK
    lower = base.lower()[0]
    code = ord(_PLAIN.get(base) or _PLAIN.get(lower, lower))
    return code if code <= 0xFFFF else BREAK
