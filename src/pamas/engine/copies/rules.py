"""What the labels on a text say about another post with that text, and what a repeat must keep."""

import re
from collections.abc import Sequence
from hashlib import blake2b
from typing import NamedTuple

from pamas.engine.campaigns.sketches import digests
from pamas.engine.copies.tables import TextLabel
from pamas.engine.copies.wording import Wording, text_of
from pamas.records import Post
from pamas.state.encoding import encode
from pamas.state.reading.posts import OTHER_LIMIT, TEXT_LIMIT, Reading

_ADDRESSEES = re.compile(r"\A(?:\W*+(?:rt\b|(?<=@)\w++))*+")
_DATE = re.compile(r"\b\d{4}-\d\d-\d\d\b")
# Looser than a reading's contacts: a mention, a name with a number in it, or a long number.
_CONTACT = re.compile(r"@\w+|\b[a-z]++\d\w*|\d(?:[ ()-]{0,2}\d){6,}")
_DIGIT_OR_AT = re.compile(r"[@0-9]")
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


def particulars_of(reading: Reading, keys: bytes) -> bytes:
    """A digest of all that a repeat must keep, to be cleared with the post."""
    post, text = reading.post, _ADDRESSEES.sub("", text_of(reading).lower())
    contacts = _CONTACT.findall(_DATE.sub(" ", text)) if _DIGIT_OR_AT.search(text) else []
    sites = sorted(owner for owner in reading.doubtful_owners if owner[0] not in "@+")
    shown = post.images, post.image_hashes, post.rating, post.quoted_text, reading.name, reading.bio
    limits = (post.text, TEXT_LIMIT), (post.title, OTHER_LIMIT), (post.attached_text, OTHER_LIMIT)
    unread = [written for written, limit in limits if written and len(written) > limit]
    return blake2b(encode((keys, contacts, sites, shown, unread)), digest_size=8).digest()


def author_digests(posts: Sequence[Post]) -> list[int]:
    """As in the ring; but 0 for an unknown author, who is never the same as another."""
    each = digests([post.author_id or "" for post in posts]).tolist()
    return [digest if post.author_id else 0 for post, digest in zip(posts, each, strict=True)]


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
