"""Web search through the operator's SearXNG."""

import re
from typing import Any

from msgspec import Struct

from pamas.review.evidence.options import RemoteOptions
from pamas.review.evidence.records import Document, OutageError
from pamas.review.evidence.remote.fetcher import MOST_PAGES, Cache, Client, Fetcher
from pamas.review.evidence.tidying import web_page

# SearXNG obeys a word that begins with one of these, and a post must not choose its engines.
_COMMAND = re.compile(r"(?<!\S)[!:<]+")


class _Result(Struct, rename="camel"):
    url: str | None = None
    title: str | None = None
    content: str | None = None
    published_date: Any = None


class _Page(Struct):
    results: list[_Result]
    unresponsive_engines: list[Any] | None = None


class Searxng:
    def __init__(self, client: Client, options: RemoteOptions) -> None:
        base = (options.searxng_url or "").rstrip("/")
        url = base if re.search("[^/]/search$", base) else f"{base}/search"
        self._options = options
        self._fetcher = Fetcher(client, options, url, options.searxng_per_minute)
        self._cache = Cache[list[Document]](options.cache_entries, options.cache_hours)

    async def search(self, query: str) -> list[Document]:
        if not (words := " ".join(_COMMAND.sub("", query).split())):
            return []
        async with self._fetcher.in_time():
            return await self._cache.get(words, lambda: self._ask(words))

    async def _ask(self, words: str) -> list[Document]:
        query = {"q": words, "format": "json", "language": self._options.language}
        found: dict[str, Document] = {}
        for number in range(1, MOST_PAGES + 1):
            page = await self._fetcher.fetch(_Page, query | {"pageno": number})
            before = len(found)
            for hit in page.results:
                if each := web_page("searxng", hit.url, hit.title, hit.content, hit.published_date):
                    found.setdefault(each.id, each)
            if not found and page.unresponsive_engines:
                raise OutageError("its engines did not respond")
            if len(found) == before or len(found) >= self._options.remote_results:
                break
        return list(found.values())[: self._options.remote_results]
