"""The links, sites, contacts and short phrases by which a post is tied to others, as digests."""

from collections import Counter
from collections.abc import Collection, Sequence
from hashlib import blake2b

import numpy as np

from pamas.engine.campaigns.tables import Kind
from pamas.state.reading.dictionary import is_word
from pamas.state.reading.links import without_tracking
from pamas.state.reading.posts import Reading

# A tie is sent with its kind's place here.
EXACT_KINDS: tuple[Kind, ...] = ("link", "site", "contact", "profile", "phrase")
TIE = np.dtype([("kind", "u1"), ("digest", "u1", 8)])
MOST_OF_A_KIND = 12

LINK_TAG, _SITE, _CONTACT, _PROFILE, _PHRASE = (bytes([n]) for n in range(len(EXACT_KINDS)))


def digest_of(name: str) -> bytes:
    return blake2b(name.encode(), digest_size=8).digest()


def ties_of(reading: Reading, phrase: bytes) -> bytes:
    """All but its first link, each as a `TIE`. `phrase` is the digest of a short text."""
    ties = b""
    if reading.links or reading.contacts:
        ties = _of_addresses(reading)
    if reading.profile_owners:
        ties += _tagged(_PROFILE, reading.profile_owners)
    if phrase and _is_pointed(reading):
        ties += _PHRASE + phrase
    return ties


def _of_addresses(reading: Reading) -> bytes:
    pairs = zip(reading.links, reading.addresses, strict=True)
    owners = {without_tracking(link): owner for link, (owner, _) in pairs}
    sites, contacts = [], list(reading.contacts)
    for page, owner in owners.items():
        if owner.startswith(("@", "+")):
            contacts.append(owner)
        # A shortened link is its own owner, and needs no second tie.
        elif owner and ("/" not in owner or owner != page.lower()):
            sites.append(owner)
    further = _spread(list(owners.items())[1:]) if len(owners) > 1 else ()
    return _tagged(LINK_TAG, further) + _tagged(_SITE, sites) + _tagged(_CONTACT, contacts)


def _spread(pages: Sequence[tuple[str, str]]) -> list[str]:
    """Each owner's first page comes before any's second, so one site's decoys push nothing out."""
    seen, ranked = Counter[str](), []
    for page, owner in pages:
        seen[owner] += 1
        ranked.append((seen[owner], digest_of(page), page))
    return [page for *_, page in sorted(ranked)[: MOST_OF_A_KIND - 1]]


def _tagged(kind: bytes, names: Collection[str]) -> bytes:
    """Of too many, the lowest digests are kept, so no place in a post is safe to hide one in."""
    if not names:
        return b""
    return kind + kind.join(sorted(set(map(digest_of, names)))[:MOST_OF_A_KIND])


def _is_pointed(reading: Reading) -> bool:
    """New accounts greet the world in the same few words, but name nobody and nothing."""
    if reading.mentions or reading.links or reading.contacts:
        return True
    return any(x.isascii() and x.isalpha() and not is_word(x) for x in reading.whole.split())
