"""Brings a case its image summary and its documents, and shows each step in the transcript."""

from collections.abc import Sequence

from pamas.images.fetching import Image
from pamas.review.evidence.records import Document, Library, OutageError, Sight
from pamas.review.methods.chat import Failure
from pamas.review.methods.panel.case import IMAGE_SEARCH, VISION_MODEL, Case
from pamas.review.methods.panel.exhibits import Exhibit
from pamas.review.methods.panel.shapes import LONGEST_NAME
from pamas.review.methods.panel.views import exhibit_line, outages_view
from pamas.review.methods.quoting import quote
from pamas.review.methods.replies import LONGEST_STATEMENT, REMARK, tidy
from pamas.review.methods.session import Agent, ChatSession

_MOST_DESCRIBED = 3
_DESCRIBE = "Say what this image shows: who, what and where, and any writing in it."


class Gathering:
    def __init__(self, case: Case, library: Library, session: ChatSession) -> None:
        self._case = case
        self._library = library
        self._session = session

    async def look(self, images: Sequence[Image], vision: Agent | None) -> Sequence[Document]:
        """Sum up the images, and give the pages that they have appeared on."""
        if not images:
            return ()
        sight = await self._search_images(images)
        parts = await self._describe(images, vision) if vision else []
        if sight.labels:
            parts.append(f"An image search suggests: {', '.join(sight.labels)}.")
        if parts:
            share = LONGEST_STATEMENT // len(parts) - 2
            cut = (part if len(part) <= share else part[:share] + "…" for part in parts)
            self._case.image_summary = tidy(" ".join(cut))
        return sight.pages

    async def search(
        self, query: str, entities: Sequence[str] = (), pages: Sequence[Document] = ()
    ) -> list[Exhibit]:
        hits, outages = await self._library.search(query, self._case.post, entities, pages)
        self._case.outages |= outages
        exhibits = self._case.exhibits.add(hits, query)
        asked = [f"Search for {quote(query, LONGEST_STATEMENT)}"]
        asked += [f"Look up {quote(name, LONGEST_NAME)}" for name in entities]
        found = [f"{exhibit_line(each)} {_address(each.document)}" for each in exhibits]
        found += [outages_view(outages)] * bool(outages)
        self._session.record("retrieval", "\n".join(asked), "\n".join(found) or "Nothing.", None)
        return exhibits

    async def _search_images(self, images: Sequence[Image]) -> Sight:
        asked = f"Search for the post's images ({len(images)})"
        try:
            sight = await self._library.look_at([image.data for image in images])
        except OutageError as outage:
            self._case.outages[IMAGE_SEARCH] = str(outage)
            self._session.record("image_search", asked, None, Failure.EVIDENCE_OUTAGE)
            return Sight()
        if sight is None:
            return Sight()
        labels = f"Labels: {quote(', '.join(sight.labels), LONGEST_STATEMENT)}"
        found = "\n".join([labels, *map(_address, sight.pages)])
        self._session.record("image_search", asked, found, None)
        return sight

    async def _describe(self, images: Sequence[Image], vision: Agent) -> list[str]:
        """One image a request. The post is not shown, so that it cannot say what is to be seen."""
        descriptions = []
        for image in images[:_MOST_DESCRIBED]:
            if seen := await self._session.ask(vision, REMARK, lambda _: _DESCRIBE, image=image):
                descriptions.append(seen)
            else:
                self._case.outages[VISION_MODEL] = self._session.last_failure.value
        return descriptions


def _address(document: Document) -> str:
    return f"at {quote(document.url or document.id, LONGEST_STATEMENT)}"
