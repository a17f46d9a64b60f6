"""A post's words, in the form in which copies are compared.

Case, punctuation, emoji, accents, mentions and digits are ignored.
"""

from collections.abc import Collection, Sequence
from functools import cache
from itertools import pairwise

import numpy as np

from pamas.engine.campaigns import sketches
from pamas.engine.campaigns.sketches import COMMON_WORDS, DENIALS, digests, tokens_of
from pamas.state.compiled import Ints, compiled, compiled_in_place
from pamas.state.encoding import Stored
from pamas.state.reading.links import without_tracking
from pamas.state.reading.posts import Reading

# A post has three keys: of its whole text, of its start and of its end. Each covers its links too.
# One changed word leaves one end as it was, so a near copy shares a key with its original.
KEY_BYTES, KEYS = 8, 3

_END_TOKENS = 5
# One word may differ from this length on, and one more for each further so many.
_FEWEST_FOR_A_CHANGE, _WORDS_PER_CHANGE = 10, 20
# Longer texts are matched only whole.
_MOST_TOKENS_KEPT = 1000
_MIX = -7_046_029_254_386_353_131

# One of these, added or taken away, turns a claim round or warns against it.
_NEGATIONS = """not no never nor neither cannot cant dont doesnt didnt isnt arent wasnt werent wont
    wouldnt shouldnt hasnt havent nobody nothing wrong nonsense lie lies lying liar rubbish beware
    fraud spam satire supposedly allegedly nicht kein pas nunca nao tidak bukan bohong hoaks не нет
    不 没 沒 非 假"""
# Anyone may put these together in the same order, so they do not make a text distinctive.
_EVERYDAY = """again agree all also always am amazing any anyone appreciate awesome back beautiful
    best better birthday bless buy can channel check come comment congratulations content cool could
    day definitely did do does else enjoy enjoyed ever every everyone excellent fast feel follow
    friend friends get go god going good got great guys happy hello help helpful here hey hi highly
    hope how im info information interesting ive just keep know let like little lol look looking
    lot love loved lovely made make many more morning most much music need new nice night now oh ok
    one out people perfect please post product quality read really recommend right same see share
    sharing shipping should some song soon still such sure take thank thanks thats there these thing
    think those time today too true up useful very video videos want watch watching way week weekend
    well where why wish wonderful work works would wow year years yes youre"""


class Wording(Stored):
    keys: bytes
    # Their hashes, in order; empty unless a near copy is possible.
    tokens: bytes
    # How many tokens a near copy may change.
    changes: int
    # An ideograph counts as half a word.
    words: float
    # The different words that are not everyday ones.
    rare_words: float
    has_links: bool


def split_keys(keys: bytes) -> tuple[str, str, str]:
    """Of the whole, the start and the end. A text that is too short has the first three times."""
    both = keys.hex()
    return both[:16], both[16:32], both[32:]


def short_keys(keys: bytes) -> bytes:
    """Half of each is enough to find the posts that are worth comparing."""
    return np.frombuffer(keys, "<u4")[1::2].tobytes()


def pages_of(reading: Reading) -> dict[str, str]:
    """The pages that it links to, each with its owner."""
    pages = {}
    for link, (owner, _) in zip(reading.links, reading.addresses, strict=True):
        pages[without_tracking(link)] = owner
    return pages


def keys_of(readings: Sequence[Reading], pages: Sequence[Collection[str]] = ()) -> list[bytes]:
    """Empty for a post with neither words nor links. `pages` spares it the `pages_of` each."""
    return _read(readings, pages)[0]


def wordings_of(readings: Sequence[Reading]) -> list[Wording]:
    keys, bounds, hashes, sizes = _read(readings)
    short, everyday, wordings = (hashes >> 32 ^ hashes).astype("<i4"), _word_lists()[1], []
    for row, (start, end) in enumerate(pairwise(bounds.tolist())):
        own, halves, changes = hashes[start:end].tolist(), sizes[start:end].tolist(), 0
        rare = {x: size for x, size in zip(own, halves, strict=True) if x not in everyday}
        words, is_kept = sum(halves) / 2, _END_TOKENS < len(own) <= _MOST_TOKENS_KEPT
        if words >= _FEWEST_FOR_A_CHANGE and is_kept:
            changed_words = 1 + (words - _FEWEST_FOR_A_CHANGE) // _WORDS_PER_CHANGE
            changes = round(changed_words * len(own) / words)
        tokens, has_links = short[start:end].tobytes() * is_kept, bool(readings[row].links)
        wordings.append(
            Wording(keys[row], tokens, changes, words, sum(rare.values()) / 2, has_links)
        )
    return wordings


def is_near(copy: Wording, original: Wording, may_add_to_an_end: bool) -> bool:
    """Words before or after a whole text are how people comment on what they quote."""
    one, other = (np.frombuffer(bytearray(x.tokens), "<i4") for x in (copy, original))
    if not (len(one) and len(other)) or abs(len(one) - len(other)) > original.changes:
        return False
    has_new_end = one[0] != other[0] or one[-1] != other[-1]
    if len(one) > len(other) and has_new_end and not may_add_to_an_end:
        return False
    return _is_within(one, other, original.changes)


def text_of(reading: Reading) -> str:
    if reading.title or reading.attached or reading.is_passing_on:
        passed_on = reading.quoted * reading.is_passing_on
        return "\n".join([reading.title, reading.whole, reading.attached, passed_on])
    return reading.whole


def _read(
    readings: Sequence[Reading], pages: Sequence[Collection[str]] = ()
) -> tuple[list[bytes], Ints, Ints, Ints]:
    bounds, hashes, sizes = tokens_of(list(map(text_of, readings)), _table())
    links = list(map(" ".join, map(sorted, pages or map(pages_of, readings))))
    negations, _, repost = _word_lists()
    keys = np.empty((len(readings), KEYS), "<i8")
    _make_keys(bounds, hashes, sizes, digests(links), negations, repost, keys)
    rows: list[bytes] = keys.view(f"V{KEYS * KEY_BYTES}").ravel().tolist()
    for row in np.flatnonzero(bounds[1:] == bounds[:-1]):
        rows[row] *= bool(links[row])
    return rows, bounds, hashes, sizes


@cache
def _table() -> Ints:
    table = sketches.folding_table().copy()
    table[[code for code in range(len(table)) if chr(code).isdecimal()]] = sketches.NOTHING
    return table


@cache
def _word_lists() -> tuple[Ints, set[int], int]:
    texts = f"{DENIALS} {_NEGATIONS}", f"{COMMON_WORDS} {_EVERYDAY}", "rt"
    negations, everyday, repost = (tokens_of([each], _table())[1] for each in texts)
    return sketches.word_set(negations), set(everyday.tolist()), repost.item()


@compiled_in_place
def _digest(tokens: Ints, digest: int) -> int:
    for token in tokens:
        digest = (digest ^ (digest >> 32) ^ token) * _MIX
    return (digest ^ (digest >> 29)) * _MIX


@compiled_in_place
def _make_keys(
    bounds: Ints, hashes: Ints, sizes: Ints, pages: Ints, negations: Ints, repost: int, keys: Ints
) -> None:
    """Also takes the mark of a repost out of the tokens."""
    start = end = 0
    for row in range(len(keys)):
        negated, stop = 0, bounds[row + 1]
        for token in range(start, stop):
            if hashes[token] != repost:
                hashes[end], sizes[end] = hashes[token], sizes[token]
                negated += negations[hashes[end] % len(negations)] == hashes[end]
                end += 1
        start, bounds[row + 1] = stop, end
        tokens = hashes[bounds[row] : end]
        keys[row] = _digest(tokens, pages[row])
        if len(tokens) >= _FEWEST_FOR_A_CHANGE - 1:
            keys[row, 1] = _digest(tokens[:_END_TOKENS], pages[row] + 2 * negated + 1)
            keys[row, 2] = _digest(tokens[-_END_TOKENS:], pages[row] + 2 * negated + 2)


@compiled
def _is_within(one: Ints, other: Ints, most: int) -> bool:
    """Whether the edit distance is at most `most`. Only the band round the diagonal is filled."""
    row = np.arange(len(other) + 1)
    for line in range(1, len(one) + 1):
        first, last = max(1, line - most), min(len(other), line + most)
        diagonal, row[first - 1] = row[first - 1], line if first == 1 else most + 1
        for column in range(first, last + 1):
            changed = diagonal + (one[line - 1] != other[column - 1])
            diagonal = row[column]
            row[column] = min(changed, diagonal + 1, row[column - 1] + 1)
    return bool(row[-1] <= most)
