"""Judges the likeliest passage of a long post by itself, so that padding cannot drown a message.

What was learned of texts applies in the same way to attached text, and to a quoted post that is
merely passed on.
"""

from dataclasses import replace

import numpy as np

from pamas.agents.hierarchy import Hierarchy, Passages, Policy, Scores
from pamas.state.compiled import Floats
from pamas.state.features.bags import strongest_windows
from pamas.state.features.contents import Contents
from pamas.state.features.matrix import Features
from pamas.state.features.measures import measure_content
from pamas.state.features.scales import COLUMN
from pamas.state.features.tokens import Texts

# A passage is as long as the feed's usual post, and a text must be several times that.
_FEWEST_TOKENS, _FEWEST_PASSAGES = 10, 2.5
# A passage is judged only if its words alone have this much more against them than the text's.
_WORTH_JUDGING = 0.5
# Stands for a field, where the passage is a quotation that its post objects to.
_OBJECTED_TO = ""


def judge_with_passages(
    model: Hierarchy, features: Features, policy: Policy, rating_scale: tuple[float, float]
) -> Scores:
    """The model's ruling, in which a post has its passage's log-odds if those are higher."""
    ruling, contents = model.judge(features, policy), features.contents
    if not (chosen := _choose(model, contents, ruling)):
        return ruling
    rows = np.array(list(chosen))
    places, texts, doubts = zip(*chosen.values(), strict=True)
    parts = Contents(
        [contents.readings[row].narrowed(text) for row, text in zip(chosen, texts, strict=True)],
        [contents.author_items[row] for row in chosen],
        [contents.owners[row] for row in chosen],
    )
    measured = Features(parts, measure_content(parts, features.measures[rows], rating_scale))
    theirs = model.judge(measured, policy)
    theirs = replace(theirs, log_odds=theirs.log_odds - np.array(doubts))
    is_own = np.array(places) != _OBJECTED_TO
    deciding = np.flatnonzero(is_own & (theirs.log_odds > ruling.log_odds[rows]))
    log_odds = ruling.log_odds.copy()
    log_odds[rows[deciding]] = theirs.log_odds[deciding]
    of_post = dict(zip(rows[deciding].tolist(), deciding.tolist(), strict=True))
    passages = Passages(of_post, places, measured, theirs, rows[~is_own & theirs.flagged])
    return replace(ruling, log_odds=log_odds, passages=passages)


def _choose(
    model: Hierarchy, contents: Contents, ruling: Scores
) -> dict[int, tuple[str, str, float]]:
    """By row: the field that the passage is in, its text, and what its log-odds are lowered by."""
    if not model.journal.labels or (weights := _word_weights(model)) is None:
        return {}
    size = round(np.fmax(_FEWEST_TOKENS, model.norms.medians()[COLUMN["length"]]))
    readings, texts = contents.readings, contents.texts()
    whole, best, spans = strongest_windows(texts.tokens, weights, size, _FEWEST_PASSAGES)
    chosen, worth, flagged = {}, whole + _WORTH_JUDGING, ruling.flagged
    for row in ((best > np.maximum(worth, 0)) & ~flagged).nonzero()[0].tolist():
        chosen[row] = "text", texts.joined[slice(*spans[row])], _doubt(texts, row, size)
        worth[row] = best[row]
    others = [(row, "attached") for row, each in enumerate(readings) if each.attached]
    others += [(row, "quoted") for row, each in enumerate(readings) if each.is_passing_on]
    if others:
        texts = Texts([getattr(readings[row], place) for row, place in others])
        _, best, spans = strongest_windows(texts.tokens, weights, size, 0.0)
        for index, (row, place) in enumerate(others):
            if best[index] > max(worth[row], 0) and not flagged[row]:
                chosen[row] = place, texts.joined[slice(*spans[index])], _doubt(texts, index, size)
                worth[row] = best[index]
    for row, reading in enumerate(readings):
        if reading.quoted and reading.whole != reading.text and row not in chosen:
            chosen[row] = _OBJECTED_TO, reading.quoted, 0.0
    return chosen


def _doubt(texts: Texts, row: int, size: int) -> float:
    """Of many passages, one may look bad by chance."""
    start, end = texts.tokens.bounds[row : row + 2]
    return float(np.log(max((end - start) / size, 1)))


def _word_weights(model: Hierarchy) -> Floats | None:
    """An auditor in the reserve has kept learning, and will do for finding the passage."""
    readers = (each for each in (*model.auditors, *model.reserve) if "words" in each.dimensions)
    return next((each.scorecard.term_weights("words") for each in readers), None)
