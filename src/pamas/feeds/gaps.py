"""Notices a feed whose posts never have an author or never have text."""

from collections import Counter
from collections.abc import Iterable

# Fewer posts than this say little about a feed that is still running.
POSTS_OF_DOUBT = 100
_MOST_NAMES = 12
_FIELDS = {"no_author": "author_id", "no_text": "text"}


class Gaps:
    def __init__(self) -> None:
        self.posts = 0
        self.lacking: Counter[str] = Counter()
        self._unread: dict[str, None] = {}
        self._said: set[str] = set()

    def note_unread(self, unread: Iterable[str]) -> None:
        for name in unread:
            if len(self._unread) < _MOST_NAMES:
                self._unread[name[:60]] = None

    def warnings(self, is_over: bool) -> list[str]:
        if self.posts < (1 if is_over else POSTS_OF_DOUBT):
            return []
        gaps = [g for g in _FIELDS if self.lacking[g] == self.posts and g not in self._said]
        self._said.update(gaps)
        return [self._warning(_FIELDS[gap]) for gap in gaps]

    def _warning(self, field: str) -> str:
        warning = f"No post so far has any {field}, so the auditors that need it abstain."
        if not self._unread:
            return warning
        return (
            f"{warning} Fields not read: {', '.join(self._unread)}. "
            f'To read one, add {field} = "..." to pamas.toml under [fields].'
        )
