"""What a post's words leave out, and could yet make a copy of it harmful or harmless."""

import re
from collections.abc import Sequence
from hashlib import blake2b

from pamas.engine.campaigns.sketches import digests
from pamas.engine.copies.wording import text_of
from pamas.records import Post
from pamas.state.features.style import measure_style
from pamas.state.features.tokens import Texts
from pamas.state.posts import decode_snapshot, encode
from pamas.state.reading.posts import OTHER_LIMIT, TEXT_LIMIT, Reading

_ADDRESSEES = re.compile(r"\A(?:\W*+(?:rt\b|(?<=@)\w++))*+")
_DATE = re.compile(r"\b\d{4}-\d\d-\d\d\b")
# Looser than a reading's contacts: a mention, a name with a number in it, or a long number.
_CONTACT = re.compile(r"@\w+|\b[a-z]++\d\w*|\d(?:[ ()-]{0,2}\d){6,}")
_DIGIT_OR_AT = re.compile(r"[@0-9]")
_TELLING_VOTE = 1.0


def particulars_of(reading: Reading, keys: bytes) -> bytes:
    """A digest of all that a repeat must keep, to be cleared with the post."""
    post, text = reading.post, _ADDRESSEES.sub("", text_of(reading).lower())
    contacts = _CONTACT.findall(_DATE.sub(" ", text)) if _DIGIT_OR_AT.search(text) else []
    sites = sorted(owner for owner in reading.doubtful_owners if owner[0] not in "@+")
    shown = post.images, post.image_hashes, post.rating, post.quoted_text, reading.name, reading.bio
    limits = (post.text, TEXT_LIMIT), (post.title, OTHER_LIMIT), (post.attached_text, OTHER_LIMIT)
    unread = [written for written, limit in limits if written and len(written) > limit]
    return blake2b(encode((keys, contacts, sites, shown, unread)), digest_size=8).digest()


def is_about_profile(reading: Reading, snapshot: bytes) -> bool:
    """Whether what is wrong with a post seems to be its author's name or bio, and not its text."""
    if reading.owners or not (reading.name or reading.bio):
        return False
    rates = measure_style(Texts([reading.name, text_of(reading)]), [None, None])["solicitation"]
    if rates[0] > 0 and not rates[1] > 0:
        return True
    votes = decode_snapshot(snapshot).votes
    return votes.get("profile_text", 0) > max(_TELLING_VOTE, votes.get("wording", 0))


def rated_item(post: Post) -> str | None:
    return None if post.rating is None else post.item_id


def author_digests(posts: Sequence[Post]) -> list[int]:
    """As in the ring; but 0 for an unknown author, who is never the same as another."""
    each = digests([post.author_id or "" for post in posts]).tolist()
    return [digest if post.author_id else 0 for post, digest in zip(posts, each, strict=True)]
