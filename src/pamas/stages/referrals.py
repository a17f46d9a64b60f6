"""Picks the posts that the fast path is unsure of, and asks for their review."""

from collections.abc import Sequence
from functools import cached_property
from hashlib import blake2b
from math import log10

import numpy as np

from pamas.agents.hierarchy import Hierarchy, Ruling
from pamas.records import Post
from pamas.stages.briefs import backdrop_of
from pamas.stages.edits import said_by
from pamas.stages.messages import Outbox, Recalled, Referred
from pamas.state.ledger import Case, Entry, Referral, decode_post, encode


def mark_uncertain(
    cases: Sequence[Case], posts: Sequence[Post], ruling: Ruling, margin: float
) -> None:
    for row in np.flatnonzero(abs(ruling.log_odds - ruling.cut) < margin).tolist():
        cases[row].referral = Referral(
            digest_of(posts[row]), float(ruling.log_odds[row]), float(ruling.cut)
        )


def digest_of(post: Post) -> str:
    """The same for posts that say the same. Those with no words never pool.

    >>> digest_of(Post("1", text="Hi")) == digest_of(Post("2", text="Hi"))
    True
    >>> digest_of(Post("1", rating=5)) == digest_of(Post("2", rating=5))
    False
    """
    own = None if post.text or post.title else post.id
    return blake2b(encode((own, *said_by(post))), digest_size=16).hexdigest()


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

    def refer(self, entry: Entry, at: float) -> None:
        """Ask for a review of a post that has just been judged, if it was marked as uncertain."""
        if entry.post and (case := entry.case) and (referral := case.referral):
            post = decode_post(entry.post)
            value = value_of(post, abs(referral.log_odds - referral.cut) / self._margin)
            parts = entry.post, case.snapshot, self._backdrop
            request = Referred(at, post.id, post.author_id, referral.digest, value, *parts)
            self._out.for_reviewers.append((referral.digest, request))
            self._out.counts["review", "requested"] += 1

    def recall(self, post_id: str, referral: Referral, at: float) -> None:
        if referral.finding is None:
            recall = Recalled(at, post_id, referral.digest)
            self._out.for_reviewers.append((referral.digest, recall))

    @cached_property
    def _backdrop(self) -> bytes:
        return backdrop_of(self._model)
