"""Closes up letters that were spaced or dotted apart, and finds the words among them again."""

import re
from collections import Counter

from pamas.state.reading.characters import LETTERS
from pamas.state.reading.dictionary import is_common, is_word, word_costs
from pamas.state.reading.respelling import AS_LETTERS, GAP

_ITEM = f"[{LETTERS}0-9]"
# A link is passed over whole.
_RUN = re.compile(
    rf"\w\w(?::/|\.[a-z]{{2,20}}+)/\S*+|(?<![^\W_])(?<!\w['’])"
    rf"({_ITEM}(?![^\W_])(?:[\W_]{{1,3}}+{_ITEM}(?![^\W_]))++)"
)
_GAPS = re.compile(r"([\W_]++)")
_SPLIT_WORD = re.compile(r"(?<![\w@/.-])([a-zA-Z]{1,12}+)[._*|~+-]([a-zA-Z]{1,12}+)(?![\w@/]|\.\w)")
_ONE_LETTER_WORDS = frozenset("aàeéoyiuAEOIаявскуои")
_LONGEST_WORD, _MOST_PIECES = 14, 6
# What a stretch costs that is in no dictionary, and each of its letters.
_UNKNOWN_COST, _LETTER_COST = 500, 75
# So that "check out" is preferred to the rare "checkout".
_LONG_WORD_BONUS = 100
# Beyond so many letters of a text, words are closed up but not told apart.
_MOST_PARTED = 2000


def close_up(text: str) -> str:
    """Text of the same length, with `GAP` for each character that is to go.

    >>> close_up("C h e c k o u t my c.h.a.n.n.e.l").replace(GAP, "")
    'Check out my channel'
    >>> close_up("The U.S.A. won 3 - 2 - 1")
    'The U.S.A. won 3 - 2 - 1'
    """
    runs = {run: parts for run in set(_RUN.findall(text)) if run and (parts := _if_spaced(run))}
    long = {run: parts for run, parts in runs.items() if len(parts) > 3}
    if not any(len(parts) > 5 or _is_a_word(parts) for parts in long.values()):
        return text
    spacers = set(map(_spacer, long.values()))
    # Pairs, as in "5 p.m.", are spaced words only in a text that is spaced throughout.
    chosen = runs if 2 * sum(map(len, runs)) > len(text) else long
    closed, room = {}, 0 if any("  " in run for run in long) else _MOST_PARTED
    for run, parts in sorted(chosen.items()):
        if (spacer := _spacer(parts)) in spacers:
            parts[1::2] = [_closed(gap, spacer) for gap in parts[1::2]]
            if spacer == " " and "." not in "".join(parts).replace(". ", "") and room > 0:
                room -= len(parts) // 2
                _part_words(parts)
            closed[run] = "".join(parts)
    return _RUN.sub(lambda found: closed.get(found[0], found[0]), text)


def rejoin(text: str) -> str:
    """Words with one dot or dash inside, if the text has several.

    >>> rejoin("Ch.eck my ch-annel, and the well-known song").replace(GAP, "")
    'Check my channel, and the well-known song'
    """
    halves = {found[0]: found.groups() for found in _SPLIT_WORD.finditer(text)}
    joined = {split: GAP.join(both) for split, both in halves.items() if is_word("".join(both))}
    if sum(not all(map(is_common, halves[split])) for split in joined) < 2:
        return text
    return _SPLIT_WORD.sub(lambda found: joined.get(found[0], found[0]), text)


def join_fragments(text: str) -> str:
    """Words that spaces cut into pieces, if most of a short text is.

    >>> join_fragments("Ch ec k my ch an ne l").replace(GAP, ""), join_fragments("I am to be at it")
    ('Check my channel', 'I am to be at it')
    """
    if len(text) > _MOST_PARTED:
        return text
    # For each number of pieces, the lowest cost of reading so many, and where the last word begins.
    pieces, costs, best = text.split(" "), word_costs(), [(0, 0)]
    for end in range(1, len(pieces) + 1):
        unknown = _UNKNOWN_COST + _LETTER_COST * len(pieces[end - 1])
        ways, word = [(best[-1][0] + unknown, end - 1)], ""
        for start in reversed(range(max(0, end - _MOST_PIECES), end)):
            word = pieces[start].lower() + word
            if cost := costs.get(word.strip(".,!?:;")):
                ways.append((best[start][0] + cost, start))
        best.append(min(ways))
    words, end = list[str](), len(pieces)
    while end:
        words.append(GAP.join(pieces[best[end][1] : end]))
        end = best[end][1]
    sure = [len(word) for word in words if GAP in word.strip(GAP) and len(word) > 4]
    return " ".join(reversed(words)) if len(sure) >= 2 and 2 * sum(sure) >= len(text) else text


def _if_spaced(run: str) -> list[str] | None:
    """Its letters and gaps in turn, if a third are letters, and most of the gaps are the same."""
    parts = _GAPS.split(run)
    letters, gaps = sum(map(str.isalpha, parts[::2])), parts[1::2]
    spacer = _spacer(parts)
    is_even = 2 * gaps.count(spacer) > len(gaps) or len(_signs_among(gaps)) > max(2, len(gaps) / 2)
    # These are the options of a command, a contraction, and words of one letter.
    is_even &= spacer != " -" and not (spacer in "'’" and len(gaps) < 2)
    is_even &= spacer != " " or not _ONE_LETTER_WORDS.issuperset(parts[::2])
    return parts if is_even and letters >= max(2, (len(gaps) + 1) / 3) else None


def _spacer(parts: list[str]) -> str:
    """The usual gap between the letters of a word."""
    if len(gaps := parts[1::2]) == 1:
        return gaps[0]
    signs = _signs_among(gaps)
    return Counter(signs if 2 * len(signs) > len(gaps) else gaps).most_common(1)[0][0]


def _signs_among(gaps: list[str]) -> list[str]:
    return [gap for gap in gaps if " " not in gap]


def _is_a_word(parts: list[str]) -> bool:
    """Three capitals with dots are initials."""
    word = "".join(parts[::2])
    return is_word(word) and not (word.isupper() and "." in parts[1])


def _closed(gap: str, spacer: str) -> str:
    if gap == spacer or " " not in gap + spacer:
        return GAP * len(gap)
    if gap.isspace() or (" " in gap and spacer != " "):
        return " ".ljust(len(gap), GAP)
    return f"{GAP}{gap[1]}{GAP}" if len(gap) == 3 and gap[::2] == "  " else gap


def _part_words(parts: list[str]) -> None:
    """Put back the spaces that make the likeliest words. `parts` are letters and gaps in turn."""
    letters = "".join([each.lower()[0] for each in parts[: 2 * _MOST_PARTED : 2]])
    letters = letters.translate(AS_LETTERS[0])
    costs, best, starts = word_costs(), [0], [0]
    # The cheapest way to end here in a stretch that is no word, and where that stretch begins.
    unknown, unknown_start, earliest = _UNKNOWN_COST, 0, 0
    for end in range(1, len(letters) + 1):
        if end > 1 and parts[2 * end - 3] != GAP:
            earliest = end - 1
        if earliest == end - 1 or best[-1] + _UNKNOWN_COST < unknown:
            unknown, unknown_start = best[-1] + _UNKNOWN_COST, end - 1
        unknown += _LETTER_COST
        lowest, first = unknown, unknown_start
        for start in range(max(earliest, end - _LONGEST_WORD), end):
            if cost := costs.get(letters[start:end]):
                cost += best[start] - _LONG_WORD_BONUS * (end - start > 2)
                if cost < lowest:
                    lowest, first = cost, start
        best.append(lowest)
        starts.append(first)
    end = len(letters)
    while end := starts[end]:
        if parts[2 * end - 1] == GAP:
            parts[2 * end - 1] = " "
