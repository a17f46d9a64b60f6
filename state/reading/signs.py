"""Tells in one compiled pass which texts may have a link, a contact or a quotation.

Python's patterns cost tens of nanoseconds a character each, so they run only where there is a sign.
"""

import re
from collections.abc import Sequence
from functools import cache
from itertools import pairwise
from typing import cast

import numpy as np

from pamas.state.compiled import Ints, compiled_in_place
from pamas.state.reading.characters import LETTERS, codes_of

SCHEME, ANY_LINK, QUOTATION, HANDLE, MESSENGER, MAIL, DIGITS = (1 << n for n in range(7))
CONTACT = HANDLE | MESSENGER | MAIL | DIGITS
MESSENGERS = "telegram|tg|wechat|snapchat|snap|instagram|insta|ig|kik|skype|discord|vx"
BETWEEN_DIGITS = "[ ()./\u2010-\u2015\u2212-]"

_LABEL, _ENDING, _OPENING = f"[{LETTERS}0-9]", f"[{LETTERS}]" * 2, r"[\[({<] ?"
_SCHEMES = r'://[^\s"\\<>…]', r":// [\w-]+\.\w", ": //", " ://", r"\[:"
_DOTS = rf"{_LABEL}[.。｡．·•]{_ENDING}", rf"{_LABEL} \. ?{_LABEL}", r"\d\.\d+\.\d+\.\d"
_DEFANGED = rf"{_OPENING}\. ?[\])}}>]", f"{_OPENING}[dD][oO][tT]", r"\\\.", "\u2024"
_AFTER_A_STOP = [rf"{stop}{end}\W" for stop in (r"\. ", ",") for end in ("com", "net", "org")]
_ANY_CASE = [re.sub(r"\w", lambda x: f"[{x[0]}{x[0].upper()}]", x) for x in MESSENGERS.split("|")]
# Regular expressions that have only characters and classes, each perhaps with `?`, `*` or `+`.
SIGNS = {
    SCHEME: ["://"],
    # But for the bare scheme that a link reads as.
    ANY_LINK: [*_SCHEMES, *_DOTS, *_DEFANGED, "[ _-][dD][oO][tT][ _-]", *_AFTER_A_STOP],
    QUOTATION: ['[>"“„«»‘「『]', r"\W'", "&gt;", "&quot;", "```"],
    HANDLE: ["@"],
    MESSENGER: [*(f"[^a-zA-Z0-9_]{name}[:：= 号]" for name in _ANY_CASE), "微信"],
    MAIL: [r"\w@", r"[\[({] ?at", r"[\[({] ?@", "mail[ .]", "yahoo[ .]", "outlook[ .]"],
    # A number, or a wallet's address, which always has a digit.
    DIGITS: [
        r"\d" + (f"{BETWEEN_DIGITS}?" * 3 + r"\d") * 7,
        "[^a-zA-Z0-9][a-zA-Z]*[0-9]" + "[a-zA-Z0-9]" * 9,
    ],
}
_STEP = re.compile(r"(\[(?:\\.|[^\]])+\]|\\?.)([?*+]?)")
# Later characters count as this one, which is a symbol.
_LAST_CODE, _NEWLINE = 0xFFFF, 0xA


def signs_in(texts: Sequence[str]) -> list[int]:
    """
    >>> signs_in(["No. 1", "At win.com", '"@ann"']) == [0, ANY_LINK, QUOTATION | HANDLE]
    True
    """
    return cast(list[int], _scanned(texts)[0].tolist())


def ends_of(sign: int, text: str) -> list[int]:
    """Where in the text that sign is complete."""
    return (_scanned([text])[1] & sign).nonzero()[0].tolist()


def _scanned(texts: Sequence[str]) -> tuple[Ints, Ints]:
    """The signs of each text, and those that end at each character of the last."""
    codes, edges = codes_of(texts)
    found, ends = np.empty(len(texts), np.uint8), np.empty(len(codes) + 1, np.uint8)
    _scan(codes, edges, *_automaton(), found, ends)
    return found, ends


@compiled_in_place
def _scan(
    codes: Ints, edges: Ints, classes: Ints, moves: Ints, signs: Ints, found: Ints, ends: Ints
) -> None:
    """As if each text had a line break at both ends."""
    for row in range(len(found)):
        text, state, seen = codes[edges[row] : edges[row + 1]], moves[0, classes[_NEWLINE]], 0
        for at in range(len(text) + 1):
            state = moves[state, classes[min(text[at], _LAST_CODE) if at < len(text) else _NEWLINE]]
            ends[at] = signs[state]
            seen |= signs[state]
        found[row] = seen


@cache
def _automaton() -> tuple[Ints, Ints, Ints]:
    """Each character's class; the next state, by state and class; and each state's signs.

    By the subset construction: a state is the steps of patterns that have just matched, as bits.
    """
    steps: list[str] = []
    firsts = optional = repeated = 0
    lasts = dict.fromkeys(SIGNS, 0)
    for sign, patterns in SIGNS.items():
        for pattern in patterns:
            firsts |= 1 << len(steps)
            for step, times in _STEP.findall(pattern):
                optional |= (times in ("?", "*")) << len(steps)
                repeated |= (times in ("+", "*")) << len(steps)
                steps.append(step)
            lasts[sign] |= 1 << len(steps) - 1
    classes, matched = _classes(steps)
    states, numbers, moves = [0], {0: 0}, []
    for state in states:
        following = state << 1 | firsts
        while skipped := (following & optional) << 1 & ~following:
            following |= skipped
        following |= state & repeated
        for after in (following & each for each in matched):
            if after not in numbers:
                numbers[after] = len(states)
                states.append(after)
            moves.append(numbers[after])
    signs = [sum(sign for sign, last in lasts.items() if state & last) for state in states]
    table = np.array(moves, np.uint16).reshape(len(states), -1)
    return classes, table, np.array(signs, np.uint8)


def _classes(steps: Sequence[str]) -> tuple[Ints, list[int]]:
    """Characters that no step tells apart share a class. With the steps that each matches."""
    alphabet = "".join(map(chr, range(_LAST_CODE + 1)))
    # The steps that begin or cease to match at each character.
    changes = {0: 0, len(alphabet): 0}
    for step in set(steps):
        places = sum(1 << place for place, each in enumerate(steps) if each == step)
        for run in re.finditer(f"{step}{step}*", alphabet):
            for edge in run.span():
                changes[edge] = changes.get(edge, 0) ^ places
    classes, numbers, matched = np.empty(len(alphabet), np.uint8), dict[int, int](), 0
    for start, end in pairwise(sorted(changes)):
        matched ^= changes[start]
        classes[start:end] = numbers.setdefault(matched, len(numbers))
    return classes, list(numbers)
