"""Puts a Wikidata entity's statements into words."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from msgspec import Struct

from pamas.review.evidence.tidying import plain

ENTITY_ID = re.compile(r"[PQ][1-9][0-9]{0,11}")
_VALUES_PER_PROPERTY = 5
# The others are catalogue numbers, file names, coordinates and the like.
_READABLE = frozenset({"wikibase-item", "time", "quantity", "monolingualtext", "string", None})
# Without these, a former office or an old population would read as today's.
_WHEN = {"P580": "from", "P582": "until", "P585": "in"}
_TIME = re.compile(r"([+-])0*([0-9]+)(-[0-9]{2})(-[0-9]{2})T.*")
_YEAR, _MONTH = 9, 10


class Term(Struct):
    value: str


class _Fields(Struct):
    id: str | None = None
    time: str = ""
    precision: float | None = None
    amount: str = ""
    unit: str = ""
    text: str = ""


class _Value(Struct):
    value: str | _Fields


class _Snak(Struct):
    datatype: str | None = None
    datavalue: _Value | None = None


class _Statement(Struct):
    mainsnak: _Snak
    rank: str = "normal"
    qualifiers: dict[str, list[_Snak]] | list[Any] = []


class Entity(Struct):
    # Wikibase may write an empty map as an empty list.
    labels: dict[str, Term] | list[Any] = []
    descriptions: dict[str, Term] | list[Any] = []
    claims: dict[str, list[_Statement]] | list[Any] = []
    missing: Any = None


class Triple(NamedTuple):
    property: str
    # The value is `words`, followed by the label of `item` if it has one.
    words: str
    item: str | None
    when: str

    def sentence(self, subject: str, labels: Mapping[str, str]) -> str | None:
        """None if a label is missing, since an id tells a reader nothing."""
        if self.property not in labels or (self.item and self.item not in labels):
            return None
        value = " ".join(filter(None, (self.words, labels.get(self.item or ""), self.when)))
        return f"{subject}; {labels[self.property]}; {value}."


def triples_of(entity: Entity) -> Iterator[Triple]:
    for name, statements in entity.claims.items() if isinstance(entity.claims, dict) else ():
        current = [each for each in statements if each.rank != "deprecated"]
        current.sort(key=lambda each: each.rank != "preferred")
        for statement in current[:_VALUES_PER_PROPERTY]:
            words, item = _value(statement.mainsnak)
            if ENTITY_ID.fullmatch(name) and (words or item):
                yield Triple(name, words, item, _when(statement))


def _value(snak: _Snak) -> tuple[str, str | None]:
    if not snak.datavalue or snak.datatype not in _READABLE:
        return "", None
    value = snak.datavalue.value
    if isinstance(value, str):
        return plain(value) or "", None
    words = _date(value) or value.amount.removeprefix("+") or value.text
    item = value.id or value.unit.rpartition("/")[2]
    return plain(words) or "", item if ENTITY_ID.fullmatch(item) else None


def _when(statement: _Statement) -> str:
    qualifiers = statement.qualifiers if isinstance(statement.qualifiers, dict) else {}
    dates = {word: _value(qualifiers[p][0])[0] for p, word in _WHEN.items() if qualifiers.get(p)}
    said = " ".join(f"{word} {date}" for word, date in dates.items() if date)
    return f"({said})" if said else ""


def _date(value: _Fields) -> str:
    """No more exact than it is known.

    >>> _date(_Fields(time="+1952-00-00T00:00:00Z")), _date(_Fields(time="-0044-03-15T00:00:00Z"))
    ('1952', '44-03-15 BC')
    """
    if not (parts := _TIME.fullmatch(value.time)):
        return ""
    sign, year, month, day = parts.groups()
    precision = _MONTH + 1 if value.precision is None else value.precision
    date = year + month * (precision > _YEAR) + day * (precision > _MONTH)
    return "about " * (precision < _YEAR) + date.replace("-00", "") + " BC" * (sign == "-")
