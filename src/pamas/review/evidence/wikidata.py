"""What Wikidata states about the entities that a post names, put into words."""

import re
from collections.abc import Iterator, Mapping, Sequence
from functools import partial
from importlib.metadata import version
from itertools import accumulate, islice
from typing import Any, NamedTuple

from msgspec import Struct, field

from pamas.review.evidence.fetcher import MOST_PAGES, Client, Source
from pamas.review.evidence.records import Document
from pamas.review.evidence.tidying import TEXT_CHARACTERS, plain
from pamas.settings.review import RemoteOptions

ENTITY_ID = re.compile(r"[PQ][1-9][0-9]{0,11}")
_VALUES_PER_PROPERTY = 5
# The others are catalogue numbers, file names, coordinates and the like.
_READABLE = frozenset({"wikibase-item", "time", "quantity", "monolingualtext", "string", None})
# Without these, a former office or an old population would read as today's.
_WHEN = {"P580": "from", "P582": "until", "P585": "in"}
_TIME = re.compile(r"([+-])0*([0-9]+)(-[0-9]{2})(-[0-9]{2})T.*")
_YEAR, _MONTH = 9, 10
_MOST_ENTITIES = 4
_MOST_TRIPLES = 75
_IDS_PER_REQUEST = 50
_NAME_CHARACTERS = 100
_ALWAYS: dict[str, str | int] = {"format": "json", "maxlag": 5}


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


class _Match(Struct):
    text: str = ""


class _Candidate(Struct):
    id: str
    label: str = ""
    match: _Match = field(default_factory=_Match)


class _Candidates(Struct):
    search: list[_Candidate]
    offset: int | None = field(default=None, name="search-continue")


class _Entities(Struct):
    entities: dict[str, Entity]


class Wikidata(Source[Document | None]):
    def __init__(self, client: Client, options: RemoteOptions) -> None:
        super().__init__(client, options, options.wikidata_url, options.wikidata_per_minute)
        self._headers["User-Agent"] = f"pamas/{version('pamas')} ({options.wikidata_contact})"
        # Some names exist only under "mul", which stands for every language.
        self._languages = (options.language.partition("-")[0], "mul")

    async def search(self, names: Sequence[str]) -> list[Document]:
        tidy = dict.fromkeys(filter(None, (plain(name, _NAME_CHARACTERS) for name in names)))
        async with self.in_time():
            found = [
                await self._cache.get(name.casefold(), partial(self._ask, name))
                for name in islice(tidy, _MOST_ENTITIES)
            ]
        return list({each.id: each for each in found if each}.values())

    async def _ask(self, name: str) -> Document | None:
        if not (key := await self._identify(name)):
            return None
        entity = (await self._entities([key], "labels|descriptions|claims")).get(key)
        if entity is None or entity.missing is not None:
            return None
        subject = self._said(entity.labels) or name
        triples = list(islice(triples_of(entity), _MOST_TRIPLES))
        ids = {each for triple in triples for each in (triple.property, triple.item) if each}
        labels = await self._labels(sorted(ids))
        description = self._said(entity.descriptions)
        lines = [f"{subject}; description; {description}."] if description else []
        lines += filter(None, (triple.sentence(subject, labels) for triple in triples))
        fitting = sum(end <= TEXT_CHARACTERS for end in accumulate(len(s) + 1 for s in lines))
        if not (text := "\n".join(lines[:fitting])):
            return None
        url = f"https://www.wikidata.org/wiki/{key}"
        return Document(f"wikidata:{key}", text, subject, url, "Wikidata", source="wikidata")

    async def _identify(self, name: str) -> str | None:
        """The search is by prefix, so only an entity with that whole name or alias is taken."""
        query = _ALWAYS | {"action": "wbsearchentities", "search": name}
        query["language"] = self._languages[0]
        for _ in range(MOST_PAGES):
            page = await self.fetch(_Candidates, query)
            for each in page.search:
                is_named = name.casefold() in (each.label.casefold(), each.match.text.casefold())
                if is_named and ENTITY_ID.fullmatch(each.id):
                    return each.id
            if page.offset is None:
                break
            query["continue"] = page.offset
        return None

    async def _labels(self, ids: list[str]) -> dict[str, str]:
        entities: dict[str, Entity] = {}
        for start in range(0, len(ids), _IDS_PER_REQUEST):
            entities |= await self._entities(ids[start : start + _IDS_PER_REQUEST], "labels")
        return {key: said for key, each in entities.items() if (said := self._said(each.labels))}

    async def _entities(self, ids: list[str], props: str) -> dict[str, Entity]:
        query = _ALWAYS | {"action": "wbgetentities", "ids": "|".join(ids), "props": props}
        query["languages"] = "|".join(self._languages)
        return (await self.fetch(_Entities, query)).entities

    def _said(self, terms: dict[str, Term] | list[Any]) -> str | None:
        known = terms if isinstance(terms, dict) else {}
        return next((plain(known[code].value) for code in self._languages if code in known), None)
