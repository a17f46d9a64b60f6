"""Takes fonts, hidden marks and blank padding out of a batch of texts, in compiled code."""

from collections.abc import Sequence
from itertools import accumulate
from typing import NamedTuple

import numpy as np

from pamas.state.compiled import Ints, compiled_in_place
from pamas.state.reading.characters import (
    ACCENT,
    ACCENTED,
    BLANK,
    DIGIT,
    FLAG_HALF,
    FOREIGN,
    FOREIGN_TWIN,
    IDEOGRAPH,
    INVISIBLE,
    JOINER,
    LAST_CODE,
    LATIN,
    MAYBE_STYLED,
    OTHER_LETTER,
    RARE_TWIN,
    SCRIPT_MARK,
    STRAY_MARK,
    STYLED,
    SYMBOL,
    WIDE,
    WIDE_SYMBOL,
    characters,
)

# How a character was written: plainly; in a way that may be for its looks; or to slip past.
PLAIN, DECORATED, HIDDEN = range(3)
# Signs, as bits, that a text has changed, or that its words need a closer look.
CHANGED, TWINS, STAND_INS, ACCENTS, SPACING, SPLIT_WORDS, FRAGMENTS = (1 << n for n in range(7))

_LONGEST_BLANK, _LONGEST_REPEAT, _MOST_JOINERS, _MOST_MARKS, _MOST_ACCENTS = 8, 64, 7, 4, 2
# Few languages have accents on so large a share of their letters, nor hyphens.
_LETTERS_AN_ACCENT, _LETTERS_A_SPLIT = 14, 20
_SOFT_HYPHEN, _RIGHT_TO_LEFT, _POP_DIRECTION, _NEWLINE = 0xAD, 0x202E, 0x202C, 0xA
_FIRST_TAG, _LAST_TAG, _LAST_SELECTOR, _BLACK_FLAG = 0xE0000, 0xE007F, 0xE01EF, 0x1F3F4
_STAND_INS = np.isin(np.arange(128), list(b"0134578@$!|"))
_SPLITTERS = np.isin(np.arange(128), list(b".-_*|~+"))
_AT, _SLASH, _EXCLAMATION = b"@/!"


class Cleaned(NamedTuple):
    """Text `i` owns the characters from `bounds[i]` to `bounds[i + 1]`."""

    bounds: Ints
    codes: Ints
    # For each character, its place in the text as it was written, and how it was written.
    origins: Ints
    manners: Ints
    signs: Ints


def clean(texts: Sequence[str], limits: Sequence[int]) -> Cleaned:
    """A text that is still over its limit keeps two thirds of that from its start, and its end."""
    edges = np.fromiter(accumulate(map(len, texts), initial=0), np.int64, len(texts) + 1)
    written = np.frombuffer("".join(texts).encode("utf-32-le", "replace"), np.uint32)
    codes, origins = np.empty(len(written), np.uint32), np.empty(len(written), np.int32)
    manners, signs = np.empty(len(written), np.uint8), np.zeros(len(texts), np.uint8)
    cleaned = Cleaned(np.zeros_like(edges), codes, origins, manners, signs)
    _clean_all(written, edges, np.array(limits, np.int64), *characters(), cleaned)
    return cleaned


@compiled_in_place
def _clean_all(
    written: Ints, edges: Ints, limits: Ints, kinds: Ints, plain: Ints, out: Cleaned
) -> None:
    for row in range(len(limits)):
        text, start = written[edges[row] : edges[row + 1]], out.bounds[row]
        end = _shorten(out, start, _clean(text, kinds, plain, out, start), limits[row])
        is_changed = end - start != len(text)
        for at in range(0 if is_changed else len(text)):
            is_changed |= out.codes[start + at] != text[at]
        out.bounds[row + 1] = end
        out.signs[row] = CHANGED * is_changed | _signs(out.codes[start:end], kinds)


@compiled_in_place
def _kind(code: int, kinds: Ints) -> int:
    if code <= LAST_CODE:
        return int(kinds[code])
    return INVISIBLE if _FIRST_TAG <= code <= _LAST_SELECTOR else SYMBOL


@compiled_in_place
def _context(text: Ints, kinds: Ints) -> tuple[bool, bool]:
    """Whether the text has styled letters, and whether it has ideographs."""
    styled = ideographs = halves = 0
    for at in range(len(text) + 1):
        kind = _kind(text[at], kinds) if at < len(text) else BLANK
        # Flags are pairs, so a half that is left over is a letter.
        styled += kind == STYLED or (kind != FLAG_HALF and halves % 2 == 1)
        halves = halves + 1 if kind == FLAG_HALF else 0
        ideographs += kind == IDEOGRAPH
    return styled >= 2, ideographs > 0


@compiled_in_place
def _clean(text: Ints, kinds: Ints, plain: Ints, out: Cleaned, start: int) -> int:
    """Writes from `start` on, and returns where it ended."""
    has_fonts, has_ideographs = _context(text, kinds)
    # `filler` counts the symbols and blanks in a row.
    end, reversed_from, filler = start, -1, 0
    # The last character that is no mark, and how many marks, or more of itself, have followed.
    base, base_code, base_at, marks, repeats, was_hidden = BLANK, 0, start, 0, 0, False
    for at in range(len(text)):
        code, manner = int(text[at]), PLAIN
        kind = _kind(code, kinds)
        if reversed_from >= 0 and code in (_POP_DIRECTION, _NEWLINE):
            reversed_from = _reverse(out, reversed_from, end)
        if INVISIBLE <= kind <= SCRIPT_MARK:
            marks += 1
            if not _belongs(kind, code, marks, base, base_code):
                if code == _RIGHT_TO_LEFT and reversed_from < 0:
                    reversed_from = end
                if kind >= ACCENT and base >= DIGIT:
                    end = max(base_at + 1, reversed_from)
                    out.manners[base_at] = max(out.manners[base_at], DECORATED)
                    marks += _MOST_MARKS
                if kind == JOINER and base == DIGIT:
                    out.manners[base_at] = DECORATED
                # Those up to the soft hyphen come of wrong encodings, and of typesetting.
                was_hidden |= kind <= JOINER and base >= LATIN and code > _SOFT_HYPHEN
                continue
        else:
            if kind == STYLED or (has_fonts and kind in (MAYBE_STYLED, FLAG_HALF)):
                code, manner = int(plain[code]), DECORATED
            elif kind == WIDE or (kind == WIDE_SYMBOL and not has_ideographs):
                # Among ideographs, the wide forms are the ordinary ones.
                code, manner = int(plain[code]), DECORATED * (kind == WIDE and not has_ideographs)
            elif kind == BLANK:
                code = int(plain[code])
            kind = _kind(code, kinds)
            is_same = code == base_code or kind == BLANK == base
            repeats = repeats + 1 if is_same else 0
            filler = filler + 1 if kind <= BLANK else 0
            if was_hidden and kind >= LATIN and manner == PLAIN:
                manner = HIDDEN
            base, base_code, marks, was_hidden = kind, code, 0, False
            longest = _LONGEST_BLANK if kind == BLANK else _LONGEST_REPEAT
            if repeats >= longest or filler > _LONGEST_REPEAT:
                if code == _NEWLINE and out.codes[base_at] != _NEWLINE:
                    out.codes[base_at] = code
                continue
            base_at = end
        out.codes[end], out.origins[end], out.manners[end] = code, at, manner
        end += 1
    if reversed_from >= 0:
        _reverse(out, reversed_from, end)
    return end


@compiled_in_place
def _belongs(kind: int, code: int, marks: int, base: int, base_code: int) -> bool:
    """Whether a mark or invisible character is a real part of the one before it."""
    if kind == ACCENT and base >= LATIN:
        return marks <= _MOST_ACCENTS
    if kind == SCRIPT_MARK:
        return base in (OTHER_LETTER, IDEOGRAPH) and marks <= _MOST_MARKS
    if kind in (ACCENT, STRAY_MARK):
        return False
    if base_code == _BLACK_FLAG and _FIRST_TAG <= code <= _LAST_TAG:
        return marks <= _MOST_JOINERS
    is_emoji = base in (SYMBOL, MAYBE_STYLED) and base_code > 127
    return kind == JOINER and (is_emoji or base == OTHER_LETTER) and marks <= _MOST_MARKS


@compiled_in_place
def _reverse(out: Cleaned, start: int, end: int) -> int:
    """Text that is forced to run from right to left is shown backwards."""
    for one in range(start, (start + end) // 2):
        other = start + end - 1 - one
        out.codes[one], out.codes[other] = out.codes[other], out.codes[one]
        out.origins[one], out.origins[other] = out.origins[other], out.origins[one]
        out.manners[one] = out.manners[other] = HIDDEN * (out.codes[one] < 0x590)
    return -1


@compiled_in_place
def _shorten(out: Cleaned, start: int, end: int, limit: int) -> int:
    excess = end - start - limit
    if excess <= 0:
        return end
    seam = start + 2 * limit // 3
    for at in range(seam, start + limit):
        out.codes[at], out.origins[at] = out.codes[at + excess], out.origins[at + excess]
        out.manners[at] = out.manners[at + excess]
    out.codes[seam] = _NEWLINE
    return start + limit


@compiled_in_place
def _signs(codes: Ints, kinds: Ints) -> int:
    signs = latin = accents = twins = foreign = splits = words = fragments = 0
    # In the present word; then how many words of one character have come in a row, and of letters.
    size = letters = singles = single_letters = 0
    before, has_stand_in, is_address = BLANK, False, False
    for at in range(len(codes) + 1):
        code = codes[at] if at < len(codes) else 32
        kind = _kind(code, kinds)
        if kind >= DIGIT:
            size, letters = size + 1, letters + (kind != DIGIT)
        elif size and kind != ACCENT:
            singles = singles + 1 if size == 1 else 0
            single_letters = single_letters + letters if size == 1 else 0
            signs |= SPACING * (singles >= 3 and single_letters >= 2)
            words, fragments = words + 1, fragments + (letters == size == 2)
            size = letters = 0
        latin, accents = latin + (kind == LATIN), accents + (kind in (ACCENTED, ACCENT))
        twins, foreign = twins + (kind == FOREIGN_TWIN), foreign + (kind == FOREIGN)
        is_mixed = LATIN <= min(kind, before) <= ACCENTED < max(kind, before)
        is_mixed |= min(kind, before) == OTHER_LETTER and max(kind, before) >= LATIN
        # Greek beside Cyrillic.
        is_mixed |= min(kind, before) >= FOREIGN and (code < 0x400) != (codes[at - 1] < 0x400)
        signs |= TWINS * (is_mixed or kind == RARE_TWIN)

        if kind == BLANK:
            signs |= STAND_INS * (has_stand_in and not is_address)
            has_stand_in = is_address = False
        elif code < 128:
            is_address |= code == _SLASH or (code == _AT and before == BLANK)
            has_stand_in |= before == LATIN and _STAND_INS[code] and code != _EXCLAMATION
            if kind == LATIN and at and codes[at - 1] < 128:
                has_stand_in |= _STAND_INS[codes[at - 1]]
                splits += at > 1 and _SPLITTERS[codes[at - 1]] and codes[at - 2] > _AT
        before = kind
    signs |= TWINS * (twins > 0 and latin > 0 and foreign == 0)
    signs |= SPLIT_WORDS * (splits >= 3 and splits * _LETTERS_A_SPLIT >= latin)
    signs |= FRAGMENTS * (fragments >= 3 and 5 * fragments >= 2 * words)
    return signs | ACCENTS * (accents >= 2 and accents * _LETTERS_AN_ACCENT >= latin)
