"""Gives posts the hashes of their images, before they reach the engine."""

import asyncio
from collections import Counter
from collections.abc import Iterable
from typing import TYPE_CHECKING, Self, TypeVar, cast

from msgspec.structs import replace

from pamas.records import Edit, Event, Post
from pamas.settings import Settings

if TYPE_CHECKING:
    from pamas.images.hashing import Hashing

E = TypeVar("E", bound=Event)

_POSTS_AT_ONCE = 1000


class ImageHasher:
    """Opens and fetches only what `settings.images` allows, which by default is nothing.

    `counts` says how many images were `hashed`, and how many were skipped for each cause.

    >>> with ImageHasher(Settings()) as hasher:
    ...     hasher.add_hashes([Post("p1", images=("a.jpg",))])[0].image_hashes is None
    True
    """

    def __init__(self, settings: Settings) -> None:
        self.counts: Counter[str] = Counter()
        self._hashing: Hashing | None = None
        # With a factory, it leaves the thread's own loop alone.
        self._runner = asyncio.Runner(loop_factory=asyncio.new_event_loop)
        if settings.hashes_images:
            from pamas.images import hashing

            self._hashing = hashing.Hashing(settings.images)
            self.counts = self._hashing.counts

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        hashing, self._hashing = self._hashing, None
        if hashing:
            self._runner.run(hashing.aclose())
        self._runner.close()

    def add_hashes(self, events: Iterable[E]) -> list[E]:
        """The same events in order. A post that has hashes of its own keeps them."""
        result = list(events)
        if self._hashing:
            for start in range(0, len(result), _POSTS_AT_ONCE):
                some = slice(start, start + _POSTS_AT_ONCE)
                result[some] = self._runner.run(_all_hashed(result[some], self._hashing))
        return result


async def _all_hashed(events: list[E], hashing: "Hashing") -> list[E]:
    async def fill(place: int, post: Post) -> None:
        if hashes := await hashing.hashes_of(post.images or ()):
            event, post = events[place], replace(post, image_hashes=hashes)
            events[place] = cast(E, replace(event, post=post) if isinstance(event, Edit) else post)

    # An edit of an unknown post stands in for it.
    posts = enumerate(each.post if isinstance(each, Edit) else each for each in events)
    await asyncio.gather(
        *(fill(n, x) for n, x in posts if isinstance(x, Post) and x.images and not x.image_hashes)
    )
    return events
