"""Turns posts that have been round the profiles into rows and signatures, for each kind of tie."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from pamas.engine.campaigns.pictures import MOST_IMAGES
from pamas.engine.campaigns.ring import ROW, SLICE
from pamas.engine.campaigns.sketches import FEWEST_ITEMS, TEXT_BYTES, digests, sketch_items
from pamas.engine.campaigns.tables import RingKind
from pamas.engine.campaigns.ties import EXACT_KINDS, LINK_TAG, TIE
from pamas.engine.messages import Visit
from pamas.state.compiled import Ints
from pamas.state.profiles import HISTORY

_DECEPTIVE, _TRUTHFUL = map(HISTORY.index, ("author_labels_deceptive", "author_labels_truthful"))
_LABELS_END = 4 * (max(_DECEPTIVE, _TRUTHFUL) + 1)


class Candidates(NamedTuple):
    kind: RingKind
    # Where each is among the visits.
    order: list[int]
    rows: np.ndarray
    signatures: Ints


def slices_of(visits: Sequence[Visit]) -> Iterator[Sequence[Visit]]:
    """As many at a time as bring no ring more rows than it takes at once."""
    start = rows = 0
    for end, visit in enumerate(visits):
        most = max(MOST_IMAGES, 1 + len(visit.ties) // TIE.itemsize) if visit.ties else MOST_IMAGES
        if (rows := rows + most) > SLICE:
            yield visits[start:end]
            start, rows = end, most
    if visits:
        yield visits[start:]


def candidates_of(visits: Sequence[Visit], middle_rating: float) -> Iterator[Candidates]:
    """The closer ties come first, so that they name a campaign that has several."""
    rows = _rows(visits)

    def joined(order: list[int], parts: list[bytes]) -> tuple[np.ndarray, Ints]:
        return rows.take(order), np.frombuffer(bytearray().join(parts), np.uint8).reshape(
            len(order), -1
        )

    if order := [n for n, visit in enumerate(visits) if visit.sketch]:
        yield Candidates(
            "text", order, *joined(order, [visits[n].sketch[:TEXT_BYTES] for n in order])
        )
    if order := [n for n, visit in enumerate(visits) if visit.text_keys]:
        keyed, keys = joined(order, [visits[n].text_keys for n in order])
        keyed["side"] = 0
        yield Candidates("copy", order, keyed, keys)
    if images := [(n, each) for n, visit in enumerate(visits) for each in visit.image_hashes]:
        order = [n for n, _ in images]
        yield Candidates("image", order, *joined(order, [bytes.fromhex(x) for _, x in images]))
    yield from _exact(visits, rows)
    if order := [n for n, visit in enumerate(visits) if visit.passages]:
        yield Candidates("passage", order, *joined(order, [visits[n].passages for n in order]))
    if order := [n for n, visit in enumerate(visits) if visit.attached]:
        attached = [visits[n].attached[:TEXT_BYTES] for n in order]
        yield Candidates("attached", order, *joined(order, attached))
    if order := [n for n, x in enumerate(visits) if x.item and x.author and x.rating is not None]:
        rated, raters = rows.take(order), [visits[n] for n in order]
        rated["side"] = [(each.rating or 0) < middle_rating for each in raters]
        rated["item"] = digests([each.item or "" for each in raters]) >> 32
        # An author's first ratings are kept too, to be found once the later ones give them away.
        rated["is_signed"] = [len(each.author_items) >= FEWEST_ITEMS for each in raters]
        yield Candidates("items", order, rated, sketch_items([x.author_items for x in raters]))


def _exact(visits: Sequence[Visit], rows: np.ndarray) -> Iterator[Candidates]:
    parts = [LINK_TAG + bytes.fromhex(x.link) + x.ties if x.link else x.ties for x in visits]
    if not len(ties := np.frombuffer(b"".join(parts), TIE)):
        return
    places = np.repeat(np.arange(len(parts)), np.array(list(map(len, parts))) // TIE.itemsize)
    for code in np.unique(ties["kind"]).tolist():
        order = places[is_chosen := ties["kind"] == code]
        yield Candidates(
            EXACT_KINDS[code], order.tolist(), rows.take(order), ties["digest"][is_chosen]
        )


def _rows(visits: Sequence[Visit]) -> np.ndarray:
    rows = np.zeros(len(visits), ROW)
    rows["post"] = digests([each.post_id for each in visits])
    # Posts with no author are not all by one.
    rows["author"] = digests([each.author or f"\0{each.post_id}" for each in visits])
    facts = [(x.at, x.time, x.account_age, x.followers, x.newcomer) for x in visits]
    at, time, age, followers, newcomer = np.array(facts, float).T
    rows["at"], rows["time"], rows["account_age"], rows["followers"] = at, time, age, followers
    rows["is_newcomer"], rows["is_signed"] = np.nan_to_num(newcomer, nan=-1), 1
    rows["is_extreme"] = [-1 if each.rating is None else each.extreme for each in visits]
    rows["side"] = [each.sketch[-1] if each.sketch else each.side for each in visits]
    labels = np.frombuffer(b"".join([each.history[:_LABELS_END] for each in visits]), "<f4")
    labels = labels.reshape(len(visits), -1)
    rows["record"] = np.nan_to_num(np.sign(labels[:, _DECEPTIVE] - labels[:, _TRUTHFUL]))
    return rows
