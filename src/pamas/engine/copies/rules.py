"""What the labels on a text say about another post with that text."""

from collections.abc import Sequence
from typing import NamedTuple

from pamas.engine.copies.particulars import particulars_of
from pamas.engine.copies.tables import TextLabel
from pamas.engine.copies.wording import Wording
from pamas.records import Post
from pamas.state.reading.posts import Reading

# People write the same short or everyday text by chance.
_FEWEST_WORDS = 3
_DISTINCTIVE_WORDS, _DISTINCTIVE_RARE_WORDS = 8, 5
# Reviews are made of stock phrases, so those of different items agree for longer by chance.
_RARE_WORDS_ACROSS_ITEMS = 12


class Match(NamedTuple):
    """A label on a post that is near-identical to the one in question."""

    text: str
    wording: Wording
    label: TextLabel


def deciding(matches: Sequence[Match], reading: Reading, keys: bytes, author: int) -> list[Match]:
    """The labels that the post takes its verdict from, all of one class; none leaves it alone.

    Those on its author's own posts come first, and rank as the labels on one post do.
    """
    deceptive = [each for each in matches if each.label.deceptive]
    if own := [each for each in matches if author and each.label.author == author]:
        best = max(own, key=_rank)
        if best.label.deceptive:
            return [x for x in own if x.label.deceptive and _reaches_its_author(x.wording)]
        if best.label.is_trusted or not any(each.label.is_trusted for each in deceptive):
            overruled = max((_rank(x) for x in own if x.label.deceptive), default=(False, -1.0))
            wanted = particulars_of(reading, keys)
            return [x for x in own if _rank(x) > overruled and x.label.particulars == wanted]
    # Where labels of the same rank disagree, it is not the text that is deceptive.
    doubts = [each.label.is_trusted for each in matches if not each.label.deceptive]
    return [
        each
        for each in deceptive
        if _reaches_others(each, reading.post) and all(each.label.is_trusted > x for x in doubts)
    ]


def _rank(match: Match) -> tuple[bool, float]:
    return match.label.is_trusted, match.label.at


def _reaches_its_author(wording: Wording) -> bool:
    return wording.has_links or wording.words >= _FEWEST_WORDS


def _reaches_others(match: Match, post: Post) -> bool:
    wording = match.wording
    if match.label.is_about_profile:
        return False
    if wording.has_links:
        return wording.words >= _FEWEST_WORDS
    if match.label.rated_item not in (None, post.item_id):
        return wording.rare_words >= _RARE_WORDS_ACROSS_ITEMS
    return wording.words >= _DISTINCTIVE_WORDS and wording.rare_words >= _DISTINCTIVE_RARE_WORDS
