"""Drops a resent post before anything counts it; files a new one and sends it on its round."""

from collections.abc import Sequence
from hashlib import blake2b

from pamas.records import Post
from pamas.settings import Settings
from pamas.stages.messages import Arrival, Outbox, Stop, Visit
from pamas.state.ledger import POSTS, Subjects
from pamas.state.links import links_of
from pamas.state.profiles import Context, Sighting
from pamas.state.store import Draft
from pamas.state.tokens import Texts
from pamas.state.windows import DAY

# Shorter texts, such as "nice song", repeat by chance.
_MIN_WORDS = 4
_COMPARED_CHARACTERS = 2000


class Dedupe:
    def __init__(self, settings: Settings) -> None:
        self._lowest, self._highest = settings.rating_scale
        self._keep = settings.retention.passed_days * DAY

    def __call__(self, inbox: Sequence[Arrival], draft: Draft, out: Outbox) -> None:
        known = POSTS.load(draft, [arrival.post.id for arrival in inbox])
        texts = Texts([(arrival.post.text or "")[:_COMPARED_CHARACTERS] for arrival in inbox])
        for arrival, fingerprint in zip(inbox, texts.fingerprints(_MIN_WORDS), strict=True):
            post = arrival.post
            if post.id in known:
                out.counts["post", "duplicate"] += 1
                continue
            known[post.id] = post
            POSTS.put(draft, post.id, post, arrival.at + self._keep)
            subjects = _subjects(post, fingerprint)
            visit = Visit(arrival.at, post.id, subjects, self._sighting(post), Context())
            out.hops[Stop.AUTHOR].append((post.author_id or post.id, visit))

    def _sighting(self, post: Post) -> Sighting:
        return Sighting(
            None if post.created_at is None else int(post.created_at),
            post.item_id,
            post.rating,
            post.rating is not None and not self._lowest < post.rating < self._highest,
            len(post.text) if post.text else None,
        )


def _subjects(post: Post, fingerprint: int | None) -> Subjects:
    text = None if fingerprint is None else f"{fingerprint:x}"
    subjects = Subjects(post.author_id, post.item_id, text, None, None)
    if links := links_of(post):
        subjects.link = blake2b("".join(links[0]).encode(), digest_size=8).hexdigest()
        subjects.domain = links[0].host
    return subjects
