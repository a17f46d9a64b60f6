"""Check-worthiness without a language model: a scorecard over a text's words and characters."""

import zlib
from collections.abc import Sequence
from typing import Literal, Self

import msgspec
import numpy as np

from pamas.agents.scorecard import Scorecard
from pamas.errors import PamasError, check_format
from pamas.records import Post
from pamas.review.methods.records import Brief, Budget, Turn
from pamas.state.compiled import Bools
from pamas.state.features.bags import SLOTS
from pamas.state.features.contents import Contents
from pamas.state.features.matrix import Features
from pamas.state.features.measures import MEASURES
from pamas.state.reading.posts import read_posts

FORMAT = 1

_BAGS = ("words", "characters")
# The inverse of the penalty on weights, chosen on held-back posts.
_C = 3.0


class _Header(msgspec.Struct):
    kind: Literal["pamas-screen"]
    format: int


class _File(_Header):
    # A little-endian float32 for each slot of each bag, deflated.
    weights: bytes


class LearnedScreen:
    def __init__(self, weights: np.ndarray) -> None:
        self._scorecard = Scorecard(_BAGS)
        for bag, row in zip(_BAGS, weights, strict=True):
            self._scorecard.term_weights(bag)[:] = row

    @classmethod
    def train(cls, examples: Sequence[tuple[Post, bool]]) -> Self:
        """The two classes count alike, so the cut is at 0 whatever their shares."""
        truth = np.array([is_worthy for _, is_worthy in examples], float)
        if not 0 < truth.sum() < len(truth):
            raise PamasError("a screen needs posts of both labels to learn from")
        # These take a second to import, which a reviewer that only judges is spared.
        from scipy.sparse import csr_matrix, hstack
        from sklearn.linear_model import LogisticRegression

        features, blocks = _features([post for post, _ in examples]), []
        for name in _BAGS:
            bounds, slots = features.hashed((name,), np.arange(len(truth)))
            sizes = np.diff(starts := np.append(0, bounds[:, 0, 1]))
            values = np.repeat(np.maximum(sizes, 1) ** -0.5, sizes)
            blocks.append(csr_matrix((values, slots, starts), (len(truth), SLOTS)))
        model = LogisticRegression(
            C=_C,
            fit_intercept=False,
            class_weight="balanced",
            solver="liblinear",
            dual=True,
            random_state=0,
        )
        return cls(model.fit(hstack(blocks, "csr"), truth).coef_.reshape(len(_BAGS), SLOTS))

    @classmethod
    def decode(cls, data: bytes) -> Self:
        try:
            check_format("the screen", msgspec.json.decode(data, type=_Header).format, FORMAT)
            packed = msgspec.json.decode(data, type=_File).weights
            unpacked = zlib.decompressobj().decompress(packed, 4 * len(_BAGS) * SLOTS + 1)
            weights = np.frombuffer(unpacked, "<f4").reshape(len(_BAGS), SLOTS)
            if not np.isfinite(weights).all():
                raise ValueError
        except (msgspec.DecodeError, ValueError, zlib.error):
            raise PamasError("it is not a file that `pamas train-screen` wrote") from None
        return cls(weights)

    def encode(self) -> bytes:
        weights = np.array([self._scorecard.term_weights(bag) for bag in _BAGS], "<f4")
        return msgspec.json.encode(_File("pamas-screen", FORMAT, zlib.compress(weights.tobytes())))

    def judge(self, posts: Sequence[Post]) -> Bools:
        """A post with no words scores 0, and is let through."""
        inputs = _features(posts).inputs(_BAGS, np.arange(len(posts)))
        is_worthy: Bools = self._scorecard.score(inputs).sum(axis=1) >= 0
        return is_worthy

    async def is_worth_review(self, brief: Brief, budget: Budget, turns: list[Turn]) -> bool:
        return bool(self.judge([brief.post])[0])


def _features(posts: Sequence[Post]) -> Features:
    parts = ((post.title, post.text, post.attached_text, post.quoted_text) for post in posts)
    texts = [Post("", text="\n".join(filter(None, each))) for each in parts]
    unmeasured = np.full((len(posts), len(MEASURES)), np.nan, np.float32)
    return Features(Contents(read_posts(texts), [()] * len(posts), [()] * len(posts)), unmeasured)
