"""The links, sites, contacts and short phrases by which a post is tied to others, as digests."""

from collections import Counter
from collections.abc import Collection, Sequence

from pamas.engine.campaigns.ring import MOST_OF_A_KIND
from pamas.engine.campaigns.sketches import digest_of
from pamas.engine.campaigns.tables import Marks
from pamas.state.reading.dictionary import is_word
from pamas.state.reading.posts import Reading


def ties_of(
    readings: Sequence[Reading], pages: Sequence[dict[str, str]], first_links: Sequence[str | None]
) -> dict[str, Marks]:
    """`pages` are the `pages_of` each, and `first_links` digests already, in hexadecimal."""
    links = [bytes.fromhex(each) if each else b"" for each in first_links]
    sites, contacts, profiles = ([b""] * len(readings) for _ in range(3))
    for row, (reading, owners) in enumerate(zip(readings, pages, strict=True)):
        names, handles = [], [*reading.contacts]
        for page, owner in owners.items():
            if owner.startswith(("@", "+")):
                handles.append(owner)
            # A shortened link is its own owner, and needs no second tie.
            elif owner and ("/" not in owner or owner != page.lower()):
                names.append(owner)
        if len(owners) > 1:
            links[row] += _digests(_spread(list(owners.items())[1:]))
        if names or handles or reading.profile_owners:
            sites[row], contacts[row] = _digests(names), _digests(handles)
            profiles[row] = _digests(reading.profile_owners)
    ties = {"link": links, "site": sites, "contact": contacts, "profile": profiles}
    return {kind: Marks.of(kind, each) for kind, each in ties.items() if any(each)}


def _spread(pages: Sequence[tuple[str, str]]) -> list[str]:
    """Each owner's first page comes before any's second, so one site's decoys push nothing out."""
    seen, ranked = Counter[str](), []
    for page, owner in pages:
        seen[owner] += 1
        ranked.append((seen[owner], digest_of(page), page))
    return [page for *_, page in sorted(ranked)[: MOST_OF_A_KIND - 1]]


def _digests(names: Collection[str]) -> bytes:
    """Of too many, the lowest digests are kept, so no place in a post is safe to hide one in."""
    return b"".join(sorted(set(map(digest_of, names)))[:MOST_OF_A_KIND]) if names else b""


def is_pointed(reading: Reading) -> bool:
    """New accounts greet the world in the same few words, but name nobody and nothing."""
    if reading.mentions or reading.links or reading.contacts:
        return True
    return any(x.isascii() and x.isalpha() and not is_word(x) for x in reading.whole.split())
