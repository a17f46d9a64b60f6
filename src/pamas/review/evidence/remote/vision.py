"""Reverse image search, by Cloud Vision's web detection."""

from base64 import b64encode
from collections.abc import Sequence
from functools import partial
from hashlib import sha256
from typing import Annotated, Any

from msgspec import Meta, Struct

from pamas.review.evidence.options import RemoteOptions
from pamas.review.evidence.records import OutageError, Sight
from pamas.review.evidence.remote.fetcher import Cache, Client, Fetcher
from pamas.review.evidence.tidying import plain, web_page

# In base 64 this fits a request, which holds 10 MB.
_MOST_BYTES = 7_000_000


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


class Vision:
    def __init__(self, client: Client, options: RemoteOptions) -> None:
        url, key = options.vision_url, options.vision_key
        self._wanted = options.remote_results
        self._fetcher = Fetcher(client, options, url, options.vision_per_minute, key)
        self._cache = Cache[Sight](options.cache_entries, options.cache_hours)

    async def look_at(self, images: Sequence[bytes]) -> Sight:
        """One request for each image, which many posts may share in the cache."""
        async with self._fetcher.in_time():
            sights = [
                await self._cache.get(sha256(image).hexdigest(), partial(self._ask, image))
                for image in images
            ]
        labels = dict.fromkeys(label for sight in sights for label in sight.labels)
        pages = {page.id: page for sight in sights for page in sight.pages}
        return Sight(tuple(labels), tuple(pages.values()))

    async def _ask(self, image: bytes) -> Sight:
        if len(image) > _MOST_BYTES:
            raise OutageError("image too large")
        request = {
            "image": {"content": b64encode(image).decode()},
            "features": [{"type": "WEB_DETECTION", "maxResults": self._wanted}],
        }
        response = (await self._fetcher.fetch(_Reply, body={"requests": [request]})).responses[0]
        seen = response.web_detection or _Detection()
        names = seen.best_guess_labels + seen.web_entities
        labels = filter(None, (plain(name.label or name.description) for name in names))
        matches = seen.pages_with_matching_images
        pages = filter(None, (web_page("vision", each.url, each.page_title) for each in matches))
        sight = Sight(tuple(labels)[: self._wanted], tuple(pages)[: self._wanted])
        # What comes with an error is valid, but its absence says nothing.
        if response.error and sight == Sight():
            raise OutageError("failed on an image")
        return sight
