"""Published fact-checks, from Google Fact Check Tools."""

from msgspec import Struct

from pamas.review.evidence.fact_checks import Claim
from pamas.review.evidence.options import RemoteOptions
from pamas.review.evidence.records import Document
from pamas.review.evidence.remote.fetcher import MOST_PAGES, Cache, Client, Fetcher


class _Page(Struct, rename="camel"):
    claims: list[Claim] | None = None
    next_page_token: str | None = None


class FactCheck:
    def __init__(self, client: Client, options: RemoteOptions) -> None:
        url, key = options.fact_check_url, options.fact_check_key
        self._options = options
        self._fetcher = Fetcher(client, options, url, options.fact_check_per_minute, key)
        self._cache = Cache[list[Document]](options.cache_entries, options.cache_hours)

    async def search(self, words: str) -> list[Document]:
        async with self._fetcher.in_time():
            return await self._cache.get(words, lambda: self._ask(words))

    async def _ask(self, words: str) -> list[Document]:
        wanted = self._options.remote_results
        query = {"query": words, "languageCode": self._options.language, "pageSize": str(wanted)}
        found: dict[str, Document] = {}
        for _ in range(MOST_PAGES):
            page = await self._fetcher.fetch(_Page, query)
            for claim in page.claims or ():
                found |= {each.id: each for each in claim.documents("fact_check") if each.url}
            if not page.next_page_token or len(found) >= wanted:
                break
            query["pageToken"] = page.next_page_token
        return list(found.values())[:wanted]
