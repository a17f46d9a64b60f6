"""Short signatures of what posts say and rate. Like ones have many bytes in common."""

import unicodedata
from collections.abc import Sequence
from functools import cache
from hashlib import blake2b
from itertools import accumulate, chain
from typing import NamedTuple

import numpy as np

from pamas.state.compiled import Bools, Ints, compiled, compiled_in_place

TEXT_BYTES, ITEMS_BYTES = 64, 32
# Fewer words than this repeat by chance, and so do fewer items.
FEWEST_WORDS, FEWEST_ITEMS = 5, 3
LATEST_ITEMS = 8
PASSAGE_BANDS = 32

# Long texts have too many words in common by chance.
_MOST_TOKENS = 80
_MOST_DENIALS = 9
# An ideograph is half a word, more or less.
_FEWEST_UNITS = 2 * FEWEST_WORDS
# In the same half words: the shortest phrase, a passage, and a text with room for padding.
_PHRASE_UNITS, _PASSAGE_UNITS, _LONG_UNITS = 6, 10, 32
_PRIME = 1_099_511_628_211
_MIX = -7_046_029_254_386_353_131
_SEEDS = (np.arange(1, TEXT_BYTES + 1, dtype=np.int64) * _MIX >> 17).astype(np.uint32)
_AT, _COLON, _DOT, _SLASH, _UNDERSCORE, _HYPHEN, _SPACE = map(ord, "@:./_- ")

# What a character may fold to, besides a letter. Stored signatures depend on the folding.
BREAK, NOTHING = 0, 1
# Each letter, then its look-alikes.
_UPRIGHT = """aаАαΑɑ4 bвВьЬΒ cсСϲϹ dԁ eеЕεΕєЄ3 gɡ hнНһΗ jјЈϳ kкКκΚ lіІιΙıӏiI1 mмМΜ nΝη oоОοΟօ0
    pрРρΡ qԛ sѕЅ5 tтТτΤ uυս vνѵ wԝω xхХχΧ yуУΥγ zΖ"""
_PLAIN = {mimic: each[0] for each in _UPRIGHT.split() for mimic in each[1:]}
# Ideographs and Hangul syllables are their own plain forms, and the rest of Unicode has no letters
# that are in common use.
_OWN_FORMS = range(0x3400, 0xA000), range(0xAC00, 0xD7A4)
_DECOMPOSED = range(0x3400), range(0xA000, 0xAC00), range(0xF900, 0x10000)
_FILLERS = "\u034f\u115f\u1160\u3164\uffa0'’"

COMMON_WORDS = """a about an and are as at be been but by for from had has have he her his i if in
    is it its me my of on or our rt she so than that the their them they this to us via was we were
    what when who will with you your"""
# Whoever quotes a claim to deny it must not be grouped with those who make it. The claim may have
# such words too, so they are counted.
DENIALS = """bogus debunk debunked debunking debunks disinformation doctored fabricated factcheck
    fake false falsely hoax misinformation misleading myth photoshopped rumor rumour scam untrue
    boato bulo falsa falsch falso faux mentira фейк ложь 谣 謠"""
_DENYING_PAIRS = "not true, isnt true, not real, isnt real, no evidence, fact check, stop sharing"


class Sketches(NamedTuple):
    """By text. It lacks those for which it is too short, or too long."""

    # A MinHash of its words.
    words: Ints
    # A one-permutation MinHash of its runs of words. Padding leaves some of the bands as they were.
    passages: Ints
    # A digest of the few words that it has.
    phrases: Ints
    denials: Ints
    has_words: Bools
    has_passages: Bools
    has_phrase: Bools


def sketch_texts(texts: Sequence[str]) -> Sketches:
    words = np.zeros((len(texts), TEXT_BYTES), np.uint8)
    passages = np.zeros((len(texts), PASSAGE_BANDS), "<u4")
    phrases, denials, units = counts = np.zeros((3, len(texts)), "<i8")
    _sketch(*tokens_of(texts, folding_table()), *_word_lists(), _SEEDS, words, passages, counts)
    has_words = units >= _FEWEST_UNITS
    has_phrase = ~has_words & (units >= _PHRASE_UNITS)
    return Sketches(words, passages, phrases, denials, has_words, units >= _LONG_UNITS, has_phrase)


def sketch_items(rated: Sequence[Sequence[str]]) -> Ints:
    """By row, a MinHash of an author's latest items."""
    latest = [items[-LATEST_ITEMS:] for items in rated]
    bounds = np.array(list(accumulate(map(len, latest), initial=0)))
    rows = np.zeros((len(latest), ITEMS_BYTES), np.uint8)
    _sketch_sets(bounds, digests(list(chain.from_iterable(latest))), _SEEDS, rows)
    return rows


def digests(names: Sequence[str]) -> Ints:
    """A 64-bit hash of each."""
    return _digest(*_codes_of(names))


def digest_of(name: str) -> bytes:
    """A slower one, for a link or a contact."""
    return blake2b(name.encode(), digest_size=8).digest()


def post_keys(post_ids: Sequence[str]) -> list[str]:
    """Stand-ins for post ids, which an erasure need not hunt down."""
    return list(map(str, digests(post_ids).tolist()))


def tokens_of(texts: Sequence[str], table: Ints) -> tuple[Ints, Ints, Ints]:
    """Bounds, hashes, and how many half words each token is. `table` folds the characters."""
    edges, codes = _codes_of(texts)
    bounds, (hashes, sizes) = np.zeros_like(edges), np.empty((2, len(codes)), np.int64)
    _tokenise(codes, edges, table, bounds, hashes, sizes)
    return bounds, hashes[: bounds[-1]], sizes


def _codes_of(texts: Sequence[str]) -> tuple[Ints, Ints]:
    """Their bounds, and all their characters."""
    bounds = np.fromiter(accumulate(map(len, texts), initial=0), np.int64, len(texts) + 1)
    return bounds, np.frombuffer("".join(texts).encode("utf-32-le", "replace"), np.uint32)


def word_set(hashes: Ints) -> Ints:
    """A table that has each at its remainder by the table's size."""
    words, size = np.unique(hashes), len(hashes)
    while len(np.unique(words % size)) < len(words):
        size += size // 16 | 1
    table = np.full(size, -1)
    table[words % size] = words
    return table


@cache
def folding_table() -> Ints:
    """What each character of Unicode's first plane counts as. The last stands for all beyond."""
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


@cache
def _word_lists() -> tuple[Ints, Ints]:
    texts = COMMON_WORDS, DENIALS, _DENYING_PAIRS
    common, denials, pairs = (tokens_of([each], folding_table())[1] for each in texts)
    return word_set(common), word_set(np.append(denials, pairs[::2] * _PRIME + pairs[1::2]))


@compiled_in_place
def _end_of_address(codes: Ints, table: Ints, at: int, stop: int) -> int:
    """Where the mention or link that begins at `at` ends; `at` if none does."""
    end, has_dot = at + 1, False
    if codes[at] == _AT:
        while end < stop and codes[end] < 128:
            # A handle may name its server too.
            goes_on = end + 1 < stop and codes[end + 1] < 128 and table[codes[end + 1]] != BREAK
            is_joint = goes_on and (codes[end] == _DOT or codes[end] == _HYPHEN)
            if not (table[codes[end]] or codes[end] == _UNDERSCORE or is_joint):
                break
            end += 1
        return end
    while end + 1 < stop and _SPACE < codes[end] < 128:
        has_dot |= codes[end] == _DOT
        if codes[end] == _SLASH and (has_dot or codes[end - 1] == _COLON):
            while end < stop and _SPACE < codes[end] < 128:
                end += 1
            return end
        if end - at > 64:
            break
        end += 1
    return at


@compiled_in_place
def _tokenise(
    codes: Ints, texts: Ints, table: Ints, bounds: Ints, hashes: Ints, sizes: Ints
) -> None:
    """Words; each ideograph; and in other scripts without spaces, each pair of characters."""
    count = 0
    for row in range(len(texts) - 1):
        at, stop = texts[row], texts[row + 1]
        word, letters, before = 0, 0, 0
        while at <= stop:
            code = codes[at] if at < stop else _SPACE
            if _SPACE < code < 128 and (not letters or code == _AT):
                end = _end_of_address(codes, table, at, stop)
                if end > at:
                    at, code = end - 1, _SPACE
            letter = int(table[min(code, len(table) - 1)])
            at += 1
            if letter == NOTHING:
                continue
            is_ideograph = 0x3400 <= letter < 0xA000
            is_unspaced = 0xE00 <= letter < 0x10A0 or 0x1780 <= letter < 0x1800
            is_unspaced |= 0x3040 <= letter < 0x3100
            if letter != BREAK and not is_ideograph and not is_unspaced:
                word, letters, before = (word ^ letter) * _PRIME, letters + 1, 0
                continue
            if letters:
                hashes[count], sizes[count] = word, 2
                count, word, letters = count + 1, 0, 0
            if is_ideograph or (is_unspaced and before):
                hashes[count], sizes[count] = (letter ^ before * is_unspaced << 16) * _PRIME, 1
                count += 1
            before = letter * is_unspaced
        bounds[row + 1] = count


@compiled_in_place
def _lower(least: Ints, token: int, seeds: Ints) -> None:
    base = np.uint32((token ^ (token >> 29)) * _MIX >> 32)
    for place in range(len(least)):
        value = np.uint32((base ^ seeds[place]) * np.uint32(0x9E3779B1))
        value = np.uint32((value ^ (value >> np.uint32(15))) * np.uint32(0x85EBCA6B))
        least[place] = min(least[place], value)


@compiled_in_place
def _note_passage(words: Ints, sizes: Ints, count: int, bands: Ints) -> None:
    """The run that ends with the last of these words. A band keeps the highest of its hashes."""
    run, units = 0, 0
    while count and units < _PASSAGE_UNITS:
        count -= 1
        run, units = (run ^ (run >> 32) ^ words[count]) * _MIX, units + sizes[count]
    if units >= _PASSAGE_UNITS:
        run = (run ^ (run >> 29)) * _MIX
        band = (run >> 24) & (PASSAGE_BANDS - 1)
        bands[band] = max(bands[band], np.uint32(run >> 32))


@compiled
def _sketch(
    bounds: Ints,
    hashes: Ints,
    sizes: Ints,
    common: Ints,
    denials: Ints,
    seeds: Ints,
    rows: Ints,
    passages: Ints,
    counts: Ints,
) -> None:
    phrases, denied, units = counts[0], counts[1], counts[2]
    least = np.empty(TEXT_BYTES, np.uint32)
    kept, kept_sizes = np.empty((2, np.diff(bounds).max()), np.int64)
    for row in range(len(rows)):
        least[:], before, count = 0xFFFFFFFF, 0, 0
        for token in range(bounds[row], bounds[row + 1]):
            word, pair = hashes[token], before * _PRIME + hashes[token]
            if denials[word % len(denials)] == word or denials[pair % len(denials)] == pair:
                denied[row] = min(denied[row] + 1, _MOST_DENIALS)
            if word != before and common[word % len(common)] != word:
                kept[count], kept_sizes[count], count = word, sizes[token], count + 1
                _note_passage(kept, kept_sizes, count, passages[row])
                if token - bounds[row] < _MOST_TOKENS:
                    units[row] += sizes[token]
                    phrases[row] += (word ^ (word >> 29)) * _MIX
                    _lower(least, word, seeds)
            before = word
        for place in range(TEXT_BYTES):
            rows[row, place] = (least[place] >> 8) & 0xFF


@compiled
def _sketch_sets(bounds: Ints, hashes: Ints, seeds: Ints, rows: Ints) -> None:
    least = np.empty(rows.shape[1], np.uint32)
    for row in range(len(rows)):
        least[:] = 0xFFFFFFFF
        for token in range(bounds[row], bounds[row + 1]):
            _lower(least, hashes[token], seeds)
        for place in range(len(least)):
            rows[row, place] = (least[place] >> 8) & 0xFF


@compiled
def _digest(bounds: Ints, codes: Ints) -> Ints:
    result = np.empty(len(bounds) - 1, np.int64)
    for row in range(len(result)):
        digest = 1
        for at in range(bounds[row], bounds[row + 1]):
            digest = (digest ^ (digest >> 32) ^ codes[at]) * _MIX
        result[row] = (digest ^ (digest >> 29)) * _MIX
    return result
