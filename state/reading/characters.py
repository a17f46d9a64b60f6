"""What each character is, and which plain letter it stands for."""

import re
import unicodedata
from collections.abc import Sequence
from functools import cache
from itertools import accumulate, chain
from string import ascii_letters
from typing import NamedTuple

import numpy as np
from confusable_homoglyphs.confusables import confusables_data

from pamas.state.compiled import Ints

(
    SYMBOL,
    BLANK,
    # Has no width. A joiner may be a real part of an emoji, or of an Arabic or Indic word.
    INVISIBLE,
    JOINER,
    # Combining marks: those that some language puts on these alphabets, those that none does,
    # and those of other scripts.
    ACCENT,
    STRAY_MARK,
    SCRIPT_MARK,
    IDEOGRAPH,
    OTHER_LETTER,
    WIDE_SYMBOL,
    # An emoji, an ordinal or a power, unless it stands among styled letters.
    MAYBE_STYLED,
    FLAG_HALF,
    WIDE,
    STYLED,
    # What remains are the letters and digits of words that can be disguised.
    DIGIT,
    LATIN,
    ACCENTED,
    FOREIGN,
    FOREIGN_TWIN,
    # Passes for a Latin letter, in a script that few write in.
    RARE_TWIN,
) = range(20)

LAST_CODE = 0x1FFFF
# As a class of a regular expression: the Latin, Greek and Cyrillic letters.
LETTERS = "a-zA-Z\u00c0-\u00d6\u00d8-\u00f6\u00f8-\u024f\u0386-\u0481\u048a-\u052f\u1e00-\u1eff"

_STRAY_MARKS = [(0x300, 0x36F), (0x483, 0x489), (0x1AB0, 0x1AFF), (0x1DC0, 0x1DFF)]
_STRAY_MARKS += [(0x20D0, 0x20FF), (0xFE20, 0xFE2F)]
_INVISIBLE = [(0x34F, 0x34F), (0x115F, 0x1160), (0x17B4, 0x17B5), (0x180B, 0x180F)]
_INVISIBLE += [(0x200A, 0x200A), (0xFE00, 0xFE0D), (0x1D173, 0x1D17A)]
# Later ranges override earlier ones.
_RANGES = {
    IDEOGRAPH: [(0x3040, 0x30FF), (0x3400, 0x9FFF), (0xAC00, 0xD7A3), (0xF900, 0xFAFF)],
    FOREIGN: [(0x386, 0x481), (0x48A, 0x52F)],
    ACCENTED: [(0xC0, 0xD6), (0xD8, 0xF6), (0xF8, 0x24F), (0x1E00, 0x1EFF)],
    LATIN: [(0x41, 0x5A), (0x61, 0x7A)],
    DIGIT: [(0x30, 0x39)],
    STRAY_MARK: _STRAY_MARKS,
    ACCENT: [(0x300, 0x304), (0x306, 0x30C), (0x31B, 0x31B), (0x323, 0x323), (0x326, 0x328)],
    INVISIBLE: _INVISIBLE,
    JOINER: [(0x200C, 0x200D), (0x20E3, 0x20E3), (0xFE0E, 0xFE0F)],
    BLANK: [(0x9, 0xD), (0x85, 0x85)],
}
_BY_CATEGORY = (
    dict.fromkeys(("Lu", "Ll", "Lt", "Lm", "Lo"), OTHER_LETTER)
    | dict.fromkeys(("Mn", "Mc", "Me"), SCRIPT_MARK)
    | dict.fromkeys(("Zs", "Zl", "Zp"), BLANK)
    | dict.fromkeys(("Cc", "Cf"), INVISIBLE)
)
_CATEGORISED = range(0x3400), range(0xA000, 0xAC00), range(0xFB00, 0x10000)
_LOOK_BLANK = "\u2800\u3164\uffa0\U0001d159"

_FONTS = [(0xAA, 0xBA), (0x262, 0x2E3), (0x1D00, 0x1DBF), (0x2070, 0x209C), (0x2102, 0x2149)]
_FONTS += [(0x2460, 0x24FF), (0x2776, 0x2793), (0x2C7C, 0x2C7D), (0xA730, 0xA7F4)]
_FONTS += [(0xFF01, 0xFF5E), (0x1CCD6, 0x1CCF9), (0x1D400, 0x1D7FF), (0x1F110, 0x1F189)]
_FONTS += [(0x1F1E6, 0x1F1FF), (0x1FBF0, 0x1FBF9)]
# Fonts that Unicode's compatibility forms leave out. Each has one case, which is read as lower.
_NAMED = re.compile(
    r"(?:LATIN LETTER SMALL CAPITAL|REGIONAL INDICATOR SYMBOL LETTER"
    r"|(?:NEGATIVE \w+|SQUARED|PARENTHESIZED) LATIN \w+ LETTER) ([A-Z])"
)
_ORDINARY = "ªºℹℓⓂ🅰🅱🅾🅿"

# Letters that fancy-text tools use, though Unicode does not list them as confusable.
_LIKENESSES = {
    "a": "ąᗩλΔΛДд₳Ꮧ卂Ⱥ",
    "b": "вьбъβฃ฿ɓҍ๒乃",
    "c": "¢ςϾᑕƈ₵Ꮳ匚",
    "d": "∂ɗɖđ๔Đ",
    "e": "єεЄΣξɛҽ€Ɇǝә乇",
    "f": "ƒϝғʄ₣千",
    "g": "ǥɠ₲ﻮᎶ",
    "h": "нђɦԋћɧ卄Ⱨ",
    "i": "丨",
    "j": "נʝﾌ",
    "k": "кκќƙҟӄ₭Ҝ",
    "l": "ʅɭłӏᒪㄥⱠ",
    "m": "мɱʍ๓₥ᗰ爪",
    "n": "ηпийИЙПɳŋղภ₦ᑎ几",
    "o": "øØөѳΘθΩ๏ơㄖ",
    "p": "ƥק₱卩",
    "q": "ϙᑫɊ",
    "r": "яЯɾɽɼ尺Ɽ",
    "s": "ʂȿร§₴ᔕ丂",
    "t": "тτƚƭȶŧէ₮†Շㄒ",
    "u": "μµцЦʊมยㄩɄ",
    "w": "ωшщШЩώฬ₩ᗯ山",
    "x": "χжӿҳא乂Ӿ",
    "y": "ψчЧ¥ყվɎㄚ",
    "z": "ȥʐʑƶչᘔ乙Ⱬ",
}
# These are drawn just as Latin letters are, so even a word that no dictionary has is disguised.
EXACT_TWINS = frozenset("АВЕКМНОРСТХУЅІЈаеорсухѕіјһԁԛԝΑΒΕΖΗΙΚΜΝΟΡΤΥΧο")


class Characters(NamedTuple):
    """By code point, up to `LAST_CODE`."""

    kinds: Ints
    plain: Ints


def codes_of(texts: Sequence[str]) -> tuple[Ints, Ints]:
    """The code points of all the texts, and the edges between them."""
    edges = np.fromiter(accumulate(map(len, texts), initial=0), np.int64, len(texts) + 1)
    return np.frombuffer("".join(texts).encode("utf-32-le", "replace"), np.uint32), edges


@cache
def characters() -> Characters:
    kinds, plain = np.zeros(LAST_CODE + 1, np.uint8), np.arange(LAST_CODE + 1, dtype=np.uint32)
    for codes in _CATEGORISED:
        categories = map(unicodedata.category, map(chr, codes))
        kinds[codes.start : codes.stop] = [_BY_CATEGORY.get(each, SYMBOL) for each in categories]
    for kind, ranges in _RANGES.items():
        for first, last in ranges:
            kinds[first : last + 1] = kind
    for twin in latin_twins():
        if twin <= LAST_CODE and kinds[twin] == FOREIGN:
            kinds[twin] = FOREIGN_TWIN
        elif twin <= LAST_CODE and kinds[twin] != ACCENTED and not _is_widely_written(twin):
            kinds[twin] = RARE_TWIN
    for code in chain.from_iterable(range(first, last + 1) for first, last in _FONTS):
        if letter := _without_font(chr(code)):
            kinds[code], plain[code] = _kind_of_font(chr(code), letter), ord(letter)
    kinds[list(map(ord, _LOOK_BLANK))], plain[list(map(ord, _LOOK_BLANK))] = BLANK, ord(" ")
    return Characters(kinds, plain)


@cache
def latin_twins() -> dict[int, str]:
    """For `str.translate`: Unicode's confusables of the Latin letters, and looser likenesses.

    >>> "\u0405\u13a0\u15de \u0432\u03c3\u0442".translate(latin_twins())
    'SDD bot'
    """
    twins = {}
    for letter in ascii_letters:
        for each in confusables_data.get(letter, []):
            twin = each["c"].strip("\u200e")
            if len(twin) == 1 and not twin.isascii() and not _is_punctuation_or_digit(twin):
                # Unicode files the look-alikes of a capital I under l.
                twins[ord(twin)] = "I" if letter == "l" and twin.isupper() else letter
    return twins | {ord(twin): letter for letter, some in _LIKENESSES.items() for twin in some}


def _is_punctuation_or_digit(character: str) -> bool:
    return unicodedata.category(character)[0] in "PNM" or character in "×∣╳⋿"


def _is_widely_written(code: int) -> bool:
    """Armenian to Ethiopic, Arabic's shaped forms, and some common ideographs."""
    return chr(code) in "乃千几尺山乙爪ﾌ" or 0x530 <= code < 0x13A0 or 0xFB50 <= code < 0xFF00


def _without_font(character: str) -> str | None:
    if named := _NAMED.fullmatch(unicodedata.name(character, "")):
        return named[1].lower()
    if (digit := unicodedata.digit(character, None)) is not None:
        return str(digit)
    form = unicodedata.normalize("NFKC", character)
    is_plain = form.isascii() or ("\u0391" <= form <= "\u03c9" and character > "\uffff")
    return form if len(form) == 1 and is_plain and form != " " else None


def _kind_of_font(character: str, letter: str) -> int:
    if "\uff01" <= character <= "\uff5e":
        return WIDE if letter.isalnum() else WIDE_SYMBOL
    if "\U0001f1e6" <= character <= "\U0001f1ff":
        return FLAG_HALF
    is_ordinary = character in _ORDINARY or (not letter.isalpha() and character <= "\uffff")
    return MAYBE_STYLED if is_ordinary else STYLED
