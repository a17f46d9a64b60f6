"""Counts the letters that are written so as to slip past a filter."""

from functools import cache

import numpy as np

from pamas.state.compiled import Floats, Ints, compiled_in_place
from pamas.state.tokens import Texts

_OTHER, _LATIN, _LOOKALIKE, _FOREIGN, _STYLED, _FULLWIDTH, _IDEOGRAPH, _INVISIBLE = range(8)

_RANGES = {
    _LATIN: [(0x41, 0x5A), (0x61, 0x7A)],
    _FOREIGN: [(0x370, 0x52F)],
    # Small capitals, circled, mathematical and squared letters.
    _STYLED: [(0x1D00, 0x1D22), (0x249C, 0x24E9), (0x1D400, 0x1D7FF), (0x1F110, 0x1F189)],
    _FULLWIDTH: [(0xFF21, 0xFF3A), (0xFF41, 0xFF5A)],
    _IDEOGRAPH: [(0x3040, 0x30FF), (0x3400, 0x9FFF), (0xAC00, 0xD7A3)],
    # Marks that no language puts on Latin letters, and those that have no width.
    _INVISIBLE: [(0x332, 0x36F), (0x200B, 0x200D), (0x2060, 0x2064)],
}
# Cyrillic and Greek letters that pass for Latin ones. Those that science borrows are left out.
_LOOKALIKES = "АВЕКМНОРСТХУЅІЈаеорсухѕіјԁԛԝΑΒΕΖΗΙΚΜΝΟΡΤΥΧο"
# These are emoji: a metro sign, blood groups and parking.
_EMOJI = "Ⓜ🅰🅱🅾🅿"
# Fewer single letters in a row may be initials.
_FEWEST_SPACED = 6


def disguised_letters(texts: Texts) -> Floats:
    r"""For each text: styled and spaced letters, look-alikes among Latin ones, and hidden marks.

    >>> disguised_letters(Texts(["\U0001d405ree c\u0430s\u200bh", "Привет, iPhone", "5 μg"]))
    array([3., 0., 0.])
    """
    counts = np.zeros(len(texts.bounds) - 1)
    _count(texts.codes, texts.bounds, _kinds(), counts)
    return counts


@cache
def _kinds() -> Ints:
    """By code point. The last stands for all beyond it."""
    kinds = np.zeros(_RANGES[_STYLED][-1][1] + 2, np.uint8)
    for kind, ranges in _RANGES.items():
        for first, last in ranges:
            kinds[first : last + 1] = kind
    kinds[list(map(ord, _LOOKALIKES))] = _LOOKALIKE
    kinds[list(map(ord, _EMOJI))] = _OTHER
    return kinds


@compiled_in_place
def _count(codes: Ints, bounds: Ints, kinds: Ints, counts: Floats) -> None:
    for row in range(len(counts)):
        latin = lookalikes = foreign = hidden = spaced = fullwidth = ideographs = 0
        for at in range(bounds[row], bounds[row + 1] + 1):
            kind = kinds[min(codes[at], len(kinds) - 1)] if at < bounds[row + 1] else _OTHER
            counts[row] += kind == _STYLED
            fullwidth += kind == _FULLWIDTH
            ideographs += kind == _IDEOGRAPH
            if kind == _LATIN:
                counts[row] += hidden > 0
                latin, hidden = latin + 1, 0
            elif kind == _INVISIBLE:
                hidden += latin > 0
            elif _LOOKALIKE <= kind <= _FOREIGN:
                lookalikes += kind == _LOOKALIKE
                foreign += kind == _FOREIGN
            else:
                # Russian puts its own endings on Latin names, and those have other letters too.
                counts[row] += lookalikes * (latin > 0 and foreign == 0)
                spaced = spaced + 1 if latin == 1 else 0
                counts[row] += spaced if spaced == _FEWEST_SPACED else spaced > _FEWEST_SPACED
                latin = lookalikes = foreign = hidden = 0
        # Among ideographs, fullwidth letters are the ordinary ones.
        counts[row] += fullwidth * (ideographs == 0)
