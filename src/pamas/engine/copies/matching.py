"""One partition's labelled texts, and which of them a post is a copy of."""

from collections.abc import Iterable, Iterator, Sequence
from weakref import WeakKeyDictionary
from zlib import crc32

import numpy as np

from pamas.engine.copies.rules import Match, author_digests, deciding
from pamas.engine.copies.tables import CHECKSUM, LABELLED_TEXTS, TEXTS_BY_END, LabelledText
from pamas.engine.copies.wording import KEYS, is_near, keys_of, short_keys, split_keys, wordings_of
from pamas.engine.messages import TextChanged
from pamas.state.compiled import Bools, Ints
from pamas.state.posts import Copy
from pamas.state.reading.memo import READINGS
from pamas.state.reading.posts import Reading
from pamas.state.store import Store, Transaction

# Of the texts that start or end alike, a post is compared with so many.
_MOST_ALIKE = 8
# By store, its `CHECKSUM` and a Bloom filter of its texts' keys. It spares most posts a read.
_FILTERS = WeakKeyDictionary[Store, tuple[int, Bools]]()
_FILTER_SIZE = 1 << 18


def _slots(keys: bytes) -> Ints:
    return np.frombuffer(short_keys(keys), np.uint32) % _FILTER_SIZE


def _filter_of(transaction: Transaction, checksum: int) -> Bools:
    if _FILTERS.get(transaction.store, (None,))[0] != checksum:
        _FILTERS[transaction.store] = checksum, (known := np.zeros(_FILTER_SIZE, bool))
        for table in (LABELLED_TEXTS, TEXTS_BY_END):
            known[_slots(bytes.fromhex("".join(table.ids_under(transaction, "", "", None))))] = True
    return _FILTERS[transaction.store][1]


def store_texts(changes: Sequence[TextChanged], keep: float, transaction: Transaction) -> None:
    before = LABELLED_TEXTS.load(transaction, [change.key for change in changes])
    keys = b"".join(each.text.wording.keys for each in changes)
    known = _filter_of(transaction, checksum := CHECKSUM.get(transaction, "") or 0)
    known[_slots(keys)], checksum = True, crc32(keys, checksum) or 1
    _FILTERS[transaction.store] = checksum, known
    CHECKSUM.put(transaction, "", checksum)
    for change in changes:
        key, text, expires = change.key, change.text, change.at + keep
        if text.labels:
            LABELLED_TEXTS.put(transaction, key, text, expires)
        else:
            LABELLED_TEXTS.delete(transaction, key)
        is_listed = text.has_deceptive
        if text.wording.changes and (is_listed or (key in before and before[key].has_deceptive)):
            for end in split_keys(text.wording.keys)[1:]:
                others = [each for each in TEXTS_BY_END.get(transaction, end) or () if each != key]
                if alike := [*others, *[key] * is_listed][-_MOST_ALIKE:]:
                    TEXTS_BY_END.put(transaction, end, alike, expires)
                else:
                    TEXTS_BY_END.delete(transaction, end)
        before[key] = text


class Matcher:
    """It remembers what it has read, so it must not outlive a change to the labelled texts."""

    def __init__(self, keep: float, transaction: Transaction) -> None:
        self._keep = keep
        self._transaction = transaction
        self._checksum = CHECKSUM.get(transaction, "")
        self._texts: dict[str, LabelledText] = {}
        # By a post's keys, the texts that it may be a copy of.
        self._candidates: dict[bytes, list[str]] = {}

    def load(self, all_keys: Iterable[bytes]) -> None:
        """Read, in two calls, all that posts with these keys will need."""
        if not self._checksum:
            return
        unread = [x for x in all_keys if x and x not in self._candidates]
        is_known = _filter_of(self._transaction, self._checksum)[_slots(b"".join(unread))]
        split = {unread[n]: split_keys(unread[n]) for n in np.flatnonzero(is_known) // KEYS}
        ends = [end for whole, *both in split.values() if both[0] != whole for end in both]
        alike, texts = TEXTS_BY_END.load(self._transaction, ends).get, self._texts
        wanted = {x: [a, *alike(b, ()), *alike(c, ())] for x, (a, b, c) in split.items()}
        names = [name for names in wanted.values() for name in names if name not in texts]
        texts |= LABELLED_TEXTS.load(self._transaction, names)
        for keys, names in wanted.items():
            self._candidates[keys] = [name for name in names if name in texts]

    def may_match(self, keys: bytes) -> bool:
        """They must have been loaded."""
        return bool(self._candidates.get(keys))

    def copy_for(
        self, post: bytes, at: float, before: Copy | None = None, keys: bytes | None = None
    ) -> Copy | None:
        """It goes on citing the same post for as long as that one's label applies."""
        if not self._checksum:
            return None
        [reading] = READINGS.read([post])
        if keys is None:
            self.load([keys := keys_of([reading])[0]])
        names = self._candidates.get(keys, [])
        # Eight later texts may have taken the cited one's place among those that start alike.
        if before and before.text not in names:
            self._texts |= LABELLED_TEXTS.load(self._transaction, [before.text])
            names = [*names, before.text] if before.text in self._texts else names
        if not (keys and names):
            return None
        [author] = author_digests([reading.post])
        matches = list(self._matches(reading, keys, names, author, at))
        chosen = deciding(matches, reading, keys, author)
        copies = [Copy(each.text, each.label.post_id, each.label.deceptive) for each in chosen]
        return before if before in copies else next(iter(copies), None)

    def _matches(
        self, reading: Reading, keys: bytes, names: list[str], author: int, at: float
    ) -> Iterator[Match]:
        whole, *ends = split_keys(keys)
        wording = None
        for name in dict.fromkeys(names):
            text = self._texts[name]
            labels = [
                label
                for label in text.labels
                if label.at + self._keep > at and label.post_id != reading.post.id
            ]
            if labels and name != whole:
                wording = wording or wordings_of([reading])[0]
                is_own = any(author and x.author == author and x.deceptive for x in labels)
                # The keys of the ends stand for the links and the negations too.
                shares_an_end = not set(ends).isdisjoint(split_keys(text.wording.keys))
                if not (shares_an_end and is_near(wording, text.wording, is_own)):
                    continue
            yield from (Match(name, text.wording, label) for label in labels)
