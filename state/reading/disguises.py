"""Reads texts without their disguises, and measures how much of a disguise each had."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pamas.state.compiled import Bools
from pamas.state.reading import cleaning
from pamas.state.reading.characters import LETTERS, codes_of
from pamas.state.reading.cleaning import DECORATED, HIDDEN, Cleaned, clean
from pamas.state.reading.dictionary import is_common, is_everyday
from pamas.state.reading.respelling import GAP, restore_accents, restore_letters, restore_twins
from pamas.state.reading.spacing import close_up, join_fragments, rejoin

_WORD = re.compile(f"[{LETTERS}0-9]++")
_ADDRESS = re.compile(r"https?://\S++|<[^<>]{1,2000}>|&#?\w++;|@\w++")
# Other than in a link or a handle.
_STAND_IN_BY_A_LETTER = re.compile(
    r"(?<!\S)(?!@|[^\s/]*+/)\S*?(?:[a-zA-Z][0134578@$|]|[0134578@$!|][a-zA-Z])"
).search
# With this share of its letters in a font, a text is decorated, and hides nothing in particular.
_THROUGHOUT = 0.7
# Fewer gaps or accents may be initials or foreign names, and a long text has more by chance.
_FEWEST_ODDITIES, _CHARACTERS_AN_ODDITY = 5, 100
_ENOUGH = 100
_MOST_QUOTED = 200


class Plain(NamedTuple):
    """A text that was not written as it reads."""

    text: str
    # The letters that were written so as to slip past a filter, and the first word that has any.
    disguised: int
    example: str
    # The text as it was written, and the place of each character in that.
    written: str
    origins: bytes

    def as_written(self, piece: str) -> str:
        """How a piece of this text was written. One that is not in it stays as it is.

        >>> undisguise(["Get fr33 c a s h now"], [99])[0].as_written("free cash")
        'fr33 c a s h'
        """
        if (start := _place_of(piece, self.text)) < 0:
            return piece
        places = np.frombuffer(self.origins, np.int32)[start : start + len(piece)]
        return self.written[places.min() : places.max() + 1][:_MOST_QUOTED]


def undisguise(texts: Sequence[str], limits: Sequence[int]) -> dict[int, Plain]:
    r"""The texts that change, by their rows.

    >>> undisguise(["Win at \U0001d412\U0001d40e\U0001d41176 n\u200bow"], [99])[0][:3]
    ('Win at SOR76 now', 4, 'SOR76')
    """
    cleaned = clean(texts, limits)
    rows = cleaned.signs.nonzero()[0].tolist()
    return {row: plain for row in rows if (plain := _restore(cleaned, row, texts[row]))}


def _place_of(piece: str, text: str) -> int:
    """As a whole word, if it is anywhere."""
    whole = piece and re.search(rf"(?<!\w){re.escape(piece)}(?!\w)", text)
    return whole.start() if whole else text.find(piece) if piece else -1


def _restore(cleaned: Cleaned, row: int, written: str) -> Plain | None:
    span, signs = slice(*cleaned.bounds[row : row + 2]), int(cleaned.signs[row])
    origins, manners = cleaned.origins[span], cleaned.manners[span]
    text = start = cleaned.codes[span].tobytes().decode("utf-32-le")

    def take(restored: str, manner: int, fewest: int = 0) -> None:
        """Fewer changes than that are made, but are no sign of a disguise."""
        nonlocal text, origins, manners
        if restored != text:
            codes, before = codes_of([restored, text])[0].reshape(2, -1)
            is_changed, is_kept = codes != before, codes != ord(GAP)
            if np.count_nonzero(is_changed) >= fewest:
                manners = np.maximum(manners, manner * _touched(is_changed, is_kept))
            text, origins, manners = restored.replace(GAP, ""), origins[is_kept], manners[is_kept]

    by_chance = len(text) // _CHARACTERS_AN_ODDITY
    if signs & cleaning.ACCENTS:
        take(restore_accents(text), DECORATED, _FEWEST_ODDITIES + by_chance)
    if signs & cleaning.TWINS:
        take(restore_twins(text), DECORATED)
    if signs & cleaning.SPLIT_WORDS:
        take(rejoin(text), HIDDEN, 2 + by_chance)
    if signs & cleaning.SPACING:
        take(close_up(text), HIDDEN, _FEWEST_ODDITIES + by_chance)
    if signs & cleaning.FRAGMENTS:
        take(join_fragments(text), HIDDEN, _FEWEST_ODDITIES)
    may_be_known = signs & cleaning.STAND_INS or text != start
    if may_be_known and (signs & cleaning.SPACING or _STAND_IN_BY_A_LETTER(start)):
        take(restore_letters(text), HIDDEN, 1 + by_chance)
    if text == written:
        return None
    disguised, example = _measure(text, manners.astype(np.uint8).tobytes())
    return Plain(text, disguised, example, written, origins.tobytes())


def _touched(is_changed: Bools, is_kept: Bools) -> Bools:
    """A character that goes leaves its mark on the one before it."""
    is_changed[:-1] |= ~is_kept[1:]
    return is_changed


def _measure(text: str, manners: bytes) -> tuple[int, str]:
    """A font is no disguise if it runs through the text, or stresses a whole, common word."""
    hidden, decorated = manners.count(HIDDEN), manners.count(DECORATED)
    if not hidden and not decorated:
        return 0, ""
    is_styled = decorated >= _THROUGHOUT * sum(map(str.isalpha, _ADDRESS.sub("", text)))
    count, example = 0, ""
    for word in _WORD.finditer(text) if hidden or not is_styled else ():
        own = manners[word.start() : word.end()]
        letters, styled = own.count(HIDDEN), own.count(DECORATED)
        if styled and not is_styled and not (styled == len(own) and _is_ordinary(word[0])):
            letters += styled
        count, example = count + letters, example or word[0] * bool(letters)
        if count >= _ENOUGH:
            break
    return min(count, _ENOUGH), example


def _is_ordinary(word: str) -> bool:
    return word.isdigit() or (is_common(word) if len(word) > 2 else is_everyday(word))
