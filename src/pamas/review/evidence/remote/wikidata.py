"""What Wikidata states about the entities that a post names."""

from collections.abc import Sequence
from functools import partial
from importlib.metadata import version
from itertools import accumulate, islice
from typing import Any

from msgspec import Struct, field

from pamas.review.evidence.records import Document
from pamas.review.evidence.remote.cache import Cache
from pamas.review.evidence.remote.fetcher import MOST_PAGES, Client, Fetcher
from pamas.review.evidence.remote.triples import ENTITY_ID, Entity, Term, triples_of
from pamas.review.evidence.remote_options import RemoteOptions
from pamas.review.evidence.tidying import TEXT_CHARACTERS, plain

_MOST_ENTITIES = 4
_MOST_TRIPLES = 75
_IDS_PER_REQUEST = 50
_NAME_CHARACTERS = 100
_ALWAYS: dict[str, str | int] = {"format": "json", "maxlag": 5}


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


class Wikidata:
    def __init__(self, client: Client, options: RemoteOptions) -> None:
        agent = f"pamas/{version('pamas')} ({options.wikidata_contact})"
        url, rate = options.wikidata_url, options.wikidata_per_minute
        self._fetcher = Fetcher(client, options, url, rate, agent=agent)
        self._cache = Cache[Document | None](options.cache_entries, options.cache_hours)
        # Some names exist only under "mul", which stands for every language.
        self._languages = (options.language.partition("-")[0], "mul")

    async def search(self, names: Sequence[str]) -> list[Document]:
        tidy = dict.fromkeys(filter(None, (plain(name, _NAME_CHARACTERS) for name in names)))
        async with self._fetcher.in_time():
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
            page = await self._fetcher.fetch(_Candidates, query)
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
        return (await self._fetcher.fetch(_Entities, query)).entities

    def _said(self, terms: dict[str, Term] | list[Any]) -> str | None:
        known = terms if isinstance(terms, dict) else {}
        return next((plain(known[code].value) for code in self._languages if code in known), None)
