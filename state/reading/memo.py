"""Keeps the readings of the latest posts, so that the stages that meet a post read it once."""

from collections.abc import Sequence

from pamas.state.posts import decode_post
from pamas.state.reading.posts import Reading, read_posts

# Of encoded posts, in each of two generations.
_MOST_BYTES = 2 << 20


class _Memo:
    def __init__(self) -> None:
        self.forget()

    def forget(self) -> None:
        self._newer: dict[bytes, Reading] = {}
        self._older: dict[bytes, Reading] = {}
        self._size = 0

    def read(self, encoded: Sequence[bytes]) -> list[Reading]:
        """The readings of these encoded posts. They are shared, and must not be changed."""
        newer, older = self._newer, self._older
        if missing := [post for post in encoded if post not in newer]:
            unread = [post for post in missing if post not in older]
            newer.update({post: older[post] for post in missing if post in older})
            newer.update(zip(unread, read_posts(list(map(decode_post, unread))), strict=True))
            self._size += sum(map(len, missing))
        if self._size > _MOST_BYTES:
            self._newer, self._older, self._size = {}, newer, 0
        return [newer[post] for post in encoded]


READINGS = _Memo()
