"""PDQ hashes of the images that the operator allows."""

import asyncio
import time
from collections import Counter
from collections.abc import Sequence
from importlib import import_module
from typing import NamedTuple

import numpy as np
from cachetools import LRUCache

from pamas.engine.campaigns.images import LONGEST_REFERENCE, first_references, is_degenerate
from pamas.errors import needing_extra
from pamas.images.fetching import Images, SkipError, opened
from pamas.settings.sections import ImageOptions

HASHED = "hashed"

_SIDE = 512
_LEAST_QUALITY = 50
# These bound the memory: so many files, and so many decoded pictures.
_READ_AT_ONCE, _DECODED_AT_ONCE = 32, 2
_REMEMBERED = 10_000
# What is at an address may change, and a host that has failed may be back.
_HASH_SECONDS, _FAILURE_SECONDS = 600, 30


class _Result(NamedTuple):
    outcome: str
    image_hash: str | None
    good_until: float


class Hashing:
    def __init__(self, options: ImageOptions) -> None:
        with needing_extra("images"):
            import_module("pdqhash")
        # Each image of each post: `HASHED`, or the cause for which it was skipped.
        self.counts: Counter[str] = Counter()
        self._options = options
        self._images = Images(options)
        self._reading = asyncio.Semaphore(_READ_AT_ONCE)
        self._decoding = asyncio.Semaphore(_DECODED_AT_ONCE)
        self._recent: LRUCache[str, asyncio.Task[_Result]] = LRUCache(_REMEMBERED)

    async def aclose(self) -> None:
        tasks = list(self._recent.values())
        for task in tasks:
            task.cancel()
        await asyncio.gather(*tasks, return_exceptions=True)
        await self._images.aclose()

    async def hashes_of(self, references: Sequence[str]) -> tuple[str, ...]:
        """Of those of one post's images that can be had, in the post's order."""
        chosen = first_references(references, self._options.per_post)
        left_out = set(references) - set(chosen)
        self.counts.update(
            "not_allowed" if len(each) > LONGEST_REFERENCE else "too_many" for each in left_out
        )
        results = await asyncio.gather(*map(self._remembered, chosen))
        self.counts.update(each.outcome for each in results)
        return tuple(each.image_hash for each in results if each.image_hash)

    def _remembered(self, reference: str) -> asyncio.Future[_Result]:
        """Posts that come together share one fetch."""
        task = self._recent.get(reference)
        if task is None or (task.done() and task.result().good_until < time.monotonic()):
            task = self._recent[reference] = asyncio.create_task(self._hash(reference))
        return asyncio.shield(task)

    async def _hash(self, reference: str) -> _Result:
        try:
            async with self._reading:
                data = await self._images.bytes_of(reference)
                async with self._decoding:
                    found = await asyncio.to_thread(pdq_hash, data, self._options.most_pixels)
        except SkipError as cause:
            return _Result(str(cause), None, time.monotonic() + _FAILURE_SECONDS)
        return _Result(HASHED if found else "too_plain", found, time.monotonic() + _HASH_SECONDS)


def pdq_hash(data: bytes, most_pixels: int) -> str | None:
    """In hexadecimal, as PDQ's own tools print it. None if the image is too plain to compare."""
    import pdqhash

    bits, quality = pdqhash.compute(_as_shown(data, most_pixels))
    found = np.packbits(bits).tobytes().hex()
    return None if quality < _LEAST_QUALITY or is_degenerate(found) else found


def _as_shown(data: bytes, most_pixels: int) -> np.ndarray:
    """The first frame, small, upright and on a white page."""
    from PIL import Image as Pillow
    from PIL import ImageOps

    with opened(data, most_pixels) as file:
        file.draft("RGB", (_SIDE, _SIDE))
        ImageOps.exif_transpose(file, in_place=True)
        # Conversion would clip 16-bit greys, not scale them.
        picture = file.point(lambda grey: grey / 257) if file.mode.startswith("I") else file
        picture = picture.convert("RGBA" if picture.has_transparency_data else "RGB")
        picture.thumbnail((_SIDE, _SIDE))
        page = Pillow.new("RGB", picture.size, "white")
        page.paste(picture, mask=picture if picture.mode == "RGBA" else None)
    return np.array(page)
