"""How moderators have labelled the posts that lead to each site, tenant and contact."""

from collections.abc import Iterable, Mapping, Sequence
from hashlib import blake2b
from math import isnan, nan
from typing import NamedTuple

from pamas.state.features.matrix import unpack
from pamas.state.features.measures import MEASURES
from pamas.state.posts import DOMAINS, Case, DomainProfile, decode_snapshot
from pamas.state.profiles import HISTORY
from pamas.state.reading.links import canonical_host
from pamas.state.reading.owners import is_site, owner_of
from pamas.state.reading.posts import Reading
from pamas.state.store import Transaction

_DIGEST = "#"
# A host that may be shared answers for its pages once so many different ones are bad.
_FEWEST_PAGES = 3

Records = Mapping[str, DomainProfile]


class Reputation(NamedTuple):
    # Those whom the post is judged by, the worst first; empty if none of its own has a record.
    owners: tuple[str, ...]
    # The deceptive and truthful labels on the first of them, which end a post's history.
    labels: tuple[float, float] = nan, nan
    is_bad: bool = False


_UNKNOWN = Reputation(())


def reputations(readings: Sequence[Reading], transaction: Transaction) -> list[Reputation]:
    records = _records(readings, transaction)
    are_unknown = records.keys().isdisjoint
    return [_UNKNOWN if are_unknown(x.every_owner) else _worst_of(x, records) for x in readings]


def reputation_after_edit(reading: Reading, earlier: Case, transaction: Transaction) -> Reputation:
    """Records that may hold the post's own label count as they stood before it."""
    records = _records([reading], transaction)
    if earlier.labels or earlier.wording:
        taught = {part for key in earlier.subjects[2:] if key for part in _parts(key)}
        records = {owner: each for owner, each in records.items() if _key(owner) not in taught}
        snapshot = decode_snapshot(earlier.snapshot)
        columns = list(map(MEASURES.index, HISTORY[-2:]))
        deceptive, truthful = unpack([snapshot.values])[0, columns].tolist()
        if snapshot.owners and not isnan(deceptive):
            records[snapshot.owners[0]] = DomainProfile(int(deceptive), int(truthful))
    return _worst_of(reading, records)


def answerable(reading: Reading, reputation: Reputation) -> Iterable[str]:
    """Those whom a label on the post counts for. Beside a known bad one, the rest are decoys."""
    owners = reading.owners | reading.profile_owners if reading.profile_owners else reading.owners
    if reputation.is_bad:
        return [x for x in owners if {x, reading.shared_sites.get(x)} & {*reputation.owners}]
    return owners


def keys_to_teach(reading: Reading, reputation: Reputation) -> list[str]:
    """The key of a page on a host that may be shared is followed by a space and that host."""
    sites = reading.shared_sites
    return [
        f"{_key(owner)} {sites[owner]}" if owner in sites else _key(owner)
        for owner in answerable(reading, reputation)
    ]


def count_labels(changes: Sequence[tuple[str, int, int, float]], transaction: Transaction) -> None:
    """Each is a key, how many deceptive and truthful labels to add, and when the record expires."""
    records = DOMAINS.load(transaction, [part for key, *_ in changes for part in _parts(key)])
    for key, deceptive, truthful, expires in changes:
        for part in _parts(key):
            record = records.setdefault(part, DomainProfile())
            had_deceptive, had_truthful = record.deceptive > 0, record.truthful > 0
            record.add(deceptive, truthful)
            if record.deceptive or record.truthful:
                DOMAINS.put(transaction, part, record, expires)
            else:
                DOMAINS.delete(transaction, part)
            # The host counts each of its pages once.
            deceptive = (record.deceptive > 0) - had_deceptive
            truthful = (record.truthful > 0) - had_truthful


def migrate(transaction: Transaction) -> None:
    """Format 1 kept a record for each host. That of a shared host says nothing of any tenant."""
    moved = [
        (host, record.deceptive, record.truthful, expires)
        for host, record, expires in DOMAINS.entries(transaction.store)
        if _parts(host) not in ([host], [])
    ]
    for host, *_ in moved:
        DOMAINS.delete(transaction, host)
    count_labels(sorted(moved, key=lambda each: each[-1]), transaction)


def _records(readings: Sequence[Reading], transaction: Transaction) -> dict[str, DomainProfile]:
    keys = {owner: _key(owner) for reading in readings for owner in reading.every_owner}
    stored = DOMAINS.load(transaction, keys.values())
    return {owner: stored[key] for owner, key in keys.items() if key in stored}


def _worst_of(reading: Reading, records: Records) -> Reputation:
    """A post is as bad as its worst link or contact, so a good one beside it is no cover."""
    known = [owner for owner in reading.every_owner if owner in records]
    only_guessed = set(reading.shared_sites.values()) - reading.owners.keys()
    bad = [
        owner
        for owner in known
        if records[owner].deceptive > records[owner].truthful
        and (owner not in only_guessed or records[owner].deceptive >= _FEWEST_PAGES)
    ]
    if bad:
        return _worst_first(bad, records, is_bad=True)
    if reading.owners.keys().isdisjoint(known):
        return _UNKNOWN
    if strangers := tuple(owner for owner in reading.owners if owner not in records):
        return Reputation(strangers)
    return _worst_first(reading.owners, records, is_bad=False)


def _worst_first(owners: Iterable[str], records: Records, is_bad: bool) -> Reputation:
    def odds_against(owner: str) -> float:
        return (records[owner].truthful + 0.5) / (records[owner].deceptive + 0.5)

    ranked = sorted(owners, key=odds_against)
    worst = records[ranked[0]]
    return Reputation(tuple(ranked), (worst.deceptive, worst.truthful), is_bad)


def _key(owner: str) -> str:
    """A contact or a tenant may name a person, so only its digest is kept."""
    if is_site(owner):
        return owner
    return _DIGEST + blake2b(owner.encode(), digest_size=12).hexdigest()


def _parts(key: str) -> list[str]:
    """The records that a key counts in. One of format 1, which may yet be withdrawn, is a host."""
    if key.startswith(_DIGEST):
        return key.split(" ", 1)
    return list(filter(None, [owner_of(canonical_host(key) or key, "").name]))
