"""Picks the posts that the fast path is unsure of, asks for their review, and briefs reviewers."""

from collections.abc import Iterator, Sequence
from functools import cached_property
from hashlib import blake2b
from math import isnan, log, log10

import msgspec
import numpy as np

from pamas.agents.hierarchy import Hierarchy, Scores
from pamas.agents.topology import Topology
from pamas.engine.messages import Outbox, ReviewCancelled, ReviewExample, ReviewRequest
from pamas.records import Post
from pamas.review.methods.quoting import other_parts, own_parts
from pamas.review.methods.records import Brief
from pamas.settings.review import Review
from pamas.state.encoding import encode
from pamas.state.features.matrix import unpack
from pamas.state.features.measures import MEASURES
from pamas.state.posts import Case, Referral, StoredPost, decode_post, decode_snapshot

_LEAST_VALUE = 1e-9
_decode_context = msgspec.msgpack.Decoder(tuple[dict[str, float], Topology]).decode


def referrals_of(
    posts: Sequence[Post], ruling: Scores, options: Review
) -> Iterator[tuple[int, Referral]]:
    uncertain = abs(ruling.log_odds - ruling.cut) < options.margin
    for row in np.flatnonzero(uncertain | options.checks_every_post).tolist():
        post, is_uncertain = posts[row], bool(uncertain[row])
        if is_uncertain or post.text or post.title:
            standing = float(ruling.log_odds[row]), float(ruling.cut[row])
            yield row, Referral(digest_of(post), *standing, is_uncertain=is_uncertain)


def digest_of(post: Post) -> str:
    """The same for posts that say the same. Those with no words never pool.

    >>> digest_of(Post("1", text="Hi")) == digest_of(Post("2", text="Hi"))
    True
    >>> digest_of(Post("1", rating=5)) == digest_of(Post("2", rating=5))
    False
    """
    own = None if post.text or post.title else post.id
    said = own, post.title, post.text, post.urls, post.images, post.rating
    # All else that a reviewer is shown. Stored digests of posts with none of it stay valid.
    others = sorted((other_parts(post) | own_parts(post)).items())
    return blake2b(encode((*said, *others)), digest_size=16).hexdigest()


def value_of(post: Post, distance: float) -> float:
    """1 on the cut and 0 at the margin, times one more for each thousandfold of followers.

    >>> value_of(Post("p"), distance=0.25)
    0.75
    """
    followers = (post.author and post.author.followers) or 0
    return (1 - distance) * (1 + log10(1 + max(0, followers)) / 3)


class Referrer:
    def __init__(self, model: Hierarchy, margin: float, out: Outbox) -> None:
        self._model = model
        self._margin = margin
        self._out = out

    def refer(self, entry: StoredPost, at: float) -> None:
        """Ask for a review of a post that has just been judged, if it was marked for one."""
        if entry.post and (case := entry.case) and (referral := case.referral):
            post = decode_post(entry.post)
            if referral.is_uncertain:
                distance = abs(referral.log_odds - referral.cut) / self._margin
                value = max(value_of(post, distance), _LEAST_VALUE)
            else:
                # Below every uncertain post, and by reach among themselves.
                value = -1 / value_of(post, 0)
            self._request(post, entry.post, case.snapshot, referral, value, at)

    def refer_at_once(self, entry: StoredPost, case: Case, cut: float, at: float) -> None:
        """As if the post were on the cut, unless it is already waiting as an uncertain one."""
        waiting = case.referral and case.referral.is_uncertain and not case.referral.finding
        if entry.post and not waiting:
            chance = min(max(case.probability, _LEAST_VALUE), 1 - _LEAST_VALUE)
            post = decode_post(entry.post)
            case.referral = Referral(digest_of(post), log(chance / (1 - chance)), cut)
            self._request(post, entry.post, case.snapshot, case.referral, value_of(post, 0), at)

    def recall(self, post_id: str, referral: Referral, at: float) -> None:
        if referral.finding is None:
            recall = ReviewCancelled(at, post_id, referral.digest)
            self._out.for_reviewers.append((referral.digest, recall))

    def _request(
        self,
        post: Post,
        encoded: bytes,
        snapshot: bytes,
        referral: Referral,
        value: float,
        at: float,
    ) -> None:
        context = (snapshot, self._context) if referral.is_uncertain else (b"", b"")
        request = ReviewRequest(
            at, post.id, post.author_id, referral.digest, value, encoded, *context
        )
        self._out.for_reviewers.append((referral.digest, request))
        self._out.counts["review", "requested" if referral.is_uncertain else "to_check"] += 1

    @cached_property
    def _context(self) -> bytes:
        return context_of(self._model)


def context_of(model: Hierarchy) -> bytes:
    """The part of a brief that all posts share."""
    return encode((model.norms.typical(), model.topology))


def brief_to_check(request: ReviewRequest) -> Brief:
    return Brief(decode_post(request.post), is_uncertain=False)


def brief_of(message: ReviewRequest | ReviewExample) -> Brief:
    snapshot = decode_snapshot(message.snapshot)
    measures = zip(MEASURES, unpack([snapshot.values])[0].tolist(), strict=True)
    features = {name: value for name, value in measures if not isnan(value)}
    typical, topology = _decode_context(message.model_context)
    return Brief(decode_post(message.post), features, typical, snapshot.author_items, topology)
