"""New posts as columns, on their way round the profiles. Their texts stay where they were filed."""

from collections.abc import Sequence
from typing import Self

import numpy as np

from pamas.engine.campaigns.sketches import digest_of
from pamas.state.encoding import Columns
from pamas.state.features.tokens import Texts
from pamas.state.profiles import AT, FACTS, HISTORY
from pamas.state.reading.links import without_tracking
from pamas.state.reading.posts import Reading

COMPARED_CHARACTERS = 2000
# Shorter texts, such as "nice song", repeat by chance.
_MIN_WORDS = 4


class PostBatch(Columns, tag=80):
    ids: list[str]
    # The keys that each post is counted under.
    authors: list[str | None]
    items: list[str | None]
    texts: list[str | None]
    links: list[str | None]
    # By row, the `FACTS` and the `HISTORY`.
    facts: np.ndarray
    history: np.ndarray
    # The author's stage fills in the first; the sketch stage the keys by which copies are known.
    author_items: list[tuple[str, ...]]
    text_keys: list[bytes]

    @classmethod
    def of(
        cls, readings: Sequence[Reading], arrivals: Sequence[float], scale: tuple[float, float]
    ) -> Self:
        posts, size = [each.post for each in readings], len(readings)
        texts = Texts([each.whole[:COMPARED_CHARACTERS] for each in readings])
        times = np.trunc(np.array([post.created_at for post in posts], float))
        ratings = np.array([post.rating for post in posts], float)
        lengths = np.array([len(post.text) if post.text else np.nan for post in posts])
        extreme, unknown = (ratings <= scale[0]) | (ratings >= scale[1]), np.full(size, np.nan)
        facts = np.empty((size, len(FACTS)))
        facts.T[:] = arrivals, times, ratings, extreme, lengths, unknown
        return cls(
            [post.id for post in posts],
            [post.author_id for post in posts],
            [post.item_id for post in posts],
            [None if each is None else f"{each:x}" for each in texts.fingerprints(_MIN_WORDS)],
            [digest_of(without_tracking(x.links[0])).hex() if x.links else None for x in readings],
            facts,
            np.full((size, len(HISTORY)), np.nan, "<f4"),
            [()] * size,
            [b""] * size,
        )

    @property
    def at(self) -> float:
        """When the first post arrived."""
        return float(self.facts[0, AT])

    def keys(self, stage: str) -> Sequence[str | None]:
        """What picks each post's partition for a stage. None leaves that stage nothing to do."""
        keys = {"author": self.authors, "item": self.items, "text": self.texts, "link": self.links}
        return keys.get(stage, self.ids)
