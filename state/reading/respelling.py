"""Restores words that are spelt with look-alikes, with digits for letters, or with stray accents.

Each function gives text of the same length, with `GAP` for a character that is to go. It first
looks for words that can only be disguised. Once it has found some, it reads the doubtful ones in
the same way.
"""

import re
import unicodedata
from functools import cache

from pamas.state.reading.characters import EXACT_TWINS, LETTERS, RARE_TWIN, characters, latin_twins
from pamas.state.reading.dictionary import is_word

GAP = "\0"

_GREEK, _CYRILLIC = re.compile("[\u0386-\u03ce]"), re.compile("[\u0400-\u052f]")
_LATIN = re.compile("[a-zA-Z]")
# Cherokee, Canadian syllabics, Coptic, Lisu and the ancient scripts.
_RARE = re.compile(
    "[\u13a0-\u167f\u3100-\u312f\u2c80-\u2cff\ua4d0-\ua4ff\uab70-\uabbf\U00010000-\U0001ffff]"
)
_LATIN_WORDS = re.compile("[a-zA-Z] ++[^a-zA-Z]{0,99}+[a-zA-Z]|[a-zA-Z][\u0386-\u052f]")
_TO_CYRILLIC = str.maketrans("aceopxykuABCEHKMOPTXY", "асеорхукиАВСЕНКМОРТХУ")
_TO_GREEK = str.maketrans("ovABEZHIKMNOPTYX", "ονΑΒΕΖΗΙΚΜΝΟΡΤΥΧ")

# A link, an address or a handle that can be no word is passed over whole.
_WITH_STAND_INS = re.compile(
    r"(?<!\S)(?=[^\s/]*+/|\S*?\w\.(?:com|net|org|[a-z]{2})\b)\S++|(?<!\w)@[^\W_]*+_\w*+"
    r"|([a-zA-Z0-9@$]++(?:[!|][a-zA-Z0-9@$]++)*+)"
)
_STAND_INS = frozenset("01345789@$!|")
AS_LETTERS = [str.maketrans("01345789@$!|", f"o{one}eastbgasi{one}") for one in "il"]
_QUANTITY = re.compile(r"\$?\d++(?:[a-z]|st|nd|rd|th|[ap]m|[kmgt][bgm]|[cm][ml]|ft|hr|min|yr)?s?")
_ACCENTED = re.compile("[a-zA-Z\u00c0-\u024f\u1e00-\u1eff\u0300-\u0328]++")


def restore_twins(text: str) -> str:
    """
    >>> restore_twins("Fr\u0435\u0435 \u0441\u0430sh, \u0430 l\u03bft")
    'Free cash, a lot'
    >>> restore_twins("С iPhoneом и 5 μg, без сора")
    'С iPhoneом и 5 μg, без сора'
    """
    pattern, twins = _words_with_twins(), latin_twins()
    words = [word for word in set(pattern.findall(text)) if not word.isascii()]
    latin = {word: word.translate(twins) for word in words}
    sure = {word: plain for word, plain in latin.items() if _is_surely_latin(word, plain)}
    # A word that cannot pass for a Latin one shows that the text is in that other script.
    native = [word for word in words if word not in sure and _is_native(word, latin[word])]
    scripts = [each for each in (_CYRILLIC, _GREEK) if any(map(each.search, native))]
    if _CYRILLIC in scripts or _GREEK in scripts:
        table, script = (_TO_CYRILLIC, _CYRILLIC) if _CYRILLIC in scripts else (_TO_GREEK, _GREEK)
        for word in filter(script.search, filter(_LATIN.search, words)):
            own = word.translate(table)
            if not _LATIN.search(own) and not (
                word in sure and len(word) > 3 and is_word(sure[word])
            ):
                sure[word] = own
    if len(sure) > len(native) or (_LATIN_WORDS.search(text) and all(map(_is_exact, words))):
        sure = {word: plain for word, plain in latin.items() if plain.isascii()} | sure
    return _replaced(pattern, sure, text)


def restore_letters(text: str) -> str:
    """
    >>> restore_letters("Ch3ck 0ut my ch4nn3l, 1t 1s fr33"), restore_letters("My 1st mp3, top5")
    ('Check out my channel, it is free', 'My 1st mp3, top5')
    """
    every = list(filter(None, _WITH_STAND_INS.findall(text)))
    odd = {word: _as_letters(word) for word in set(every) if not _STAND_INS.isdisjoint(word)}
    known = {word: plain for word, plain in odd.items() if is_word(plain) and not word.isdigit()}
    sure = {word: plain for word, plain in known.items() if _is_surely_respelt(word)}
    if sure and len(known) >= 2:
        used = _STAND_INS.intersection("".join(known))
        is_throughout = 4 * len(known) >= len(set(every))
        for word, plain in odd.items():
            is_handle = word[0] == "@"
            is_like = used.issuperset(_STAND_INS.intersection(word)) and not is_handle
            if (
                word in known
                and _has_letters(word)
                and not is_handle
                and not _QUANTITY.fullmatch(word.lower())
            ):
                sure[word] = plain
            elif is_throughout and (word in known or (is_like and plain.isalpha())):
                sure[word] = plain if word in ("1", "4") or not word.isdigit() else word
    return _replaced(_WITH_STAND_INS, sure, text)


def restore_accents(text: str) -> str:
    """
    >>> restore_accents("Chéck óút thïs chànnél"), restore_accents("Está aquí también")
    ('Check out this channel', 'Está aquí también')
    """
    bare = {word: _bare(word) for word in set(_ACCENTED.findall(text)) if not word.isascii()}
    telling = [word for word, plain in bare.items() if len(plain.replace(GAP, "")) > 3]
    sure = sum(
        is_word(bare[word].replace(GAP, "")) and not is_word(unicodedata.normalize("NFC", word))
        for word in telling
    )
    return _replaced(_ACCENTED, bare, text) if sure >= max(2, 0.6 * len(telling)) else text


def _replaced(pattern: re.Pattern[str], changes: dict[str, str], text: str) -> str:
    return pattern.sub(lambda found: changes.get(found[0], found[0]), text) if changes else text


@cache
def _words_with_twins() -> re.Pattern[str]:
    """Ideographs and kana touch Latin words without being part of them."""
    twins = "".join(chr(code) for code in latin_twins() if code <= 0xFFFF)
    return re.compile(f"[{LETTERS}\u0250-\u02af\u0531-\u167f{twins}\U00010280-\U00016fff]++")


def _is_exact(word: str) -> bool:
    return all(each.isascii() or each in EXACT_TWINS for each in word)


def _is_native(word: str, latin: str) -> bool:
    if not latin.isascii():
        return True
    return len(word) > 2 and not is_word(latin) and (_is_exact(word) or not _LATIN.search(word))


def _is_surely_latin(word: str, latin: str) -> bool:
    if not latin.isascii():
        return False
    if _LATIN.search(word) and _is_exact(_RARE.sub("", word)):
        return True
    if _GREEK.search(word) and _CYRILLIC.search(word):
        return True
    scripts = {unicodedata.name(each, "").partition(" ")[0] for each in word}
    kinds = characters().kinds
    if len(word) > 2 and len(scripts) > 1 and any(kinds[ord(each)] == RARE_TWIN for each in word):
        return True
    is_foreign = len(scripts) == 1 and not _RARE.match(word)
    return len(word) > 3 and not is_foreign and is_word(latin)


def _as_letters(word: str) -> str:
    """A 1 may be an i or an l."""
    readings = [word.translate(table) for table in AS_LETTERS]
    if word.count("1") > 1:
        readings += [word.replace("1", one, 1).translate(x) for x in AS_LETTERS for one in "il"]
    plain = next(filter(is_word, readings), readings[0])
    return plain.upper() if word.isupper() else plain


def _is_surely_respelt(word: str) -> bool:
    """It is no handle or quantity, nor a word with a number or a price sign on one end."""
    stem = word.strip("0123456789$")
    if len(word) < 3 or len(stem) < 2 or word[0] == "@" or _QUANTITY.fullmatch(word.lower()):
        return False
    return not stem.isalpha() or (len(word) > 3 and (len(stem) == 2 or not is_word(stem)))


def _has_letters(word: str) -> bool:
    """Unlike the name of a model, such as X11."""
    return sum(map(str.isalpha, word)) > 1


def _bare(word: str) -> str:
    return word.translate(_without_accents())


@cache
def _without_accents() -> dict[int, str]:
    codes = *range(0xC0, 0x250), *range(0x1E00, 0x1F00)
    bases = {code: unicodedata.normalize("NFD", chr(code))[0] for code in codes}
    strokes = {code: letter for code, letter in latin_twins().items() if code in bases}
    plain = {code: base for code, base in bases.items() if base.isascii()}
    return strokes | plain | dict.fromkeys(range(0x300, 0x329), GAP)
