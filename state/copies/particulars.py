"""What a post's words leave out, and could yet make a copy of it harmful or harmless."""

import re
from collections.abc import Sequence
from hashlib import blake2b

from pamas.records import Post
from pamas.state.campaigns.sketches import digests
from pamas.state.copies.wording import MOST_CHARACTERS, text_of
from pamas.state.ledger import encode
from pamas.state.links import links_of, without_tracking

_LINK = re.compile(r"https?://\S+")
_DOT_IN_WORD = re.compile(r"\.[a-z]")
_BARE_ADDRESS = re.compile(
    r"(?<![\w.-])[\w-]++(?:\.[\w-]++)*?\.(?:[a-z]{2,}+/\S*|(?:com|net|org|io|info|xyz)\b)", re.ASCII
)
_ADDRESSEES = re.compile(r"\A(?:\W*+(?:rt\b|(?<=@)\w++))*+")
_DATE = re.compile(r"\b\d{4}-\d\d-\d\d\b")
# A mention, a name with a number in it, or a number that is long enough to call.
_CONTACT = re.compile(r"@\w+|\b[a-z]++\d\w*|\d(?:[ ()-]{0,2}\d){6,}")
_DIGIT_OR_AT = re.compile(r"[@0-9]")


def addresses_of(post: Post) -> bytes:
    """A digest of the addresses that are written without a scheme; empty if there is none."""
    text = _LINK.sub(" ", text_of(post)[:MOST_CHARACTERS].lower())
    found = _BARE_ADDRESS.findall(text) if _DOT_IN_WORD.search(text) else []
    return _digest(_pages(Post("", urls=tuple(found)))) if found else b""


def particulars_of(post: Post, keys: bytes) -> bytes:
    """A digest of all that a repeat must keep, to be cleared with the post."""
    whole = text_of(post)
    text = _ADDRESSEES.sub("", _LINK.sub(" ", whole[:MOST_CHARACTERS].lower()))
    contacts = _CONTACT.findall(_DATE.sub(" ", text)) if _DIGIT_OR_AT.search(text) else []
    # A list of urls hides the links in the text from the keys, as a text does those in the title.
    written = _pages(Post("", text=whole)) if post.urls or post.title else []
    shown = post.images, post.image_hashes, post.rating
    return _digest((keys, contacts, written, shown, whole[MOST_CHARACTERS:]))


def rated_item(post: Post) -> str | None:
    return None if post.rating is None else post.item_id


def author_digests(posts: Sequence[Post]) -> list[int]:
    """As in the ring; but 0 for an unknown author, who is never the same as another."""
    each = digests([post.author_id or "" for post in posts]).tolist()
    return [digest if post.author_id else 0 for post, digest in zip(posts, each, strict=True)]


def _pages(post: Post) -> list[str]:
    return sorted(set(map(without_tracking, links_of(post))))


def _digest(value: object) -> bytes:
    return blake2b(encode(value), digest_size=8).digest()
