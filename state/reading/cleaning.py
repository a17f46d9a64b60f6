"""Takes fonts, hidden marks and blank padding out of a batch of texts, in compiled code."""

from collections.abc import Sequence
from functools import cache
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
    codes_of,
)
from pamas.state.reading.dictionary import word_costs
from pamas.state.reading.respelling import AS_LETTERS

# How a character was written: plainly; in a way that may be for its looks; or to slip past.
PLAIN, DECORATED, HIDDEN = range(3)
# Signs, as bits, that a text has changed, or that its words need a closer look.
CHANGED, TWINS, STAND_INS, ACCENTS, SPACING, SPLIT_WORDS, FRAGMENTS = (1 << n for n in range(7))

_LONGEST_BLANK, _LONGEST_REPEAT, _MOST_JOINERS, _MOST_MARKS, _MOST_ACCENTS = 8, 64, 7, 4, 2
# Few languages have accents on so large a share of their letters, nor hyphens.
_LETTERS_AN_ACCENT, _LETTERS_A_SPLIT = 14, 20
_SOFT_HYPHEN, _RIGHT_TO_LEFT, _POP_DIRECTION, _NEWLINE = 0xAD, 0x202E, 0x202C, 0xA
_FIRST_TAG, _LAST_TAG, _LAST_SELECTOR, _BLACK_FLAG = 0xE0000, 0xE007F, 0xE01EF, 0x1F3F4
_SPLITTERS = np.isin(np.arange(128), list(b".-_*|~+"))
_IS_STAND_IN = np.isin(np.arange(128), list(AS_LETTERS[0]))
_AT, _SLASH = b"@/"
_INNER_STAND_INS = tuple(b"!|")
# What each character of a word reads as, with "l" as "i"; and 0 for all others.
_READ_AS = "".join(map(chr, range(128))).lower().translate(AS_LETTERS[0]).replace("l", "i")
_FOLDED = np.array([ord(each) * each.isalnum() for each in _READ_AS], np.uint8)
_HASHES = 1 << 22


class Cleaned(NamedTuple):
    """Text `i` owns the characters from `bounds[i]` to `bounds[i + 1]`, if it has any sign."""

    bounds: Ints
    codes: Ints
    # For each character, its place in the text as it was written, and how it was written.
    origins: Ints
    manners: Ints
    signs: Ints


def clean(texts: Sequence[str], limits: Sequence[int]) -> Cleaned:
    """A text that is still over its limit keeps two thirds of that from its start, and its end."""
    written, edges = codes_of(texts)
    codes, origins = np.empty(len(written), np.uint32), np.empty(len(written), np.int32)
    manners, signs = np.empty(len(written), np.uint8), np.zeros(len(texts), np.uint8)
    cleaned = Cleaned(np.zeros(len(edges), np.int64), codes, origins, manners, signs)
    _clean_all(written, edges, np.array(limits, np.int64), *characters(), _known_words(), cleaned)
    return cleaned


@cache
def _known_words() -> Ints:
    """By `_hash`, whether the dictionary may have the word."""
    known = np.zeros(_HASHES, np.uint8)
    _note_words(*codes_of(list(filter(str.isascii, word_costs()))), known)
    return known


@compiled_in_place
def _clean_all(
    written: Ints, edges: Ints, limits: Ints, kinds: Ints, plain: Ints, known: Ints, out: Cleaned
) -> None:
    for row in range(len(limits)):
        text, start = written[edges[row] : edges[row + 1]], out.bounds[row]
        out.bounds[row + 1] = start
        is_clean = len(text) <= limits[row] and _is_clean(text, kinds, plain)
        if is_clean and not _signs(text, kinds, known):
            continue
        end = _shorten(out, start, _clean(text, kinds, plain, out, start), limits[row])
        is_changed = end - start != len(text)
        for at in range(0 if is_changed else len(text)):
            is_changed |= out.codes[start + at] != text[at]
        out.bounds[row + 1] = end
        out.signs[row] = CHANGED * is_changed | _signs(out.codes[start:end], kinds, known)


@compiled_in_place
def _kind(code: int, kinds: Ints) -> int:
    if code <= LAST_CODE:
        return int(kinds[code])
    return INVISIBLE if _FIRST_TAG <= code <= _LAST_SELECTOR else SYMBOL


@compiled_in_place
def _is_clean(text: Ints, kinds: Ints, plain: Ints) -> bool:
    """Whether there is surely nothing to take out."""
    run, last = 0, text[0] if len(text) else 0
    for code in text:
        kind = _kind(code, kinds)
        run, last = (run + 1) * ((kind <= BLANK) | (code == last)), code
        is_other = INVISIBLE <= kind <= SCRIPT_MARK or (code <= LAST_CODE and plain[code] != code)
        if is_other or run >= _LONGEST_BLANK:
            return False
    return True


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
def _signs(codes: Ints, kinds: Ints, known: Ints) -> int:
    signs = latin = accents = twins = foreign = splits = words = fragments = 0
    # A bit for each of the latest characters: whether it is part of a word, and is a letter.
    inside = letters = 0
    # How many words of one character have come in a row, and how many of those are letters.
    singles = single_letters = 0
    before, last = BLANK, 0
    for at in range(len(codes) + 1):
        code = int(codes[at]) if at < len(codes) else 32
        kind = _kind(code, kinds)
        if code | last >= 128:
            accents += kind in (ACCENTED, ACCENT)
            twins, foreign = twins + (kind == FOREIGN_TWIN), foreign + (kind == FOREIGN)
            low, high = min(kind, before), max(kind, before)
            is_mixed = LATIN <= low <= ACCENTED < high or (low == OTHER_LETTER and high >= LATIN)
            # Greek beside Cyrillic.
            is_mixed |= low >= FOREIGN and (code < 0x400) != (last < 0x400)
            signs |= TWINS * (is_mixed or kind == RARE_TWIN)
        elif _SPLITTERS[last]:
            splits += kind == LATIN and at > 1 and codes[at - 2] > _AT
        before, last = kind, code
        if kind == ACCENT:
            continue
        inside, letters = inside << 1 | (kind >= DIGIT), letters << 1 | (kind > DIGIT)
        latin, words = latin + (kind == LATIN), words + (inside & 0b11 == 0b10)
        fragments += (inside & 0b1001 == 0) & (letters & 0b110 == 0b110)
        if inside & 0b111 == 0b010:
            singles, single_letters = singles + 1, single_letters + (letters >> 1 & 1)
            signs |= SPACING * (singles >= 3 and single_letters >= 2)
        is_longer = inside & 0b11 == 0b11
        singles, single_letters = (0, 0) if is_longer else (singles, single_letters)
    signs |= TWINS * (twins > 0 and latin > 0 and foreign == 0)
    signs |= SPLIT_WORDS * (splits >= 3 and splits * _LETTERS_A_SPLIT >= latin)
    signs |= FRAGMENTS * (fragments >= 3 and 5 * fragments >= 2 * words)
    signs |= ACCENTS * (accents >= 2 and accents * _LETTERS_AN_ACCENT >= latin)
    return signs | STAND_INS * _has_respelt_word(codes, known)


@compiled_in_place
def _has_respelt_word(codes: Ints, known: Ints) -> bool:
    """Whether a word may be a known one but for its stand-ins, unlike "COVID19" or "8th"."""
    end = 0
    for at in range(len(codes)):
        if not _IS_STAND_IN[min(codes[at], 127)] or at < end:
            continue
        if codes[at] in _INNER_STAND_INS:
            if _is_in_word(codes, at - 1) and _is_in_word(codes, at + 1):
                return True
            continue
        start, end, letters = at, at, 0
        while _is_in_word(codes, start - 1):
            start -= 1
        while _is_in_word(codes, end):
            end += 1
        word = codes[start:end]
        for code in word:
            letters += code >= _AT
        is_address = word[0] == _AT or (start > 0 and codes[start - 1] == _SLASH)
        is_long = len(word) > 3 or (len(word) == 3 and (word[1] <= _AT or word[2] == _AT))
        if is_long and letters >= 2 and not is_address and known[_hash(word)]:
            return True
    return False


@compiled_in_place
def _is_in_word(codes: Ints, at: int) -> bool:
    code = min(codes[at], 127) if 0 <= at < len(codes) else 0
    return bool(_FOLDED[code]) and code not in _INNER_STAND_INS


@compiled_in_place
def _hash(word: Ints) -> int:
    """Stand-ins do not change it."""
    digest = 0
    for code in word:
        digest = (digest * 1_000_003 + _FOLDED[code]) % _HASHES
    return digest


@compiled_in_place
def _note_words(codes: Ints, edges: Ints, known: Ints) -> None:
    for row in range(len(edges) - 1):
        known[_hash(codes[edges[row] : edges[row + 1]])] = 1
