"""Reads whole posts. Auditors, campaigns and copies all work from these readings."""

from collections.abc import Iterator, Sequence
from typing import TypeVar

from msgspec import Struct, field, structs

from pamas.records import Post
from pamas.state.reading.contacts import find_contacts
from pamas.state.reading.disguises import Plain, undisguise
from pamas.state.reading.links import Link, canonical_host, find_links, parse_link, with_targets
from pamas.state.reading.owners import owner_of
from pamas.state.reading.quotations import has_own_say, split_quotations

# How many characters are read, once padding is out.
TEXT_LIMIT, OTHER_LIMIT = 20_000, 2_000
# The different links and contacts that are read in each field, half of them from each end.
MOST_FOUND = 300
# What a link reads as, so that no word is learned from its host.
LINK = "https://"

T = TypeVar("T")

# Twitter wraps every link and picture in one of these.
_WRAPPER = "t.co"
_MOST_IMITATIONS = 5


class Reading(Struct, gc=False):
    """Each text is without its disguises, and has `LINK` for each link."""

    post: Post
    # The author's own words, and the same with whatever the author quotes to object to it.
    text: str = ""
    whole: str = ""
    title: str = ""
    attached: str = ""
    quoted: str = ""
    name: str = ""
    bio: str = ""
    own_texts: dict[str, str] = field(default_factory=dict)
    # Whether the post merely passes on the one that it quotes.
    is_passing_on: bool = False

    links: list[Link] = field(default_factory=list)
    # By owner, how a link or contact was written: the post's own; those in its author's profile;
    # and those that are doubtful or quoted, which count only where they are known to be bad.
    owners: dict[str, str] = field(default_factory=dict)
    profile_owners: dict[str, str] = field(default_factory=dict)
    doubtful_owners: dict[str, str] = field(default_factory=dict)
    # By owner, its host, where it is only a guess that this is shared.
    shared_sites: dict[str, str] = field(default_factory=dict)
    # For each link, its owner and the part of the address that the owner chose.
    addresses: list[tuple[str, str]] = field(default_factory=list)
    contacts: list[str] = field(default_factory=list)
    mentions: int = 0
    disguised: int = 0
    disguised_word: str = ""
    # By field, the texts that were disguised.
    restored: dict[str, Plain] = field(default_factory=dict)

    @property
    def every_owner(self) -> dict[str, str]:
        if not (self.profile_owners or self.doubtful_owners):
            return self.owners
        return self.doubtful_owners | self.profile_owners | self.owners

    def narrowed(self, passage: str) -> "Reading":
        """As if this were all of its text. The links and mentions of the rest are left out."""
        part = structs.replace(self, text=passage)
        before, found, after = self.text.partition(passage)
        if found and len(self.links) == self.text.count("://"):
            own = slice(before.count("://"), len(self.links) - after.count("://"))
            part.links, part.addresses = self.links[own], self.addresses[own]
            part.contacts = [owner for owner in self.contacts if self.owners[owner] in passage]
            kept = {*part.contacts, *(owner for owner, _ in part.addresses)}
            part.owners = {owner: name for owner, name in self.owners.items() if owner in kept}
            part.mentions = min(self.mentions, passage.count("@"))
        return part

    def quote(self, pieces: Sequence[str], place: str) -> list[str]:
        """How these pieces of one of its texts were written."""
        if place not in self.restored:
            return list(pieces)
        written = dict(_fields(self.post))[place]
        return [self.restored[place].as_written(piece, written) for piece in pieces]


def read_posts(posts: Sequence[Post]) -> list[Reading]:
    """
    >>> [reading] = read_posts([Post("p", text="Fr33 c0ins at prize[.]net/a or @Bob_7")])
    >>> reading.text, reading.owners
    ('Free coins at https:// or @Bob_7', {'prize.net': 'prize.net', '@bob_7': '@Bob_7'})
    """
    fields = [(row, *each) for row, post in enumerate(posts) for each in _fields(post)]
    plain = undisguise([text for *_, text in fields], [_limit(place) for _, place, _ in fields])
    readings = list(map(Reading, posts))
    for reading in readings:
        if urls := reading.post.urls:
            for link in filter(None, map(parse_link, _from_both_ends(urls))):
                _add_link(reading, link, reading.owners)
        reading.mentions = len(set(reading.post.mentions or ()))
    for (row, place, written), each in zip(fields, plain, strict=True):
        _read_field(readings[row], place, each, written)
    return readings


def _fields(post: Post) -> Iterator[tuple[str, str]]:
    if post.text:
        yield "text", post.text
    if post.title:
        yield "title", post.title
    if post.attached_text:
        yield "attached", post.attached_text
    if post.quoted_text:
        yield "quoted", post.quoted_text
    if post.author and post.author.name:
        yield "name", post.author.name
    if post.author and post.author.bio:
        yield "bio", post.author.bio
    if post.texts:
        yield from ((f"texts.{name}", text) for name, text in post.texts.items())


def _limit(place: str) -> int:
    return TEXT_LIMIT if place == "text" else OTHER_LIMIT


def _read_field(reading: Reading, place: str, plain: Plain, written: str) -> None:
    text, earlier_links = plain.text, len(reading.links)
    if plain.origins:
        reading.restored[place] = plain
    if place in ("text", "title", "attached") and plain.origins:
        reading.disguised += plain.disguised
        reading.disguised_word = reading.disguised_word or plain.example
    match place:
        case "text":
            own, quoted = split_quotations(text)
            reading.text = reading.whole = _take_addresses(reading, own, reading.owners)
            if quoted:
                reading.quoted = _take_addresses(reading, quoted, reading.doubtful_owners)
                reading.whole = _take_addresses(Reading(reading.post), text, {})
        case "title" | "attached":
            setattr(reading, place, _take_addresses(reading, text, reading.owners))
        case "quoted":
            reading.is_passing_on = not reading.quoted and not has_own_say(reading.text)
            owners = reading.owners if reading.is_passing_on else reading.doubtful_owners
            reading.quoted = f"{reading.quoted}\n{_take_addresses(reading, text, owners)}".lstrip()
        case "name" | "bio":
            setattr(reading, place, _take_addresses(reading, text, reading.profile_owners))
        case _:
            own = _take_addresses(reading, text, reading.doubtful_owners)
            reading.own_texts[place.removeprefix("texts.")] = own
    if plain.origins and not written.isascii():
        _add_imitations(reading, reading.links[earlier_links:], plain, written)


def _take_addresses(reading: Reading, text: str, owners: dict[str, str]) -> str:
    """Notes the text's links and contacts in `owners`, and gives it with `LINK` for each link."""
    if found := list(find_links(text)):
        given = (
            "\n".join(["", *map("".join, reading.links)]) if reading.post.urls is not None else None
        )
        for link, is_sure in _from_both_ends([each[2:] for each in found]):
            if not is_sure:
                _add_link(reading, link, reading.doubtful_owners)
            elif given is None or not _stands_for_one_of(link, given):
                _add_link(reading, link, owners)
        pieces, done = list[str](), 0
        for start, end, _, is_sure in found:
            if is_sure:
                scheme = "http://" if text.startswith("http://", start) else LINK
                pieces += text[done:start], scheme, " " * text[end : end + 1].isalnum()
                done = end
        text = "".join(pieces) + text[done:]
    contacts, mentions = find_contacts(text)
    for owner, written, is_sure in _from_both_ends(contacts):
        if is_sure and owners is reading.owners and owner not in reading.contacts:
            reading.contacts.append(owner)
        (owners if is_sure else reading.doubtful_owners).setdefault(owner, written)
    if owners is reading.owners:
        reading.mentions = max(reading.mentions, mentions)
    return text


def _add_link(reading: Reading, link: Link, owners: dict[str, str]) -> None:
    for each in with_targets(link):
        owner, chosen, site = owner_of(*each)
        if owners is reading.owners:
            reading.links.append(each)
            reading.addresses.append((owner, chosen))
        if owner:
            owners.setdefault(owner, "".join(each)[:80] if owner[0] in "@+" else owner)
        if site:
            reading.doubtful_owners[site] = reading.shared_sites[owner] = site


def _add_imitations(reading: Reading, links: Sequence[Link], plain: Plain, written: str) -> None:
    """A host that is spelt with look-alikes is another site than the one that it reads as."""
    for host in list(dict.fromkeys(link.host for link in links))[:_MOST_IMITATIONS]:
        real = canonical_host(plain.as_written(host, written))
        if not real.isascii() and not (owner := owner_of(real, "").name).isascii():
            reading.owners[owner] = owner


def _stands_for_one_of(link: Link, given: str) -> bool:
    """A platform shows a link shortened or cut short, and gives the real one in `urls`."""
    start = link.host + link.path.rstrip("…")
    return link.host == _WRAPPER or f"\n{start}" in given


def _from_both_ends(found: Sequence[T]) -> Sequence[T]:
    if len(found) > MOST_FOUND:
        found = list(dict.fromkeys(found))
    half = MOST_FOUND // 2
    return found if len(found) <= MOST_FOUND else [*found[:half], *found[-half:]]
