"""Reads whole posts. Auditors, campaigns and copies all work from these readings."""

from collections.abc import Iterator, Sequence
from typing import TypeVar

from msgspec import Struct, field, structs

from pamas.records import Post
from pamas.state.reading.contacts import find_contacts
from pamas.state.reading.disguises import Plain, undisguise
from pamas.state.reading.links import (
    Found,
    Link,
    canonical_host,
    parse_link,
    take_links,
    take_usual_links,
    with_targets,
)
from pamas.state.reading.owners import owner_of
from pamas.state.reading.quotations import has_own_say, split_quotations
from pamas.state.reading.signs import ANY_LINK, CONTACT, DIGITS, QUOTATION, signs_in

# How many characters are read, once padding is out.
TEXT_LIMIT, OTHER_LIMIT = 20_000, 2_000
# The different links and contacts that are read in each field, half of them from each end.
MOST_FOUND = 300

T = TypeVar("T")
# A text; the same without the links that are written in the usual way, and those; and its signs.
_Scanned = tuple[str, tuple[str, Found], int]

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
        return list(map(self.restored[place].as_written, pieces))


def read_posts(posts: Sequence[Post]) -> list[Reading]:
    """
    >>> [reading] = read_posts([Post("p", text="Fr33 c0ins at prize[.]net/a or @Bob_7")])
    >>> reading.text, reading.owners
    ('Free coins at https:// or @Bob_7', {'prize.net': 'prize.net', '@bob_7': '@Bob_7'})
    """
    readings = list(map(Reading, posts))
    for reading in readings:
        post = reading.post
        if post.urls:
            for link in map(parse_link, _from_both_ends(post.urls)):
                if link:
                    _add_link(reading, link, reading.owners)
        if post.mentions:
            reading.mentions = len(set(post.mentions))
    fields = _fields(readings)
    texts = [text for _, _, text in fields]
    limits = [TEXT_LIMIT if place == "text" else OTHER_LIMIT for _, place, _ in fields]
    for row, plain in undisguise(texts, limits).items():
        reading, place, _ = fields[row]
        texts[row], reading.restored[place] = plain.text, plain
        if place in ("text", "title", "attached"):
            reading.disguised += plain.disguised
            reading.disguised_word = reading.disguised_word or plain.example
    for (reading, place, _), scanned in zip(fields, _scan(texts), strict=True):
        earlier_links = len(reading.links)
        _read_field(reading, place, scanned)
        if place in reading.restored:
            _add_imitations(reading, reading.links[earlier_links:], reading.restored[place])
    return readings


def _fields(readings: Sequence[Reading]) -> list[tuple[Reading, str, str]]:
    fields = []
    for reading in readings:
        post = reading.post
        if post.text:
            fields.append((reading, "text", post.text))
        if post.title:
            fields.append((reading, "title", post.title))
        if post.attached_text:
            fields.append((reading, "attached", post.attached_text))
        if post.quoted_text:
            fields.append((reading, "quoted", post.quoted_text))
        if post.author and post.author.name:
            fields.append((reading, "name", post.author.name))
        if post.author and post.author.bio:
            fields.append((reading, "bio", post.author.bio))
        if post.texts:
            fields += [(reading, f"texts.{name}", text) for name, text in post.texts.items()]
    return fields


def _scan(texts: Sequence[str]) -> Iterator[_Scanned]:
    usual = [take_usual_links(text) for text in texts]
    return zip(texts, usual, signs_in([text for text, _ in usual]), strict=True)


def _read_field(reading: Reading, place: str, scanned: _Scanned) -> None:
    match place:
        case "text":
            text, _, signs = scanned
            if signs & QUOTATION and (parts := split_quotations(text)):
                own, quoted = _scan(parts)
                reading.text = _take_addresses(reading, own, reading.owners)
                reading.quoted = _take_addresses(reading, quoted, reading.doubtful_owners)
                reading.whole = _take_addresses(Reading(reading.post), scanned, {})
            else:
                reading.text = reading.whole = _take_addresses(reading, scanned, reading.owners)
        case "title" | "attached":
            setattr(reading, place, _take_addresses(reading, scanned, reading.owners))
        case "quoted":
            reading.is_passing_on = not reading.quoted and not has_own_say(reading.text)
            owners = reading.owners if reading.is_passing_on else reading.doubtful_owners
            text = _take_addresses(reading, scanned, owners)
            reading.quoted = f"{reading.quoted}\n{text}".lstrip()
        case "name" | "bio":
            setattr(reading, place, _take_addresses(reading, scanned, reading.profile_owners))
        case _:
            text = _take_addresses(reading, scanned, reading.doubtful_owners)
            reading.own_texts[place.removeprefix("texts.")] = text


def _take_addresses(reading: Reading, scanned: _Scanned, owners: dict[str, str]) -> str:
    """Notes the text's links and contacts in `owners`, and gives it with `LINK` for each link."""
    whole, (text, found), signs = scanned
    if signs & ANY_LINK:
        text, found = take_links(whole)
        # The digits may have been a link's.
        signs = signs_in([text])[0] if signs & DIGITS else signs
    if found:
        _add_found(reading, found, owners)
    if signs & CONTACT:
        contacts, mentions = find_contacts(text, signs)
        for owner, written, is_sure in _from_both_ends(contacts):
            if is_sure and owners is reading.owners and owner not in reading.contacts:
                reading.contacts.append(owner)
            (owners if is_sure else reading.doubtful_owners).setdefault(owner, written)
        if owners is reading.owners and mentions > reading.mentions:
            reading.mentions = mentions
    return text


def _add_found(reading: Reading, found: Found, owners: dict[str, str]) -> None:
    """A platform shows a link shortened or cut short, and gives the real one in `urls`."""
    given, earlier = "", len(reading.links)
    for link, is_sure in _from_both_ends(found):
        if not is_sure:
            _add_link(reading, link, reading.doubtful_owners)
        elif reading.post.urls is None:
            _add_link(reading, link, owners)
        elif link.host != _WRAPPER:
            given = given or "".join([f"\n{x.host}{x.path}" for x in reading.links[:earlier]])
            if f"\n{link.host}{link.path.rstrip('…')}" not in given:
                _add_link(reading, link, owners)


def _add_link(reading: Reading, link: Link, owners: dict[str, str]) -> None:
    for each in with_targets(link):
        owner = owner_of(each.host, each.path)
        name = owner.name
        if owners is reading.owners:
            reading.links.append(each)
            reading.addresses.append((name, owner.chosen))
        if name and name not in owners:
            owners[name] = (each.host + each.path)[:80] if name[0] in "@+" else name
        if owner.site:
            reading.doubtful_owners[owner.site] = reading.shared_sites[name] = owner.site


def _add_imitations(reading: Reading, links: Sequence[Link], plain: Plain) -> None:
    """A host that is spelt with look-alikes is another site than the one that it reads as."""
    hosts = [] if plain.written.isascii() else list(dict.fromkeys(link.host for link in links))
    for host in hosts[:_MOST_IMITATIONS]:
        real = canonical_host(plain.as_written(host))
        if not real.isascii() and not (owner := owner_of(real, "").name).isascii():
            reading.owners[owner] = owner


def _from_both_ends(found: Sequence[T]) -> Sequence[T]:
    if len(found) <= MOST_FOUND or len(found := list(dict.fromkeys(found))) <= MOST_FOUND:
        return found
    return [*found[: MOST_FOUND // 2], *found[-MOST_FOUND // 2 :]]
