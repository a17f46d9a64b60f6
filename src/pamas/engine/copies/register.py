"""The campaign stage's record of labelled texts, and its searches for their earlier copies."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from pamas.engine.campaigns import ring
from pamas.engine.campaigns.index import SimilarityIndex
from pamas.engine.campaigns.sketches import digests
from pamas.engine.campaigns.tables import Head, Signatures
from pamas.engine.copies.tables import REGISTER, TEXTS_OF_LABEL, LabelledText, TextLabel
from pamas.engine.copies.wording import KEYS, short_keys, split_keys
from pamas.engine.messages import EVERYWHERE, Accepted, Outbox, Recheck, Stage, TextChanged
from pamas.state.store import Transaction

_MOST_LABELS = 30
# Each new post pays for one recheck, and searches shrink as the debt nears this. So labels on a
# whole flood of variants do not each go through the whole flood.
_MOST_OWED = 50_000
_WATCHED_SECONDS, _MOST_WATCHED = 300, 3000


class Search(NamedTuple):
    """Asks for the earlier posts that share one of these keys."""

    keys: bytes
    # The labelled post, which is not wanted itself.
    post_id: str
    # The only author whose posts can be affected, or 0 for all.
    author: int


def register(
    news: Sequence[Accepted], keep: float, transaction: Transaction, out: Outbox
) -> list[Search]:
    """File the labels, and tell every partition. Returns the searches that they call for."""
    latest = {each.key: each for each in news}
    at = max(each.at for each in news)
    filed = TEXTS_OF_LABEL.load(transaction, latest)
    wanted = {key: _texts_of(each) for key, each in latest.items()}
    texts = REGISTER.load(
        transaction, [x for keys in (*filed.values(), *wanted.values()) for x in keys]
    )
    changed: dict[str, bool] = {}
    searches: list[Search] = []
    for key, accepted in latest.items():
        for name in filed.get(key, ()):
            if text := texts.get(name):
                searches += _take_out(key, text)
                changed[name] = True
        if not (new := accepted.text):
            if key in filed:
                TEXTS_OF_LABEL.delete(transaction, key)
            continue
        # Its text's record is kept alive by later labels, and holds it for at most so long.
        TEXTS_OF_LABEL.put(transaction, key, wanted[key], at + 2 * keep)
        [label], own = new.labels, wanted[key][0]
        if own not in texts or label.deceptive:
            texts[own] = LabelledText(new.wording, texts[own].labels if own in texts else [])
        for name in filter(texts.__contains__, wanted[key]):
            text = texts[name]
            text.labels = [each for each in text.labels if each.at + keep > at]
            is_new_kind = all(_kind(each) != _kind(label) for each in text.labels)
            changed[name] = changed.get(name, False) or (is_new_kind and bool(text.labels))
            searches += _put_in(label, text, is_new_kind)
    for name, affects_copies in changed.items():
        text = texts[name]
        if text.labels:
            REGISTER.put(transaction, name, text, at + keep)
        else:
            REGISTER.delete(transaction, name)
        out.hops[Stage.DECIDE].append((EVERYWHERE, TextChanged(at, name, text, affects_copies)))
    return searches


def find_earlier(
    searches: Sequence[Search], index: SimilarityIndex, head: Head, at: float, out: Outbox
) -> None:
    places = ring.sharing_a_band(
        index.ring,
        ring.as_signatures(short_keys(b"".join(each.keys for each in searches)), "copy"),
        digests([each.post_id for each in searches]),
        np.array([each.author for each in searches], np.int64),
        index.last,
        _MOST_OWED - head.rechecks_owed,
    )
    places = places[index.is_current(places, index.last, at)]
    head.rechecks_owed = min(head.rechecks_owed + len(places), _MOST_OWED)
    for post_id in index.ids[places].tolist():
        out.hops[Stage.DECIDE].append((post_id, Recheck(at, post_id)))


class Stragglers:
    """Watches the latest searches' keys for a while.

    On Kafka, a post may get its verdict before a label is known, yet miss the label's search.
    """

    def __init__(self) -> None:
        self._until: dict[int, float] = {}

    def watch(self, searches: Sequence[Search], at: float) -> None:
        keys = b"".join(each.keys for each in searches if not each.author)
        for key in np.frombuffer(short_keys(keys), "<u4").tolist():
            self._until.pop(key, None)
            self._until[key] = at + _WATCHED_SECONDS
        while len(self._until) > _MOST_WATCHED:
            del self._until[next(iter(self._until))]

    def recheck(self, posts: Signatures, out: Outbox) -> None:
        if not self._until or not (marks := posts.marks.get("copy")):
            return
        until, rows, arrivals = self._until, np.flatnonzero(marks.sizes), posts.rows["at"]
        keys = np.frombuffer(marks.signatures, "<u4").tolist()
        watched = [(rows[n // KEYS], until[key]) for n, key in enumerate(keys) if key in until]
        for row in dict.fromkeys(row for row, end in watched if end > arrivals[row]):
            post_id = posts.ids[row]
            out.hops[Stage.DECIDE].append((post_id, Recheck(float(arrivals[row]), post_id)))


def _texts_of(accepted: Accepted) -> list[str]:
    """Clearing a near copy also casts doubt on the text that it was flagged for."""
    if accepted.text is None:
        return []
    own = split_keys(accepted.text.wording.keys)[0]
    return [own, accepted.copied] if accepted.copied and accepted.copied != own else [own]


def _kind(label: TextLabel) -> tuple[bool, bool]:
    return label.deceptive, label.is_trusted


def _take_out(key: str, text: LabelledText) -> list[Search]:
    """Posts that cite the label are on file. Those that it only held back have to be found."""
    gone = [each for each in text.labels if each.key == key]
    text.labels = [each for each in text.labels if each.key != key]
    if not text.has_deceptive:
        text.wording.tokens = b""
    return [
        Search(text.wording.keys, x.post_id, x.author * (_kind(x) in map(_kind, text.labels)))
        for x in gone
        if text.labels
    ]


def _put_in(label: TextLabel, text: LabelledText, is_new_kind: bool) -> list[Search]:
    is_for_all = label.deceptive and is_new_kind
    own = [each for each in text.labels if each.author == label.author]
    is_repeat = bool(own) and (*_kind(own[-1]), own[-1].particulars) == (
        *_kind(label),
        label.particulars,
    )
    text.labels.append(label)
    if len(text.labels) > _MOST_LABELS:
        # The one that says least goes, so that a disagreement is never forgotten.
        kinds = Counter(map(_kind, text.labels))
        by_author = Counter((x.author, _kind(x)) for x in text.labels)
        text.labels.remove(
            max(text.labels, key=lambda x: (by_author[x.author, _kind(x)], kinds[_kind(x)]))
        )
    if is_for_all or (label.author and not is_repeat):
        return [Search(text.wording.keys, label.post_id, 0 if is_for_all else label.author)]
    return []
