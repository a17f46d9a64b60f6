"""The campaign stage's record of labelled texts, which it shares with every partition."""

from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from pamas.engine.copies.tables import REGISTER, TEXTS_OF_LABEL, LabelledText, TextLabel
from pamas.engine.copies.wording import split_keys
from pamas.engine.messages import EVERYWHERE, Accepted, Outbox, Stage, TextChanged
from pamas.state.store import Transaction

_MOST_LABELS = 30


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
