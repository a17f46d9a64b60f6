"""Gets a post's images, from the operator's folder or the hosts that the operator allows."""

import asyncio
import os
import re
import stat
import warnings
from collections import Counter
from collections.abc import Iterator
from contextlib import contextmanager
from importlib import import_module
from io import BytesIO
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

import httpx

from pamas.errors import PamasError, needing_extra
from pamas.http import capped_body, new_client
from pamas.records import Post
from pamas.settings.sections import ImageOptions

if TYPE_CHECKING:
    from PIL.ImageFile import ImageFile

_FORMATS = ("PNG", "JPEG", "WEBP", "GIF")
_URL = re.compile(r"[a-zA-Z][a-zA-Z0-9+.-]*://|//|data:")


class Image(NamedTuple):
    data: bytes
    media_type: str


class SkipError(Exception):
    """The message is the cause under which the image is counted."""


class Images:
    def __init__(self, options: ImageOptions) -> None:
        if options.is_configured:
            with needing_extra("images"):
                import_module("PIL")
        if options.folder and not options.folder.is_dir():
            raise PamasError(f"images.folder is {options.folder}, which is not a folder")
        # Pillow warns of each image far above `most_pixels`, which is refused here anyway.
        warnings.filterwarnings("ignore", "Image size .* exceeds limit", module="PIL")
        self.options = options
        self.skipped: Counter[str] = Counter()
        self._folder = options.folder.resolve() if options.folder else None
        self._client = new_client(trust_environment=False) if options.hosts else None

    async def aclose(self) -> None:
        if self._client:
            await self._client.aclose()

    async def load(self, post: Post) -> list[Image]:
        """Those of its first `per_post` images that can be had, in the post's order."""
        if not self.options.is_configured:
            return []
        references = list(dict.fromkeys(post.images or ()))
        if beyond := references[self.options.per_post :]:
            self.skipped["too_many"] += len(beyond)
        images = await asyncio.gather(*map(self.read, references[: self.options.per_post]))
        return [image for image in images if image]

    async def read(self, reference: str) -> Image | None:
        """`reference` is a url or a file's name. None means that it is counted in `skipped`."""
        try:
            data = await self.bytes_of(reference)
            return await asyncio.to_thread(_checked, data, self.options.most_pixels)
        except SkipError as cause:
            self.skipped[str(cause)] += 1
            return None

    async def bytes_of(self, reference: str) -> bytes:
        """They are yet to be checked, by `opened`. Raises `SkipError`."""
        if _URL.match(reference := reference.strip()):
            return await self._fetch(reference)
        return await asyncio.to_thread(self._open, reference)

    def _open(self, name: str) -> bytes:
        if not self._folder or Path(name).is_absolute() or ".." in Path(name).parts:
            raise SkipError("not_allowed")
        try:
            path = Path(os.path.realpath(self._folder / name))
            if not (path.is_relative_to(self._folder) and stat.S_ISREG(path.stat().st_mode)):
                raise SkipError("not_allowed")
            # The flags matter if the file has been swapped for a link or a pipe since.
            descriptor = os.open(path, os.O_RDONLY | os.O_NOFOLLOW | os.O_NONBLOCK)
            with os.fdopen(descriptor, "rb") as file:
                data = file.read(self.options.most_bytes + 1) or b""
        except (OSError, ValueError):
            raise SkipError("missing") from None
        if len(data) > self.options.most_bytes:
            raise SkipError("too_large")
        return data

    async def _fetch(self, reference: str) -> bytes:
        try:
            async with asyncio.timeout(self.options.timeout_seconds):
                return await self._follow(httpx.URL(reference))
        except TimeoutError:
            raise SkipError("timeout") from None
        except (httpx.InvalidURL, ValueError):
            raise SkipError("not_allowed") from None
        except httpx.HTTPError:
            raise SkipError("unavailable") from None

    async def _follow(self, url: httpx.URL) -> bytes:
        for _ in range(self.options.redirects + 1):
            # The address is judged as the client that will connect to it has parsed it.
            is_allowed = self.options.allows(url.scheme, url.raw_host.decode(), url.port)
            if not (self._client and is_allowed) or url.userinfo:
                raise SkipError("not_allowed")
            async with self._client.stream("GET", url) as response:
                if response.next_request:
                    url = response.next_request.url
                    continue
                if response.status_code != 200:
                    is_gone = response.status_code in (404, 410)
                    raise SkipError("missing" if is_gone else "unavailable")
                if (data := await capped_body(response, self.options.most_bytes)) is None:
                    raise SkipError("too_large")
                return data
        raise SkipError("redirects")


def _checked(data: bytes, most_pixels: int) -> Image:
    with opened(data, most_pixels) as picture:
        picture.load()
        # Many cameras write JPEG with further frames after the first.
        kind = "JPEG" if picture.format == "MPO" else str(picture.format)
    return Image(data, f"image/{kind.lower()}")


@contextmanager
def opened(data: bytes, most_pixels: int) -> Iterator["ImageFile"]:
    """Not yet decoded. A failure inside the block is a `SkipError` too."""
    from PIL import Image as Pillow

    try:
        with Pillow.open(BytesIO(data), formats=_FORMATS) as picture:
            # Only the header has been read so far.
            if picture.width * picture.height > most_pixels:
                raise Pillow.DecompressionBombError
            yield picture
    except Pillow.DecompressionBombError:
        raise SkipError("too_many_pixels") from None
    except Exception:  # Pillow's decoders raise many kinds for a damaged file.
        raise SkipError("not_an_image") from None
