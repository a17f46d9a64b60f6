"""Finds the nearest documents by meaning, among all of them, at one byte a dimension."""

from collections.abc import Iterable

import numpy as np
from numpy.typing import NDArray

from pamas.review.evidence.encoders import Vector
from pamas.review.evidence.records import Document, Horizon
from pamas.state.compiled import compiled

# No component of a unit vector of hundreds comes near a half.
_SCALE = 254


class Vectors:
    def __init__(self, entries: Iterable[tuple[Document, Vector]]) -> None:
        self._ids, dates, is_fact_check, rows = [], [], [], bytearray()
        for document, vector in entries:
            self._ids.append(document.id)
            dates.append(document.published_at)
            is_fact_check.append(document.rating is not None)
            rows += _in_bytes(vector).tobytes()
        self._dates = np.array(dates, float)
        self._is_fact_check = np.array(is_fact_check, bool)
        self._rows = np.frombuffer(rows, np.int8)

    def nearest(
        self, vector: Vector, most: int, horizon: Horizon | None, fact_checks: bool
    ) -> list[str]:
        allowed = self._is_fact_check | (not fact_checks)
        if horizon:
            lead = self._dates - (np.nan if horizon.posted_at is None else horizon.posted_at)
            allowed &= np.where(np.isnan(lead), horizon.admits_undated, lead <= 0)
        places = np.flatnonzero(allowed)
        if len(places) > most:
            products = _products(self._rows.reshape(-1, len(vector)), places, _in_bytes(vector))
            places = places[np.argpartition(products, -most)[-most:]]
        return [self._ids[place] for place in places.tolist()]


def _in_bytes(vector: Vector) -> NDArray[np.int8]:
    return np.rint(vector * _SCALE).clip(-127, 127).astype(np.int8)


@compiled
def _products(
    rows: NDArray[np.int8], places: NDArray[np.intp], vector: NDArray[np.int8]
) -> NDArray[np.int32]:
    products = np.empty(len(places), np.int32)
    for number in range(len(places)):
        row, total = rows[places[number]], np.int32(0)
        for dimension in range(len(vector)):
            total += np.int32(row[dimension]) * np.int32(vector[dimension])
        products[number] = total
    return products
