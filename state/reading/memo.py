"""Keeps the readings of posts that are on their way, so that each is read once."""

from collections.abc import Iterable, Sequence
from itertools import islice

from pamas.state.posts import decode_post
from pamas.state.reading.posts import Reading, read_posts

# Of encoded posts. Past this, the older half goes.
_MOST_BYTES = 3 << 20


class _Memo:
    def __init__(self) -> None:
        self.forget()

    def forget(self) -> None:
        self._readings: dict[bytes, Reading] = {}
        self._size = 0

    def read(self, encoded: Sequence[bytes]) -> list[Reading]:
        """The readings of these encoded posts. They are shared, and must not be changed."""
        known = self._readings
        if missing := {post: None for post in encoded if post not in known}:
            known.update(zip(missing, read_posts(list(map(decode_post, missing))), strict=True))
            self._size += sum(map(len, missing))
        readings = [known[post] for post in encoded]
        if self._size > _MOST_BYTES:
            self.release(list(islice(known, len(known) // 2 + 1)))
        return readings

    def release(self, encoded: Iterable[bytes]) -> None:
        """Their memory is then used again while it is still in the processor's cache."""
        pop = self._readings.pop
        self._size -= sum([len(post) for post in encoded if pop(post, None)])


READINGS = _Memo()
