"""The sources of evidence that are other machines. docs/evidence-sources.md describes each."""

import asyncio
import re
from base64 import b64encode
from collections.abc import Awaitable, Sequence
from functools import partial
from hashlib import sha256
from typing import Annotated, Any

from msgspec import Meta, Struct

from pamas.http import new_client
from pamas.review.evidence.fetcher import MOST_PAGES, Source
from pamas.review.evidence.records import Document, OutageError, Sight
from pamas.review.evidence.tidying import Claim, plain, web_page
from pamas.review.evidence.wikidata import Wikidata
from pamas.settings.review import RemoteOptions

_QUERY_CHARACTERS = 400
# SearXNG obeys a word that begins with one of these, and a post must not choose its engines.
_COMMAND = re.compile(r"(?<!\S)[!:<]+")
# In base 64 this fits a request, which holds 10 MB.
_LARGEST_IMAGE = 7_000_000


class Remotes:
    def __init__(self, options: RemoteOptions, trust_environment: bool) -> None:
        self._client = client = new_client(trust_environment)
        self._searxng = self._fact_check = self._vision = None
        if options.searxng_url:
            base = options.searxng_url.rstrip("/")
            url = base if re.search("[^/]/search$", base) else f"{base}/search"
            self._searxng = Searxng(client, options, url, options.searxng_per_minute)
        if key := options.fact_check_key:
            url, rate = options.fact_check_url, options.fact_check_per_minute
            self._fact_check = FactCheck(client, options, url, rate, key)
        if key := options.vision_key:
            url, rate = options.vision_url, options.vision_per_minute
            self._vision = Vision(client, options, url, rate, key)
        self._wikidata = Wikidata(client, options) if options.wikidata_contact else None

    async def aclose(self) -> None:
        await self._client.aclose()

    async def search(
        self, query: str, entities: Sequence[str]
    ) -> tuple[list[Document], dict[str, str]]:
        """What the sources found, and why each that failed did so."""
        query = plain(query, _QUERY_CHARACTERS) or ""
        asked: dict[str, Awaitable[Sequence[Document]]] = {}
        if self._searxng and query:
            asked["searxng"] = self._searxng.search(query)
        if self._fact_check and query:
            asked["fact_check"] = self._fact_check.search(query)
        if self._wikidata:
            asked["wikidata"] = self._wikidata.search(entities)
        answers = await asyncio.gather(*asked.values(), return_exceptions=True)
        documents: list[Document] = []
        outages = {}
        for source, answer in zip(asked, answers, strict=True):
            if isinstance(answer, OutageError):
                outages[source] = str(answer)
            elif isinstance(answer, BaseException):
                raise answer
            else:
                documents += answer
        return documents, outages

    async def fact_checks(self, text: str) -> tuple[list[Document], dict[str, str]]:
        """As `search`, from Fact Check Tools alone, and only those that have a rating."""
        if not (self._fact_check and (query := plain(text, _QUERY_CHARACTERS))):
            return [], {}
        try:
            return [x for x in await self._fact_check.search(query) if x.rating is not None], {}
        except OutageError as outage:
            return [], {"fact_check": str(outage)}

    async def look_at(self, images: Sequence[bytes]) -> Sight | None:
        """None if Cloud Vision is not configured. Raises `OutageError`."""
        return await self._vision.look_at(images) if self._vision else None


class _Result(Struct, rename="camel"):
    url: str | None = None
    title: str | None = None
    content: str | None = None
    published_date: Any = None


class _Results(Struct):
    results: list[_Result]
    unresponsive_engines: list[Any] | None = None


class Searxng(Source[list[Document]]):
    """Web search through the operator's SearXNG."""

    async def search(self, query: str) -> list[Document]:
        if not (words := " ".join(_COMMAND.sub("", query).split())):
            return []
        async with self.in_time():
            return await self._cache.get(words, lambda: self._ask(words))

    async def _ask(self, words: str) -> list[Document]:
        query = {"q": words, "format": "json", "language": self._options.language}
        found: dict[str, Document] = {}
        for number in range(1, MOST_PAGES + 1):
            page = await self.fetch(_Results, query | {"pageno": number})
            before = len(found)
            for hit in page.results:
                if each := web_page("searxng", hit.url, hit.title, hit.content, hit.published_date):
                    found.setdefault(each.id, each)
            if not found and page.unresponsive_engines:
                raise OutageError("its engines did not respond")
            if len(found) == before or len(found) >= self._options.remote_results:
                break
        return list(found.values())[: self._options.remote_results]


class _Claims(Struct, rename="camel"):
    claims: list[Claim] | None = None
    next_page_token: str | None = None


class FactCheck(Source[list[Document]]):
    """Published fact-checks, from Google Fact Check Tools."""

    async def search(self, words: str) -> list[Document]:
        async with self.in_time():
            return await self._cache.get(words, lambda: self._ask(words))

    async def _ask(self, words: str) -> list[Document]:
        wanted = self._options.remote_results
        query = {"query": words, "languageCode": self._options.language, "pageSize": str(wanted)}
        found: dict[str, Document] = {}
        for _ in range(MOST_PAGES):
            page = await self.fetch(_Claims, query)
            for claim in page.claims or ():
                found |= {each.id: each for each in claim.documents("fact_check") if each.url}
            if not page.next_page_token or len(found) >= wanted:
                break
            query["pageToken"] = page.next_page_token
        return list(found.values())[:wanted]


class _Page(Struct, rename="camel"):
    url: str | None = None
    page_title: str | None = None


class _Name(Struct):
    label: str | None = None
    description: str | None = None


class _Detection(Struct, rename="camel"):
    pages_with_matching_images: tuple[_Page, ...] = ()
    best_guess_labels: tuple[_Name, ...] = ()
    web_entities: tuple[_Name, ...] = ()


class _Response(Struct, rename="camel"):
    web_detection: _Detection | None = None
    error: Any = None


class _Reply(Struct):
    responses: Annotated[list[_Response], Meta(min_length=1)]


class Vision(Source[Sight]):
    """Reverse image search, by Cloud Vision's web detection."""

    async def look_at(self, images: Sequence[bytes]) -> Sight:
        """One request for each image, which many posts may share in the cache."""
        async with self.in_time():
            sights = [
                await self._cache.get(sha256(image).hexdigest(), partial(self._ask, image))
                for image in images
            ]
        labels = dict.fromkeys(label for sight in sights for label in sight.labels)
        pages = {page.id: page for sight in sights for page in sight.pages}
        return Sight(tuple(labels), tuple(pages.values()))

    async def _ask(self, image: bytes) -> Sight:
        if len(image) > _LARGEST_IMAGE:
            raise OutageError("image too large")
        wanted = self._options.remote_results
        request = {
            "image": {"content": b64encode(image).decode()},
            "features": [{"type": "WEB_DETECTION", "maxResults": wanted}],
        }
        response = (await self.fetch(_Reply, body={"requests": [request]})).responses[0]
        seen = response.web_detection or _Detection()
        names = seen.best_guess_labels + seen.web_entities
        labels = filter(None, (plain(name.label or name.description) for name in names))
        matches = seen.pages_with_matching_images
        pages = filter(None, (web_page("vision", each.url, each.page_title) for each in matches))
        sight = Sight(tuple(labels)[:wanted], tuple(pages)[:wanted])
        # What comes with an error is valid, but its absence says nothing.
        if response.error and sight == Sight():
            raise OutageError("failed on an image")
        return sight
