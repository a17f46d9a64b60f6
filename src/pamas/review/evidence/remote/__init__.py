"""The sources of evidence that are other machines. docs/evidence-sources.md describes each."""

import asyncio
from collections.abc import Awaitable, Sequence

from pamas.http import new_client
from pamas.review.evidence.options import RemoteOptions
from pamas.review.evidence.records import Document, OutageError, Sight
from pamas.review.evidence.remote.fact_check import FactCheck
from pamas.review.evidence.remote.searxng import Searxng
from pamas.review.evidence.remote.vision import Vision
from pamas.review.evidence.remote.wikidata import Wikidata
from pamas.review.evidence.tidying import plain

_QUERY_CHARACTERS = 400


class Remotes:
    def __init__(self, options: RemoteOptions, trust_environment: bool) -> None:
        self._client = client = new_client(trust_environment)
        self._searxng = Searxng(client, options) if options.searxng_url else None
        self._fact_check = FactCheck(client, options) if options.fact_check_key else None
        self._wikidata = Wikidata(client, options) if options.wikidata_contact else None
        self._vision = Vision(client, options) if options.vision_key else None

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
        """As `search`, from Fact Check Tools alone."""
        if not (self._fact_check and (query := plain(text, _QUERY_CHARACTERS))):
            return [], {}
        try:
            return list(await self._fact_check.search(query)), {}
        except OutageError as outage:
            return [], {"fact_check": str(outage)}

    async def look_at(self, images: Sequence[bytes]) -> Sight | None:
        """None if Cloud Vision is not configured. Raises `OutageError`."""
        return await self._vision.look_at(images) if self._vision else None
