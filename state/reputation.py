"""How moderators have labelled the posts that lead to each site, tenant and contact."""

from collections.abc import Iterable, Mapping, Sequence
from hashlib import blake2b
from math import nan
from typing import NamedTuple

from pamas.state.ledger import DOMAINS
from pamas.state.profiles import DomainProfile
from pamas.state.reading.links import canonical_host
from pamas.state.reading.owners import owner_of
from pamas.state.reading.posts import Reading
from pamas.state.store import Draft

_DIGEST = "#"


class Reputation(NamedTuple):
    # Those whom the post is judged by, the worst first; empty if none of its own has a record.
    owners: tuple[str, ...]
    # The labels on the first of them, packed as a profile's view.
    view: bytes


_UNKNOWN = Reputation((), DomainProfile.VIEW.pack(nan, nan))


def keys_to_teach(reading: Reading) -> list[str]:
    """The records that a label on this post counts in."""
    if not reading.profile_owners:
        return list(map(_key, reading.owners))
    return list(map(_key, reading.owners | reading.profile_owners))


def reputations(readings: Sequence[Reading], draft: Draft) -> list[Reputation]:
    keys = {
        owner: _key(owner)
        for reading in readings
        if reading.owners or reading.profile_owners or reading.doubtful_owners
        for owner in (*reading.owners, *reading.profile_owners, *reading.doubtful_owners)
    }
    stored = DOMAINS.load(draft, keys.values())
    records = {owner: stored[key] for owner, key in keys.items() if key in stored}
    return [worst_of(reading, records) if records else _UNKNOWN for reading in readings]


def worst_of(reading: Reading, records: Mapping[str, DomainProfile]) -> Reputation:
    """A post is as bad as its worst link or contact, so a good one beside it is no cover."""
    every = reading.owners | reading.profile_owners | reading.doubtful_owners
    known = [owner for owner in every if owner in records]
    if bad := [owner for owner in known if records[owner].deceptive > records[owner].truthful]:
        return _worst_first(bad, records)
    if reading.owners.keys().isdisjoint(known):
        return _UNKNOWN
    if strangers := tuple(owner for owner in reading.owners if owner not in records):
        return Reputation(strangers, _UNKNOWN.view)
    return _worst_first(reading.owners, records)


def count_labels(changes: Iterable[tuple[str, int, int, float]], draft: Draft) -> None:
    """Each is a key, how many deceptive and truthful labels to add, and when the record expires."""
    rekeyed = [(key, *each[1:]) for each in changes if (key := _current(each[0]))]
    records = DOMAINS.load(draft, [each[0] for each in rekeyed])
    for key, deceptive, truthful, expires in rekeyed:
        record = records.setdefault(key, DomainProfile())
        record.add(deceptive, truthful)
        if record.deceptive or record.truthful:
            DOMAINS.put(draft, key, record, expires)
        else:
            DOMAINS.delete(draft, key)


def migrate(draft: Draft) -> None:
    """Format 1 kept a record for each host. That of a shared host says nothing of any tenant."""
    moved = [
        (host, record.deceptive, record.truthful, expires)
        for host, record, expires in DOMAINS.entries(draft.store)
        if _current(host) not in (host, "")
    ]
    for host, *_ in moved:
        DOMAINS.delete(draft, host)
    count_labels(sorted(moved, key=lambda each: each[-1]), draft)


def _worst_first(owners: Iterable[str], records: Mapping[str, DomainProfile]) -> Reputation:
    ranked = sorted(
        owners, key=lambda x: (records[x].truthful + 0.5) / (records[x].deceptive + 0.5)
    )
    return Reputation(tuple(ranked), records[ranked[0]].view())


def _key(owner: str) -> str:
    """A contact or a tenant may name a person, so only its digest is kept."""
    if "/" in owner or "@" in owner or owner[0] in "+$":
        return _DIGEST + blake2b(owner.encode(), digest_size=12).hexdigest()
    return owner


def _current(key: str) -> str:
    """Labels that format 1 counted, and may yet withdraw, name a host."""
    return key if key.startswith(_DIGEST) else owner_of(canonical_host(key) or key, "").name
